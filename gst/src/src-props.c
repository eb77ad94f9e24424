/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsrc's properties, most of which are its verifiers'. */
#include "frame/verify.h"
#include "rtp/verify.h"
#include "src/src.h"

#include <string.h>

/* B-frames seem late by as long as they were held back, often 200 ms, and the
 * jitterbuffer starts its clock over at each that is later than this. */
#define DEFAULT_LATENCY 500
#define PARAM_FIXED GST_FLOWSIG_PARAM_WHEN_STOPPED (GST_FLOWSIG_PARAM_SETTING)

enum
{
  PROP_URI = 1,
  PROP_LATENCY,
  PROP_ACCEPT_PROOFS,
  PROP_STATS,
  PROP_EXPIRY,
  PROP_FIRST_FORWARDED,
};

static const gchar *const forwarded[] = { "key-file", "key", "ca-file",
  "crl-file", "expected-name", "context", "max-age", "replay-window",
  "max-hold", "extension-id", "stream-timeout", "unsigned-rtcp" };

static const GEnumValue kinds_of_proof[] = {
  { GST_FLOWSIG_PROOFS_ANY, "Whichever a track has", "any" },
  { GST_FLOWSIG_PROOFS_PACKETS, "Only packet proofs", "packets" },
  { GST_FLOWSIG_PROOFS_FRAMES, "Only frame proofs", "frames" },
  { 0, NULL, NULL },
};

/* A GstStructure would refuse a path that is not UTF-8, and keep the old one.
 */
static GValue *
get_setting (GstFlowSrc *self, guint index)
{
  return &g_array_index (self->settings, GValue, index);
}

static void
forward (GstFlowSrc *self, GstElement *verifier, guint index)
{
  const gchar *name = forwarded[index];
  const GValue *value = get_setting (self, index);

  /* That one is for the gate. */
  if (G_IS_VALUE (value) && strcmp (name, "unsigned-rtcp") != 0 &&
      g_object_class_find_property (G_OBJECT_GET_CLASS (verifier), name))
    g_object_set_property (G_OBJECT (verifier), name, value);
}

GstElement *
gst_flowsig_src_make_verifier (GstFlowSrc *self, GstFlowsigProofs proofs)
{
  g_autoptr (GRecMutexLocker) locker =
      g_rec_mutex_locker_new (&self->settings_lock);
  GstElement *verifier = proofs == GST_FLOWSIG_PROOFS_FRAMES
      ? g_object_new (gst_flowsig_frame_verify_get_type (), NULL)
      : g_object_new (GST_TYPE_FLOWSIG_VERIFY, "on-failure",
            GST_FLOWSIG_ON_FAILURE_MARK, "unsigned-rtcp",
            GST_FLOWSIG_UNSIGNED_RTCP_PASS, NULL);

  for (guint i = 0; i < G_N_ELEMENTS (forwarded); i++)
    forward (self, verifier, i);
  g_ptr_array_add (self->verifiers, gst_object_ref (verifier));
  return verifier;
}

static void
set_forwarded (GstFlowSrc *self, guint index, const GValue *value)
{
  g_autoptr (GRecMutexLocker) locker =
      g_rec_mutex_locker_new (&self->settings_lock);

  GST_OBJECT_LOCK (self);
  GValue *setting = get_setting (self, index);
  g_value_unset (setting);
  g_value_copy (value, g_value_init (setting, G_VALUE_TYPE (value)));
  GST_OBJECT_UNLOCK (self);
  for (guint i = 0; i < self->verifiers->len; i++)
    forward (self, self->verifiers->pdata[i], index);
}

static void
get_forwarded (GstFlowSrc *self, guint index, GParamSpec *pspec, GValue *value)
{
  GST_OBJECT_LOCK (self);
  const GValue *set = get_setting (self, index);
  if (!G_IS_VALUE (set))
    g_param_value_set_default (pspec, value);
  else if (g_str_has_suffix (pspec->name, "-file"))
    gst_flowsig_value_set_location (value, g_value_get_string (set));
  else
    g_value_copy (set, value);
  GST_OBJECT_UNLOCK (self);
}

/* A new rtspsrc is made at once, for the application to set up. If that fails,
 * starting will say why. */
static void
set_uri (GstFlowSrc *self, const gchar *uri)
{
  GST_STATE_LOCK (self);
  GST_OBJECT_LOCK (self);
  gboolean started = self->started;
  if (!started)
    gst_flowsig_set_secret (&self->uri, uri);
  GST_OBJECT_UNLOCK (self);

  if (!started && self->rtspsrc) {
    gst_element_set_state (self->rtspsrc, GST_STATE_NULL);
    gst_bin_remove (GST_BIN (self), g_steal_pointer (&self->rtspsrc));
  }
  if (!started && uri && gst_flowsig_uri_is_rtsp (uri))
    gst_flowsig_src_prepare_rtsp (self, uri, NULL);
  GST_STATE_UNLOCK (self);

  if (started)
    GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS,
        ("uri stays as it is. Set flowsrc to READY before changing it."),
        (NULL));
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstFlowSrc *self = GST_FLOWSIG_SRC (object);

  if (id == PROP_URI)
    set_uri (self, gst_flowsig_value_get_text (value));
  else if (id == PROP_LATENCY)
    gst_flowsig_set_field (object, offsetof (GstFlowSrc, latency), value);
  else if (id == PROP_ACCEPT_PROOFS)
    gst_flowsig_set_field (object, offsetof (GstFlowSrc, accept_proofs), value);
  else
    set_forwarded (self, id - PROP_FIRST_FORWARDED, value);
}

/* An idle verifier names the counters, so that none appears later. */
static gpointer
make_zeros (gpointer unused)
{
  GstStructure *zeros = gst_structure_new_empty ("application/x-flowsrc-stats");
  g_autoptr (GstElement) idle = gst_object_ref_sink (
      g_object_new (gst_flowsig_frame_verify_get_type (), NULL));

  gst_flowsig_add_stats (zeros, idle);
  return zeros;
}

static GstStructure *
make_stats (GstFlowSrc *self)
{
  static GOnce zeros = G_ONCE_INIT;
  GstStructure *stats = gst_structure_copy (g_once (&zeros, make_zeros, NULL));

  GST_OBJECT_LOCK (self);
  for (guint i = 0; i < self->tracks->len; i++)
    gst_flowsig_track_count (self->tracks->pdata[i], stats);
  GST_OBJECT_UNLOCK (self);
  return stats;
}

/* The earliest of each date. */
static GstStructure *
make_expiry (GstFlowSrc *self)
{
  g_autoptr (GRecMutexLocker) locker =
      g_rec_mutex_locker_new (&self->settings_lock);
  GstStructure *expiry = gst_structure_new_empty ("flowsig-expiry");

  for (guint i = 0; i < self->verifiers->len; i++) {
    g_autoptr (GstStructure) own = NULL;

    g_object_get (self->verifiers->pdata[i], "expiry", &own, NULL);
    for (gint n = 0; n < gst_structure_n_fields (own); n++) {
      const gchar *name = gst_structure_nth_field_name (own, (guint) n);
      gint64 date, first = G_MAXINT64;

      gst_structure_get_int64 (expiry, name, &first);
      if (gst_structure_get_int64 (own, name, &date))
        gst_structure_set (expiry, name, G_TYPE_INT64, MIN (date, first), NULL);
    }
  }
  return expiry;
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstFlowSrc *self = GST_FLOWSIG_SRC (object);

  if (id == PROP_URI) {
    GST_OBJECT_LOCK (self);
    g_value_take_string (value, gst_flowsig_uri_hide_secrets (self->uri));
    GST_OBJECT_UNLOCK (self);
  } else if (id == PROP_LATENCY) {
    gst_flowsig_get_field (object, offsetof (GstFlowSrc, latency), value);
  } else if (id == PROP_ACCEPT_PROOFS) {
    gst_flowsig_get_field (object, offsetof (GstFlowSrc, accept_proofs), value);
  } else if (id == PROP_STATS) {
    g_value_take_boxed (value, make_stats (self));
  } else if (id == PROP_EXPIRY) {
    g_value_take_boxed (value, make_expiry (self));
  } else {
    get_forwarded (self, id - PROP_FIRST_FORWARDED, pspec, value);
  }
}

/* GObject would leave an override out of what gst-inspect lists. */
static GParamSpec *
copy_spec (GParamSpec *spec)
{
  const gchar *nick = g_param_spec_get_nick (spec);
  const gchar *blurb = g_param_spec_get_blurb (spec);
  const GValue *usual = g_param_spec_get_default_value (spec);

  if (G_IS_PARAM_SPEC_STRING (spec))
    return g_param_spec_string (
        spec->name, nick, blurb, g_value_get_string (usual), spec->flags);
  if (G_IS_PARAM_SPEC_BOXED (spec))
    return g_param_spec_boxed (
        spec->name, nick, blurb, spec->value_type, spec->flags);
  if (G_IS_PARAM_SPEC_ENUM (spec))
    return g_param_spec_enum (spec->name, nick, blurb, spec->value_type,
        g_value_get_enum (usual), spec->flags);
  return g_param_spec_uint (spec->name, nick, blurb,
      G_PARAM_SPEC_UINT (spec)->minimum, G_PARAM_SPEC_UINT (spec)->maximum,
      g_value_get_uint (usual), spec->flags);
}

void
gst_flowsig_src_install_properties (GObjectClass *object_class)
{
  g_autoptr (GTypeClass) model = g_type_class_ref (GST_TYPE_FLOWSIG_VERIFY);
  const GstFlowsigProperty properties[] = {
    { PROP_URI,
        g_param_spec_string ("uri", "URI",
            "An RTSP URI, or an SDP file's path or URI; it reads back without "
            "its user, password and query",
            NULL, PARAM_FIXED) },
    { PROP_LATENCY,
        g_param_spec_uint ("latency", "Latency",
            "How long to wait for packets that come out of order, in ms", 0,
            G_MAXUINT, DEFAULT_LATENCY, PARAM_FIXED) },
    { PROP_ACCEPT_PROOFS,
        g_param_spec_enum ("accept-proofs", "Accept proofs",
            "The kind of proof that lets media through; with packets, no "
            "unverified packet reaches a depayloader",
            gst_flowsig_register_enum (
                "GstFlowSrcAcceptProofs", kinds_of_proof),
            GST_FLOWSIG_PROOFS_ANY, PARAM_FIXED) },
    { PROP_STATS, gst_flowsig_param_spec_stats () },
    { PROP_EXPIRY,
        copy_spec (
            g_object_class_find_property (G_OBJECT_CLASS (model), "expiry")) },
  };

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  gst_flowsig_install_properties (
      object_class, properties, G_N_ELEMENTS (properties));
  for (guint i = 0; i < G_N_ELEMENTS (forwarded); i++)
    g_object_class_install_property (object_class, PROP_FIRST_FORWARDED + i,
        copy_spec (g_object_class_find_property (
            G_OBJECT_CLASS (model), forwarded[i])));
}

void
gst_flowsig_src_init_properties (GstFlowSrc *self)
{
  self->latency = DEFAULT_LATENCY;
  self->accept_proofs = GST_FLOWSIG_PROOFS_ANY;
  self->settings = g_array_new (FALSE, TRUE, sizeof (GValue));
  g_array_set_clear_func (self->settings, (GDestroyNotify) g_value_unset);
  g_array_set_size (self->settings, G_N_ELEMENTS (forwarded));
  self->verifiers = g_ptr_array_new_with_free_func (gst_object_unref);
  g_rec_mutex_init (&self->settings_lock);
}
