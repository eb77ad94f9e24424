/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Accounts for the frames that give no datagram to examine. */
#pragma once

#include "capture/reader.h"

/* Why something cannot be read. */
typedef enum
{
  CAUSE_HEADERS,
  CAUSE_LINK,
  CAUSE_FRAGMENTS,
  CAUSE_TCP,
  CAUSE_TUNNEL,
  CAUSE_TRANSPORT_STREAM,
  CAUSE_CROWD,
  N_CAUSES,
} Cause;

typedef struct
{
  /* It may lie wholly within frames that count elsewhere. */
  guint64 count;
  guint64 frames;
  guint64 first_frame;
} Stretches;

typedef struct
{
  /* Other protocols, and what carries no media. */
  Stretches other;
  /* From other senders than the one asked for. */
  Stretches excluded;
  /* It may hold media. */
  Stretches unreadable[N_CAUSES];
  /* Unreadable if it turns out to go where a signed stream does. */
  GHashTable *doubts;
} Leftovers;

void stretches_add (Stretches *to, Stretches more);
Stretches leftovers_sum_unreadable (const Leftovers *self);

/* The flow's ports are 0 if they are not known. */
void leftovers_doubt (
    Leftovers *self, Cause cause, const Flow *flow, Stretches stretch);

typedef gboolean (*FlowTest) (const Flow *flow, gpointer user_data);
/* Settles and frees the doubts. Without a test, they are other traffic. */
void leftovers_close (Leftovers *self, FlowTest matters, gpointer user_data);

Leftovers *capture_reader_get_leftovers (CaptureReader *reader);
