/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A key that a verifier trusts, and a table of them by key hint. */
#pragma once

#include "gate/replay.h"

typedef struct
{
  FlowsigKey *key;
  /* Its replay state, in the context with that serial number. */
  FlowsigHistory *history;
  guint64 context_serial;
  /* When a packet last passed under it, or 0. */
  gint64 last_used;
  /* It came from a chain in the stream. */
  gboolean is_certified;
} FlowsigTrustedKey;

/* Zeroed, with room for a larger struct that starts with one. Takes the key. */
gpointer flowsig_trusted_key_new (FlowsigKey *key, gsize size);
void flowsig_trusted_key_free (gpointer data);

/* Maps a hint to a GPtrArray of trusted keys. It does not own them. */
GHashTable *flowsig_hint_table_new (void);
void flowsig_hint_table_add (GHashTable *table, FlowsigTrustedKey *trusted);
void flowsig_hint_table_remove (GHashTable *table, FlowsigTrustedKey *trusted);

/* Appends the keys with this hint to `found`. */
void flowsig_hint_table_find (
    GHashTable *table, guint32 hint, GPtrArray *found);

/* The first of them, or NULL. */
FlowsigKey *flowsig_hint_table_peek (GHashTable *table, guint32 hint);

/* Of a table whose values are trusted keys; NULL if it is empty. */
gpointer flowsig_find_least_used (GHashTable *table);
