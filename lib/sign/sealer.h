/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Signs a block as a tree, and keeps what all modes share: the key, the blocks'
 * numbers and the certificate chain. */
#pragma once

#include "core/nonce.h"
#include "trust/announcer.h"
#include "format/packet-private.h"

typedef struct
{
  gchar *context;
  /* The part of the header that settings decide. */
  FlowsigHeader shape;
  guint packet_size;
  /* Of the packets that were offered pieces, with a proof but without those. */
  gsize largest_packet;

  FlowsigKey *key;
  /* Takes over once its chain is known; until then `announcer` sends that. */
  FlowsigKey *next_key;
  gboolean has_signed;
  FlowsigAnnouncer announcer;
  FlowsigNonceChain nonces;

  /* Working space, reused from block to block. */
  GArray *leaves;
  GByteArray *table;
  GByteArray *signature;
  GByteArray *scratch;
  GByteArray *second_scratch;
} FlowsigSealer;

void flowsig_sealer_init (FlowsigSealer *sealer);
void flowsig_sealer_clear (FlowsigSealer *sealer);
void flowsig_sealer_set_key (FlowsigSealer *sealer, FlowsigKey *key);

gsize flowsig_sealer_max_signature_size (const FlowsigSealer *sealer);

/* Sets a new block's hint, instance, counter, nonce and time, for `key`. */
gboolean flowsig_sealer_number_block (
    FlowsigSealer *sealer, FlowsigHeader *header, gint64 now, GError **error)
    G_GNUC_WARN_UNUSED_RESULT;

/* `bare_size` is that of the packet's proof without pieces. */
void flowsig_sealer_add_pieces (
    FlowsigSealer *sealer, FlowsigPacket *packet, gsize bare_size);

/* With one certificate piece, if there is a chain. */
gsize flowsig_sealer_max_proof_size (const FlowsigSealer *sealer, guint count);

/* After a failure the packets have no proofs, and must be dropped. */
gboolean flowsig_sealer_seal (FlowsigSealer *sealer, const GQueue *packets,
    gint64 now, GError **error) G_GNUC_WARN_UNUSED_RESULT;
