/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The properties that give an element its private key. */
#pragma once

#include "common/props.h"
#include "common/watch.h"

enum
{
  GST_FLOWSIG_KEY_FILE = 1,
  GST_FLOWSIG_KEY_TEXT,
  GST_FLOWSIG_KEY_PASSPHRASE,
  GST_FLOWSIG_KEY_PASSPHRASE_FILE,
  GST_FLOWSIG_KEY_CERTIFICATE_FILE,
  GST_FLOWSIG_KEY_N_IDS,
};

typedef struct
{
  GstElement *element;
  /* The element's atomic flag, raised at each new key. Needed only to start. */
  gint *changed;

  /* Guards these, and is held while they load. Taken before the object lock. */
  GMutex lock;
  gchar *texts[GST_FLOWSIG_KEY_N_IDS];
  /* Without its certificate; NULL unless started. */
  FlowsigKey *bare;
  gboolean refused;
  GstFlowsigWatch watch;

  /* The watch's own, while that runs. */
  FlowsigKey *dated_key;
  GPtrArray *dates;
  GHashTable *warned;
  gboolean has_new_secret;

  /* Guarded by the element's object lock. The key is NULL unless started. */
  FlowsigKey *key;
  GError *mismatch;
} GstFlowsigKeySource;

/* Only an element that `signs` has a certificate, and a key that can change. */
void gst_flowsig_key_install (GObjectClass *object_class, gboolean signs);
void gst_flowsig_key_init (
    GstFlowsigKeySource *self, GstElement *element, gint *changed);
void gst_flowsig_key_clear (GstFlowsigKeySource *self);
void gst_flowsig_key_set (
    GstFlowsigKeySource *self, guint id, const GValue *value);
void gst_flowsig_key_get (GstFlowsigKeySource *self, guint id, GValue *value);

/* Loads a key for the caller alone. */
FlowsigKey *gst_flowsig_key_load (GstFlowsigKeySource *self, GError **error);
/* Between these, `key` follows the properties and their files; a failure keeps
 * the old one. */
gboolean gst_flowsig_key_start (GstFlowsigKeySource *self, GError **error);
void gst_flowsig_key_stop (GstFlowsigKeySource *self);

/* Warns if the newest key and certificate do not go together. Left until the
 * next buffer, because an application can only set them one after the other. */
void gst_flowsig_key_report_mismatch (GstFlowsigKeySource *self);
/* Warns of each secret file that every user may read. Call it without locks. */
void gst_flowsig_warn_about_exposed_secrets (GstElement *element);
