/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "rtp/caps.h"

#include "common/pads.h"

#include <string.h>

#define EXTMAP "extmap-"
#define MAX_ONE_BYTE_ID 14
#define NTP64_URI "urn:ietf:params:rtp-hdrext:ntp-64"

static const gchar *const rewritten_uris[] = {
  "http://www.ietf.org/id/draft-holmer-rmcat-transport-wide-cc-extensions-01",
  NTP64_URI,
  NULL,
};

/* 0 for any other field. */
static guint
extmap_id (const gchar *field)
{
  guint64 id;

  if (g_str_has_prefix (field, EXTMAP) &&
      g_ascii_string_to_unsigned (
          field + strlen (EXTMAP), 10, 1, G_MAXUINT8, &id, NULL))
    return (guint) id;
  return 0;
}

static const gchar *
extmap_uri (const GstStructure *structure, const gchar *field)
{
  const GValue *value = gst_structure_get_value (structure, field);

  /* With attributes it is <direction, URI, attributes>. */
  if (GST_VALUE_HOLDS_ARRAY (value) && gst_value_array_get_size (value) > 1)
    value = gst_value_array_get_value (value, 1);
  return G_VALUE_HOLDS_STRING (value) && g_value_get_string (value)
      ? g_value_get_string (value)
      : "";
}

void
gst_flowsig_extmap_read (GstFlowsigExtmap *extmap, const GstCaps *caps)
{
  guint highest = 0;

  *extmap = (GstFlowsigExtmap){ 0 };
  if (!caps || gst_caps_get_size (caps) == 0)
    return;

  const GstStructure *structure = gst_caps_get_structure (caps, 0);
  for (gint i = 0; i < gst_structure_n_fields (structure); i++) {
    const gchar *field = gst_structure_nth_field_name (structure, i);
    const gchar *uri = extmap_uri (structure, field);
    guint id = extmap_id (field);

    if (id == 0)
      continue;
    if (strcmp (uri, FLOWSIG_EXTENSION_URI) == 0) {
      extmap->proof_id = id;
      continue;
    }
    extmap->taken[id] = TRUE;
    extmap->has_ntp64 |= strcmp (uri, NTP64_URI) == 0;
    highest = MAX (highest, id);
    if (g_strv_contains (rewritten_uris, uri) &&
        extmap->rewritten.n_ids < FLOWSIG_MAX_MUTABLE_EXTENSIONS)
      extmap->rewritten.ids[extmap->rewritten.n_ids++] = (guint8) id;
  }
  extmap->one_byte = highest > 0 && highest <= MAX_ONE_BYTE_ID;
}

GstCaps *
gst_flowsig_caps_announce (GstCaps *caps, guint id)
{
  g_autofree gchar *field = g_strdup_printf (EXTMAP "%u", id);

  if (gst_flowsig_caps_are_rtcp (caps))
    return caps;
  caps = gst_caps_make_writable (caps);
  gst_caps_set_simple (caps, field, G_TYPE_STRING, FLOWSIG_EXTENSION_URI, NULL);
  return caps;
}

GstCaps *
gst_flowsig_caps_withdraw (GstCaps *caps, guint id)
{
  caps = gst_caps_make_writable (caps);
  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    GstStructure *structure = gst_caps_get_structure (caps, i);

    for (gint n = gst_structure_n_fields (structure) - 1; n >= 0; n--) {
      const gchar *field = gst_structure_nth_field_name (structure, n);

      if (extmap_id (field) && (id == 0 || extmap_id (field) == id) &&
          strcmp (extmap_uri (structure, field), FLOWSIG_EXTENSION_URI) == 0)
        gst_structure_remove_field (structure, field);
    }
  }
  return caps;
}

GstCaps *
gst_flowsig_caps_allow (GstPad *pad, GstPad *other, GstCaps *filter)
{
  g_autoptr (GstCaps) template = gst_pad_get_pad_template_caps (pad);
  g_autoptr (GstCaps) wanted = gst_caps_intersect_full (
      filter ? filter : template, template, GST_CAPS_INTERSECT_FIRST);
  g_autoptr (GstCaps) asked =
      gst_flowsig_caps_withdraw (gst_caps_ref (wanted), 0);
  g_autoptr (GstCaps) offered =
      gst_flowsig_caps_withdraw (gst_pad_peer_query_caps (other, asked), 0);

  return gst_caps_intersect_full (offered, wanted, GST_CAPS_INTERSECT_FIRST);
}
