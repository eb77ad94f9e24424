/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which feeds become which tracks of an exported file. */
#pragma once

#include "payload/sdp.h"
#include "payload/survey.h"

#define MAX_TRACKS 8

/* One sender's video or sound, through its restarts. */
typedef struct
{
  const Feed *first;
  const Feed *last;
  /* Its `config` is what the SDP gave. */
  RtpTrack format;
  /* For AAC, the ticks of a frame. */
  guint duration;
  guint64 n_frames;
} Planned;

typedef struct
{
  const Survey *survey;
  /* Of Planned. Any video comes first. */
  GPtrArray *tracks;
  /* By a feed's index: its track, or NULL. */
  const Planned *track_of[MAX_FEEDS];
  /* When sound begins: at --from, or at the key frame before it. */
  gint64 from_ms;
} Plan;

/* Says what it leaves out. `sdp` may be NULL. `ending` is the file's. */
Plan *plan_new (const Survey *survey, const gchar *sdp, const gchar *ending,
    GError **error);
void plan_free (Plan *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Plan, plan_free)
