/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trust/requested.h"

#define N_REFUSALS 256
#define RETRY_INTERVAL G_TIME_SPAN_SECOND

typedef struct
{
  FlowsigTrustedKey trusted;
  guint64 name;
} Entry;

typedef struct
{
  guint64 name;
  gint64 at;
} Refusal;

struct _FlowsigRequested
{
  FlowsigKeyFunc func;
  gpointer user_data;
  GDestroyNotify destroy;

  GHashTable *entries;
  FlowsigThrottle requests;
  Refusal refusals[N_REFUSALS];
};

static guint64
name_of (guint32 ssrc, guint32 hint)
{
  /* GLib hashes only the low half of a 64-bit key. */
  return (guint64) hint << 32 | (ssrc ^ hint);
}

FlowsigRequested *
flowsig_requested_new (
    FlowsigKeyFunc func, gpointer user_data, GDestroyNotify destroy)
{
  FlowsigRequested *requested = g_new0 (FlowsigRequested, 1);

  requested->requests.rate = FLOWSIG_KEY_REQUESTS_PER_SECOND;
  requested->func = func;
  requested->user_data = user_data;
  requested->destroy = destroy;
  requested->entries = g_hash_table_new_full (
      g_int64_hash, g_int64_equal, NULL, flowsig_trusted_key_free);
  return requested;
}

void
flowsig_requested_free (FlowsigRequested *requested)
{
  if (requested->destroy)
    requested->destroy (requested->user_data);
  g_hash_table_unref (requested->entries);
  g_free (requested);
}

void
flowsig_requested_forget (FlowsigRequested *requested)
{
  g_hash_table_remove_all (requested->entries);
  memset (requested->refusals, 0, sizeof requested->refusals);
}

gboolean
flowsig_requested_is_empty (const FlowsigRequested *requested)
{
  return g_hash_table_size (requested->entries) == 0;
}

FlowsigTrustedKey *
flowsig_requested_find (
    const FlowsigRequested *requested, guint32 ssrc, guint32 hint)
{
  guint64 name = name_of (ssrc, hint);

  return g_hash_table_lookup (requested->entries, &name);
}

/* Keys for made-up SSRCs have never been used, so they go first. */
static void
make_room (FlowsigRequested *requested)
{
  if (g_hash_table_size (requested->entries) < FLOWSIG_MAX_REQUESTED_KEYS)
    return;

  const Entry *doomed = flowsig_find_least_used (requested->entries);
  g_hash_table_remove (requested->entries, &doomed->name);
}

FlowsigTrustedKey *
flowsig_requested_ask (
    FlowsigRequested *requested, guint32 ssrc, guint32 hint, gint64 now)
{
  guint64 name = name_of (ssrc, hint);
  Refusal *refusal = &requested->refusals[name % N_REFUSALS];

  if ((refusal->name == name && now >= refusal->at &&
          now - refusal->at < RETRY_INTERVAL) ||
      !flowsig_throttle_take (&requested->requests, now))
    return NULL;

  g_autoptr (FlowsigKey) key =
      requested->func (ssrc, hint, requested->user_data);
  if (!key || flowsig_key_get_hint (key) != hint) {
    *refusal = (Refusal){ name, now };
    return NULL;
  }

  make_room (requested);
  Entry *entry =
      flowsig_trusted_key_new (g_steal_pointer (&key), sizeof (Entry));
  entry->name = name;
  g_hash_table_replace (requested->entries, &entry->name, entry);
  return &entry->trusted;
}
