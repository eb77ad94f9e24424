/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A first pass, which finds what each sender's packets hold. */
#pragma once

#include "choice/scan.h"
#include "payload/payload.h"

#define MAX_FEEDS 1024
#define MAX_REORDERING 16

/* A key frame. Positions are place_get_position()'s. */
typedef struct
{
  gboolean is_found;
  guint64 position;
  /* Of the latest parameter sets before it. */
  guint64 sets_position;
  guint32 timestamp;
  gint64 time;
} Start;

/* How a feed's packets read if they are of one coding. */
typedef struct
{
  guint64 n_fitting;
  guint flags;
  /* Sound whose timestamp rose by the duration of the packet before. */
  guint64 n_in_step;
  guint last_duration;

  guint64 n_keys;
  guint64 n_keys_with_sets;
  guint32 sets_timestamp;
  guint64 sets_position;
  /* The last key frame at or before --from. */
  Start start;
} Reading;

/* The packets of one SSRC and payload type, in one run of a signer. */
typedef struct
{
  guint64 run;
  guint32 ssrc;
  guint8 payload_type;

  /* In the order of their first packets. */
  guint index;
  Endpoint source;
  /* Of the first and the last: the datagram's number, and the signed time. */
  guint64 numbers[2];
  gint64 times[2];
  gboolean is_in_time;

  guint64 n_packets;
  gsize max_size;
  guint64 n_steps;
  guint64 position;
  guint16 seq;
  /* The latest frames', newest first, and how many came too early. */
  guint32 timestamps[MAX_REORDERING + 1];
  guint64 n_frames;
  guint reordering;
  Reading readings[N_CODINGS];

  Coding coding;
} Feed;

typedef struct
{
  Scan scan;
  GPtrArray *feeds;
  GHashTable *by_name;
} Survey;

Survey *survey_new (const Choice *choice, gsize max_backlog, GError **error);
void survey_free (Survey *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Survey, survey_free)

/* The packet's feed, or NULL. `rtp` borrows from `data`, which has no proof. */
const Feed *survey_find (
    const Survey *self, const Scanned *packet, GBytes **data, Rtp *rtp);

static inline const Reading *
feed_get_reading (const Feed *feed)
{
  return &feed->readings[feed->coding];
}

/* As in "H.264 from 192.0.2.1:5004, SSRC 0x11223344, key 0a1b2c3d". */
gchar *feed_describe (const Feed *feed);
