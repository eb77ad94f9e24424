/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsrc's pads. Each appears with its first authentic frame, and gives that
 * as it is, parsed or as RTP again, whichever its peer takes. */
#include "src/format.h"
#include "src/src.h"

#define OFFER "flowsrc-offer"
/* Long enough for most cameras' next key frame. */
#define SOUND_WAIT (3 * G_TIME_SPAN_SECOND)

typedef struct
{
  GstFlowSrc *src;
  GstFlowsigTrack *track;
  /* Only what names the encoding. */
  GstCaps *rtp_caps;
  gboolean is_sound;

  /* Guarded by flowsrc's object lock. */
  gboolean has_pad;
  gboolean has_ended;
} Outlet;

/* What `factory` can make of the outlet's frames. */
static GstCaps *
get_output (Outlet *outlet, GstElementFactory *factory)
{
  GstCaps *caps = gst_caps_new_empty ();

  for (const GList *item =
           gst_element_factory_get_static_pad_templates (factory);
       item; item = item->next) {
    GstStaticPadTemplate *template = item->data;

    if (template->direction == GST_PAD_SRC)
      caps = gst_caps_merge (caps, gst_static_pad_template_get_caps (template));
  }
  if (!gst_element_factory_list_is_type (
          factory, GST_ELEMENT_FACTORY_TYPE_PAYLOADER))
    return caps;

  g_autoptr (GstCaps) any_encoding = caps;
  return gst_caps_intersect (any_encoding, outlet->rtp_caps);
}

/* Until the pad has a target, it offers all that it could give. */
static gboolean
answer_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  g_autoptr (GstPad) target = gst_ghost_pad_get_target (GST_GHOST_PAD (pad));
  GstCaps *offer = g_object_get_data (G_OBJECT (pad), OFFER);
  GstCaps *filter;

  if (target || GST_QUERY_TYPE (query) != GST_QUERY_CAPS)
    return gst_pad_query_default (pad, parent, query);
  gst_query_parse_caps (query, &filter);

  g_autoptr (GstCaps) caps = filter
      ? gst_caps_intersect_full (filter, offer, GST_CAPS_INTERSECT_FIRST)
      : gst_caps_ref (offer);
  gst_query_set_caps_result (query, caps);
  return TRUE;
}

static gboolean
copy_event (GstPad *pad, GstEvent **event, gpointer to)
{
  gst_pad_store_sticky_event (to, *event);
  return TRUE;
}

/* `output` has the events and the caps that a "pad-added" handler may read. */
static GstPad *
add_pad (Outlet *outlet, GstPad *output, GstCaps *caps, GList *adapters)
{
  GstElement *element = GST_ELEMENT (outlet->src);
  GstCaps *offer = gst_caps_copy (caps);

  for (GList *item = adapters; item; item = item->next)
    offer = gst_caps_merge (offer, get_output (outlet, item->data));

  GST_OBJECT_LOCK (element);
  g_autofree gchar *name =
      g_strdup_printf ("stream_%u", outlet->src->n_pads_named++);
  GST_OBJECT_UNLOCK (element);

  GstPad *pad = gst_object_ref_sink (gst_ghost_pad_new_no_target_from_template (
      name, gst_element_get_pad_template (element, "stream_%u")));
  g_object_set_data_full (
      G_OBJECT (pad), OFFER, offer, (GDestroyNotify) gst_mini_object_unref);
  gst_pad_set_query_function (pad, answer_query);
  gst_pad_set_active (pad, TRUE);
  gst_pad_sticky_events_foreach (output, copy_event, pad);
  gst_element_add_pad (element, pad);
  return pad;
}

/* NULL if the peer takes the frames as they are, or in no form at all. */
static GstElement *
add_adapter (Outlet *outlet, GstPad *pad, GstCaps *caps, GList *adapters)
{
  g_autoptr (GstCaps) wanted = gst_pad_peer_query_caps (pad, NULL);

  if (gst_caps_is_subset (caps, wanted))
    return NULL;
  for (GList *item = adapters; item; item = item->next) {
    g_autoptr (GstCaps) output = get_output (outlet, item->data);

    if (gst_caps_can_intersect (output, wanted))
      return gst_flowsig_src_add (outlet->src, GST_OBJECT_NAME (item->data));
  }
  return NULL;
}

static void
set_target (GstPad *pad, GstPad *output, GstElement *adapter)
{
  g_autoptr (GstPad) target = adapter
      ? gst_element_get_static_pad (adapter, "src")
      : gst_object_ref (output);

  if (adapter) {
    g_autoptr (GstPad) sink = gst_element_get_static_pad (adapter, "sink");

    /* That forgets the caps, which the peer would refuse. */
    gst_pad_set_active (pad, FALSE);
    gst_pad_set_active (pad, TRUE);
    gst_pad_link_full (output, sink, GST_PAD_LINK_CHECK_NOTHING);
    gst_element_sync_state_with_parent (adapter);
  }
  gst_ghost_pad_set_target (GST_GHOST_PAD (pad), target);
}

/* With the object lock. */
static gboolean
has_pad (GstFlowSrc *self, const GstFlowsigTrack *track)
{
  for (guint i = 0; i < self->outlets->len; i++) {
    const Outlet *outlet = self->outlets->pdata[i];

    if (outlet->track == track && outlet->has_pad)
      return TRUE;
  }
  return FALSE;
}

static void
note_pad (Outlet *outlet)
{
  GstFlowSrc *self = outlet->src;

  GST_OBJECT_LOCK (self);
  gboolean is_last = !self->has_all_pads;
  outlet->has_pad = TRUE;
  for (guint i = 0; i < self->tracks->len; i++)
    is_last = is_last && has_pad (self, self->tracks->pdata[i]);
  self->has_all_pads |= is_last;
  GST_OBJECT_UNLOCK (self);

  if (is_last)
    gst_element_no_more_pads (GST_ELEMENT (self));
}

static GstPadProbeReturn
check_links (GstPad *output, GstPadProbeInfo *info, gpointer user_data)
{
  GstFlowSrc *self = user_data;

  GST_OBJECT_LOCK (self);
  gboolean is_useless = self->has_all_pads && self->started;
  for (GList *pad = GST_ELEMENT (self)->srcpads; pad; pad = pad->next)
    is_useless = is_useless && !gst_pad_is_linked (pad->data);
  GST_OBJECT_UNLOCK (self);

  if (!is_useless)
    return GST_PAD_PROBE_OK;
  GST_ELEMENT_ERROR (self, STREAM, FAILED,
      ("None of flowsrc's pads is linked. Check that the next element takes "
       "the sender's codec, or use decodebin."),
      (NULL));
  return GST_PAD_PROBE_REMOVE;
}

void
gst_flowsig_src_free_sound (GstFlowSrc *self)
{
  GST_OBJECT_LOCK (self);
  self->holds_sound = FALSE;
  g_cond_broadcast (&self->sound_freed);
  GST_OBJECT_UNLOCK (self);
}

/* With the object lock. */
static gboolean
has_only_sound (GstFlowSrc *self)
{
  g_autoptr (GHashTable) with_sound = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < self->outlets->len; i++) {
    Outlet *outlet = self->outlets->pdata[i];

    if (outlet->is_sound)
      g_hash_table_add (with_sound, outlet->track);
  }
  return g_hash_table_size (with_sound) == self->tracks->len;
}

/* "flowsrc ! decodebin" takes the first pad, and is meant for the picture. */
static void
hold_sound (GstFlowSrc *self)
{
  gint64 until = g_get_monotonic_time () + SOUND_WAIT;

  GST_OBJECT_LOCK (self);
  while (self->holds_sound && !has_only_sound (self) &&
      g_cond_wait_until (&self->sound_freed, GST_OBJECT_GET_LOCK (self), until))
    ;
  GST_OBJECT_UNLOCK (self);
}

static GstPadProbeReturn
on_first_frame (GstPad *output, GstPadProbeInfo *info, gpointer user_data)
{
  Outlet *outlet = user_data;
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (output);

  if (!caps)
    return GST_PAD_PROBE_DROP;
  if (outlet->is_sound)
    hold_sound (outlet->src);

  g_autolist (GstElementFactory) adapters = g_list_concat (
      gst_flowsig_format_find (GST_ELEMENT_FACTORY_TYPE_PARSER, caps),
      gst_flowsig_format_find (GST_ELEMENT_FACTORY_TYPE_PAYLOADER, caps));
  g_autoptr (GMutexLocker) locker =
      g_mutex_locker_new (&outlet->src->pads_lock);
  g_autoptr (GstPad) pad = add_pad (outlet, output, caps, adapters);

  set_target (pad, output, add_adapter (outlet, pad, caps, adapters));
  note_pad (outlet);
  gst_flowsig_src_free_sound (outlet->src);
  gst_pad_add_probe (
      output, GST_PAD_PROBE_TYPE_BUFFER, check_links, outlet->src, NULL);
  return GST_PAD_PROBE_REMOVE;
}

/* With the object lock. */
static gboolean
has_ended (GstFlowSrc *self, const GstFlowsigTrack *track)
{
  gboolean has_outlet = FALSE;

  for (guint i = 0; i < self->outlets->len; i++) {
    const Outlet *outlet = self->outlets->pdata[i];

    if (outlet->track == track && !outlet->has_ended)
      return FALSE;
    has_outlet |= outlet->track == track;
  }
  return has_outlet || track->ended_empty;
}

/* Without a pad, nothing downstream would ever hear of the end. */
static void
note_end (GstFlowSrc *self, gboolean *flag)
{
  GST_OBJECT_LOCK (self);
  gboolean gave_nothing = !*flag && self->n_pads_named == 0;
  *flag = TRUE;
  for (guint i = 0; i < self->tracks->len; i++)
    gave_nothing = gave_nothing && has_ended (self, self->tracks->pdata[i]);
  GST_OBJECT_UNLOCK (self);

  if (gave_nothing)
    GST_ELEMENT_ERROR (self, STREAM, DECRYPT,
        ("The stream has ended, and had nothing authentic to play."), (NULL));
}

void
gst_flowsig_src_end_empty_track (GstFlowSrc *self, GstFlowsigTrack *track)
{
  gst_flowsig_track_settle (track);
  note_end (self, &track->ended_empty);
}

static GstPadProbeReturn
on_event (GstPad *output, GstPadProbeInfo *info, gpointer user_data)
{
  Outlet *outlet = user_data;

  if (GST_EVENT_TYPE (info->data) == GST_EVENT_EOS) {
    gst_flowsig_track_settle (outlet->track);
    note_end (outlet->src, &outlet->has_ended);
  }
  return GST_PAD_PROBE_OK;
}

void
gst_flowsig_outlet_free (gpointer data)
{
  Outlet *outlet = data;

  gst_caps_unref (outlet->rtp_caps);
  g_free (outlet);
}

void
gst_flowsig_src_add_outlet (GstFlowSrc *self, GstFlowsigTrack *track,
    GstPad *pad, const GstCaps *rtp_caps)
{
  const GstStructure *fields = gst_caps_get_structure (rtp_caps, 0);
  const gchar *name = gst_structure_has_field (fields, "encoding-name")
      ? "encoding-name"
      : "payload";
  const GValue *encoding = gst_structure_get_value (fields, name);
  Outlet *outlet = g_new0 (Outlet, 1);

  outlet->src = self;
  outlet->track = track;
  outlet->is_sound =
      g_strcmp0 (gst_structure_get_string (fields, "media"), "audio") == 0;
  outlet->rtp_caps = gst_caps_new_empty_simple ("application/x-rtp");
  if (encoding)
    gst_caps_set_value (outlet->rtp_caps, name, encoding);
  GST_OBJECT_LOCK (self);
  g_ptr_array_add (self->outlets, outlet);
  GST_OBJECT_UNLOCK (self);

  /* After a probe that blocks, a new peer still gets the caps in time. */
  gst_pad_add_probe (pad,
      GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER |
          GST_PAD_PROBE_TYPE_BUFFER_LIST,
      on_first_frame, outlet, NULL);
  gst_pad_add_probe (
      pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_event, outlet, NULL);
}
