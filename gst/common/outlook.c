/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/outlook.h"

/* A sender that has been silent for longer has left, or has another key. */
#define PRESENCE (10 * G_TIME_SPAN_SECOND)

struct _GstFlowsigOutlook
{
  GstElement *element;

  /* Guarded by the element's object lock. Each may be NULL. */
  GPtrArray *issuers;
  /* Keys that no review has seen yet. */
  GPtrArray *heard;
  /* An array of dates for each sender. */
  GPtrArray *senders;

  /* The reviewer's own. The arrays of dates, by the key that they hold. */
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
  self->chains = chains_new ();
  self->warned = gst_flowsig_expiry_new ();
  return self;
}

/* Takes the array, which may be NULL. */
static void
put (GstFlowsigOutlook *self, GPtrArray **member, GPtrArray *array)
{
  GST_OBJECT_LOCK (self->element);
  g_autoptr (GPtrArray) old = *member;
  *member = array;
  GST_OBJECT_UNLOCK (self->element);
}

static GPtrArray *
get (GstFlowsigOutlook *self, GPtrArray *const *member)
{
  GST_OBJECT_LOCK (self->element);
  GPtrArray *array = *member ? g_ptr_array_ref (*member) : g_ptr_array_new ();
  GST_OBJECT_UNLOCK (self->element);
  return array;
}

void
gst_flowsig_outlook_reset (GstFlowsigOutlook *self)
{
  put (self, &self->issuers, NULL);
  put (self, &self->heard, NULL);
  put (self, &self->senders, NULL);
  g_hash_table_remove_all (self->chains);
  g_hash_table_remove_all (self->warned);
}

void
gst_flowsig_outlook_free (GstFlowsigOutlook *self)
{
  gst_flowsig_outlook_reset (self);
  g_hash_table_unref (self->chains);
  g_hash_table_unref (self->warned);
  g_free (self);
}

void
gst_flowsig_outlook_set_keyring (
    GstFlowsigOutlook *self, FlowsigKeyring *keyring)
{
  put (self, &self->issuers,
      keyring ? gst_flowsig_dates_of_keyring (keyring) : NULL);
}

void
gst_flowsig_outlook_note_senders (
    GstFlowsigOutlook *self, FlowsigVerifier *verifier)
{
  put (self, &self->heard,
      flowsig_verifier_list_certified (
          verifier, g_get_real_time () - PRESENCE));
}

/* After a renewal a key has two chains, and lasts as long as the later one. */
static GPtrArray *
read_senders (GstFlowsigOutlook *self, const GPtrArray *keys)
{
  g_autoptr (GHashTable) known = self->chains;
  g_autoptr (GHashTable) latest = g_hash_table_new (g_str_hash, g_str_equal);
  GPtrArray *senders =
      g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref);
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

  g_hash_table_iter_init (&iter, latest);
  while (g_hash_table_iter_next (&iter, NULL, &value))
    g_ptr_array_add (senders, g_ptr_array_ref (value));
  return senders;
}

gboolean
gst_flowsig_outlook_review (GstFlowsigOutlook *self)
{
  g_autoptr (GPtrArray) issuers = get (self, &self->issuers);

  GST_OBJECT_LOCK (self->element);
  g_autoptr (GPtrArray) heard = g_steal_pointer (&self->heard);
  GST_OBJECT_UNLOCK (self->element);
  if (issuers->len == 0)
    put (self, &self->senders, NULL);
  else if (heard)
    put (self, &self->senders, read_senders (self, heard));

  g_autoptr (GPtrArray) senders = get (self, &self->senders);
  gst_flowsig_expiry_warn (self->warned, self->element, issuers);
  for (guint i = 0; i < senders->len; i++)
    gst_flowsig_expiry_warn (self->warned, self->element, senders->pdata[i]);
  return issuers->len > 0;
}

GstStructure *
gst_flowsig_outlook_summarize (GstFlowsigOutlook *self)
{
  g_autoptr (GPtrArray) issuers = get (self, &self->issuers);
  g_autoptr (GPtrArray) senders = get (self, &self->senders);
  GstStructure *summary = gst_structure_new_empty ("flowsig-expiry");

  gst_flowsig_expiry_summarize (summary, issuers);
  for (guint i = 0; i < senders->len; i++)
    gst_flowsig_expiry_summarize (summary, senders->pdata[i]);
  return summary;
}
