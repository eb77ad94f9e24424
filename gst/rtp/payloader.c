/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "rtp/payloader.h"

#define MAX_LINKS 32

/* Looks past filters, such as a queue, and in and out of bins. */
static GstElement *
find_payloader (GstPad *sinkpad)
{
  g_autoptr (GstPad) pad = gst_object_ref (sinkpad);

  for (guint i = 0; pad && i < MAX_LINKS; i++) {
    g_autoptr (GstPad) peer = gst_pad_get_peer (pad);
    g_autoptr (GstElement) element =
        peer ? gst_pad_get_parent_element (peer) : NULL;

    if (!peer ||
        (element &&
            g_type_is_a (G_OBJECT_TYPE (element),
                g_type_from_name ("GstRTPBasePayload"))))
      return g_steal_pointer (&element);
    gst_object_unref (pad);
    pad = gst_pad_get_single_internal_link (peer);
  }
  return NULL;
}

void
gst_flowsig_payloader_set (
    GstPad *sinkpad, GParamSpec *pspec, const GValue *value)
{
  g_autoptr (GstElement) payloader = find_payloader (sinkpad);

  if (payloader)
    g_object_set_property (G_OBJECT (payloader), pspec->name, value);
}

void
gst_flowsig_payloader_get (GstPad *sinkpad, GParamSpec *pspec, GValue *value)
{
  g_autoptr (GstElement) payloader = find_payloader (sinkpad);

  if (payloader)
    g_object_get_property (G_OBJECT (payloader), pspec->name, value);
}

void
gst_flowsig_payloader_add_stats (GstPad *sinkpad, GstStructure *stats)
{
  static const gchar *const fields[] = { "clock-rate", "running-time", "seqnum",
    "seqnum-offset", "timestamp" };
  g_autofree gchar *name = gst_object_get_name (GST_OBJECT_PARENT (sinkpad));
  gboolean stands_in =
      g_str_has_prefix (name, "pay") && g_ascii_isdigit (name[strlen ("pay")]);
  g_autoptr (GstElement) payloader =
      stands_in ? find_payloader (sinkpad) : NULL;
  g_autoptr (GstStructure) theirs = NULL;

  if (payloader)
    g_object_get (payloader, "stats", &theirs, NULL);
  for (guint i = 0; theirs && i < G_N_ELEMENTS (fields); i++)
    gst_structure_set_value (
        stats, fields[i], gst_structure_get_value (theirs, fields[i]));
}
