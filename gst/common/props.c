/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/props.h"

#include <string.h>

GParamSpec *
gst_flowsig_param_spec_extension_id (void)
{
  return g_param_spec_uint ("extension-id", "Extension id",
      "RTP header extension id that carries the proofs", 1, G_MAXUINT8,
      FLOWSIG_DEFAULT_EXTENSION_ID, GST_FLOWSIG_PARAM_SETTING);
}

GParamSpec *
gst_flowsig_param_spec_context (void)
{
  return g_param_spec_string ("context", "Context",
      "Names the stream; it is not sent, and both ends must agree", "",
      GST_FLOWSIG_PARAM_SETTING);
}

GParamSpec *
gst_flowsig_param_spec_stats (void)
{
  return g_param_spec_boxed ("stats", "Statistics",
      "Counters since the element last started", GST_TYPE_STRUCTURE,
      GST_FLOWSIG_PARAM_READING);
}

GType
gst_flowsig_register_enum (const gchar *name, const GEnumValue *values)
{
  GType type = g_enum_register_static (name, values);

  gst_type_mark_as_plugin_api (type, 0);
  return type;
}

void
gst_flowsig_install_properties (
    GObjectClass *object_class, GParamSpec **specs, guint n_specs)
{
  /* g_object_class_install_properties() may keep the array. */
  for (guint id = 1; id < n_specs; id++)
    g_object_class_install_property (object_class, id, specs[id]);
}

const gchar *
gst_flowsig_value_get_text (const GValue *value)
{
  const gchar *text = g_value_get_string (value);

  return text && *text ? text : NULL;
}

void
gst_flowsig_value_set_location (GValue *value, const gchar *location)
{
  const gchar *pin = location ? strcasestr (location, "pin-value") : NULL;

  g_value_take_string (value,
      pin ? g_strdup_printf (
                "%.*spin-value=...", (gint) (pin - location), location)
          : g_strdup (location));
}

void
gst_flowsig_set_secret (gchar **secret, const gchar *text)
{
  if (*secret)
    explicit_bzero (*secret, strlen (*secret));
  g_free (*secret);
  *secret = g_strdup (text);
}

void
gst_flowsig_post_setting_error (
    GstElement *element, const gchar *consequence, const GError *error)
{
  if (error->code == FLOWSIG_ERROR_FILE)
    GST_ELEMENT_ERROR (element, RESOURCE, OPEN_READ,
        ("%s: %s.", consequence, error->message), (NULL));
  else
    GST_ELEMENT_ERROR (element, RESOURCE, SETTINGS,
        ("%s: %s.", consequence, error->message), (NULL));
}

FlowsigKey *
gst_flowsig_load_key (const gchar *file, const gchar *pem,
    const gchar *passphrase, const gchar *passphrase_file, GError **error)
{
  g_autoptr (GError) failure = NULL;
  gchar *loaded = NULL;
  FlowsigKey *key = NULL;

  if (passphrase_file) {
    passphrase = loaded = flowsig_load_passphrase (passphrase_file, error);
    if (!loaded) {
      g_prefix_error (error, "key-passphrase-file: ");
      return NULL;
    }
  }

  if (file) {
    key = flowsig_key_load_private (file, passphrase, &failure);
  } else if (pem) {
    g_autoptr (GBytes) text = g_bytes_new_static (pem, strlen (pem));

    key = flowsig_key_parse_private (text, passphrase, &failure);
    g_prefix_error (&failure, "the key property: ");
  } else {
    g_set_error (&failure, FLOWSIG_ERROR, FLOWSIG_ERROR_NO_KEY,
        "there is no key; set key-file to a private key, as from 'flowsig "
        "keygen NAME'");
  }
  gst_flowsig_set_secret (&loaded, NULL);

  if (g_error_matches (failure, FLOWSIG_ERROR, FLOWSIG_ERROR_PASSPHRASE))
    g_set_error (error, failure->domain, failure->code, "%s (%s)",
        failure->message,
        passphrase_file ? "key-passphrase-file" : "key-passphrase");
  else if (failure)
    g_propagate_error (error, g_steal_pointer (&failure));
  return key;
}

void
gst_flowsig_warn_about_exposed_secrets (GstElement *element)
{
  static const gchar *const names[] = { "key-file", "key-passphrase-file" };

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++) {
    g_autofree gchar *location = NULL;
    g_autoptr (GError) error = NULL;

    g_object_get (element, names[i], &location, NULL);
    if (location && !flowsig_check_secret_file (location, &error))
      GST_ELEMENT_WARNING (element, RESOURCE, SETTINGS,
          ("%s: %s.", names[i], error->message), (NULL));
  }
}
