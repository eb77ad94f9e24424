/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The properties of flowencrypt and flowdecrypt, and the seat they describe. */
#include "group/bin.h"

#include "common/props.h"
#include "group/transport.h"

#include <string.h>

#define WHEN_STOPPED(flags) \
  (((flags) & ~GST_PARAM_MUTABLE_PLAYING) | GST_PARAM_MUTABLE_READY)

enum
{
  /* These follow the order of GstFlowsigText. */
  PROP_GROUP = 1,
  PROP_KEY_FILE,
  PROP_KEY,
  PROP_KEY_PASSPHRASE,
  PROP_KEY_PASSPHRASE_FILE,
  PROP_TRUSTED_FILE,
  PROP_TRUSTED_KEYS,

  PROP_PROTOCOL,
  PROP_TRANSPORT,
  PROP_STATS,
};

G_STATIC_ASSERT (PROP_PROTOCOL - PROP_GROUP == GST_FLOWSIG_N_TEXTS);

static const GEnumValue protocols[] = {
  { FLOWSIG_GROUP_PROTOCOL_TGDH, "Diffie-Hellman over a balanced tree",
      "tgdh" },
  { FLOWSIG_GROUP_PROTOCOL_STR, "Diffie-Hellman over a skinny tree", "str" },
  { FLOWSIG_GROUP_PROTOCOL_GDH, "Group Diffie-Hellman", "gdh" },
  { FLOWSIG_GROUP_PROTOCOL_CKD, "One member distributes the secret", "ckd" },
  { FLOWSIG_GROUP_PROTOCOL_BD, "Burmester-Desmedt", "bd" },
  { 0, NULL, NULL },
};

static const GEnumValue transports[] = {
  { GST_FLOWSIG_TRANSPORT_COROSYNC, "The Corosync on this machine",
      "corosync" },
  { GST_FLOWSIG_TRANSPORT_IN_PROCESS, "Among the elements of this process",
      "in-process" },
  { 0, NULL, NULL },
};

static GBytes *
borrow_text (const gchar *text)
{
  return g_bytes_new_static (text, strlen (text));
}

static FlowsigKeyring *
load_trusted (gchar *const *texts, GError **error)
{
  const gchar *file = texts[GST_FLOWSIG_TEXT_TRUSTED_FILE];
  const gchar *keys = texts[GST_FLOWSIG_TEXT_TRUSTED_KEYS];
  g_autoptr (GBytes) text = keys ? borrow_text (keys) : NULL;
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();

  if (!file && !keys)
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_NO_KEY,
        "there is no trusted key; set trusted-file to a file or a folder with "
        "the members' public keys");
  else if (file && !flowsig_keyring_load (keyring, file, error))
    g_prefix_error (error, "trusted-file: ");
  else if (text && !flowsig_keyring_parse (keyring, text, error))
    g_prefix_error (error, "trusted-keys: ");
  else
    return g_steal_pointer (&keyring);
  return NULL;
}

GstFlowsigSeat *
gst_flowsig_group_bin_take_seat (GstFlowGroupBin *self, GError **error)
{
  const gchar *group = self->texts[GST_FLOWSIG_TEXT_GROUP];

  if (!group || strlen (group) > GST_FLOWSIG_MAX_GROUP_NAME) {
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
        "set group to a name of 1 to %d bytes, the same for all members",
        GST_FLOWSIG_MAX_GROUP_NAME);
    return NULL;
  }

  g_autoptr (FlowsigKey) key = gst_flowsig_load_key (
      self->texts[GST_FLOWSIG_TEXT_KEY_FILE], self->texts[GST_FLOWSIG_TEXT_KEY],
      self->texts[GST_FLOWSIG_TEXT_KEY_PASSPHRASE],
      self->texts[GST_FLOWSIG_TEXT_KEY_PASSPHRASE_FILE], error);
  g_autoptr (FlowsigKeyring) trusted =
      key ? load_trusted (self->texts, error) : NULL;
  GstFlowsigMembership membership = { self->transport, self->protocol, group,
    key };

  return trusted ? gst_flowsig_seat_new (&membership, trusted, error) : NULL;
}

void
gst_flowsig_group_bin_post_error (
    GstFlowGroupBin *self, const gchar *consequence, const GError *error)
{
  if (error->domain == FLOWSIG_ERROR)
    gst_flowsig_post_setting_error (GST_ELEMENT (self), consequence, error);
  else
    gst_element_message_full (GST_ELEMENT (self), GST_MESSAGE_ERROR,
        error->domain, error->code,
        g_strdup_printf ("%s: %s.", consequence, error->message), NULL,
        __FILE__, GST_FUNCTION, __LINE__);
}

/* With the settings lock. A failure trusts nobody, because the change may have
 * been meant to remove a key. */
static void
change_trust (GstFlowGroupBin *self, GError **error)
{
  g_autoptr (FlowsigKeyring) trusted = load_trusted (self->texts, error);

  if (!trusted)
    trusted = flowsig_keyring_new ();
  gst_flowsig_seat_set_trusted (self->seat, trusted);
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstFlowGroupBin *self = GST_FLOWSIG_GROUP_BIN (object);
  g_autoptr (GError) error = NULL;

  g_mutex_lock (&self->settings_lock);
  if (id == PROP_PROTOCOL) {
    self->protocol = g_value_get_enum (value);
  } else if (id == PROP_TRANSPORT) {
    self->transport = g_value_get_enum (value);
  } else {
    const gchar *text = gst_flowsig_value_get_text (value);

    /* Setting one of the two replaces the other. */
    if (text && (id == PROP_KEY_FILE || id == PROP_KEY)) {
      gst_flowsig_set_secret (&self->texts[GST_FLOWSIG_TEXT_KEY_FILE], NULL);
      gst_flowsig_set_secret (&self->texts[GST_FLOWSIG_TEXT_KEY], NULL);
    }
    if (text && (id == PROP_KEY_PASSPHRASE || id == PROP_KEY_PASSPHRASE_FILE)) {
      gst_flowsig_set_secret (
          &self->texts[GST_FLOWSIG_TEXT_KEY_PASSPHRASE], NULL);
      gst_flowsig_set_secret (
          &self->texts[GST_FLOWSIG_TEXT_KEY_PASSPHRASE_FILE], NULL);
    }
    gst_flowsig_set_secret (&self->texts[id - PROP_GROUP], text);
    if (self->seat && (id == PROP_TRUSTED_FILE || id == PROP_TRUSTED_KEYS))
      change_trust (self, &error);
  }
  g_mutex_unlock (&self->settings_lock);

  /* Removing the last key is a decision, not a fault. */
  if (error && error->code == FLOWSIG_ERROR_NO_KEY)
    GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS,
        ("Trusting nobody: %s.", error->message), (NULL));
  else if (error)
    gst_flowsig_group_bin_post_error (self, "Trusting nobody", error);
}

static GstStructure *
make_stats (GstFlowGroupBin *self)
{
  const GstFlowGroupBinClass *klass = GST_FLOWSIG_GROUP_BIN_GET_CLASS (self);
  GstStructure *stats = gst_structure_new_empty (klass->stats_name);
  guint64 dropped = 0;

  GST_OBJECT_LOCK (self);
  for (GstFlowsigOutcome i = 0; i < GST_FLOWSIG_N_OUTCOMES; i++) {
    if (klass->outcome_names[i])
      gst_structure_set (stats, klass->outcome_names[i], G_TYPE_UINT64,
          self->outcomes[i], NULL);
    if (i != GST_FLOWSIG_OUTCOME_PASSED)
      dropped += self->outcomes[i];
  }
  gst_structure_set (stats, "dropped", G_TYPE_UINT64, dropped, "runs",
      G_TYPE_UINT64, self->runs, NULL);
  GST_OBJECT_UNLOCK (self);
  return stats;
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstFlowGroupBin *self = GST_FLOWSIG_GROUP_BIN (object);

  if (id == PROP_STATS) {
    g_value_take_boxed (value, make_stats (self));
    return;
  }

  g_mutex_lock (&self->settings_lock);
  if (id == PROP_PROTOCOL)
    g_value_set_enum (value, self->protocol);
  else if (id == PROP_TRANSPORT)
    g_value_set_enum (value, self->transport);
  else if (id == PROP_KEY_FILE || id == PROP_TRUSTED_FILE)
    gst_flowsig_value_set_location (value, self->texts[id - PROP_GROUP]);
  else
    g_value_set_string (value, self->texts[id - PROP_GROUP]);
  g_mutex_unlock (&self->settings_lock);
}

void
gst_flowsig_group_bin_install_properties (GObjectClass *object_class)
{
  GParamSpec *specs[] = {
    [PROP_GROUP] = g_param_spec_string ("group", "Group",
        "The name of the conference, the same for all members", NULL,
        WHEN_STOPPED (GST_FLOWSIG_PARAM_SETTING)),
    [PROP_KEY_FILE] = g_param_spec_string ("key-file", "Key file",
        "Path or URI of this member's private key", NULL,
        WHEN_STOPPED (GST_FLOWSIG_PARAM_SETTING)),
    [PROP_KEY] = g_param_spec_string ("key", "Key",
        "The private key as PEM text, in place of key-file", NULL,
        WHEN_STOPPED (GST_FLOWSIG_PARAM_SECRET)),
    [PROP_KEY_PASSPHRASE] = g_param_spec_string ("key-passphrase",
        "Key passphrase", "Opens an encrypted key", NULL,
        WHEN_STOPPED (GST_FLOWSIG_PARAM_SECRET)),
    [PROP_KEY_PASSPHRASE_FILE] =
        g_param_spec_string ("key-passphrase-file", "Key passphrase file",
            "A file whose first line stands in for key-passphrase", NULL,
            WHEN_STOPPED (GST_FLOWSIG_PARAM_SETTING)),
    [PROP_TRUSTED_FILE] = g_param_spec_string ("trusted-file", "Trusted file",
        "A file or a folder with the public keys of those who may be members",
        NULL, GST_FLOWSIG_PARAM_SETTING),
    [PROP_TRUSTED_KEYS] = g_param_spec_string ("trusted-keys", "Trusted keys",
        "Public keys as PEM text, trusted as well as trusted-file", NULL,
        GST_FLOWSIG_PARAM_SETTING),
    [PROP_PROTOCOL] = g_param_spec_enum ("protocol", "Protocol",
        "How the members agree on a secret, the same for all",
        gst_flowsig_register_enum ("GstFlowGroupProtocol", protocols),
        FLOWSIG_GROUP_PROTOCOL_TGDH, WHEN_STOPPED (GST_FLOWSIG_PARAM_SETTING)),
    [PROP_TRANSPORT] = g_param_spec_enum ("transport", "Transport",
        "What carries the agreement's messages",
        gst_flowsig_register_enum ("GstFlowGroupTransport", transports),
        GST_FLOWSIG_TRANSPORT_COROSYNC,
        WHEN_STOPPED (GST_FLOWSIG_PARAM_SETTING)),
    [PROP_STATS] = gst_flowsig_param_spec_stats (),
  };

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  gst_flowsig_install_properties (object_class, specs, G_N_ELEMENTS (specs));
}
