/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trust/trusted.h"

gpointer
flowsig_trusted_key_new (FlowsigKey *key, gsize size)
{
  FlowsigTrustedKey *trusted = g_malloc0 (size);

  trusted->key = key;
  return trusted;
}

void
flowsig_trusted_key_free (gpointer data)
{
  FlowsigTrustedKey *trusted = data;

  g_clear_pointer (&trusted->history, flowsig_history_release);
  flowsig_key_unref (trusted->key);
  g_free (trusted);
}

GHashTable *
flowsig_hint_table_new (void)
{
  return g_hash_table_new_full (
      NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref);
}

static gpointer
hint_of (const FlowsigTrustedKey *trusted)
{
  return GUINT_TO_POINTER (flowsig_key_get_hint (trusted->key));
}

void
flowsig_hint_table_add (GHashTable *table, FlowsigTrustedKey *trusted)
{
  GPtrArray *keys = g_hash_table_lookup (table, hint_of (trusted));

  if (!keys) {
    keys = g_ptr_array_sized_new (1);
    g_hash_table_insert (table, hint_of (trusted), keys);
  }
  g_ptr_array_add (keys, trusted);
}

void
flowsig_hint_table_remove (GHashTable *table, FlowsigTrustedKey *trusted)
{
  GPtrArray *keys = g_hash_table_lookup (table, hint_of (trusted));

  g_ptr_array_remove (keys, trusted);
  if (keys->len == 0)
    g_hash_table_remove (table, hint_of (trusted));
}

void
flowsig_hint_table_find (GHashTable *table, guint32 hint, GPtrArray *found)
{
  const GPtrArray *keys = g_hash_table_lookup (table, GUINT_TO_POINTER (hint));

  for (guint i = 0; keys && i < keys->len; i++)
    g_ptr_array_add (found, keys->pdata[i]);
}

FlowsigKey *
flowsig_hint_table_peek (GHashTable *table, guint32 hint)
{
  const GPtrArray *keys = g_hash_table_lookup (table, GUINT_TO_POINTER (hint));

  return keys ? ((FlowsigTrustedKey *) keys->pdata[0])->key : NULL;
}

gpointer
flowsig_find_least_used (GHashTable *table)
{
  FlowsigTrustedKey *least = NULL;
  GHashTableIter iter;
  gpointer value;

  g_hash_table_iter_init (&iter, table);
  while (g_hash_table_iter_next (&iter, NULL, &value))
    if (!least || ((FlowsigTrustedKey *) value)->last_used < least->last_used)
      least = value;
  return least;
}
