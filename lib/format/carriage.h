/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Putting a proof into an RTP or RTCP packet, and taking it out again. Messages
 * come from flowsig_rtp_split(), so those without a head are RTCP. */
#pragma once

#include "core/proof.h"
#include "format/rtp.h"

typedef struct
{
  FlowsigCarriage carriage;
  guint extension_id;
  /* A packet without an extension gets the form of element last seen, and
   * before any is seen, the one that the stream is known to use. */
  FlowsigElements last_seen;
  gboolean one_byte;
} FlowsigCarrier;

static inline FlowsigCarriage
flowsig_form_get_carriage (FlowsigForm form)
{
  if (form == FLOWSIG_FORM_DETACHED)
    return FLOWSIG_CARRIAGE_DETACHED;
  return form < FLOWSIG_FORM_TRAILER ? FLOWSIG_CARRIAGE_EXTENSION
                                     : FLOWSIG_CARRIAGE_TRAILER;
}

/* Also notes the packet's form of element, for the packets that follow. */
FlowsigForm flowsig_carrier_choose (
    FlowsigCarrier *carrier, const FlowsigMessage *message);

gsize flowsig_form_overhead (FlowsigForm form, gsize proof_size);

/* For RTP, or for detached proofs. */
gsize flowsig_carrier_max_overhead (
    const FlowsigCarrier *carrier, gsize proof_size);

void flowsig_carriage_attach (FlowsigMessage *message, FlowsigForm form,
    guint id, const GByteArray *proof);

/* The same in two steps, between which the proof is written in place, in one
 * piece. */
guint8 *flowsig_carriage_open (
    FlowsigMessage *message, FlowsigForm form, gsize proof_size);
void flowsig_carriage_close (
    FlowsigForm form, guint id, guint8 *proof, gsize proof_size);

typedef enum
{
  FLOWSIG_FOUND_NOTHING,
  FLOWSIG_FOUND_MALFORMED,
  FLOWSIG_FOUND_PROOF,
} FlowsigFound;

/* With FLOWSIG_FOUND_PROOF the message has become the original, and `proof`
 * points into `storage`. Otherwise the message is unchanged. */
FlowsigFound flowsig_carriage_detach (FlowsigMessage *message, guint id,
    GByteArray *storage, FlowsigProof *proof) G_GNUC_WARN_UNUSED_RESULT;

/* For captures, where nobody says which id was agreed: that of the last
 * element, since a proof comes last. The default id if there is no element. */
guint flowsig_carriage_guess_id (const FlowsigMessage *message);
