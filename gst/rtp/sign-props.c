/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsign's properties, and loading its key. */
#include "rtp/sign.h"

#include "common/props.h"

#include <string.h>

#define DEFAULT_TREE_DEGREE 2
#define DEFAULT_HASH_SIZE 16

enum
{
  PROP_KEY_FILE = 1,
  PROP_KEY,
  PROP_KEY_PASSPHRASE,
  PROP_KEY_PASSPHRASE_FILE,
  PROP_CERTIFICATE_FILE,
  PROP_PERIOD,
  PROP_MAX_BLOCK_SIZE,
  PROP_FLUSH_ON_MARKER,
  PROP_CHAINING,
  PROP_TREE_DEGREE,
  PROP_HASH_SIZE,
  PROP_EXPECTED_LOSS,
  PROP_CARRIAGE,
  PROP_EXTENSION_ID,
  PROP_CONTEXT,
  PROP_MUTABLE_EXTENSIONS,
  PROP_MAX_PACKET_SIZE,
  PROP_MAX_OVERHEAD,
  PROP_STATS,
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

void
gst_flowsig_sign_copy_settings (GstFlowSign *self, GstFlowsigSignSettings *copy)
{
  gst_flowsig_sign_settings_clear (copy);

  GST_OBJECT_LOCK (self);
  *copy = self->settings;
  copy->key = copy->key ? flowsig_key_ref (copy->key) : NULL;
  copy->context = g_strdup (copy->context);
  copy->mutable_extensions = g_strdup (copy->mutable_extensions);
  GST_OBJECT_UNLOCK (self);
}

/* With the key lock. */
static FlowsigKey *
load_key (GstFlowSign *self, GError **error)
{
  return gst_flowsig_load_key (self->key_file, self->key_text, self->passphrase,
      self->passphrase_file, error);
}

/* With the key lock. `key` may be NULL, after an error. */
static FlowsigKey *
add_certificate (GstFlowSign *self, FlowsigKey *key, GError **error)
{
  if (key && self->certificate_file)
    return flowsig_key_with_certificate (key, self->certificate_file, error);
  return key ? flowsig_key_ref (key) : NULL;
}

/* Takes both. With a mismatch, the old key stays. */
static void
use_key (GstFlowSign *self, FlowsigKey *key, GError *mismatch)
{
  GST_OBJECT_LOCK (self);
  g_clear_error (&self->mismatch);
  self->mismatch = mismatch;
  if (!mismatch) {
    g_clear_pointer (&self->settings.key, flowsig_key_unref);
    self->settings.key = key;
  }
  GST_OBJECT_UNLOCK (self);
  g_atomic_int_set (&self->settings_changed, TRUE);
}

static void
warn_about_key (GstFlowSign *self, const GError *error)
{
  if (error)
    GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS,
        ("Still signing with the previous key: %s.", error->message), (NULL));
}

void
gst_flowsig_sign_report_mismatch (GstFlowSign *self)
{
  GST_OBJECT_LOCK (self);
  g_autoptr (GError) mismatch = g_steal_pointer (&self->mismatch);
  GST_OBJECT_UNLOCK (self);
  warn_about_key (self, mismatch);
}

/* Tries the settings with `key`. Returns 0 if they cannot work. */
static gsize
measure_overhead (GstFlowSign *self, FlowsigKey *key, GError **error)
{

  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (self->sinkpad);
  GstFlowsigSignSettings settings = { 0 };

  gst_flowsig_sign_copy_settings (self, &settings);
  g_clear_pointer (&settings.key, flowsig_key_unref);
  settings.key = flowsig_key_ref (key);
  gsize overhead = gst_flowsig_sign_settings_check (&settings, caps, error);
  gst_flowsig_sign_settings_clear (&settings);
  return overhead;
}

/* With the key lock. Keeps the old key after a failure. */
static void
reload_key (GstFlowSign *self, GError **error)
{
  FlowsigKey *key = load_key (self, error);

  self->key_refused = !key;
  if (key) {
    g_clear_pointer (&self->loaded_key, flowsig_key_unref);
    self->loaded_key = key;
  }
}

gboolean
gst_flowsig_sign_open (GstFlowSign *self)
{
  g_autoptr (GError) error = NULL;

  g_mutex_lock (&self->key_lock);
  reload_key (self, &error);
  g_autoptr (FlowsigKey) key =
      error ? NULL : add_certificate (self, self->loaded_key, &error);
  self->started = key && measure_overhead (self, key, &error) > 0;
  if (self->started)
    use_key (self, g_steal_pointer (&key), NULL);
  g_mutex_unlock (&self->key_lock);

  if (error)
    gst_flowsig_post_setting_error (GST_ELEMENT (self), "Cannot sign", error);
  else
    gst_flowsig_warn_about_exposed_secrets (GST_ELEMENT (self));
  return !error;
}

void
gst_flowsig_sign_close (GstFlowSign *self)
{
  g_mutex_lock (&self->key_lock);
  self->started = FALSE;
  g_clear_pointer (&self->loaded_key, flowsig_key_unref);
  use_key (self, NULL, NULL);
  g_mutex_unlock (&self->key_lock);
}

/* Setting one of the two replaces the other. */
static void
set_either (gchar **first, gchar **second, gboolean is_first, const gchar *text)
{
  gst_flowsig_set_secret (is_first ? first : second, text);
  if (text)
    gst_flowsig_set_secret (is_first ? second : first, NULL);
}

static void
set_key_property (GstFlowSign *self, guint id, const gchar *text)
{
  g_autoptr (GError) error = NULL;
  gboolean is_passphrase =
      id == PROP_KEY_PASSPHRASE || id == PROP_KEY_PASSPHRASE_FILE;
  gboolean reloaded = FALSE;

  g_mutex_lock (&self->key_lock);
  if (is_passphrase) {
    set_either (&self->passphrase, &self->passphrase_file,
        id == PROP_KEY_PASSPHRASE, text);
  } else if (id == PROP_CERTIFICATE_FILE) {
    gst_flowsig_set_secret (&self->certificate_file, text);
  } else {
    set_either (&self->key_file, &self->key_text, id == PROP_KEY_FILE, text);
  }
  /* A new passphrase is usually for a key that is about to be set. */
  if (self->started && (!is_passphrase || self->key_refused)) {
    GError *mismatch = NULL;

    if (id != PROP_CERTIFICATE_FILE)
      reload_key (self, &error);
    if (!error) {
      FlowsigKey *key = add_certificate (self, self->loaded_key, &mismatch);

      use_key (self, key, mismatch);
      reloaded = id != PROP_CERTIFICATE_FILE;
    }
  }
  g_mutex_unlock (&self->key_lock);
  warn_about_key (self, error);
  if (reloaded)
    gst_flowsig_warn_about_exposed_secrets (GST_ELEMENT (self));
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstFlowSign *self = GST_FLOWSIG_SIGN (object);
  GstFlowsigSignSettings *settings = &self->settings;

  if (id <= PROP_CERTIFICATE_FILE) {
    set_key_property (self, id, gst_flowsig_value_get_text (value));
    return;
  }

  GST_OBJECT_LOCK (self);
  switch (id) {
    case PROP_PERIOD:
      settings->period = g_value_get_int (value);
      break;
    case PROP_MAX_BLOCK_SIZE:
      settings->max_block_size = g_value_get_uint (value);
      break;
    case PROP_FLUSH_ON_MARKER:
      settings->flush_on_marker = g_value_get_boolean (value);
      break;
    case PROP_CHAINING:
      settings->chaining = g_value_get_enum (value);
      break;
    case PROP_TREE_DEGREE:
      settings->tree_degree = g_value_get_uint (value);
      break;
    case PROP_EXPECTED_LOSS:
      settings->expected_loss = g_value_get_uint (value);
      break;
    case PROP_HASH_SIZE:
      settings->hash_size = g_value_get_uint (value);
      break;
    case PROP_CARRIAGE:
      settings->carriage = g_value_get_enum (value);
      break;
    case PROP_EXTENSION_ID:
      settings->extension_id = g_value_get_uint (value);
      break;
    case PROP_CONTEXT:
      g_free (settings->context);
      settings->context = g_value_dup_string (value);
      break;
    case PROP_MUTABLE_EXTENSIONS:
      g_free (settings->mutable_extensions);
      settings->mutable_extensions = g_value_dup_string (value);
      break;
    case PROP_MAX_PACKET_SIZE:
      settings->max_packet_size = g_value_get_uint (value);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
  GST_OBJECT_UNLOCK (self);
  g_atomic_int_set (&self->settings_changed, TRUE);

  if (id == PROP_PERIOD || id == PROP_CHAINING) {
    /* A shorter period also holds for a block that is waiting. */
    gst_flowsig_timer_call_by (self->timer, 0);
    gst_element_post_message (
        GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));
  }
}

static guint
get_max_overhead (GstFlowSign *self)
{
  g_autoptr (FlowsigKey) key = NULL;

  GST_OBJECT_LOCK (self);
  gsize overhead = self->running_overhead;
  if (self->settings.key)
    key = flowsig_key_ref (self->settings.key);
  GST_OBJECT_UNLOCK (self);

  /* The running signer also knows what form of extension the packets have. */
  if (overhead > 0 && !g_atomic_int_get (&self->settings_changed))
    return (guint) overhead;
  if (!key) {
    g_mutex_lock (&self->key_lock);
    g_autoptr (FlowsigKey) loaded = load_key (self, NULL);
    key = add_certificate (self, loaded, NULL);
    g_mutex_unlock (&self->key_lock);
  }
  return key ? (guint) measure_overhead (self, key, NULL) : 0;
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
  const GstFlowsigSignSettings *settings = &self->settings;

  if (id == PROP_MAX_OVERHEAD) {
    g_value_set_uint (value, get_max_overhead (self));
    return;
  }
  if (id <= PROP_CERTIFICATE_FILE) {
    g_mutex_lock (&self->key_lock);
    const gchar *locations[] = { [PROP_KEY_FILE] = self->key_file,
      [PROP_KEY_PASSPHRASE_FILE] = self->passphrase_file,
      [PROP_CERTIFICATE_FILE] = self->certificate_file };
    gst_flowsig_value_set_location (value, locations[id]);
    g_mutex_unlock (&self->key_lock);
    return;
  }

  GST_OBJECT_LOCK (self);
  switch (id) {
    case PROP_PERIOD:
      g_value_set_int (value, settings->period);
      break;
    case PROP_MAX_BLOCK_SIZE:
      g_value_set_uint (value, settings->max_block_size);
      break;
    case PROP_FLUSH_ON_MARKER:
      g_value_set_boolean (value, settings->flush_on_marker);
      break;
    case PROP_CHAINING:
      g_value_set_enum (value, (gint) settings->chaining);
      break;
    case PROP_TREE_DEGREE:
      g_value_set_uint (value, settings->tree_degree);
      break;
    case PROP_EXPECTED_LOSS:
      g_value_set_uint (value, settings->expected_loss);
      break;
    case PROP_HASH_SIZE:
      g_value_set_uint (value, settings->hash_size);
      break;
    case PROP_CARRIAGE:
      g_value_set_enum (value, (gint) settings->carriage);
      break;
    case PROP_EXTENSION_ID:
      g_value_set_uint (value, settings->extension_id);
      break;
    case PROP_CONTEXT:
      g_value_set_string (value, settings->context);
      break;
    case PROP_MUTABLE_EXTENSIONS:
      g_value_set_string (value, settings->mutable_extensions);
      break;
    case PROP_MAX_PACKET_SIZE:
      g_value_set_uint (value, settings->max_packet_size);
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
gst_flowsig_sign_install_properties (GObjectClass *object_class)
{
  GParamSpec *specs[] = {
    [PROP_KEY_FILE] = g_param_spec_string ("key-file", "Key file",
        "Path or URI of the private key", NULL, GST_FLOWSIG_PARAM_SETTING),
    [PROP_KEY] = g_param_spec_string ("key", "Key",
        "The private key as PEM text, in place of key-file", NULL,
        GST_FLOWSIG_PARAM_SECRET),
    [PROP_KEY_PASSPHRASE] =
        g_param_spec_string ("key-passphrase", "Key passphrase",
            "Opens an encrypted key", NULL, GST_FLOWSIG_PARAM_SECRET),
    [PROP_KEY_PASSPHRASE_FILE] =
        g_param_spec_string ("key-passphrase-file", "Key passphrase file",
            "A file whose first line stands in for key-passphrase", NULL,
            GST_FLOWSIG_PARAM_SETTING),
    [PROP_CERTIFICATE_FILE] =
        g_param_spec_string ("certificate-file", "Certificate file",
            "Path or URI of the key's X.509 chain, to repeat in the stream",
            NULL, GST_FLOWSIG_PARAM_SETTING),
    [PROP_PERIOD] = g_param_spec_int ("period", "Period",
        "Longest wait for a block to fill, in ms (0 = never wait, -1 = no "
        "limit, for stored flows)",
        -1, G_MAXINT, FLOWSIG_DEFAULT_PERIOD, GST_FLOWSIG_PARAM_SETTING),
    [PROP_MAX_BLOCK_SIZE] =
        g_param_spec_uint ("max-block-size", "Maximum block size",
            "Most packets under one signature", 1, FLOWSIG_MAX_BLOCK_SIZE,
            FLOWSIG_DEFAULT_BLOCK_SIZE, GST_FLOWSIG_PARAM_SETTING),
    [PROP_FLUSH_ON_MARKER] =
        g_param_spec_boolean ("flush-on-marker", "Flush on marker",
            "Close the block at each marker bit, which ends a video frame",
            FALSE, GST_FLOWSIG_PARAM_SETTING),
    [PROP_CHAINING] = g_param_spec_enum ("chaining", "Chaining",
        "How the packets of a block are tied to its signature",
        gst_flowsig_register_enum ("GstFlowSignChaining", chainings),
        FLOWSIG_CHAINING_TREE, GST_FLOWSIG_PARAM_SETTING),
    [PROP_TREE_DEGREE] = g_param_spec_uint ("tree-degree", "Tree degree",
        "Children to a node of the tree; 2 gives the smallest proofs", 2,
        FLOWSIG_MAX_BLOCK_SIZE, DEFAULT_TREE_DEGREE, GST_FLOWSIG_PARAM_SETTING),
    [PROP_HASH_SIZE] = g_param_spec_uint ("hash-size", "Hash size",
        "Bytes in each hash of a proof: 16, or 32 for evidence against the "
        "signer (except with an ffs or effs key)",
        16, 32, DEFAULT_HASH_SIZE, GST_FLOWSIG_PARAM_SETTING),
    [PROP_EXPECTED_LOSS] = g_param_spec_uint ("expected-loss", "Expected loss",
        "Percent of packets lost, from which the low-overhead chainings choose "
        "their parameters",
        0, FLOWSIG_MAX_EXPECTED_LOSS, FLOWSIG_DEFAULT_EXPECTED_LOSS,
        GST_FLOWSIG_PARAM_SETTING),
    [PROP_CARRIAGE] = g_param_spec_enum ("carriage", "Carriage",
        "Where each packet's proof travels",
        gst_flowsig_register_enum ("GstFlowSignCarriage", carriages),
        FLOWSIG_CARRIAGE_EXTENSION, GST_FLOWSIG_PARAM_SETTING),
    [PROP_EXTENSION_ID] = gst_flowsig_param_spec_extension_id (),
    [PROP_CONTEXT] = gst_flowsig_param_spec_context (),
    [PROP_MUTABLE_EXTENSIONS] =
        g_param_spec_string ("mutable-extensions", "Mutable extensions",
            "Header extension ids whose values are left unsigned, as \"3,5\" "
            "or \"none\" (unset = TWCC and NTP-64, if the caps have them)",
            NULL, GST_FLOWSIG_PARAM_SETTING),
    [PROP_MAX_PACKET_SIZE] = g_param_spec_uint ("max-packet-size",
        "Maximum packet size",
        "Bytes that a signed packet should fit in; a larger one gets a "
        "warning (0 = any)",
        0, G_MAXINT, FLOWSIG_DEFAULT_PACKET_SIZE, GST_FLOWSIG_PARAM_SETTING),
    [PROP_MAX_OVERHEAD] = g_param_spec_uint ("max-overhead", "Maximum overhead",
        "Most bytes added to a packet (0 = the key or a setting is not usable)",
        0, G_MAXINT, 0, GST_FLOWSIG_PARAM_READING),
    [PROP_STATS] = gst_flowsig_param_spec_stats (),
  };

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  gst_flowsig_install_properties (object_class, specs, G_N_ELEMENTS (specs));
}

void
gst_flowsig_sign_init_properties (GstFlowSign *self)
{
  g_mutex_init (&self->key_lock);
  self->settings = (GstFlowsigSignSettings){
    .period = FLOWSIG_DEFAULT_PERIOD,
    .max_block_size = FLOWSIG_DEFAULT_BLOCK_SIZE,
    .chaining = FLOWSIG_CHAINING_TREE,
    .tree_degree = DEFAULT_TREE_DEGREE,
    .hash_size = DEFAULT_HASH_SIZE,
    .expected_loss = FLOWSIG_DEFAULT_EXPECTED_LOSS,
    .carriage = FLOWSIG_CARRIAGE_EXTENSION,
    .extension_id = FLOWSIG_DEFAULT_EXTENSION_ID,
    .context = g_strdup (""),
    .max_packet_size = FLOWSIG_DEFAULT_PACKET_SIZE,
  };
}

void
gst_flowsig_sign_free_properties (GstFlowSign *self)
{
  gst_flowsig_set_secret (&self->key_file, NULL);
  gst_flowsig_set_secret (&self->key_text, NULL);
  gst_flowsig_set_secret (&self->passphrase, NULL);
  gst_flowsig_set_secret (&self->passphrase_file, NULL);
  gst_flowsig_set_secret (&self->certificate_file, NULL);
  g_clear_pointer (&self->loaded_key, flowsig_key_unref);
  gst_flowsig_sign_settings_clear (&self->settings);
  g_mutex_clear (&self->key_lock);
}
