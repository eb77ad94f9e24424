/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The properties of flowencrypt and flowdecrypt, and the seat they describe. */
#include "group/bin.h"

#include "common/trust.h"
#include "group/transport.h"

#include <string.h>

#define FIELD(name) offsetof (GstFlowGroupBin, name)
#define PROP_STATS GST_FLOWSIG_KEY_N_IDS
#define PARAM_FIXED GST_FLOWSIG_PARAM_WHEN_STOPPED (GST_FLOWSIG_PARAM_SETTING)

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

static FlowsigKeyring *
read_trusted (const GstFlowGroupBin *self, const gchar *file, GError **error)
{
  const gchar *keys = self->trusted_keys;
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();

  if (!file && !keys)
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_NO_KEY,
        "there is no trusted key; set trusted-file to a file or a folder with "
        "the members' public keys");
  else if (file && !flowsig_keyring_load (keyring, file, error))
    g_prefix_error (error, "trusted-file: ");
  else if (keys && !gst_flowsig_keyring_parse (keyring, keys, error))
    g_prefix_error (error, "trusted-keys: ");
  else
    return g_steal_pointer (&keyring);
  return NULL;
}

static FlowsigKeyring *
load_trusted (GstFlowGroupBin *self, GError **error)
{
  gst_flowsig_watch_set (&self->watch, 0, self->trusted_file);
  return read_trusted (self, self->trusted_file, error);
}

static gboolean
reload (gpointer owner, GError **error)
{
  GstFlowGroupBin *self = owner;
  gchar *file = self->trusted_file;
  g_autoptr (FlowsigKeyring) trusted =
      gst_flowsig_watch_locate (&self->watch, 0, &file, error)
      ? read_trusted (self, file, error)
      : NULL;

  if (!trusted || !gst_flowsig_watch_is_steady (&self->watch))
    return FALSE;
  gst_flowsig_seat_set_trusted (self->seat, trusted);
  return TRUE;
}

static void
distrust (gpointer owner)
{
  g_autoptr (FlowsigKeyring) nobody = flowsig_keyring_new ();

  gst_flowsig_seat_set_trusted (GST_FLOWSIG_GROUP_BIN (owner)->seat, nobody);
}

const GstFlowsigWatchFuncs gst_flowsig_group_bin_watch_funcs = { reload,
  distrust };

GstFlowsigSeat *
gst_flowsig_group_bin_take_seat (GstFlowGroupBin *self, GError **error)
{
  const gchar *group = self->group;

  if (!group || strlen (group) > GST_FLOWSIG_MAX_GROUP_NAME) {
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
        "set group to a name of 1 to %d bytes, the same for all members",
        GST_FLOWSIG_MAX_GROUP_NAME);
    return NULL;
  }

  g_autoptr (FlowsigKey) key = gst_flowsig_key_load (&self->key_source, error);
  g_autoptr (FlowsigKeyring) trusted = key ? load_trusted (self, error) : NULL;
  GstFlowsigMembership membership = { self->transport, self->protocol, group,
    key };

  return trusted ? gst_flowsig_seat_new (&membership, trusted, error) : NULL;
}

/* With the settings lock. A failure trusts nobody, because the change may have
 * been meant to remove a key. */
static void
change_trust (GstFlowGroupBin *self, GError **error)
{
  g_autoptr (FlowsigKeyring) trusted = load_trusted (self, error);

  if (!trusted)
    trusted = flowsig_keyring_new ();
  gst_flowsig_seat_set_trusted (self->seat, trusted);
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstFlowGroupBin *self = GST_FLOWSIG_GROUP_BIN (object);
  g_autoptr (GError) error = NULL;

  if (id < GST_FLOWSIG_KEY_N_IDS) {
    gst_flowsig_key_set (&self->key_source, id, value);
    return;
  }
  g_mutex_lock (&self->settings_lock);
  if (G_VALUE_HOLDS_STRING (value))
    gst_flowsig_set_secret (
        G_STRUCT_MEMBER_P (self, id), gst_flowsig_value_get_text (value));
  else
    gst_flowsig_set_field (object, id, value);
  if (self->seat && (id == FIELD (trusted_file) || id == FIELD (trusted_keys)))
    change_trust (self, &error);
  g_mutex_unlock (&self->settings_lock);
  gst_flowsig_report_lost_trust (GST_ELEMENT (self), error);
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

  if (id < GST_FLOWSIG_KEY_N_IDS) {
    gst_flowsig_key_get (&self->key_source, id, value);
  } else if (id == PROP_STATS) {
    g_value_take_boxed (value, make_stats (self));
  } else {
    g_mutex_lock (&self->settings_lock);
    if (id == FIELD (trusted_file))
      gst_flowsig_value_set_location (value, self->trusted_file);
    else
      gst_flowsig_get_field (object, id, value);
    g_mutex_unlock (&self->settings_lock);
  }
}

void
gst_flowsig_group_bin_install_properties (GObjectClass *object_class)
{
  const GstFlowsigProperty properties[] = {
    { FIELD (group),
        g_param_spec_string ("group", "Group",
            "The name of the conference, the same for all members", NULL,
            PARAM_FIXED) },
    { FIELD (trusted_file),
        g_param_spec_string ("trusted-file", "Trusted file",
            "A file or a folder with the public keys of those who may be "
            "members",
            NULL, GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (trusted_keys),
        g_param_spec_string ("trusted-keys", "Trusted keys",
            "Public keys as PEM text, trusted as well as trusted-file", NULL,
            GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (protocol),
        g_param_spec_enum ("protocol", "Protocol",
            "How the members agree on a secret, the same for all",
            gst_flowsig_register_enum ("GstFlowGroupProtocol", protocols),
            FLOWSIG_GROUP_PROTOCOL_TGDH, PARAM_FIXED) },
    { FIELD (transport),
        g_param_spec_enum ("transport", "Transport",
            "What carries the agreement's messages",
            gst_flowsig_register_enum ("GstFlowGroupTransport", transports),
            GST_FLOWSIG_TRANSPORT_COROSYNC, PARAM_FIXED) },
    { PROP_STATS, gst_flowsig_param_spec_stats () },
  };

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  gst_flowsig_key_install (object_class, FALSE);
  gst_flowsig_install_properties (
      object_class, properties, G_N_ELEMENTS (properties));
}
