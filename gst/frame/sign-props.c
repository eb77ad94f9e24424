/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowframesign's properties. */
#include "frame/sign.h"

#define FIELD(name) offsetof (GstFlowFrameSign, name)
#define PROP_STATS GST_FLOWSIG_KEY_N_IDS

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstFlowFrameSign *self = GST_FLOWSIG_FRAME_SIGN (object);

  if (id < GST_FLOWSIG_KEY_N_IDS) {
    gst_flowsig_key_set (&self->key_source, id, value);
    return;
  }
  gst_flowsig_set_field (object, id, value);
  g_atomic_int_set (&self->settings_changed, TRUE);
  if (id == FIELD (period))
    gst_element_post_message (
        GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstFlowFrameSign *self = GST_FLOWSIG_FRAME_SIGN (object);

  if (id < GST_FLOWSIG_KEY_N_IDS) {
    gst_flowsig_key_get (&self->key_source, id, value);
  } else if (id == PROP_STATS) {
    GST_OBJECT_LOCK (self);
    g_value_take_boxed (value,
        gst_structure_new ("application/x-flowframesign-stats", "signed",
            G_TYPE_UINT64, self->n_signed, "blocks", G_TYPE_UINT64,
            self->n_blocks, "dropped", G_TYPE_UINT64, self->n_dropped,
            "added-bytes", G_TYPE_UINT64, (guint64) MAX (self->added_bytes, 0),
            NULL));
    GST_OBJECT_UNLOCK (self);
  } else {
    gst_flowsig_get_field (object, id, value);
  }
}

void
gst_flowsig_frame_sign_install_properties (GObjectClass *object_class)
{
  const GstFlowsigProperty properties[] = {
    { FIELD (period),
        g_param_spec_uint ("period", "Period",
            "Longest wait for more frames to share a signature, in ms (0 = "
            "never wait)",
            0, G_MAXINT, 0, GST_FLOWSIG_PARAM_SETTING) },
    { FIELD (hash_size), gst_flowsig_param_spec_hash_size () },
    { FIELD (context), gst_flowsig_param_spec_context () },
    { PROP_STATS, gst_flowsig_param_spec_stats () },
  };

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  gst_flowsig_key_install (object_class, TRUE);
  gst_flowsig_install_properties (
      object_class, properties, G_N_ELEMENTS (properties));
}
