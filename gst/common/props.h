/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the elements' properties have in common. */
#pragma once

#include <flowsig/flowsig.h>
#include <gst/gst.h>

#define GST_FLOWSIG_PARAM_READING (G_PARAM_READABLE | G_PARAM_STATIC_STRINGS)
#define GST_FLOWSIG_PARAM_SECRET \
  (G_PARAM_WRITABLE | GST_PARAM_MUTABLE_PLAYING | G_PARAM_STATIC_STRINGS)
#define GST_FLOWSIG_PARAM_SETTING (G_PARAM_READABLE | GST_FLOWSIG_PARAM_SECRET)
#define GST_FLOWSIG_PARAM_WHEN_STOPPED(flags) \
  (((flags) & ~GST_PARAM_MUTABLE_PLAYING) | GST_PARAM_MUTABLE_READY)

typedef struct
{
  gsize id;
  GParamSpec *spec;
} GstFlowsigProperty;

typedef enum
{
  GST_FLOWSIG_ON_FAILURE_DROP,
  GST_FLOWSIG_ON_FAILURE_MARK,
} GstFlowsigOnFailure;

#define GST_FLOWSIG_DEFAULT_HASH_SIZE 16
#define GST_FLOWSIG_DEFAULT_STREAM_TIMEOUT 2000

gboolean gst_flowsig_check_hash_size (guint hash_size, GError **error);

GParamSpec *gst_flowsig_param_spec_hash_size (void);
GParamSpec *gst_flowsig_param_spec_on_failure (void);
GParamSpec *gst_flowsig_param_spec_stream_timeout (void);
GParamSpec *gst_flowsig_param_spec_extension_id (void);
GParamSpec *gst_flowsig_param_spec_context (void);
GParamSpec *gst_flowsig_param_spec_stats (void);

/* Only while a class is initialised, since GLib does one at a time. */
GType gst_flowsig_register_enum (const gchar *name, const GEnumValue *values);

void gst_flowsig_install_properties (GObjectClass *object_class,
    const GstFlowsigProperty *properties, gsize count);

/* For a property that is only stored. Its id is the offset of its field in the
 * instance, which is past any id that is counted from 1. They take the object
 * lock. */
void gst_flowsig_set_field (GObject *object, guint id, const GValue *value);
void gst_flowsig_get_field (GObject *object, guint id, GValue *value);

/* NULL for an empty string too. */
const gchar *gst_flowsig_value_get_text (const GValue *value);

/* For a path or URI, which is cut short at a PKCS#11 PIN. */
void gst_flowsig_value_set_location (GValue *value, const gchar *location);

/* Wipes and frees the old string, and stores a copy of `text`. */
void gst_flowsig_set_secret (gchar **secret, const gchar *text);

/* Posts "`consequence`: `error`.". A warning's `error` may be NULL. */
void gst_flowsig_post_setting_error (
    GstElement *element, const gchar *consequence, const GError *error);
void gst_flowsig_post_setting_warning (
    gpointer element, const gchar *consequence, const GError *error);
