/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Warns of certificates and revocation lists that are about to expire. */
#pragma once

#include <flowsig/flowsig.h>
#include <gst/gst.h>

typedef enum
{
  /* In a sender's chain. */
  GST_FLOWSIG_EXPIRING_CERTIFICATE,
  GST_FLOWSIG_EXPIRING_CA,
  GST_FLOWSIG_EXPIRING_CRL,
  GST_FLOWSIG_N_EXPIRING,
} GstFlowsigExpiring;

/* Times are in microseconds since 1970 UTC. */
typedef struct
{
  GstFlowsigExpiring kind;
  /* NULL for a revocation list. */
  gchar *subject;
  gchar *issuer;
  gint64 from, until;
  /* The key whose chain it is in, or NULL. */
  FlowsigKey *key;
} GstFlowsigDates;

/* Arrays of GstFlowsigDates pointers. */
GPtrArray *gst_flowsig_dates_of_key (FlowsigKey *key);
GPtrArray *gst_flowsig_dates_of_keyring (FlowsigKeyring *keyring);
gint64 gst_flowsig_dates_get_end (const GPtrArray *dates);

/* What an element has warned of. For one thread at a time. */
GHashTable *gst_flowsig_expiry_new (void);
/* Adds the messages that are due for `dates` to `warnings`. */
void gst_flowsig_expiry_find (GHashTable *warned, GstElement *element,
    const GPtrArray *dates, GQueue *warnings);
/* Posts them. Call it last and without locks: a bus handler may stop the
 * element. */
void gst_flowsig_expiry_post (GstElement *element, GQueue *warnings);

/* Lowers the field for each kind in `summary` to its first expiry in `dates`.
 */
void gst_flowsig_expiry_summarize (
    GstStructure *summary, const GPtrArray *dates);
