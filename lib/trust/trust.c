/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trust/trust.h"

#include "format/format.h"
#include "trust/keyring-private.h"
#include "trust/pieces.h"

typedef struct
{
  FlowsigTrustedKey trusted;
  FlowsigRevocation revocation;
} Pin;

static void
problem_free (gpointer problem)
{
  flowsig_problem_clear (problem);
  g_free (problem);
}

void
flowsig_trust_init (FlowsigTrust *trust, FlowsigGates *gates)
{
  trust->gates = gates;
  trust->context = g_ref_string_new ("");
  trust->pinned = g_ptr_array_new_with_free_func (flowsig_trusted_key_free);
  trust->pinned_by_hint = flowsig_hint_table_new ();
  trust->refused_pins = g_hash_table_new_full (NULL, NULL, NULL, problem_free);
  trust->found = g_ptr_array_new ();
  trust->found_hint = -1;
  trust->sources = g_array_new (FALSE, FALSE, sizeof (guint32));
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
  g_array_unref (trust->sources);
  g_ref_string_release (trust->context);
}

static void
set_pins (FlowsigTrust *trust, FlowsigKeyring *keyring)
{
  static const FlowsigObjection none = { { 0 }, { FLOWSIG_REVOKED_NEVER } };
  g_autoptr (GHashTable) objections =
      flowsig_keyring_find_objections (keyring, trust->at_signed_time);

  g_hash_table_remove_all (trust->refused_pins);
  g_hash_table_remove_all (trust->pinned_by_hint);
  g_ptr_array_set_size (trust->pinned, 0);
  for (guint i = 0; i < keyring->keys->len; i++) {
    FlowsigKey *key = keyring->keys->pdata[i];
    const FlowsigObjection *objection =
        g_hash_table_lookup (objections, key->fingerprint_hex);

    objection = objection ? objection : &none;
    if (objection->revocation.spoils_key && trust->certified)
      flowsig_certified_spoil (trust->certified, key);

    FlowsigProblem problem =
        objection->revocation.from == FLOWSIG_REVOKED_ALWAYS
        ? flowsig_revocation_describe (
              &objection->revocation, objection->problem)
        : objection->problem;
    if (problem.text) {
      FlowsigProblem *kept = g_new0 (FlowsigProblem, 1);

      flowsig_problem_keep (kept, problem);
      g_hash_table_insert (trust->refused_pins,
          GUINT_TO_POINTER (flowsig_key_get_hint (key)), kept);
      continue;
    }

    Pin *pin = flowsig_trusted_key_new (flowsig_key_ref (key), sizeof *pin);
    pin->revocation = objection->revocation;
    g_ptr_array_add (trust->pinned, pin);
    flowsig_hint_table_add (trust->pinned_by_hint, &pin->trusted);
  }
}

void
flowsig_trust_set_keyring (FlowsigTrust *trust, FlowsigKeyring *keyring)
{
  FlowsigAuthority *authority = flowsig_authority_new (
      keyring->issuers, keyring->crls, keyring->expected_name);

  trust->found_hint = -1;
  trust->at_signed_time = trust->is_recording || keyring->uses_signed_time;
  if (authority && trust->at_signed_time)
    flowsig_authority_use_signed_time (authority);

  if (!authority)
    g_clear_pointer (&trust->certified, flowsig_certified_free);
  else if (trust->certified)
    flowsig_certified_set_authority (trust->certified, authority);
  else
    trust->certified = flowsig_certified_new (
        authority, &trust->gates->throttles[FLOWSIG_WORK_CERTIFICATES]);
  if (trust->certified && trust->is_recording)
    flowsig_certified_lift_limit (trust->certified);
  set_pins (trust, keyring);

  if (trust->requested)
    flowsig_requested_forget (trust->requested);
  g_clear_pointer (&trust->bindings, flowsig_bindings_free);
  trust->bindings = flowsig_bindings_new (keyring->bindings);
}

void
flowsig_trust_set_context (FlowsigTrust *trust, const gchar *context)
{
  g_ref_string_release (trust->context);
  trust->context = g_ref_string_new (context);
  trust->context_serial++;
  trust->found_hint = -1;
}

static gboolean
may_speak (const FlowsigTrust *trust, const FlowsigTrustedKey *trusted,
    gboolean is_requested)
{
  for (guint i = 0; i < trust->sources->len; i++) {
    guint32 ssrc = g_array_index (trust->sources, guint32, i);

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

/* Leaves in `found` the keys that may speak for every source in the packet. */
static void
check_sources (FlowsigTrust *trust, const FlowsigPacket *packet,
    const FlowsigTrustedKey *requested)
{
  GPtrArray *found = trust->found;

  g_array_set_size (trust->sources, 0);
  if (packet->format->list_sources)
    packet->format->list_sources (packet, trust->sources);
  else
    g_array_append_vals (
        trust->sources, &(guint32){ (guint32) packet->ssrc }, 1);
  for (guint i = found->len; i-- > 0;)
    if (!may_speak (trust, found->pdata[i], found->pdata[i] == requested))
      g_ptr_array_remove_index (found, i);
}

/* What has verified in one context says nothing about another. */
static void
find_history (FlowsigTrust *trust, FlowsigTrustedKey *trusted)
{
  if (trusted->history && trusted->context_serial == trust->context_serial)
    return;
  g_clear_pointer (&trusted->history, flowsig_history_release);
  trusted->history = flowsig_replay_use_history (
      trust->gates->replay, trusted->key, trust->context);
  trusted->context_serial = trust->context_serial;
}

void
flowsig_trust_learn (FlowsigTrust *trust, FlowsigPacket *packet, gint64 now)
{
  if (trust->certified)
    packet->chain_id = flowsig_certified_add_pieces (trust->certified,
        packet->proof.pieces, packet->proof.header.key_hint, now);
}

/* At a signed time. NULL if the key holds then. */
static const FlowsigRevocation *
find_revocation (
    const FlowsigTrust *trust, const FlowsigTrustedKey *trusted, gint64 time_ms)
{
  static const FlowsigRevocation spoiled = { FLOWSIG_REVOKED_ALWAYS, TRUE };

  if (trust->certified &&
      flowsig_certified_is_spoiled (trust->certified, trusted->key))
    return &spoiled;
  if (trusted->is_certified || time_ms < 0)
    return NULL;

  const FlowsigRevocation *own = &((const Pin *) trusted)->revocation;
  return time_ms / 1000 >= own->from ? own : NULL;
}

/* Fills `found` from the keyring and the chains. If it stays empty, returns why
 * a certificate was refused, if one was. */
static FlowsigProblem
find_known (FlowsigTrust *trust, guint32 hint, gint64 time_ms, gint64 now)
{
  GPtrArray *found = trust->found;
  FlowsigProblem problem = FLOWSIG_NO_PROBLEM;

  trust->found_hint = -1;
  g_ptr_array_set_size (found, 0);
  if (trust->certified)
    flowsig_certified_find (trust->certified, hint,
        trust->at_signed_time ? time_ms * G_TIME_SPAN_MILLISECOND : now, found);
  flowsig_hint_table_find (trust->pinned_by_hint, hint, found);
  for (guint i = found->len; trust->at_signed_time && i-- > 0;) {
    const FlowsigTrustedKey *trusted = found->pdata[i];
    const FlowsigRevocation *revocation =
        find_revocation (trust, trusted, time_ms);

    if (revocation) {
      problem = flowsig_revocation_describe (
          revocation, (FlowsigProblem){ .key = trusted->key });
      g_ptr_array_remove_index (found, i);
    }
  }

  if (found->len > 0)
    return FLOWSIG_NO_PROBLEM;

  const FlowsigProblem *of_pin =
      g_hash_table_lookup (trust->refused_pins, GUINT_TO_POINTER (hint));
  if (!problem.text && of_pin)
    problem = *of_pin;
  if (!problem.text && trust->certified)
    problem = flowsig_certified_get_problem (trust->certified, hint);
  return problem;
}

FlowsigKey *
flowsig_trust_guess_key (const FlowsigTrust *trust, guint32 hint)
{
  FlowsigKey *key = flowsig_hint_table_peek (trust->pinned_by_hint, hint);

  return key || !trust->certified
      ? key
      : flowsig_certified_peek (trust->certified, hint);
}

FlowsigRefusal
flowsig_trust_explain (FlowsigTrust *trust, FlowsigPacket *packet,
    FlowsigRefusal refusal, gint64 time_ms, gint64 now)
{
  if (refusal != FLOWSIG_REFUSAL_UNKNOWN_KEY && !trust->at_signed_time)
    return refusal;

  /* Without a signed time, only what holds for all times is sure. */
  FlowsigProblem problem =
      find_known (trust, packet->proof.header.key_hint, MAX (time_ms, 0), now);
  if (flowsig_problem_is_revoked (problem))
    refusal = FLOWSIG_REFUSAL_UNKNOWN_KEY;
  if (refusal == FLOWSIG_REFUSAL_UNKNOWN_KEY)
    flowsig_problem_keep (&packet->problem, problem);
  return refusal;
}

FlowsigRefusal
flowsig_trust_find (
    FlowsigTrust *trust, FlowsigPacket *packet, gint64 time_ms, gint64 now)
{
  GPtrArray *found = trust->found;
  FlowsigTrustedKey *requested = NULL;
  guint32 hint = packet->proof.header.key_hint;

  if (trust->found_hint == hint)
    return FLOWSIG_NO_REFUSAL;

  FlowsigProblem problem = find_known (trust, hint, time_ms, now);
  if (trust->requested && packet->ssrc >= 0) {
    requested =
        flowsig_requested_find (trust->requested, (guint32) packet->ssrc, hint);
    if (!requested && found->len == 0)
      requested = flowsig_requested_ask (
          trust->requested, (guint32) packet->ssrc, hint, now);
    if (requested)
      g_ptr_array_add (found, requested);
  }

  flowsig_problem_keep (
      &packet->problem, found->len == 0 ? problem : FLOWSIG_NO_PROBLEM);
  if (found->len == 0)
    return FLOWSIG_REFUSAL_UNKNOWN_KEY;

  if (packet->ssrc >= 0 && (trust->bindings || requested))
    check_sources (trust, packet, requested);
  for (guint i = 0; i < found->len; i++)
    find_history (trust, found->pdata[i]);
  if (!trust->certified && !trust->bindings && !trust->at_signed_time &&
      (!trust->requested || flowsig_requested_is_empty (trust->requested)))
    trust->found_hint = hint;
  return found->len > 0 ? FLOWSIG_NO_REFUSAL : FLOWSIG_REFUSAL_WRONG_SIGNER;
}
