/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "frame/chain.h"
#include "frame/frame.h"

/* The units that have come since the last frame ended. */
typedef struct
{
  GArray *units;
  gsize size;
  /* While `has_slice`: the first one, and where the frame would end now. */
  gboolean has_slice;
  guint first_slice;
  guint end;
  /* Its signed units from the first slice to `end`, and how many its proof
   * announces, or 0. */
  guint64 n_after;
  guint64 n_expected;
  guint n_in_input;
} FlowsigPending;

/* A signer's state. */
typedef struct
{
  gboolean is_open;
  guint64 id;
  guint64 next;
  /* One more than the number of the latest reference frame, and of the latest
   * that is not leading; or 0. */
  guint64 after_reference;
  guint64 after_trailing;
  FlowsigOrder order;
  /* The sets' clock at the last frame. */
  guint64 announced;

  guint8 key[FLOWSIG_DIGEST_SIZE];
  guint8 previous_key[FLOWSIG_DIGEST_SIZE];
  guint64 first_of_key;
} FlowsigRun;

struct _FlowsigTrack
{
  GObject parent;

  const FlowsigCodecClass *codec;
  FlowsigFraming framing;
  /* As they came, from the configuration and in frames. */
  FlowsigSets sets;
  /* The configuration's other units. */
  GArray *config_sei;

  guint64 n_inputs;
  FlowsigPending pending;
  /* Whole frames, which do not refer to the track yet. */
  GQueue frames;

  FlowsigRecording recording;
  FlowsigRun run;

  FlowsigPassing passing;
  FlowsigChain chain;
  /* From the latest authentic start, which was of this run. */
  FlowsigSets signed_sets;
  /* The clock of `sets` when they were last compared with those. */
  guint64 compared;
  gboolean has_start;
  guint64 start_run;
  /* The bytes that no queued frame accounts for yet. */
  gsize unqueued;
};

/* These two put the frames that end in `frames`. */
void flowsig_track_add (
    FlowsigTrack *track, GBytes *data, gboolean ends_frame, gint64 time);
void flowsig_track_flush (FlowsigTrack *track);
FlowsigFrame *flowsig_track_pop (FlowsigTrack *track);

/* A signer's: gives the frame its description, and returns its content. */
GBytes *flowsig_frame_number (FlowsigFrame *frame, GError **error);

/* A verifier's. The first reads the setup and leaves out what loss left of
 * other frames; it returns the content, or NULL if the frame is malformed. */
GBytes *flowsig_frame_open (
    FlowsigFrame *frame, gboolean is_recording, GArray *setup);
/* Once the packet has its verdict, and only those proofs remain that verified:
 * sets its flags and its bytes, and may still refuse it. */
void flowsig_frame_close (
    FlowsigPacket *packet, gboolean is_recording, const GArray *setup);
