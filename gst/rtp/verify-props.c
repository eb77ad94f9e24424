/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowverify's properties, and the verifier that they describe. */
#include "rtp/verify.h"

#define FIELD(name) offsetof (GstFlowVerify, settings.name)
#define PROP_STATS GST_FLOWSIG_TRUST_N_IDS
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

static const GEnumValue unsigned_rtcp_actions[] = {
  { GST_FLOWSIG_UNSIGNED_RTCP_DROP, "Treat it as any unsigned packet", "drop" },
  { GST_FLOWSIG_UNSIGNED_RTCP_PASS, "Pass it on, although anyone can forge it",
      "pass" },
  { 0, NULL, NULL },
};

void
gst_flowsig_verify_follow_settings (GstFlowVerify *self)
{
  if (!g_atomic_int_get (&self->settings_changed))
    return;
  g_atomic_int_set (&self->settings_changed, FALSE);

  GST_OBJECT_LOCK (self);
  GstFlowsigVerifySettings settings = self->settings;
  GST_OBJECT_UNLOCK (self);

  FlowsigVerifier *verifier = gst_flowsig_trust_update (&self->trust);
  if (!settings.extension_id)
    settings.extension_id =
        self->announced_id ? self->announced_id : FLOWSIG_DEFAULT_EXTENSION_ID;
  flowsig_verifier_set_extension_id (verifier, settings.extension_id);
  flowsig_verifier_set_max_hold (verifier, settings.max_hold);
  flowsig_verifier_set_accepted_chainings (verifier, settings.chainings);
  flowsig_verifier_set_level (verifier, settings.level);
  self->active = settings;
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstFlowVerify *self = GST_FLOWSIG_VERIFY (object);

  gst_flowsig_trust_set (&self->trust, id, value);
  if (id == FIELD (max_hold))
    gst_element_post_message (
        GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));
  if (id == FIELD (stream_timeout))
    gst_flowsig_monitor_set_timeout (self->monitor, g_value_get_uint (value));
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstFlowVerify *self = GST_FLOWSIG_VERIFY (object);

  if (id == PROP_STATS)
    g_value_take_boxed (value,
        gst_flowsig_monitor_get_stats (
            self->monitor, "application/x-flowverify-stats"));
  else
    gst_flowsig_trust_get (&self->trust, id, value);
  if (id == FIELD (extension_id) && g_value_get_uint (value) == 0)
    g_value_set_uint (value, FLOWSIG_DEFAULT_EXTENSION_ID);
}

void
gst_flowsig_verify_install_properties (GObjectClass *object_class)
{
  GType chaining_flags =
      g_flags_register_static ("GstFlowVerifyAcceptChaining", chainings);
  const GstFlowsigProperty properties[] = {
    { FIELD (max_hold),
        g_param_spec_uint ("max-hold", "Maximum hold",
            "How long a packet of a low-overhead chaining may wait for its "
            "proof, in ms",
            1, G_MAXUINT, FLOWSIG_DEFAULT_MAX_HOLD,
            GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (chainings),
        g_param_spec_flags ("accept-chaining", "Accept chaining",
            "The chainings that packets may use; others are refused unchecked",
            chaining_flags, ALL_CHAININGS, GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (on_failure), gst_flowsig_param_spec_on_failure () },
    { FIELD (unsigned_rtcp),
        g_param_spec_enum ("unsigned-rtcp", "Unsigned RTCP",
            "What to do with RTCP that has no proof",
            gst_flowsig_register_enum (
                "GstFlowVerifyUnsignedRtcp", unsigned_rtcp_actions),
            GST_FLOWSIG_UNSIGNED_RTCP_DROP, GST_FLOWSIG_PARAM_SETTING) },
    { offsetof (GstFlowVerify, keep_proofs),
        g_param_spec_boolean ("keep-proofs", "Keep proofs",
            "Pass packets with their proofs, so that they can be verified "
            "again after a relay or a recorder",
            FALSE,
            GST_FLOWSIG_PARAM_WHEN_STOPPED (GST_FLOWSIG_PARAM_SETTING)) },
    { FIELD (level),
        g_param_spec_uint ("verify-level", "Verify level",
            "How many levels of a multi-level effs signature to check (0 = "
            "all); with fewer, packets pass as provisional and can be forged",
            0, G_MAXUINT8, 0, GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (extension_id), gst_flowsig_param_spec_extension_id () },
    { FIELD (stream_timeout), gst_flowsig_param_spec_stream_timeout () },
    { PROP_STATS, gst_flowsig_param_spec_stats () },
  };

  gst_type_mark_as_plugin_api (chaining_flags, 0);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  gst_flowsig_trust_install (object_class, offsetof (GstFlowVerify, trust));
  gst_flowsig_install_properties (
      object_class, properties, G_N_ELEMENTS (properties));
}

void
gst_flowsig_verify_init_properties (GstFlowVerify *self)
{
  gst_flowsig_trust_init (
      &self->trust, GST_ELEMENT (self), &self->settings_changed);
  self->settings = (GstFlowsigVerifySettings){
    .max_hold = FLOWSIG_DEFAULT_MAX_HOLD,
    .chainings = ALL_CHAININGS,
    .stream_timeout = GST_FLOWSIG_DEFAULT_STREAM_TIMEOUT,
  };
}
