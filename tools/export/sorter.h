/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Puts one track's packets into sequence order, each once. */
#pragma once

#include "payload/survey.h"

typedef struct
{
  const Feed *feed;
  /* Its sequence number, which does not wrap here. */
  gint64 number;
  guint64 position;
  gint64 time;
  /* It borrows from `data`. */
  Rtp rtp;
  GBytes *data;
} Sorted;

void sorted_free (Sorted *packet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Sorted, sorted_free)

typedef struct
{
  guint rate;
  /* Of Sorted, as keys. */
  GTree *waiting;
  /* Without their data: each feed's highest, and the last to leave. */
  GHashTable *highest;
  Sorted last;
  guint64 n_late;
} Sorter;

/* `rate` is that of the RTP clock. */
Sorter sorter_new (guint rate);
void sorter_clear (Sorter *self);

/* Sets the number, and keeps a copy. FALSE for a packet that is there already,
 * or comes too late. */
gboolean sorter_push (Sorter *self, Sorted *packet);
Sorted *sorter_pop (Sorter *self);
