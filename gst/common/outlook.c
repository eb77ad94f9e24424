/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/outlook.h"

/* A sender that has been silent for longer has left, or has another key. */
#define PRESENCE (10 * G_TIME_SPAN_SECOND)

struct _GstFlowsigOutlook
{
  GstElement *element;

  /* Guarded by the element's object lock. What no review has seen yet, or NULL:
   * the dates of a keyring, and the senders' keys. */
  GPtrArray *new_issuers;
  GPtrArray *heard;
  GstStructure *summary;

  /* The reviewer's own. */
  GPtrArray *issuers;
  /* An array of dates for each sender. */
  GPtrArray *senders;
  /* Such arrays, by the key that they hold. */
  GHashTable *chains;
  GHashTable *warned;
};

static GHashTable *
chains_new (void)
{
  return g_hash_table_new_full (
      NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref);
}

GstFlowsigOutlook *
gst_flowsig_outlook_new (GstElement *element)
{
  GstFlowsigOutlook *self = g_new0 (GstFlowsigOutlook, 1);

  self->element = element;
  self->summary = gst_structure_new_empty ("flowsig-expiry");
  self->issuers = g_ptr_array_new ();
  self->senders =
      g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref);
  self->chains = chains_new ();
  self->warned = gst_flowsig_expiry_new ();
  return self;
}

/* Puts `array` in a guarded member, and returns what was there. */
static GPtrArray *
exchange (GstFlowsigOutlook *self, GPtrArray **member, GPtrArray *array)
{
  GST_OBJECT_LOCK (self->element);
  GPtrArray *old = *member;
  *member = array;
  GST_OBJECT_UNLOCK (self->element);
  return old;
}

void
gst_flowsig_outlook_reset (GstFlowsigOutlook *self)
{
  GST_OBJECT_LOCK (self->element);
  g_clear_pointer (&self->new_issuers, g_ptr_array_unref);
  g_clear_pointer (&self->heard, g_ptr_array_unref);
  gst_structure_remove_all_fields (self->summary);
  GST_OBJECT_UNLOCK (self->element);
  g_ptr_array_set_size (self->issuers, 0);
  g_ptr_array_set_size (self->senders, 0);
  g_hash_table_remove_all (self->chains);
  g_hash_table_remove_all (self->warned);
}

void
gst_flowsig_outlook_free (GstFlowsigOutlook *self)
{
  gst_flowsig_outlook_reset (self);
  gst_structure_free (self->summary);
  g_ptr_array_unref (self->issuers);
  g_ptr_array_unref (self->senders);
  g_hash_table_unref (self->chains);
  g_hash_table_unref (self->warned);
  g_free (self);
}

void
gst_flowsig_outlook_set_keyring (
    GstFlowsigOutlook *self, FlowsigKeyring *keyring)
{
  g_autoptr (GPtrArray) unseen = exchange (self, &self->new_issuers,
      keyring ? gst_flowsig_dates_of_keyring (keyring) : g_ptr_array_new ());
}

void
gst_flowsig_outlook_note_senders (
    GstFlowsigOutlook *self, FlowsigVerifier *verifier)
{
  g_autoptr (GPtrArray) unseen = exchange (self, &self->heard,
      flowsig_verifier_list_certified (
          verifier, g_get_real_time () - PRESENCE));
}

/* After a renewal a key has two chains, and lasts as long as the later one. */
static void
read_senders (GstFlowsigOutlook *self, const GPtrArray *keys)
{
  g_autoptr (GHashTable) known = self->chains;
  g_autoptr (GHashTable) latest = g_hash_table_new (g_str_hash, g_str_equal);
  GHashTableIter iter;
  gpointer value;

  self->chains = chains_new ();
  for (guint i = 0; i < keys->len; i++) {
    FlowsigKey *key = keys->pdata[i];
    const gchar *fingerprint = flowsig_key_get_fingerprint (key);
    const GPtrArray *other = g_hash_table_lookup (latest, fingerprint);
    GPtrArray *dates = g_hash_table_lookup (known, key);

    dates = dates ? g_ptr_array_ref (dates) : gst_flowsig_dates_of_key (key);
    g_hash_table_insert (self->chains, key, dates);
    if (!other ||
        gst_flowsig_dates_get_end (dates) > gst_flowsig_dates_get_end (other))
      g_hash_table_insert (latest, (gpointer) fingerprint, dates);
  }

  g_ptr_array_set_size (self->senders, 0);
  g_hash_table_iter_init (&iter, latest);
  while (g_hash_table_iter_next (&iter, NULL, &value))
    g_ptr_array_add (self->senders, g_ptr_array_ref (value));
}

static void
summarize (GstFlowsigOutlook *self)
{
  GstStructure *summary = gst_structure_new_empty ("flowsig-expiry");

  gst_flowsig_expiry_summarize (summary, self->issuers);
  for (guint i = 0; i < self->senders->len; i++)
    gst_flowsig_expiry_summarize (summary, self->senders->pdata[i]);
  GST_OBJECT_LOCK (self->element);
  gst_structure_free (self->summary);
  self->summary = summary;
  GST_OBJECT_UNLOCK (self->element);
}

gboolean
gst_flowsig_outlook_review (GstFlowsigOutlook *self)
{
  GPtrArray *issuers = exchange (self, &self->new_issuers, NULL);
  g_autoptr (GPtrArray) heard = exchange (self, &self->heard, NULL);
  GQueue warnings = G_QUEUE_INIT;

  if (issuers) {
    g_ptr_array_unref (self->issuers);
    self->issuers = issuers;
  }
  gboolean has_issuers = self->issuers->len > 0;
  if (!has_issuers)
    g_ptr_array_set_size (self->senders, 0);
  else if (heard)
    read_senders (self, heard);
  summarize (self);

  gst_flowsig_expiry_find (
      self->warned, self->element, self->issuers, &warnings);
  for (guint i = 0; i < self->senders->len; i++)
    gst_flowsig_expiry_find (
        self->warned, self->element, self->senders->pdata[i], &warnings);
  gst_flowsig_expiry_post (self->element, &warnings);
  return has_issuers;
}

GstStructure *
gst_flowsig_outlook_get_summary (GstFlowsigOutlook *self)
{
  GST_OBJECT_LOCK (self->element);
  GstStructure *summary = gst_structure_copy (self->summary);
  GST_OBJECT_UNLOCK (self->element);
  return summary;
}
