/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowframeverify's properties, and what it says about each verdict. */
#include "frame/verify.h"

#include "common/verdict.h"

#define FIELD(name) offsetof (GstFlowFrameVerify, name)
#define PROP_STATS GST_FLOWSIG_TRUST_N_IDS

static const GEnumValue gap_actions[] = {
  { FLOWSIG_PASSING_DECODABLE, "Drop frames until a start, and ask for one",
      "wait" },
  { FLOWSIG_PASSING_AUTHENTIC, "Pass authentic frames, marked as not intact",
      "pass" },
  { 0, NULL, NULL },
};

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstFlowFrameVerify *self = GST_FLOWSIG_FRAME_VERIFY (object);

  gst_flowsig_trust_set (&self->trust, id, value);
  if (id == FIELD (stream_timeout))
    gst_flowsig_monitor_set_timeout (self->monitor, g_value_get_uint (value));
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstFlowFrameVerify *self = GST_FLOWSIG_FRAME_VERIFY (object);

  if (id != PROP_STATS) {
    gst_flowsig_trust_get (&self->trust, id, value);
    return;
  }

  GstStructure *stats = gst_flowsig_monitor_get_stats (
      self->monitor, "application/x-flowframeverify-stats");
  GST_OBJECT_LOCK (self);
  gst_structure_set (stats, "intact", G_TYPE_UINT64, self->n_intact, NULL);
  GST_OBJECT_UNLOCK (self);
  g_value_take_boxed (value, stats);
}

void
gst_flowsig_frame_verify_install_properties (GObjectClass *object_class)
{
  const GstFlowsigProperty properties[] = {
    { FIELD (on_failure), gst_flowsig_param_spec_on_failure () },
    { FIELD (on_gap),
        g_param_spec_enum ("on-gap", "On gap",
            "What to do with an authentic frame that needs one that is missing",
            gst_flowsig_register_enum ("GstFlowFrameVerifyOnGap", gap_actions),
            FLOWSIG_PASSING_DECODABLE, GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (stream_timeout), gst_flowsig_param_spec_stream_timeout () },
    { PROP_STATS, gst_flowsig_param_spec_stats () },
  };

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  gst_flowsig_trust_install (object_class, FIELD (trust));
  gst_flowsig_install_properties (
      object_class, properties, G_N_ELEMENTS (properties));
}

gchar *
gst_flowsig_frame_verify_explain (
    const FlowsigPacket *packet, gint64 utc, gboolean expects_certificates)
{
  switch (gst_flowsig_packet_get_verdict (packet)) {
    case FLOWSIG_VERDICT_UNSIGNED:
      return g_strdup (
          "Frames are unsigned. Check that the sender has flowframesign, and "
          "that nothing after it re-encodes, removes SEI or is opusparse. "
          "Packet "
          "loss can also take a frame's proof.");
    case FLOWSIG_VERDICT_BAD_SIGNATURE:
      return g_strdup_printf (
          "Frames name the trusted key %08x but have a bad signature. Check "
          "that "
          "context is the same at both ends, and that nothing adds SEI after "
          "flowframesign; otherwise they lost a packet, or are forged.",
          flowsig_packet_get_key_hint (packet));
    case FLOWSIG_VERDICT_WRONG_SIGNER:
      return g_strdup (
          "Frames name a key that ssrc-map does not allow. A frame "
          "counts as SSRC 0.");
    case FLOWSIG_VERDICT_REPLAYED:
      return g_strdup (
          "Frames are replayed: they were accepted before, or come "
          "after a later one.");
    case FLOWSIG_VERDICT_MALFORMED:
      return g_strdup ("Frames are malformed: they are cut short, or are not "
                       "whole. Put a depayloader or a parser first.");
    default:
      return gst_flowsig_explain_trust (
          "Frames", "flowframesign", packet, utc, expects_certificates);
  }
}
