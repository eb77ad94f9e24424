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
