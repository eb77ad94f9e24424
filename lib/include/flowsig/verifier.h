/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <flowsig/keyring.h>
#include <flowsig/packet.h>

G_BEGIN_DECLS

/**
 * FLOWSIG_DEFAULT_MAX_AGE:
 *
 * The default of flowsig_verifier_set_max_age(), in milliseconds.
 */
#define FLOWSIG_DEFAULT_MAX_AGE 30000

/**
 * FLOWSIG_DEFAULT_REPLAY_WINDOW:
 *
 * The default of flowsig_verifier_set_replay_window(), in milliseconds.
 */
#define FLOWSIG_DEFAULT_REPLAY_WINDOW 2000

/**
 * FLOWSIG_DEFAULT_MAX_HOLD:
 *
 * The default of flowsig_verifier_set_max_hold(), in milliseconds.
 */
#define FLOWSIG_DEFAULT_MAX_HOLD 1000

/**
 * FLOWSIG_DEFAULT_MAX_FAILED_CHECKS:
 *
 * The default of flowsig_verifier_set_max_failed_checks(), in checks a second.
 */
#define FLOWSIG_DEFAULT_MAX_FAILED_CHECKS 2000

/**
 * FlowsigKeyFunc:
 * @ssrc: the SSRC that a packet claims
 * @hint: the first four bytes of the fingerprint that it names
 * @user_data: as given with the function
 *
 * Neither argument is authenticated. It must not call the verifier.
 *
 * Returns: (transfer full) (nullable): a key to trust for this SSRC alone
 */
typedef FlowsigKey *(*FlowsigKeyFunc) (
    guint32 ssrc, guint32 hint, gpointer user_data);

/**
 * FlowsigVerifier:
 *
 * Gives each packet a verdict. Use it from one thread at a time.
 */
#define FLOWSIG_TYPE_VERIFIER (flowsig_verifier_get_type ())
FLOWSIG_API
G_DECLARE_FINAL_TYPE (
    FlowsigVerifier, flowsig_verifier, FLOWSIG, VERIFIER, GObject)

FLOWSIG_API FlowsigVerifier *flowsig_verifier_new (
    FlowsigKeyring *keyring, const gchar *context);
FLOWSIG_API FlowsigVerifier *flowsig_verifier_new_for_recording (
    FlowsigKeyring *keyring, const gchar *context);

FLOWSIG_API void flowsig_verifier_set_keyring (
    FlowsigVerifier *verifier, FlowsigKeyring *keyring);
FLOWSIG_API void flowsig_verifier_set_key_func (FlowsigVerifier *verifier,
    FlowsigKeyFunc func, gpointer user_data, GDestroyNotify destroy);
FLOWSIG_API void flowsig_verifier_set_context (
    FlowsigVerifier *verifier, const gchar *context);
FLOWSIG_API void flowsig_verifier_set_max_age (
    FlowsigVerifier *verifier, guint max_age);
FLOWSIG_API void flowsig_verifier_set_replay_window (
    FlowsigVerifier *verifier, guint window);
FLOWSIG_API void flowsig_verifier_set_max_hold (
    FlowsigVerifier *verifier, guint max_hold);
FLOWSIG_API void flowsig_verifier_set_max_failed_checks (
    FlowsigVerifier *verifier, guint per_second);
FLOWSIG_API void flowsig_verifier_set_accepted_chainings (
    FlowsigVerifier *verifier, guint chainings);
FLOWSIG_API void flowsig_verifier_set_level (
    FlowsigVerifier *verifier, guint level);
FLOWSIG_API void flowsig_verifier_set_extension_id (
    FlowsigVerifier *verifier, guint id);

FLOWSIG_API void flowsig_verifier_push (
    FlowsigVerifier *verifier, GBytes *data, gint64 now);
FLOWSIG_API void flowsig_verifier_push_slices (FlowsigVerifier *verifier,
    const FlowsigSlice *slices, guint n_slices, gpointer user_data,
    GDestroyNotify release, gint64 now);
FLOWSIG_API void flowsig_verifier_push_detached (
    FlowsigVerifier *verifier, GBytes *message, GBytes *proof, gint64 now);
FLOWSIG_API void flowsig_verifier_queue_slices (FlowsigVerifier *verifier,
    const FlowsigSlice *slices, guint n_slices, gpointer user_data,
    GDestroyNotify release);
FLOWSIG_API gsize flowsig_verifier_advance (
    FlowsigVerifier *verifier, gint64 now);
FLOWSIG_API FlowsigPacket *flowsig_verifier_pop (FlowsigVerifier *verifier)
    G_GNUC_WARN_UNUSED_RESULT;

FLOWSIG_API gint64 flowsig_verifier_get_deadline (FlowsigVerifier *verifier);
FLOWSIG_API void flowsig_verifier_expire (
    FlowsigVerifier *verifier, gint64 now);
FLOWSIG_API void flowsig_verifier_postpone (
    FlowsigVerifier *verifier, gint64 duration);
FLOWSIG_API void flowsig_verifier_flush (FlowsigVerifier *verifier);

FLOWSIG_API guint64 flowsig_verifier_get_signature_checks (
    FlowsigVerifier *verifier);

G_END_DECLS
