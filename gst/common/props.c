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

gboolean
gst_flowsig_check_hash_size (guint hash_size, GError **error)
{
  if (hash_size == 16 || hash_size == 32)
    return TRUE;
  g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
      "hash-size is 16 or 32, not %u", hash_size);
  return FALSE;
}

GParamSpec *
gst_flowsig_param_spec_hash_size (void)
{
  return g_param_spec_uint ("hash-size", "Hash size",
      "Bytes in each hash of a proof: 16, or 32 for evidence against the "
      "signer (except with an ffs or effs key)",
      16, 32, GST_FLOWSIG_DEFAULT_HASH_SIZE, GST_FLOWSIG_PARAM_SETTING);
}

GParamSpec *
gst_flowsig_param_spec_on_failure (void)
{
  static const GEnumValue failure_actions[] = {
    { GST_FLOWSIG_ON_FAILURE_DROP, "Drop it", "drop" },
    { GST_FLOWSIG_ON_FAILURE_MARK,
        "Pass it on with its verdict, for trial roll-outs", "mark" },
    { 0, NULL, NULL },
  };

  return g_param_spec_enum ("on-failure", "On failure",
      "What to do with a packet or a frame that does not verify",
      gst_flowsig_register_enum ("GstFlowVerifyOnFailure", failure_actions),
      GST_FLOWSIG_ON_FAILURE_DROP, GST_FLOWSIG_PARAM_SETTING);
}

GParamSpec *
gst_flowsig_param_spec_stream_timeout (void)
{
  return g_param_spec_uint ("stream-timeout", "Stream timeout",
      "Report a stream as lost after this long without an authentic "
      "packet or frame, in ms (0 = never)",
      0, G_MAXUINT, GST_FLOWSIG_DEFAULT_STREAM_TIMEOUT,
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
  GType type = g_type_from_name (name);

  if (type)
    return type;
  type = g_enum_register_static (name, values);
  gst_type_mark_as_plugin_api (type, 0);
  return type;
}

void
gst_flowsig_install_properties (GObjectClass *object_class,
    const GstFlowsigProperty *properties, gsize count)
{
  for (gsize i = 0; i < count; i++)
    g_object_class_install_property (
        object_class, (guint) properties[i].id, properties[i].spec);
}

void
gst_flowsig_set_field (GObject *object, guint id, const GValue *value)
{
  gpointer field = G_STRUCT_MEMBER_P (object, id);

  GST_OBJECT_LOCK (object);
  if (G_VALUE_HOLDS_STRING (value))
    gst_flowsig_set_secret (field, g_value_get_string (value));
  else if (G_VALUE_HOLDS_BOOLEAN (value))
    *(gboolean *) field = g_value_get_boolean (value);
  else if (G_VALUE_HOLDS_ENUM (value))
    *(gint *) field = g_value_get_enum (value);
  else if (G_VALUE_HOLDS_FLAGS (value))
    *(guint *) field = g_value_get_flags (value);
  else if (G_VALUE_HOLDS_INT (value))
    *(gint *) field = g_value_get_int (value);
  else
    *(guint *) field = g_value_get_uint (value);
  GST_OBJECT_UNLOCK (object);
}

void
gst_flowsig_get_field (GObject *object, guint id, GValue *value)
{
  gpointer field = G_STRUCT_MEMBER_P (object, id);

  GST_OBJECT_LOCK (object);
  if (G_VALUE_HOLDS_STRING (value))
    g_value_set_string (value, *(gchar **) field);
  else if (G_VALUE_HOLDS_BOOLEAN (value))
    g_value_set_boolean (value, *(gboolean *) field);
  else if (G_VALUE_HOLDS_ENUM (value))
    g_value_set_enum (value, *(gint *) field);
  else if (G_VALUE_HOLDS_FLAGS (value))
    g_value_set_flags (value, *(guint *) field);
  else if (G_VALUE_HOLDS_INT (value))
    g_value_set_int (value, *(gint *) field);
  else
    g_value_set_uint (value, *(guint *) field);
  GST_OBJECT_UNLOCK (object);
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
  if (error->domain != FLOWSIG_ERROR)
    gst_element_message_full (element, GST_MESSAGE_ERROR, error->domain,
        error->code, g_strdup_printf ("%s: %s.", consequence, error->message),
        NULL, __FILE__, GST_FUNCTION, __LINE__);
  else if (error->code == FLOWSIG_ERROR_FILE)
    GST_ELEMENT_ERROR (element, RESOURCE, OPEN_READ,
        ("%s: %s.", consequence, error->message), (NULL));
  else
    GST_ELEMENT_ERROR (element, RESOURCE, SETTINGS,
        ("%s: %s.", consequence, error->message), (NULL));
}

void
gst_flowsig_post_setting_warning (
    gpointer element, const gchar *consequence, const GError *error)
{
  if (error)
    GST_ELEMENT_WARNING (element, RESOURCE, SETTINGS,
        ("%s: %s.", consequence, error->message), (NULL));
}
