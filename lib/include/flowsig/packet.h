/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <flowsig/key.h>

G_BEGIN_DECLS

/**
 * FlowsigVerdict:
 * @FLOWSIG_VERDICT_UNSIGNED: the packet carries no proof
 * @FLOWSIG_VERDICT_MALFORMED: the packet or its proof cannot be read
 * @FLOWSIG_VERDICT_UNKNOWN_KEY: the proof names no trusted key
 * @FLOWSIG_VERDICT_WRONG_SIGNER: the proof names a key that may not speak for
 *   the packet's SSRC
 * @FLOWSIG_VERDICT_BAD_SIGNATURE: the packet is forged, altered or from another
 *   context
 * @FLOWSIG_VERDICT_REPLAYED: its place in its block has been filled, or it is
 *   too late to tell
 * @FLOWSIG_VERDICT_STALE: its time is too far from the receiver's
 * @FLOWSIG_VERDICT_UNPROVED: the other packets needed to prove it did not come
 * in time
 * @FLOWSIG_VERDICT_THROTTLED: it was not checked, because too many others have
 *   failed their checks
 * @FLOWSIG_VERDICT_CARRIER: it has no content, and only helps to prove others
 * @FLOWSIG_VERDICT_PROVISIONAL: it passed fewer than all of its key's levels,
 * so it may still be forged or replayed
 * @FLOWSIG_VERDICT_AUTHENTIC: a trusted key signed exactly this packet
 * @FLOWSIG_VERDICT_WRONG_CHAINING: the verifier does not accept its chaining
 *
 * Later versions may add verdicts. Trust only %FLOWSIG_VERDICT_AUTHENTIC.
 */
typedef enum
{
  FLOWSIG_VERDICT_UNSIGNED,
  FLOWSIG_VERDICT_MALFORMED,
  FLOWSIG_VERDICT_UNKNOWN_KEY,
  FLOWSIG_VERDICT_WRONG_SIGNER,
  FLOWSIG_VERDICT_BAD_SIGNATURE,
  FLOWSIG_VERDICT_REPLAYED,
  FLOWSIG_VERDICT_STALE,
  FLOWSIG_VERDICT_UNPROVED,
  FLOWSIG_VERDICT_THROTTLED,
  FLOWSIG_VERDICT_CARRIER,
  FLOWSIG_VERDICT_PROVISIONAL,
  FLOWSIG_VERDICT_AUTHENTIC,
  FLOWSIG_VERDICT_WRONG_CHAINING,
} FlowsigVerdict;

FLOWSIG_API const gchar *flowsig_verdict_get_name (FlowsigVerdict verdict);

/**
 * FlowsigCertificateFault:
 * @FLOWSIG_CERTIFICATE_FAULT_NONE: no certificate was refused
 * @FLOWSIG_CERTIFICATE_FAULT_OTHER: none of the causes below
 * @FLOWSIG_CERTIFICATE_FAULT_WRONG_NAME: it lacks the expected name, whatever
 *   dates and lists say
 * @FLOWSIG_CERTIFICATE_FAULT_ISSUER_REVOKED: a list revokes an issuer's
 * @FLOWSIG_CERTIFICATE_FAULT_REVOKED: a list revokes the sender's
 * @FLOWSIG_CERTIFICATE_FAULT_ISSUER_EXPIRED: an issuer's has expired
 * @FLOWSIG_CERTIFICATE_FAULT_EXPIRED: the sender's has expired
 * @FLOWSIG_CERTIFICATE_FAULT_CRL_EXPIRED: a list that covers it has expired
 *
 * Why a certificate is refused. Of several named causes, the first here is
 * given. Later versions may add more.
 */
typedef enum
{
  FLOWSIG_CERTIFICATE_FAULT_NONE,
  FLOWSIG_CERTIFICATE_FAULT_OTHER,
  FLOWSIG_CERTIFICATE_FAULT_WRONG_NAME,
  FLOWSIG_CERTIFICATE_FAULT_ISSUER_REVOKED,
  FLOWSIG_CERTIFICATE_FAULT_REVOKED,
  FLOWSIG_CERTIFICATE_FAULT_ISSUER_EXPIRED,
  FLOWSIG_CERTIFICATE_FAULT_EXPIRED,
  FLOWSIG_CERTIFICATE_FAULT_CRL_EXPIRED,
} FlowsigCertificateFault;

/**
 * FlowsigCarriage:
 * @FLOWSIG_CARRIAGE_EXTENSION: in RTP header extension elements
 * @FLOWSIG_CARRIAGE_TRAILER: after the RTP payload, or as the last packet of
 * RTCP
 * @FLOWSIG_CARRIAGE_DETACHED: apart from the message, which is any byte string
 * @FLOWSIG_CARRIAGE_FRAME: inside a coded frame; never a signer's setting
 *
 * Where a proof travels.
 */
typedef enum
{
  FLOWSIG_CARRIAGE_EXTENSION,
  FLOWSIG_CARRIAGE_TRAILER,
  FLOWSIG_CARRIAGE_DETACHED,
  FLOWSIG_CARRIAGE_FRAME,
} FlowsigCarriage;

/**
 * FlowsigSlice: (skip)
 * @data: the first byte
 * @size: the number of bytes
 *
 * A borrowed run of bytes.
 */
typedef struct
{
  gconstpointer data;
  gsize size;
} FlowsigSlice;

/**
 * FlowsigPacket:
 *
 * What comes out of a signer or a verifier.
 */
typedef struct _FlowsigPacket FlowsigPacket;

#define FLOWSIG_TYPE_PACKET (flowsig_packet_get_type ())
FLOWSIG_API GType flowsig_packet_get_type (void);

FLOWSIG_API FlowsigPacket *flowsig_packet_ref (FlowsigPacket *packet);
FLOWSIG_API void flowsig_packet_unref (FlowsigPacket *packet);

FLOWSIG_API FlowsigVerdict flowsig_packet_get_verdict (
    const FlowsigPacket *packet) G_GNUC_WARN_UNUSED_RESULT;
FLOWSIG_API FlowsigKey *flowsig_packet_get_signer (const FlowsigPacket *packet);
FLOWSIG_API gint64 flowsig_packet_get_time (const FlowsigPacket *packet);
FLOWSIG_API guint32 flowsig_packet_get_key_hint (const FlowsigPacket *packet);
FLOWSIG_API FlowsigCarriage flowsig_packet_get_carriage (
    const FlowsigPacket *packet);

FLOWSIG_API gint64 flowsig_packet_get_ssrc (const FlowsigPacket *packet);
FLOWSIG_API gboolean flowsig_packet_is_linked (const FlowsigPacket *packet);
FLOWSIG_API gboolean flowsig_packet_is_late (const FlowsigPacket *packet);
FLOWSIG_API gboolean flowsig_packet_is_revoked (const FlowsigPacket *packet);
FLOWSIG_API gboolean flowsig_packet_has_unsigned_values (
    const FlowsigPacket *packet);
FLOWSIG_API gboolean flowsig_packet_is_rtcp (const FlowsigPacket *packet);
FLOWSIG_API const gchar *flowsig_packet_get_certificate_problem (
    const FlowsigPacket *packet);
FLOWSIG_API FlowsigCertificateFault flowsig_packet_get_certificate_fault (
    const FlowsigPacket *packet);
FLOWSIG_API FlowsigKey *flowsig_packet_get_refused_key (
    const FlowsigPacket *packet);

FLOWSIG_API gboolean flowsig_packet_get_place (const FlowsigPacket *packet,
    guint32 *instance, guint32 *counter, guint *index, guint *count);
FLOWSIG_API guint flowsig_packet_get_hash_size (const FlowsigPacket *packet);
FLOWSIG_API gint64 flowsig_packet_get_share_counter (
    const FlowsigPacket *packet);
FLOWSIG_API GBytes *flowsig_packet_dup_carrier (const FlowsigPacket *packet);
FLOWSIG_API GBytes *flowsig_packet_dup_proved_carrier (
    const FlowsigPacket *packet, const FlowsigPacket *authentic);
FLOWSIG_API GBytes *flowsig_packet_dup_pieces (const FlowsigPacket *packet);
FLOWSIG_API GBytes *flowsig_pieces_join (GBytes *pieces);

FLOWSIG_API guint flowsig_packet_get_level (const FlowsigPacket *packet);
FLOWSIG_API guint flowsig_packet_get_checked_bits (const FlowsigPacket *packet);
FLOWSIG_API FlowsigVerdict flowsig_packet_raise_level (
    const FlowsigPacket *packet, guint level) G_GNUC_WARN_UNUSED_RESULT;

FLOWSIG_API GBytes *flowsig_packet_dup_data (const FlowsigPacket *packet);
FLOWSIG_API GBytes *flowsig_packet_dup_proof (const FlowsigPacket *packet);

FLOWSIG_API gpointer flowsig_packet_get_user_data (const FlowsigPacket *packet);
FLOWSIG_API void flowsig_packet_get_parts (const FlowsigPacket *packet,
    FlowsigSlice *head, gsize *body_offset, gsize *body_size,
    FlowsigSlice *tail);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FlowsigPacket, flowsig_packet_unref)

G_END_DECLS
