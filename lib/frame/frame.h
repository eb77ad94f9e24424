/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One access unit, and the format that makes it a signer's or a verifier's
 * message. */
#pragma once

#include "frame/codec/codec.h"
#include "trust/origin.h"

#define FLOWSIG_MAX_FRAME_SIZE ((gsize) 64 * 1024 * 1024)
#define FLOWSIG_MAX_PROOFS 4

struct _FlowsigFrame
{
  const FlowsigCodecClass *codec;
  FlowsigFraming framing;
  GArray *units;
  /* The number of units if it has no slice. */
  guint first_slice;
  /* Why it cannot be a frame, or NULL. */
  const gchar *fault;
  /* The push that brought its first slice, the frames with a slice in that
   * push, and whether other pushes brought some of it too. */
  guint64 input;
  guint n_in_input;
  gboolean is_split;

  FlowsigTrack *track;
  /* Its codec is 0 if there is none. */
  FlowsigDescription description;
  FlowsigFrameFlags flags;
  /* A signer's: what the description's slices point to. */
  GByteArray *setup;
  guint8 previous_key[FLOWSIG_DIGEST_SIZE];
  /* A verifier's, on a start: the signed configuration and picture size. */
  GBytes *config;
  guint size[2];
};

extern const FlowsigFormat flowsig_frame_format;

void flowsig_frame_free (FlowsigFrame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FlowsigFrame, flowsig_frame_free)

/* `unit` is a proof, and so well-formed. */
FlowsigDescription flowsig_frame_describe (
    const FlowsigFrame *frame, const FlowsigUnit *unit);

/* Whether the unit is signed in place, in a frame with this start and setup. */
gboolean flowsig_frame_covers (
    FlowsigStart start, const GArray *setup, const FlowsigUnit *unit);
/* What is signed besides the description, and the number of its units before
 * the first slice and from there on. */
GBytes *flowsig_frame_get_content (const FlowsigFrame *frame,
    FlowsigStart start, const GArray *setup, guint64 counts[2]);

/* Where proofs go: just before the first slice. */
guint flowsig_frame_find_proof_place (const FlowsigFrame *frame);

/* Makes the units the packet's bytes. FALSE if they do not fit the framing. */
gboolean flowsig_frame_write (FlowsigPacket *packet, const GArray *units);
