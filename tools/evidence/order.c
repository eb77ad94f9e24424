/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "evidence/order.h"

#include "capture/flow.h"

#define MAX_SCOPES 65536
#define ANY G_MAXUINT64

/* Packets that one clock timed, and which run had them last. */
typedef struct
{
  Flow flow;
  guint64 ssrc;
  guint64 key_hint;

  guint run;
  gint64 since;
  gint64 time;
  guint64 frame;
} Scope;

static guint
scope_hash (gconstpointer data)
{
  const Scope *scope = data;

  return flow_hash (&scope->flow) + (guint) scope->ssrc * 65599 +
      (guint) scope->key_hint;
}

static gboolean
scope_equal (gconstpointer a, gconstpointer b)
{
  const Scope *one = a, *other = b;

  return flow_equal (&one->flow, &other->flow) && one->ssrc == other->ssrc &&
      one->key_hint == other->key_hint;
}

GHashTable *
order_new (void)
{
  return g_hash_table_new_full (scope_hash, scope_equal, g_free, NULL);
}

static gboolean
add_to_scope (GHashTable *order, Scope fresh, guint run, const Arrival *arrival)
{
  Scope *scope = g_hash_table_lookup (order, &fresh);
  gint64 time = arrival->place.time;

  if (!scope) {
    if (g_hash_table_size (order) == MAX_SCOPES)
      g_hash_table_remove_all (order);
    scope = g_memdup2 (&fresh, sizeof fresh);
    g_hash_table_add (order, scope);
  }
  /* Only its verdict is late. */
  if (arrival->frame < scope->frame)
    return TRUE;
  if (run != scope->run) {
    if (scope->time - time > MAX_LATENESS)
      return FALSE;
    /* Sound and video take turns, but an SSRC has one run at a time. */
    if (scope->ssrc != ANY && run < scope->run)
      return time < scope->since;
    scope->since = time;
    time = scope->ssrc == ANY ? MAX (time, scope->time) : time;
  }
  scope->run = run;
  scope->time = time;
  scope->frame = arrival->frame;
  return TRUE;
}

gboolean
order_add (GHashTable *order, guint run, const Arrival *arrival)
{
  const Flow *flow = &arrival->stream->flow;
  const Flow port = { .destination = flow->destination };
  guint64 ssrc = (guint32) arrival->source;
  guint64 hint = arrival->place.block.run >> 32;
  gboolean by_key =
      add_to_scope (order, (Scope){ port, ANY, hint }, run, arrival);

  if (arrival->is_rtcp)
    return by_key;

  gboolean by_ssrc =
      add_to_scope (order, (Scope){ *flow, ssrc, ANY }, run, arrival);
  return add_to_scope (order, (Scope){ port, ssrc, hint }, run, arrival) &&
      by_key && by_ssrc;
}
