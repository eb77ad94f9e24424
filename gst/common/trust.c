/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/trust.h"

#include <string.h>

#define FIELD(name) (offset + offsetof (GstFlowsigTrust, name))

/* The properties that name files. Their ids are their slots in the watch. */
static const guint file_ids[] = { GST_FLOWSIG_TRUST_KEY_FILE,
  GST_FLOWSIG_TRUST_CA_FILE, GST_FLOWSIG_TRUST_CRL_FILE };
G_STATIC_ASSERT (GST_FLOWSIG_TRUST_CRL_FILE < GST_FLOWSIG_WATCH_SLOTS);

static const GEnumValue certificate_times[] = {
  { GST_FLOWSIG_CERTIFICATE_TIME_NOW, "By this machine's clock", "now" },
  { GST_FLOWSIG_CERTIFICATE_TIME_SIGNED,
      "At each packet's signed time, for recordings only", "signed" },
  { 0, NULL, NULL },
};

static FlowsigKey *
request_key (guint32 ssrc, guint32 hint, gpointer user_data)
{
  GstFlowsigTrust *self = user_data;
  g_autofree gchar *hint_text = g_strdup_printf ("%08x", hint);
  g_autofree gchar *answer = NULL;
  g_autoptr (GError) error = NULL;

  g_signal_emit_by_name (
      self->element, "request-key", ssrc, hint_text, &answer);
  FlowsigKey *key = answer && *answer
      ? gst_flowsig_keyring_pick_key (answer, hint, &error)
      : NULL;
  if (!self->warned_about_answer)
    gst_flowsig_post_setting_warning (
        self->element, "Cannot use the answer to request-key", error);
  self->warned_about_answer |= error != NULL;
  return key;
}

FlowsigVerifier *
gst_flowsig_trust_update (GstFlowsigTrust *self)
{
  GST_OBJECT_LOCK (self->element);
  guint max_age = self->max_age;
  guint replay_window = self->replay_window;
  guint max_failed_checks = self->max_failed_checks;
  g_autofree gchar *context = g_strdup (self->context);
  g_autoptr (FlowsigKeyring) keyring = g_steal_pointer (&self->new_keyring);
  self->has_issuers = self->new_has_issuers;
  GST_OBJECT_UNLOCK (self->element);

  if (!self->verifier) {
    self->verifier = flowsig_verifier_new (keyring, context);
    flowsig_verifier_set_key_func (self->verifier, request_key, self, NULL);
  } else if (keyring) {
    flowsig_verifier_set_keyring (self->verifier, keyring);
  }
  flowsig_verifier_set_context (self->verifier, context);
  flowsig_verifier_set_max_age (self->verifier, max_age);
  flowsig_verifier_set_replay_window (self->verifier, replay_window);
  flowsig_verifier_set_max_failed_checks (self->verifier, max_failed_checks);
  if (self->has_issuers)
    gst_flowsig_outlook_note_senders (self->outlook, self->verifier);
  return self->verifier;
}

static gboolean
uses_signed_time (GstFlowsigTrust *self)
{
  GST_OBJECT_LOCK (self->element);
  GstFlowsigCertificateTime time = self->certificate_time;
  GST_OBJECT_UNLOCK (self->element);
  return time == GST_FLOWSIG_CERTIFICATE_TIME_SIGNED;
}

static FlowsigKeyring *
read_keys (GstFlowsigTrust *self, gchar *const *texts, GError **error)
{
  guint signal = g_signal_lookup ("request-key", G_OBJECT_TYPE (self->element));
  FlowsigKeyring *keyring = gst_flowsig_keyring_load (texts,
      g_signal_has_handler_pending (self->element, signal, 0, TRUE), error);

  if (keyring)
    flowsig_keyring_set_use_signed_time (keyring, uses_signed_time (self));
  return keyring;
}

/* With the lock. Hands the keys to the streaming thread; NULL is nobody. */
static void
use_keys (GstFlowsigTrust *self, FlowsigKeyring *keys)
{
  FlowsigKeyring *keyring = keys ? g_object_ref (keys) : flowsig_keyring_new ();

  if (!keys)
    flowsig_keyring_bind_ssrc (keyring, -1, NULL);
  gst_flowsig_outlook_set_keyring (
      self->outlook, uses_signed_time (self) ? NULL : keys);

  GST_OBJECT_LOCK (self->element);
  g_autoptr (FlowsigKeyring) untaken = self->new_keyring;
  self->new_keyring = keyring;
  self->new_has_issuers = keys && self->texts[GST_FLOWSIG_TRUST_CA_FILE];
  GST_OBJECT_UNLOCK (self->element);
  g_atomic_int_set (self->changed, TRUE);
}

/* With the lock. A failure trusts nobody, because the change may have been
 * meant to remove a key. */
static gboolean
load_keys (GstFlowsigTrust *self, GError **error)
{
  for (gsize i = 0; i < G_N_ELEMENTS (file_ids); i++)
    gst_flowsig_watch_set (&self->watch, file_ids[i], self->texts[file_ids[i]]);
  g_clear_object (&self->loaded);
  self->loaded = read_keys (self, self->texts, error);
  use_keys (self, self->loaded);
  return self->loaded != NULL;
}

static gboolean
reload (gpointer owner, GError **error)
{
  GstFlowsigTrust *self = owner;
  gchar *texts[GST_FLOWSIG_TRUST_N_IDS];
  guint n_missing = 0;

  memcpy (texts, self->texts, sizeof texts);
  for (gsize i = 0; i < G_N_ELEMENTS (file_ids); i++)
    if (!gst_flowsig_watch_locate (
            &self->watch, file_ids[i], &texts[file_ids[i]], error))
      return FALSE;

  g_autoptr (FlowsigKeyring) keyring = read_keys (self, texts, error);
  if (!keyring || !gst_flowsig_watch_is_steady (&self->watch) ||
      (self->loaded &&
          !flowsig_keyring_succeed (
              keyring, self->loaded, g_get_real_time (), &n_missing, error)))
    return FALSE;
  self->misses_lists = n_missing > 0;
  g_set_object (&self->retired, self->loaded);
  g_set_object (&self->loaded, keyring);
  use_keys (self, keyring);
  return TRUE;
}

static void
distrust (gpointer owner)
{
  use_keys (owner, NULL);
}

static void
tick (gpointer owner)
{
  GstFlowsigTrust *self = owner;

  g_mutex_lock (&self->lock);
  gboolean misses_lists = self->misses_lists;
  self->misses_lists = FALSE;
  GST_OBJECT_LOCK (self->element);
  g_autoptr (FlowsigKeyring) retired =
      self->new_keyring ? NULL : g_steal_pointer (&self->retired);
  GST_OBJECT_UNLOCK (self->element);
  g_mutex_unlock (&self->lock);

  if (misses_lists)
    GST_ELEMENT_WARNING_WITH_DETAILS (self->element, RESOURCE, SETTINGS,
        ("crl-file has lost an issuer's revocation list, or has an older one, "
         "so the list from before still counts. If that is meant, set crl-file "
         "again or restart."),
        (NULL), ("in-force", G_TYPE_STRING, "both", NULL));
  /* Only the streaming thread may ask the verifier whom it hears. */
  if (gst_flowsig_outlook_review (self->outlook))
    g_atomic_int_set (self->changed, TRUE);
}

static const GstFlowsigWatchFuncs watch_funcs = { reload, distrust, tick };

gboolean
gst_flowsig_trust_start (GstFlowsigTrust *self)
{
  g_autoptr (GError) error = NULL;

  gst_flowsig_watch_stop (&self->watch);
  g_mutex_lock (&self->lock);
  self->started = load_keys (self, &error);
  g_mutex_unlock (&self->lock);

  if (error) {
    gst_flowsig_post_setting_error (self->element, "Cannot verify", error);
    return FALSE;
  }
  tick (self);
  gst_flowsig_watch_start (&self->watch);
  return TRUE;
}

void
gst_flowsig_trust_stop (GstFlowsigTrust *self)
{
  gst_flowsig_watch_stop (&self->watch);
  g_mutex_lock (&self->lock);
  self->started = FALSE;
  g_clear_object (&self->loaded);
  g_clear_object (&self->retired);
  g_mutex_unlock (&self->lock);
  gst_flowsig_outlook_reset (self->outlook);
  g_clear_object (&self->verifier);
  self->warned_about_answer = FALSE;
}

void
gst_flowsig_report_lost_trust (GstElement *element, const GError *error)
{
  /* Removing the last key is a decision, not a fault. */
  if (error && error->code == FLOWSIG_ERROR_NO_KEY)
    gst_flowsig_post_setting_warning (element, "Trusting nobody", error);
  else if (error)
    gst_flowsig_post_setting_error (element, "Trusting nobody", error);
}

/* `id` is 0 to load the same ones again. */
static void
change_keys (GstFlowsigTrust *self, guint id, const gchar *text)
{
  g_autoptr (GError) error = NULL;

  g_mutex_lock (&self->lock);
  /* It may be a private key, given by mistake. */
  if (id != 0)
    gst_flowsig_set_secret (&self->texts[id], text);
  if (self->started)
    load_keys (self, &error);
  g_mutex_unlock (&self->lock);
  gst_flowsig_report_lost_trust (self->element, error);
}

void
gst_flowsig_trust_forget (GstFlowsigTrust *self)
{
  g_clear_object (&self->verifier);
  change_keys (self, 0, NULL);
}

static void
clear_keys (GstElement *element, gpointer offset)
{
  change_keys (G_STRUCT_MEMBER_P (element, GPOINTER_TO_SIZE (offset)), 0, NULL);
}

void
gst_flowsig_trust_set (GstFlowsigTrust *self, guint id, const GValue *value)
{
  if (id < GST_FLOWSIG_TRUST_N_IDS) {
    change_keys (self, id, gst_flowsig_value_get_text (value));
  } else {
    gst_flowsig_set_field (G_OBJECT (self->element), id, value);
    g_atomic_int_set (self->changed, TRUE);
  }
  /* It is a part of the keyring. */
  if (G_STRUCT_MEMBER_P (self->element, id) == &self->certificate_time)
    change_keys (self, 0, NULL);
}

void
gst_flowsig_trust_get (GstFlowsigTrust *self, guint id, GValue *value)
{
  if (id < GST_FLOWSIG_TRUST_N_IDS) {
    g_mutex_lock (&self->lock);
    gst_flowsig_value_set_location (value, self->texts[id]);
    g_mutex_unlock (&self->lock);
  } else if (G_STRUCT_MEMBER_P (self->element, id) == &self->outlook) {
    g_value_take_boxed (value, gst_flowsig_outlook_get_summary (self->outlook));
  } else {
    gst_flowsig_get_field (G_OBJECT (self->element), id, value);
  }
}

void
gst_flowsig_trust_install (GObjectClass *object_class, gsize offset)
{
  GType type = G_TYPE_FROM_CLASS (object_class);
  const GstFlowsigProperty properties[] = {
    { GST_FLOWSIG_TRUST_KEY_FILE,
        g_param_spec_string ("key-file", "Key file",
            "Path or URI of a trusted public key, certificate, bundle or "
            "folder; reloaded when it changes, or is set again",
            NULL, GST_FLOWSIG_PARAM_SETTING) },
    { GST_FLOWSIG_TRUST_KEY,
        g_param_spec_string ("key", "Key",
            "Trusted public keys as PEM text, besides those of key-file", NULL,
            GST_FLOWSIG_PARAM_SECRET) },
    { GST_FLOWSIG_TRUST_CA_FILE,
        g_param_spec_string ("ca-file", "CA file",
            "Path or URI of the issuers whose certificates, sent in the "
            "stream, are trusted",
            NULL, GST_FLOWSIG_PARAM_SETTING) },
    { GST_FLOWSIG_TRUST_CRL_FILE,
        g_param_spec_string ("crl-file", "CRL file",
            "Path or URI of those issuers' revocation lists; reloaded when it "
            "changes, or is set again",
            NULL, GST_FLOWSIG_PARAM_SETTING) },
    { GST_FLOWSIG_TRUST_EXPECTED_NAME,
        g_param_spec_string ("expected-name", "Expected name",
            "The name that such a certificate must have, or \".domain\" for "
            "any under it",
            NULL, GST_FLOWSIG_PARAM_SETTING) },
    { GST_FLOWSIG_TRUST_SSRC_MAP,
        g_param_spec_string ("ssrc-map", "SSRC map",
            "Who may use which SSRC, as \"1111=FINGERPRINT, 2222=NAME, "
            "*=none\"",
            NULL, GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (certificate_time),
        g_param_spec_enum ("certificate-time", "Certificate time",
            "When certificates must be valid and not retired; \"signed\" goes "
            "with max-age=0, and is not for live media",
            gst_flowsig_register_enum (
                "GstFlowVerifyCertificateTime", certificate_times),
            GST_FLOWSIG_CERTIFICATE_TIME_NOW, GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (max_age),
        g_param_spec_uint ("max-age", "Maximum age",
            "How far the signed time may be from this machine's clock, in ms "
            "(0 = any, for recordings and unsynchronised clocks)",
            0, G_MAXUINT, FLOWSIG_DEFAULT_MAX_AGE, GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (replay_window),
        g_param_spec_uint ("replay-window", "Replay window",
            "How far a packet may lag behind its signer's newest, in ms", 0,
            G_MAXUINT, FLOWSIG_DEFAULT_REPLAY_WINDOW,
            GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (max_failed_checks),
        g_param_spec_uint ("max-failed-checks", "Maximum failed checks",
            "How many signature checks a second forged packets may cause; a "
            "slow scheme's count as several (0 = any)",
            0, G_MAXUINT, FLOWSIG_DEFAULT_MAX_FAILED_CHECKS,
            GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (context), gst_flowsig_param_spec_context () },
    { FIELD (outlook),
        g_param_spec_boxed ("expiry", "Expiry",
            "When the first ca, crl and present sender's certificate expire, "
            "in seconds since 1970",
            GST_TYPE_STRUCTURE, GST_FLOWSIG_PARAM_READING) },
  };

  gst_flowsig_install_properties (
      object_class, properties, G_N_ELEMENTS (properties));

  /**
   * GstFlowVerify::request-key:
   * @ssrc: the SSRC that a packet claims
   * @hint: the first 8 hex digits of the fingerprint that it names
   *
   * Emitted on the streaming thread when a packet's key is unknown.
   *
   * Returns: (nullable): a public key as PEM text, to trust for this SSRC alone
   */
  g_signal_new ("request-key", type, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
      G_TYPE_STRING, 2, G_TYPE_UINT, G_TYPE_STRING);

  /**
   * GstFlowVerify::clear-keys:
   *
   * Forgets the keys from #GstFlowVerify::request-key, and reloads the files.
   */
  g_signal_newv ("clear-keys", type, G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION,
      g_cclosure_new (G_CALLBACK (clear_keys), GSIZE_TO_POINTER (offset), NULL),
      NULL, NULL, NULL, G_TYPE_NONE, 0, NULL);
}

void
gst_flowsig_trust_init (
    GstFlowsigTrust *self, GstElement *element, gint *changed)
{
  self->element = element;
  self->changed = changed;
  self->max_age = FLOWSIG_DEFAULT_MAX_AGE;
  self->replay_window = FLOWSIG_DEFAULT_REPLAY_WINDOW;
  self->max_failed_checks = FLOWSIG_DEFAULT_MAX_FAILED_CHECKS;
  self->context = g_strdup ("");
  g_mutex_init (&self->lock);
  gst_flowsig_watch_init (
      &self->watch, element, &watch_funcs, self, &self->lock);
  self->outlook = gst_flowsig_outlook_new (element);
}

void
gst_flowsig_trust_clear (GstFlowsigTrust *self)
{
  gst_flowsig_watch_clear (&self->watch);
  gst_flowsig_outlook_free (self->outlook);
  g_clear_object (&self->loaded);
  g_clear_object (&self->retired);
  for (gsize i = 0; i < G_N_ELEMENTS (self->texts); i++)
    gst_flowsig_set_secret (&self->texts[i], NULL);
  g_clear_object (&self->new_keyring);
  g_free (self->context);
  g_mutex_clear (&self->lock);
}
