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
  CAUSE_JOINED,
  CAUSE_FEEDBACK,
  /* These two are only for leftovers_suspect(). */
  CAUSE_CONNECTION,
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
  /* A bit for the hash of each suspected destination. */
  guint8 *suspects;
  /* The order of doubts matters, so whoever lags behind the reader is called
   * before each. It may be NULL. */
  void (*catch_up) (gpointer lagging);
  gpointer lagging;
} Leftovers;

static inline Stretches
frames_of (const Datagram *datagram)
{
  return (Stretches){ 1, datagram->n_frames, datagram->frame };
}

void stretches_add (Stretches *to, Stretches more);
Stretches leftovers_sum_unreadable (const Leftovers *self);

/* The flow's ports are 0 if they are not known. */
void leftovers_doubt (
    Leftovers *self, Cause cause, const Flow *flow, Stretches stretch);

/* For what is too common to keep a doubt about. Its frames count as other
 * traffic, but it is unreadable once its destination is confirmed. */
void leftovers_suspect (Leftovers *self, Cause cause, const Flow *flow);
void leftovers_confirm (Leftovers *self, const Flow *flow);

typedef gboolean (*FlowTest) (const Flow *flow, gpointer user_data);
/* Settles and frees the doubts. Without a test, they are other traffic. */
void leftovers_close (Leftovers *self, FlowTest matters, gpointer user_data);

Leftovers *capture_reader_get_leftovers (CaptureReader *reader);
