/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "linked/linker.h"

struct _FlowsigSigner
{
  GObject parent;

  FlowsigOrigin origin;
  FlowsigLinker linker;
  gint period;
  guint max_block_size;
  gboolean flush_on_marker;
  FlowsigPlacement placement;

  FlowsigPool *pool;
  /* The open block's packets that have not left yet. */
  GQueue open_block;
  /* The last tick's, or -1. Without ticks, each `now` is the clock too. */
  gint64 clock;
  gint64 position;
  /* The same two when the block opened, and the clock at the last push. */
  gint64 opened_at;
  gint64 opened_position;
  gint64 last_push;
  GQueue ready;
};

/* That of its media and its carriers. */
static inline const FlowsigFormat *
flowsig_signer_get_format (const FlowsigSigner *signer)
{
  return signer->placement.carriage == FLOWSIG_CARRIAGE_DETACHED
      ? &flowsig_detached_format
      : &flowsig_rtp_format;
}

/* With one certificate piece, if there is a certificate chain. */
gsize flowsig_tree_max_proof_size (const FlowsigOrigin *origin, guint count);

/* After a failure the packets have no proofs, and must be dropped. */
gboolean flowsig_sign_tree (FlowsigOrigin *origin, const GQueue *packets,
    gint64 now, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Takes the packet into the open block, and signs that if it is then due. */
gboolean flowsig_signer_add (
    FlowsigSigner *self, FlowsigPacket *packet, gint64 now, GError **error);
