/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the two elements' properties have in common. */
#pragma once

#include <flowsig/flowsig.h>
#include <gst/gst.h>

#define GST_FLOWSIG_PARAM_READING (G_PARAM_READABLE | G_PARAM_STATIC_STRINGS)
#define GST_FLOWSIG_PARAM_SECRET \
  (G_PARAM_WRITABLE | GST_PARAM_MUTABLE_PLAYING | G_PARAM_STATIC_STRINGS)
#define GST_FLOWSIG_PARAM_SETTING (G_PARAM_READABLE | GST_FLOWSIG_PARAM_SECRET)

GParamSpec *gst_flowsig_param_spec_extension_id (void);
GParamSpec *gst_flowsig_param_spec_context (void);
GParamSpec *gst_flowsig_param_spec_stats (void);

GType gst_flowsig_register_enum (const gchar *name, const GEnumValue *values);

/* specs[0] is unused; the others get their index as their id. */
void gst_flowsig_install_properties (
    GObjectClass *object_class, GParamSpec **specs, guint n_specs);

/* NULL for an empty string too. */
const gchar *gst_flowsig_value_get_text (const GValue *value);

/* For a path or URI, which is cut short at a PKCS#11 PIN. */
void gst_flowsig_value_set_location (GValue *value, const gchar *location);

/* Wipes and frees the old string, and stores a copy of `text`. */
void gst_flowsig_set_secret (gchar **secret, const gchar *text);

/* From the properties key-file, key, key-passphrase and key-passphrase-file;
 * any may be NULL. */
FlowsigKey *gst_flowsig_load_key (const gchar *file, const gchar *pem,
    const gchar *passphrase, const gchar *passphrase_file, GError **error);

/* Posts a warning for key-file and for key-passphrase-file, if every user may
 * read it. Reads the properties, so it is called without locks. */
void gst_flowsig_warn_about_exposed_secrets (GstElement *element);

/* Posts "`consequence`: `error`." as an error. */
void gst_flowsig_post_setting_error (
    GstElement *element, const gchar *consequence, const GError *error);
