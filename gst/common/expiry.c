/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/expiry.h"

#include "common/fault.h"

/* One at the notice, and one each time that what is left has halved. */
#define WARNINGS_BEFORE 4
/* Remembered warnings; past this, they start over. */
#define MAX_WARNED 65536

/* The notice is a share of the lifetime, up to a limit. Certificates are
 * commonly renewed with a third of theirs left, and lists with a tenth. */
static const struct
{
  const gchar *name;
  gint64 share;
  gint64 longest_notice;
  const gchar *noun;
  const gchar *advice;
} kinds[GST_FLOWSIG_N_EXPIRING] = {
  { "certificate", 6, 30 * G_TIME_SPAN_DAY, "certificate of",
      "Receivers refuse the sender from then on; renew it in the sender's "
      "certificate-file" },
  { "ca", 6, 90 * G_TIME_SPAN_DAY, "certificate of the CA",
      "All its senders are refused from then on; put a renewed one in "
      "ca-file" },
  { "crl", 12, 30 * G_TIME_SPAN_DAY, "revocation list from",
      "All senders under that CA are refused from then on; put a new list in "
      "crl-file" },
};

static void
dates_free (gpointer data)
{
  GstFlowsigDates *dates = data;

  g_free (dates->subject);
  g_free (dates->issuer);
  g_clear_pointer (&dates->key, flowsig_key_unref);
  g_free (dates);
}

static void
add_dates (const gchar *subject, const gchar *issuer, gint64 from, gint64 until,
    gpointer all)
{
  GstFlowsigDates dates = { subject ? GST_FLOWSIG_EXPIRING_CA
                                    : GST_FLOWSIG_EXPIRING_CRL,
    g_strdup (subject), g_strdup (issuer), from, until };

  g_ptr_array_add (all, g_memdup2 (&dates, sizeof dates));
}

GPtrArray *
gst_flowsig_dates_of_key (FlowsigKey *key)
{
  GPtrArray *all = g_ptr_array_new_with_free_func (dates_free);

  flowsig_key_foreach_validity (key, add_dates, all);
  for (guint i = 0; i < all->len; i++) {
    GstFlowsigDates *dates = all->pdata[i];

    dates->kind = GST_FLOWSIG_EXPIRING_CERTIFICATE;
    dates->key = flowsig_key_ref (key);
  }
  return all;
}

GPtrArray *
gst_flowsig_dates_of_keyring (FlowsigKeyring *keyring)
{
  GPtrArray *all = g_ptr_array_new_with_free_func (dates_free);

  flowsig_keyring_foreach_validity (keyring, add_dates, all);
  return all;
}

gint64
gst_flowsig_dates_get_end (const GPtrArray *dates)
{
  gint64 end = G_MAXINT64;

  for (guint i = 0; i < dates->len; i++)
    end = MIN (end, ((GstFlowsigDates *) dates->pdata[i])->until);
  return end;
}

GHashTable *
gst_flowsig_expiry_new (void)
{
  return g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
}

/* How many warnings there should have been by now. */
static guint
count_due (const GstFlowsigDates *dates, gint64 now)
{
  gint64 notice =
      CLAMP ((dates->until - dates->from) / kinds[dates->kind].share, 0,
          kinds[dates->kind].longest_notice);
  guint due = 0;

  while (due < WARNINGS_BEFORE && dates->until - now <= notice >> due)
    due++;
  return due + (now > dates->until);
}

static gchar *
describe_wait (gint64 left)
{
  if (left < 0)
    return g_strdup ("has expired");
  if (left >= 2 * G_TIME_SPAN_DAY)
    return g_strdup_printf (
        "expires in %d days", (gint) (left / G_TIME_SPAN_DAY));
  if (left >= 2 * G_TIME_SPAN_HOUR)
    return g_strdup_printf (
        "expires in %d hours", (gint) (left / G_TIME_SPAN_HOUR));
  return g_strdup_printf (
      "expires within %d min", (gint) (left / G_TIME_SPAN_MINUTE) + 1);
}

static GstMessage *
make_warning (GstElement *element, const GstFlowsigDates *dates, gint64 now)
{
  gint64 second = dates->until / G_TIME_SPAN_SECOND;
  g_autoptr (GDateTime) end = g_date_time_new_from_unix_utc (second);
  g_autofree gchar *date = end ? g_date_time_format_iso8601 (end) : NULL;
  g_autofree gchar *wait = describe_wait (dates->until - now);
  GstStructure *details = gst_structure_new ("details", "expiring",
      G_TYPE_STRING, kinds[dates->kind].name, "expires", G_TYPE_INT64, second,
      "expired", G_TYPE_BOOLEAN, now > dates->until, "issuer", G_TYPE_STRING,
      dates->issuer, NULL);

  if (dates->subject)
    gst_structure_set (details, "subject", G_TYPE_STRING, dates->subject, NULL);
  gst_flowsig_describe_key (
      details, dates->key, FLOWSIG_CERTIFICATE_FAULT_NONE);

  /* A certificate with alternative names needs no subject. */
  const gchar *whose = dates->subject ? dates->subject : dates->issuer;
  if (!*whose && gst_structure_has_field (details, "name"))
    whose = flowsig_key_get_name (dates->key);
  g_autoptr (GError) error =
      g_error_new (GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS,
          "The %s \"%s\" %s, at %s. %s.", kinds[dates->kind].noun, whose, wait,
          date ? date : "a date out of range", kinds[dates->kind].advice);
  return gst_message_new_warning_with_details (
      GST_OBJECT (element), error, NULL, details);
}

void
gst_flowsig_expiry_post (GstElement *element, GQueue *warnings)
{
  for (GstMessage *warning; (warning = g_queue_pop_head (warnings));)
    gst_element_post_message (element, warning);
}

void
gst_flowsig_expiry_find (GHashTable *warned, GstElement *element,
    const GPtrArray *dates, GQueue *warnings)
{
  for (guint i = 0; i < dates->len; i++) {
    const GstFlowsigDates *one = dates->pdata[i];
    gint64 now = g_get_real_time ();
    guint due = count_due (one, now);

    if (due == 0)
      continue;
    /* Senders share their issuers, and may share a subject too. */
    g_autofree gchar *id = g_strdup_printf ("%s\n%s\n%" G_GINT64_FORMAT "\n%s",
        one->subject ? one->subject : "", one->issuer, one->until,
        one->key && i == 0 ? flowsig_key_get_fingerprint (one->key) : "");
    if (due <= GPOINTER_TO_UINT (g_hash_table_lookup (warned, id)))
      continue;
    if (g_hash_table_size (warned) == MAX_WARNED)
      g_hash_table_remove_all (warned);
    g_hash_table_insert (warned, g_steal_pointer (&id), GUINT_TO_POINTER (due));
    g_queue_push_tail (warnings, make_warning (element, one, now));
  }
}

void
gst_flowsig_expiry_summarize (GstStructure *summary, const GPtrArray *dates)
{
  for (guint i = 0; i < dates->len; i++) {
    const GstFlowsigDates *one = dates->pdata[i];
    gint64 second = one->until / G_TIME_SPAN_SECOND, first;

    if (!gst_structure_get_int64 (summary, kinds[one->kind].name, &first) ||
        second < first)
      gst_structure_set (
          summary, kinds[one->kind].name, G_TYPE_INT64, second, NULL);
  }
}
