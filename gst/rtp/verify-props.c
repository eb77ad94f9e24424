/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowverify's properties, and the verifier that they describe. */
#include "rtp/verify.h"

#include "common/props.h"

enum
{
  /* These follow the order of GstFlowsigTrustSource. */
  PROP_KEY_FILE = 1,
  PROP_KEY,
  PROP_CA_FILE,
  PROP_CRL_FILE,
  PROP_EXPECTED_NAME,
  PROP_SSRC_MAP,

  PROP_MAX_AGE,
  PROP_REPLAY_WINDOW,
  PROP_MAX_HOLD,
  PROP_MAX_FAILED_CHECKS,
  PROP_ACCEPT_CHAINING,
  PROP_ON_FAILURE,
  PROP_UNSIGNED_RTCP,
  PROP_VERIFY_LEVEL,
  PROP_EXTENSION_ID,
  PROP_CONTEXT,
  PROP_STREAM_TIMEOUT,
  PROP_STATS,
};

#define ALL_CHAININGS ((2 << FLOWSIG_CHAINING_ONE_TIME_CHAIN) - 1)

static const GFlagsValue chainings[] = {
  { 1 << FLOWSIG_CHAINING_TREE, "Hash trees", "tree" },
  { 1 << FLOWSIG_CHAINING_STAR, "Stars", "star" },
  { 1 << FLOWSIG_CHAINING_SAIDA, "SAIDA", "saida" },
  { 1 << FLOWSIG_CHAINING_EMSS, "EMSS", "emss" },
  { 1 << FLOWSIG_CHAINING_AUGMENTED_CHAIN, "Augmented chains",
      "augmented-chain" },
  { 1 << FLOWSIG_CHAINING_PIGGYBACK, "Piggybacking", "piggyback" },
  { 1 << FLOWSIG_CHAINING_HASH_CHAIN, "Hash chains", "hash-chain" },
  { 1 << FLOWSIG_CHAINING_ONE_TIME_CHAIN, "One-time chains", "one-time-chain" },
  { 0, NULL, NULL },
};

static const GEnumValue failure_actions[] = {
  { GST_FLOWSIG_ON_FAILURE_DROP, "Drop the packet", "drop" },
  { GST_FLOWSIG_ON_FAILURE_MARK,
      "Pass it on with its verdict, for trial roll-outs", "mark" },
  { 0, NULL, NULL },
};

static const GEnumValue unsigned_rtcp_actions[] = {
  { GST_FLOWSIG_UNSIGNED_RTCP_DROP, "Treat it as any unsigned packet", "drop" },
  { GST_FLOWSIG_UNSIGNED_RTCP_PASS, "Pass it on, although anyone can forge it",
      "pass" },
  { 0, NULL, NULL },
};

G_STATIC_ASSERT (PROP_MAX_AGE - PROP_KEY_FILE == GST_FLOWSIG_TRUST_COUNT);

static guint request_key_signal;

static FlowsigKey *
request_key (guint32 ssrc, guint32 hint, gpointer user_data)
{
  GstFlowVerify *self = user_data;
  g_autofree gchar *hint_text = g_strdup_printf ("%08x", hint);
  g_autofree gchar *answer = NULL;
  g_autoptr (GError) error = NULL;

  g_signal_emit (self, request_key_signal, 0, ssrc, hint_text, &answer);
  FlowsigKey *key = answer && *answer
      ? gst_flowsig_trust_pick_key (answer, hint, &error)
      : NULL;
  if (error && !self->warned_about_answer)
    GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS,
        ("Cannot use the answer to request-key: %s.", error->message), (NULL));
  self->warned_about_answer |= error != NULL;
  return key;
}

void
gst_flowsig_verify_follow_settings (GstFlowVerify *self)
{
  if (!g_atomic_int_get (&self->settings_changed))
    return;
  g_atomic_int_set (&self->settings_changed, FALSE);

  GST_OBJECT_LOCK (self);
  GstFlowsigVerifySettings settings = self->settings;
  g_autofree gchar *context = g_strdup (self->context);
  g_autoptr (FlowsigKeyring) keyring = g_steal_pointer (&self->new_keyring);
  gboolean has_issuers = self->new_has_issuers;
  GST_OBJECT_UNLOCK (self);

  if (!self->verifier) {
    self->verifier = flowsig_verifier_new (keyring, context);
    flowsig_verifier_set_key_func (self->verifier, request_key, self, NULL);
  } else if (keyring) {
    flowsig_verifier_set_keyring (self->verifier, keyring);
  }
  gst_flowsig_monitor_expect_certificates (self->monitor, has_issuers);

  if (!settings.extension_id)
    settings.extension_id =
        self->announced_id ? self->announced_id : FLOWSIG_DEFAULT_EXTENSION_ID;
  flowsig_verifier_set_extension_id (self->verifier, settings.extension_id);
  flowsig_verifier_set_context (self->verifier, context);
  flowsig_verifier_set_max_age (self->verifier, settings.max_age);
  flowsig_verifier_set_replay_window (self->verifier, settings.replay_window);
  flowsig_verifier_set_max_hold (self->verifier, settings.max_hold);
  flowsig_verifier_set_max_failed_checks (
      self->verifier, settings.max_failed_checks);
  flowsig_verifier_set_accepted_chainings (self->verifier, settings.chainings);
  flowsig_verifier_set_level (self->verifier, settings.level);
  self->active = settings;
}

/* With the key lock. A failure trusts nobody, because the change may have been
 * meant to remove a key. */
static gboolean
load_keys (GstFlowVerify *self, GError **error)
{
  FlowsigKeyring *keyring = gst_flowsig_trust_load (self->sources,
      g_signal_has_handler_pending (self, request_key_signal, 0, TRUE), error);
  gboolean loaded = keyring != NULL;

  if (!loaded) {
    keyring = flowsig_keyring_new ();
    flowsig_keyring_bind_ssrc (keyring, -1, NULL);
  }
  GST_OBJECT_LOCK (self);
  g_clear_object (&self->new_keyring);
  self->new_keyring = keyring;
  self->new_has_issuers = loaded && self->sources[GST_FLOWSIG_TRUST_CA_FILE];
  GST_OBJECT_UNLOCK (self);
  g_atomic_int_set (&self->settings_changed, TRUE);
  return loaded;
}

gboolean
gst_flowsig_verify_open (GstFlowVerify *self)
{
  g_autoptr (GError) error = NULL;

  g_mutex_lock (&self->key_lock);
  self->started = load_keys (self, &error);
  g_mutex_unlock (&self->key_lock);

  if (error)
    gst_flowsig_post_setting_error (GST_ELEMENT (self), "Cannot verify", error);
  return !error;
}

void
gst_flowsig_verify_close (GstFlowVerify *self)
{
  g_mutex_lock (&self->key_lock);
  self->started = FALSE;
  g_mutex_unlock (&self->key_lock);
}

/* `id` is 0 to load the same ones again. */
static void
change_trust (GstFlowVerify *self, guint id, const gchar *text)
{
  g_autoptr (GError) error = NULL;

  g_mutex_lock (&self->key_lock);
  /* It may be a private key, given by mistake. */
  if (id != 0)
    gst_flowsig_set_secret (&self->sources[id - PROP_KEY_FILE], text);
  if (self->started)
    load_keys (self, &error);
  g_mutex_unlock (&self->key_lock);

  /* Removing the last key is a decision, not a fault. */
  if (error && error->code == FLOWSIG_ERROR_NO_KEY)
    GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS,
        ("Trusting nobody: %s.", error->message), (NULL));
  else if (error)
    gst_flowsig_post_setting_error (
        GST_ELEMENT (self), "Trusting nobody", error);
}

static void
clear_keys (GstFlowVerify *self)
{
  change_trust (self, 0, NULL);
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstFlowVerify *self = GST_FLOWSIG_VERIFY (object);
  GstFlowsigVerifySettings *settings = &self->settings;

  if (id < PROP_MAX_AGE) {
    change_trust (self, id, gst_flowsig_value_get_text (value));
    return;
  }

  GST_OBJECT_LOCK (self);
  switch (id) {
    case PROP_MAX_AGE:
      settings->max_age = g_value_get_uint (value);
      break;
    case PROP_REPLAY_WINDOW:
      settings->replay_window = g_value_get_uint (value);
      break;
    case PROP_ACCEPT_CHAINING:
      settings->chainings = g_value_get_flags (value);
      break;
    case PROP_ON_FAILURE:
      settings->on_failure = g_value_get_enum (value);
      break;
    case PROP_UNSIGNED_RTCP:
      settings->unsigned_rtcp = g_value_get_enum (value);
      break;
    case PROP_MAX_HOLD:
      settings->max_hold = g_value_get_uint (value);
      break;
    case PROP_MAX_FAILED_CHECKS:
      settings->max_failed_checks = g_value_get_uint (value);
      break;
    case PROP_VERIFY_LEVEL:
      settings->level = g_value_get_uint (value);
      break;
    case PROP_EXTENSION_ID:
      settings->extension_id = g_value_get_uint (value);
      break;
    case PROP_CONTEXT:
      g_free (self->context);
      self->context = g_value_dup_string (value);
      break;
    case PROP_STREAM_TIMEOUT:
      settings->stream_timeout = g_value_get_uint (value);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
  GST_OBJECT_UNLOCK (self);
  g_atomic_int_set (&self->settings_changed, TRUE);

  if (id == PROP_MAX_HOLD)
    gst_element_post_message (
        GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));
  if (id == PROP_STREAM_TIMEOUT)
    gst_flowsig_monitor_set_timeout (self->monitor, g_value_get_uint (value));
}

static GstStructure *
make_stats (const GstFlowsigVerifyStats *stats)
{
  GstStructure *structure = gst_structure_new ("application/x-flowverify-stats",
      "verified", G_TYPE_UINT64, stats->verdicts[FLOWSIG_VERDICT_AUTHENTIC],
      "dropped", G_TYPE_UINT64, stats->dropped, NULL);

  for (FlowsigVerdict verdict = 0; verdict < GST_FLOWSIG_N_VERDICTS; verdict++)
    if (verdict != FLOWSIG_VERDICT_AUTHENTIC)
      gst_structure_set (structure, flowsig_verdict_get_name (verdict),
          G_TYPE_UINT64, stats->verdicts[verdict], NULL);
  gst_structure_set (structure, "signature-checks", G_TYPE_UINT64,
      stats->signature_checks, NULL);
  return structure;
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstFlowVerify *self = GST_FLOWSIG_VERIFY (object);
  const GstFlowsigVerifySettings *settings = &self->settings;

  if (id < PROP_MAX_AGE) {
    g_mutex_lock (&self->key_lock);
    gst_flowsig_value_set_location (value, self->sources[id - PROP_KEY_FILE]);
    g_mutex_unlock (&self->key_lock);
    return;
  }

  GST_OBJECT_LOCK (self);
  switch (id) {
    case PROP_MAX_AGE:
      g_value_set_uint (value, settings->max_age);
      break;
    case PROP_REPLAY_WINDOW:
      g_value_set_uint (value, settings->replay_window);
      break;
    case PROP_ACCEPT_CHAINING:
      g_value_set_flags (value, settings->chainings);
      break;
    case PROP_ON_FAILURE:
      g_value_set_enum (value, (gint) settings->on_failure);
      break;
    case PROP_UNSIGNED_RTCP:
      g_value_set_enum (value, (gint) settings->unsigned_rtcp);
      break;
    case PROP_MAX_HOLD:
      g_value_set_uint (value, settings->max_hold);
      break;
    case PROP_MAX_FAILED_CHECKS:
      g_value_set_uint (value, settings->max_failed_checks);
      break;
    case PROP_VERIFY_LEVEL:
      g_value_set_uint (value, settings->level);
      break;
    case PROP_EXTENSION_ID:
      g_value_set_uint (value,
          settings->extension_id ? settings->extension_id
                                 : FLOWSIG_DEFAULT_EXTENSION_ID);
      break;
    case PROP_CONTEXT:
      g_value_set_string (value, self->context);
      break;
    case PROP_STREAM_TIMEOUT:
      g_value_set_uint (value, settings->stream_timeout);
      break;
    case PROP_STATS:
      g_value_take_boxed (value, make_stats (&self->stats));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
  GST_OBJECT_UNLOCK (self);
}

void
gst_flowsig_verify_install_properties (GObjectClass *object_class)
{
  GType chaining_flags =
      g_flags_register_static ("GstFlowVerifyAcceptChaining", chainings);
  GParamSpec *specs[] = {
    [PROP_KEY_FILE] = g_param_spec_string ("key-file", "Key file",
        "Path or URI of a trusted public key, certificate, bundle or folder; "
        "setting it again reloads it",
        NULL, GST_FLOWSIG_PARAM_SETTING),
    [PROP_KEY] = g_param_spec_string ("key", "Key",
        "Trusted public keys as PEM text, besides those of key-file", NULL,
        GST_FLOWSIG_PARAM_SECRET),
    [PROP_CA_FILE] = g_param_spec_string ("ca-file", "CA file",
        "Path or URI of the issuers whose certificates, sent in the stream, "
        "are trusted",
        NULL, GST_FLOWSIG_PARAM_SETTING),
    [PROP_CRL_FILE] = g_param_spec_string ("crl-file", "CRL file",
        "Path or URI of those issuers' revocation lists; setting it again "
        "reloads it",
        NULL, GST_FLOWSIG_PARAM_SETTING),
    [PROP_EXPECTED_NAME] =
        g_param_spec_string ("expected-name", "Expected name",
            "The name that such a certificate must have, or \".domain\" for "
            "any under it",
            NULL, GST_FLOWSIG_PARAM_SETTING),
    [PROP_SSRC_MAP] = g_param_spec_string ("ssrc-map", "SSRC map",
        "Who may use which SSRC, as \"1111=FINGERPRINT, 2222=NAME, *=none\"",
        NULL, GST_FLOWSIG_PARAM_SETTING),
    [PROP_MAX_AGE] = g_param_spec_uint ("max-age", "Maximum age",
        "How far the signed time may be from this machine's clock, in ms (0 = "
        "any, for recordings and unsynchronised clocks)",
        0, G_MAXUINT, FLOWSIG_DEFAULT_MAX_AGE, GST_FLOWSIG_PARAM_SETTING),
    [PROP_REPLAY_WINDOW] = g_param_spec_uint ("replay-window", "Replay window",
        "How far a packet may lag behind its signer's newest, in ms", 0,
        G_MAXUINT, FLOWSIG_DEFAULT_REPLAY_WINDOW, GST_FLOWSIG_PARAM_SETTING),
    [PROP_MAX_HOLD] = g_param_spec_uint ("max-hold", "Maximum hold",
        "How long a packet of a low-overhead chaining may wait for its proof, "
        "in ms",
        1, G_MAXUINT, FLOWSIG_DEFAULT_MAX_HOLD, GST_FLOWSIG_PARAM_SETTING),
    [PROP_MAX_FAILED_CHECKS] =
        g_param_spec_uint ("max-failed-checks", "Maximum failed checks",
            "How many signature checks a second forged packets may cause; a "
            "slow scheme's count as several (0 = any)",
            0, G_MAXUINT, FLOWSIG_DEFAULT_MAX_FAILED_CHECKS,
            GST_FLOWSIG_PARAM_SETTING),
    [PROP_ACCEPT_CHAINING] =
        g_param_spec_flags ("accept-chaining", "Accept chaining",
            "The chainings that packets may use; others are refused unchecked",
            chaining_flags, ALL_CHAININGS, GST_FLOWSIG_PARAM_SETTING),
    [PROP_ON_FAILURE] = g_param_spec_enum ("on-failure", "On failure",
        "What to do with a packet that does not verify",
        gst_flowsig_register_enum ("GstFlowVerifyOnFailure", failure_actions),
        GST_FLOWSIG_ON_FAILURE_DROP, GST_FLOWSIG_PARAM_SETTING),
    [PROP_UNSIGNED_RTCP] = g_param_spec_enum ("unsigned-rtcp", "Unsigned RTCP",
        "What to do with RTCP that has no proof",
        gst_flowsig_register_enum (
            "GstFlowVerifyUnsignedRtcp", unsigned_rtcp_actions),
        GST_FLOWSIG_UNSIGNED_RTCP_DROP, GST_FLOWSIG_PARAM_SETTING),
    [PROP_VERIFY_LEVEL] = g_param_spec_uint ("verify-level", "Verify level",
        "How many levels of a multi-level effs signature to check (0 = all); "
        "with fewer, packets pass as provisional and can be forged",
        0, G_MAXUINT8, 0, GST_FLOWSIG_PARAM_SETTING),
    [PROP_EXTENSION_ID] = gst_flowsig_param_spec_extension_id (),
    [PROP_CONTEXT] = gst_flowsig_param_spec_context (),
    [PROP_STREAM_TIMEOUT] = g_param_spec_uint ("stream-timeout",
        "Stream timeout",
        "Report a stream as lost after this long without an authentic packet, "
        "in ms (0 = never)",
        0, G_MAXUINT, GST_FLOWSIG_DEFAULT_STREAM_TIMEOUT,
        GST_FLOWSIG_PARAM_SETTING),
    [PROP_STATS] = gst_flowsig_param_spec_stats (),
  };

  gst_type_mark_as_plugin_api (chaining_flags, 0);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  gst_flowsig_install_properties (object_class, specs, G_N_ELEMENTS (specs));

  /**
   * GstFlowVerify::request-key:
   * @ssrc: the SSRC that a packet claims
   * @hint: the first 8 hex digits of the fingerprint that it names
   *
   * Emitted on the streaming thread when a packet's key is unknown.
   *
   * Returns: (nullable): a public key as PEM text, to trust for this SSRC alone
   */
  request_key_signal = g_signal_new ("request-key",
      G_TYPE_FROM_CLASS (object_class), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
      G_TYPE_STRING, 2, G_TYPE_UINT, G_TYPE_STRING);

  /**
   * GstFlowVerify::clear-keys:
   *
   * Forgets the keys from #GstFlowVerify::request-key, and reloads the files.
   */
  g_signal_new_class_handler ("clear-keys", G_TYPE_FROM_CLASS (object_class),
      G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION, G_CALLBACK (clear_keys), NULL, NULL,
      NULL, G_TYPE_NONE, 0);
}

void
gst_flowsig_verify_init_properties (GstFlowVerify *self)
{
  g_mutex_init (&self->key_lock);
  self->context = g_strdup ("");
  self->settings = (GstFlowsigVerifySettings){
    .max_age = FLOWSIG_DEFAULT_MAX_AGE,
    .replay_window = FLOWSIG_DEFAULT_REPLAY_WINDOW,
    .max_hold = FLOWSIG_DEFAULT_MAX_HOLD,
    .max_failed_checks = FLOWSIG_DEFAULT_MAX_FAILED_CHECKS,
    .chainings = ALL_CHAININGS,
    .stream_timeout = GST_FLOWSIG_DEFAULT_STREAM_TIMEOUT,
  };
}

void
gst_flowsig_verify_free_properties (GstFlowVerify *self)
{
  for (gsize i = 0; i < GST_FLOWSIG_TRUST_COUNT; i++)
    gst_flowsig_set_secret (&self->sources[i], NULL);
  g_clear_object (&self->new_keyring);
  g_free (self->context);
  g_mutex_clear (&self->key_lock);
}
