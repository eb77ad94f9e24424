/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsign's properties. */
#include "rtp/sign.h"

#include "rtp/payloader.h"

#define DEFAULT_TREE_DEGREE 2
#define FIELD(name) offsetof (GstFlowSign, settings.name)

enum
{
  PROP_MAX_OVERHEAD = GST_FLOWSIG_KEY_N_IDS,
  PROP_STATS,
  PROP_PT,
  PROP_MTU,
};

static const GEnumValue chainings[] = {
  { FLOWSIG_CHAINING_TREE, "Each packet carries its path in a hash tree",
      "tree" },
  { FLOWSIG_CHAINING_STAR, "Each packet carries the hashes of all the others",
      "star" },
  { FLOWSIG_CHAINING_SAIDA,
      "Each packet carries a coded share of all hashes and the signature",
      "saida" },
  { FLOWSIG_CHAINING_EMSS, "Later packets carry each packet's hash", "emss" },
  { FLOWSIG_CHAINING_AUGMENTED_CHAIN,
      "Two hashes a packet, placed to survive a burst", "augmented-chain" },
  { FLOWSIG_CHAINING_PIGGYBACK,
      "Some earlier packets carry the hashes of the rest", "piggyback" },
  { FLOWSIG_CHAINING_HASH_CHAIN,
      "Each packet carries the hash of the next; for flows without loss",
      "hash-chain" },
  { 0, NULL, NULL },
};

static const GEnumValue carriages[] = {
  { FLOWSIG_CARRIAGE_EXTENSION,
      "In an RTP header extension, which other players ignore", "extension" },
  { FLOWSIG_CARRIAGE_TRAILER,
      "After the payload, for signing before encryption", "trailer" },
  { 0, NULL, NULL },
};

GstFlowsigSignSettings
gst_flowsig_sign_copy_settings (GstFlowSign *self)
{
  GST_OBJECT_LOCK (self);
  GstFlowsigSignSettings copy = self->settings;
  if (self->key_source.key)
    copy.key = flowsig_key_ref (self->key_source.key);
  copy.context = g_strdup (copy.context);
  copy.mutable_extensions = g_strdup (copy.mutable_extensions);
  GST_OBJECT_UNLOCK (self);
  return copy;
}

gsize
gst_flowsig_sign_try_settings (GstFlowSign *self, GError **error)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (self->sinkpad);
  GstFlowsigSignSettings settings = gst_flowsig_sign_copy_settings (self);

  if (!settings.key)
    settings.key = gst_flowsig_key_load (&self->key_source, error);
  gsize overhead = settings.key
      ? gst_flowsig_sign_settings_check (&settings, caps, error)
      : 0;
  gst_flowsig_sign_settings_clear (&settings);
  return overhead;
}

static gboolean
wake_lane (GstElement *element, GstPad *sinkpad, gpointer unused)
{
  if (gst_pad_is_linked (sinkpad))
    gst_flowsig_timer_call_by (GST_FLOWSIG_SIGN_LANE (sinkpad)->timer, 0);
  return TRUE;
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstFlowSign *self = GST_FLOWSIG_SIGN (object);

  if (id < GST_FLOWSIG_KEY_N_IDS) {
    gst_flowsig_key_set (&self->key_source, id, value);
    return;
  }
  if (id == PROP_PT || id == PROP_MTU) {
    gst_flowsig_payloader_set (self->sinkpad, pspec, value);
    return;
  }
  gst_flowsig_set_field (object, id, value);
  GST_OBJECT_LOCK (self);
  self->settings.has_chosen_wait |=
      id == FIELD (period) || id == FIELD (flush_on_marker);
  GST_OBJECT_UNLOCK (self);
  g_atomic_int_set (&self->settings_changed, TRUE);

  if (id == FIELD (period) || id == FIELD (chaining)) {
    /* A shorter period also holds for a block that is waiting. */
    gst_element_foreach_sink_pad (GST_ELEMENT (self), wake_lane, NULL);
    gst_element_post_message (
        GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));
  }
}

static guint
get_max_overhead (GstFlowSign *self)
{
  gsize overhead = 0;

  GST_OBJECT_LOCK (self);
  for (GList *pad = GST_ELEMENT (self)->sinkpads; pad; pad = pad->next) {
    GstFlowsigSignLane *lane = GST_FLOWSIG_SIGN_LANE (pad->data);

    if (!g_atomic_int_get (&lane->settings_changed))
      overhead = MAX (overhead, lane->running_overhead);
  }
  GST_OBJECT_UNLOCK (self);

  /* The running signer also knows what form of extension the packets have. */
  if (overhead == 0 || g_atomic_int_get (&self->settings_changed))
    overhead = gst_flowsig_sign_try_settings (self, NULL);
  return (guint) overhead;
}

static GstStructure *
make_stats (const GstFlowsigSignStats *stats)
{
  return gst_structure_new ("application/x-flowsign-stats", "signed",
      G_TYPE_UINT64, stats->signed_packets, "blocks", G_TYPE_UINT64,
      stats->blocks, "dropped", G_TYPE_UINT64, stats->dropped, "trailers",
      G_TYPE_UINT64, stats->trailers, "carriers", G_TYPE_UINT64,
      stats->carriers, "oversized", G_TYPE_UINT64, stats->oversized,
      "added-bytes", G_TYPE_UINT64, stats->added_bytes, NULL);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstFlowSign *self = GST_FLOWSIG_SIGN (object);

  if (id < GST_FLOWSIG_KEY_N_IDS) {
    gst_flowsig_key_get (&self->key_source, id, value);
  } else if (id == PROP_MAX_OVERHEAD) {
    g_value_set_uint (value, get_max_overhead (self));
  } else if (id == PROP_STATS) {
    GST_OBJECT_LOCK (self);
    GstStructure *stats = make_stats (&self->stats);
    GST_OBJECT_UNLOCK (self);
    gst_flowsig_payloader_add_stats (self->sinkpad, stats);
    g_value_take_boxed (value, stats);
  } else if (id == PROP_PT || id == PROP_MTU) {
    gst_flowsig_payloader_get (self->sinkpad, pspec, value);
  } else {
    gst_flowsig_get_field (object, id, value);
  }
}

void
gst_flowsig_sign_install_properties (GObjectClass *object_class)
{
  const GstFlowsigProperty properties[] = {
    { FIELD (period),
        g_param_spec_int ("period", "Period",
            "Longest wait for a block to fill, in ms (0 = never wait, -1 = no "
            "limit, for stored flows); unless this or flush-on-marker is set, "
            "a tree or star block closes once nothing more is due within it",
            -1, G_MAXINT, FLOWSIG_DEFAULT_PERIOD, GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (max_block_size),
        g_param_spec_uint ("max-block-size", "Maximum block size",
            "Most packets under one signature", 1, FLOWSIG_MAX_BLOCK_SIZE,
            FLOWSIG_DEFAULT_BLOCK_SIZE, GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (flush_on_marker),
        g_param_spec_boolean ("flush-on-marker", "Flush on marker",
            "Close the block at each marker bit, which ends a video frame",
            FALSE, GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (chaining),
        g_param_spec_enum ("chaining", "Chaining",
            "How the packets of a block are tied to its signature",
            gst_flowsig_register_enum ("GstFlowSignChaining", chainings),
            FLOWSIG_CHAINING_TREE, GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (tree_degree),
        g_param_spec_uint ("tree-degree", "Tree degree",
            "Children to a node of the tree; 2 gives the smallest proofs", 2,
            FLOWSIG_MAX_BLOCK_SIZE, DEFAULT_TREE_DEGREE,
            GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (hash_size), gst_flowsig_param_spec_hash_size () },
    { FIELD (expected_loss),
        g_param_spec_uint ("expected-loss", "Expected loss",
            "Percent of packets lost, from which the low-overhead chainings "
            "choose their parameters",
            0, FLOWSIG_MAX_EXPECTED_LOSS, FLOWSIG_DEFAULT_EXPECTED_LOSS,
            GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (carriage),
        g_param_spec_enum ("carriage", "Carriage",
            "Where each packet's proof travels",
            gst_flowsig_register_enum ("GstFlowSignCarriage", carriages),
            FLOWSIG_CARRIAGE_EXTENSION, GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (extension_id), gst_flowsig_param_spec_extension_id () },
    { FIELD (context), gst_flowsig_param_spec_context () },
    { FIELD (mutable_extensions),
        g_param_spec_string ("mutable-extensions", "Mutable extensions",
            "Header extension ids whose values are left unsigned, as \"3,5\" "
            "or \"none\" (unset = TWCC and NTP-64, if the caps have them)",
            NULL, GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (max_packet_size),
        g_param_spec_uint ("max-packet-size", "Maximum packet size",
            "Bytes that a signed packet should fit in; a larger one gets a "
            "warning (0 = any)",
            0, G_MAXINT, FLOWSIG_DEFAULT_PACKET_SIZE,
            GST_FLOWSIG_PARAM_SETTING) },
    { PROP_MAX_OVERHEAD,
        g_param_spec_uint ("max-overhead", "Maximum overhead",
            "Most bytes added to a packet (0 = the key or a setting is not "
            "usable)",
            0, G_MAXINT, 0, GST_FLOWSIG_PARAM_READING) },
    { PROP_STATS, gst_flowsig_param_spec_stats () },
    { PROP_PT,
        g_param_spec_uint ("pt", "Payload type",
            "That of the payloader upstream, for gst-rtsp-server", 0, G_MAXINT8,
            0, GST_FLOWSIG_PARAM_SETTING) },
    { PROP_MTU,
        g_param_spec_uint ("mtu", "MTU",
            "That of the payloader upstream, for gst-rtsp-server", 0, G_MAXUINT,
            0, GST_FLOWSIG_PARAM_SETTING) },
  };

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  gst_flowsig_key_install (object_class, TRUE);
  gst_flowsig_install_properties (
      object_class, properties, G_N_ELEMENTS (properties));
}

void
gst_flowsig_sign_init_properties (GstFlowSign *self)
{
  gst_flowsig_key_init (
      &self->key_source, GST_ELEMENT (self), &self->settings_changed);
  self->settings = (GstFlowsigSignSettings){
    .period = FLOWSIG_DEFAULT_PERIOD,
    .max_block_size = FLOWSIG_DEFAULT_BLOCK_SIZE,
    .chaining = FLOWSIG_CHAINING_TREE,
    .tree_degree = DEFAULT_TREE_DEGREE,
    .hash_size = GST_FLOWSIG_DEFAULT_HASH_SIZE,
    .expected_loss = FLOWSIG_DEFAULT_EXPECTED_LOSS,
    .carriage = FLOWSIG_CARRIAGE_EXTENSION,
    .extension_id = FLOWSIG_DEFAULT_EXTENSION_ID,
    .context = g_strdup (""),
    .max_packet_size = FLOWSIG_DEFAULT_PACKET_SIZE,
  };
}
