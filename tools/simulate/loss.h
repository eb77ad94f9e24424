/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The survey's two-state Markov model of packet loss. The tests use it too. */
#pragma once

#include <glib.h>

typedef struct
{
  /* Chances that a burst of losses starts, and that it goes on. */
  gdouble onset, persistence;
  gboolean is_losing;
} Loss;

static inline Loss
loss_in_bursts (gdouble percent, gdouble mean_burst)
{
  gdouble recovery = 1 / mean_burst;

  return (Loss){ recovery * percent / (100 - percent), 1 - recovery };
}

static inline gboolean
loss_takes_next (Loss *loss, GRand *random)
{
  loss->is_losing = g_rand_double (random) <
      (loss->is_losing ? loss->persistence : loss->onset);
  return loss->is_losing;
}
