/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Makes one track's packets into frames. A picture passes only if it is whole,
 * and so is every one since its key frame. */
#pragma once

#include "export/clock.h"
#include "export/plan.h"

typedef struct
{
  const Plan *plan;
  const Planned *track;
  Sorter sorter;
  Clock clock;
  Depayloader *depayloader;
  /* Of CodedFrame, for the caller to take. Their times are the timeline's. */
  GQueue frames;

  /* The picture in progress, and its packets' flags and bytes. */
  GByteArray *picture;
  guint flags;
  gsize size;
  gint64 time;
  gint64 signed_time;
  gboolean is_damaged;
  /* Packets may be missing before it. */
  gboolean follows_hole;

  gboolean is_decoding;
  gboolean has_begun;
  gint64 key_time;
  /* The latest parameter sets in the packets, or NULL. */
  GBytes *sets;
  /* The times of the latest frames, which become decoding times. */
  gint64 pending[MAX_REORDERING + 1];
  gint64 decode_time;
  gint64 duration;

  guint64 n_dropped;
  gboolean lacks_sets;
  gboolean uses_sdp;
} Framer;

Framer *framer_new (
    const Plan *plan, const Planned *track, Timeline *timeline, GError **error);
void framer_free (Framer *self);

/* Takes the next packet out of its sorter. Returns that packet's size. */
gsize framer_step (Framer *self);
void framer_finish (Framer *self);

void coded_frame_free (CodedFrame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CodedFrame, coded_frame_free)
