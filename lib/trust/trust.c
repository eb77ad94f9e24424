/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trust/trust.h"

#include "trust/keyring-private.h"
#include "trust/pieces.h"
#include "format/rtcp.h"

void
flowsig_trust_init (FlowsigTrust *trust, FlowsigThrottle *throttle)
{
  trust->throttle = throttle;
  trust->pinned = g_ptr_array_new_with_free_func (flowsig_trusted_key_free);
  trust->pinned_by_hint = flowsig_hint_table_new ();
  trust->refused_pins = g_hash_table_new (NULL, NULL);
  trust->found = g_ptr_array_new ();
  trust->found_hint = -1;
  trust->speakers = g_array_new (FALSE, FALSE, sizeof (guint32));
}

void
flowsig_trust_clear (FlowsigTrust *trust)
{
  g_hash_table_unref (trust->pinned_by_hint);
  g_ptr_array_unref (trust->pinned);
  g_hash_table_unref (trust->refused_pins);
  g_clear_pointer (&trust->certified, flowsig_certified_free);
  g_clear_pointer (&trust->requested, flowsig_requested_free);
  g_clear_pointer (&trust->bindings, flowsig_bindings_free);
  g_ptr_array_unref (trust->found);
  g_array_unref (trust->speakers);
}

static void
set_pins (FlowsigTrust *trust, FlowsigKeyring *keyring)
{
  g_autoptr (GHashTable) refused = flowsig_keyring_find_refused (keyring);

  g_hash_table_remove_all (trust->refused_pins);
  g_hash_table_remove_all (trust->pinned_by_hint);
  g_ptr_array_set_size (trust->pinned, 0);
  for (guint i = 0; i < keyring->keys->len; i++) {
    FlowsigKey *key = keyring->keys->pdata[i];
    gpointer problem = g_hash_table_lookup (refused, key->fingerprint_hex);

    if (problem) {
      g_hash_table_insert (trust->refused_pins,
          GUINT_TO_POINTER (flowsig_key_get_hint (key)), problem);
      continue;
    }

    FlowsigTrustedKey *trusted =
        flowsig_trusted_key_new (flowsig_key_ref (key), sizeof *trusted);
    g_ptr_array_add (trust->pinned, trusted);
    flowsig_hint_table_add (trust->pinned_by_hint, trusted);
  }
}

void
flowsig_trust_set_keyring (FlowsigTrust *trust, FlowsigKeyring *keyring)
{
  FlowsigAuthority *authority = flowsig_authority_new (
      keyring->issuers, keyring->crls, keyring->expected_name);

  trust->found_hint = -1;
  set_pins (trust, keyring);

  if (!authority)
    g_clear_pointer (&trust->certified, flowsig_certified_free);
  else if (trust->certified)
    flowsig_certified_set_authority (trust->certified, authority);
  else
    trust->certified = flowsig_certified_new (authority, trust->throttle);

  if (trust->requested)
    flowsig_requested_forget (trust->requested);
  g_clear_pointer (&trust->bindings, flowsig_bindings_free);
  trust->bindings = flowsig_bindings_new (keyring->bindings);
}

static void
list_speakers (FlowsigTrust *trust, const FlowsigPacket *packet)
{
  guint32 ssrc = (guint32) packet->ssrc;

  g_array_set_size (trust->speakers, 0);
  if (packet->form == FLOWSIG_FORM_RTCP) {
    g_autoptr (GBytes) compound = flowsig_packet_dup_data (packet);

    flowsig_rtcp_list_speakers (flowsig_slice_of (compound), trust->speakers);
  } else {
    g_array_append_val (trust->speakers, ssrc);
  }
}

static gboolean
may_speak (const FlowsigTrust *trust, const FlowsigTrustedKey *trusted,
    gboolean is_requested)
{
  for (guint i = 0; i < trust->speakers->len; i++) {
    guint32 ssrc = g_array_index (trust->speakers, guint32, i);

    if (trust->bindings &&
        !flowsig_bindings_allow (trust->bindings, ssrc, trusted->key))
      return FALSE;
    if (is_requested) {
      const FlowsigTrustedKey *for_ssrc = flowsig_requested_find (
          trust->requested, ssrc, flowsig_key_get_hint (trusted->key));

      if (!for_ssrc || !flowsig_key_equal (for_ssrc->key, trusted->key))
        return FALSE;
    }
  }
  return TRUE;
}

static gboolean
has_only_pins (const FlowsigTrust *trust)
{
  return !trust->certified && !trust->bindings &&
      (!trust->requested || flowsig_requested_is_empty (trust->requested));
}

/* A held packet comes here again, without its pieces. */
static void
learn_from_pieces (FlowsigTrust *trust, FlowsigPacket *packet, gint64 now)
{
  FlowsigSlice pieces = packet->pieces;

  if (pieces.size == 0)
    return;
  packet->chain_id = flowsig_certified_add_pieces (
      trust->certified, pieces, packet->key_hint, now);
  packet->starts_chain = FALSE;
  for (gsize at = 0; at < pieces.size; at += FLOWSIG_PIECE_SIZE)
    packet->starts_chain |=
        flowsig_piece_is_first ((const guint8 *) pieces.data + at);
}

FlowsigVerdict
flowsig_trust_find (FlowsigTrust *trust, FlowsigPacket *packet, gint64 now)
{
  GPtrArray *found = trust->found;
  FlowsigTrustedKey *requested = NULL;
  guint32 hint = packet->key_hint;

  if (trust->found_hint == hint)
    return FLOWSIG_VERDICT_WRONG_SIGNER;
  trust->found_hint = -1;
  g_ptr_array_set_size (found, 0);
  if (trust->certified) {
    learn_from_pieces (trust, packet, now);
    flowsig_certified_find (trust->certified, hint, now, found);
  }
  flowsig_hint_table_find (trust->pinned_by_hint, hint, found);

  if (trust->requested && packet->ssrc >= 0) {
    requested =
        flowsig_requested_find (trust->requested, (guint32) packet->ssrc, hint);
    if (!requested && found->len == 0)
      requested = flowsig_requested_ask (
          trust->requested, (guint32) packet->ssrc, hint, now);
    if (requested)
      g_ptr_array_add (found, requested);
  }

  if (found->len == 0) {
    packet->certificate_problem =
        g_hash_table_lookup (trust->refused_pins, GUINT_TO_POINTER (hint));
    if (!packet->certificate_problem && trust->certified)
      packet->certificate_problem =
          flowsig_certified_get_problem (trust->certified, hint);
    return FLOWSIG_VERDICT_UNKNOWN_KEY;
  }

  if (has_only_pins (trust))
    trust->found_hint = hint;
  if (packet->ssrc >= 0 && (trust->bindings || requested)) {
    list_speakers (trust, packet);
    for (guint i = found->len; i-- > 0;)
      if (!may_speak (trust, found->pdata[i], found->pdata[i] == requested))
        g_ptr_array_remove_index (found, i);
  }
  return FLOWSIG_VERDICT_WRONG_SIGNER;
}

void
flowsig_trust_name_signer (
    FlowsigTrust *trust, FlowsigPacket *packet, gint64 now)
{
  if (!trust->certified || !packet->signer)
    return;

  FlowsigKey *named =
      flowsig_certified_name (trust->certified, packet, trust->found, now);
  if (named != packet->signer) {
    flowsig_key_unref (packet->signer);
    packet->signer = flowsig_key_ref (named);
  }
}
