/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trust/bindings.h"

#include "key/names.h"
#include "trust/keyring-private.h"

#include <string.h>

/* Signers are GPtrArrays of strings. */
struct _FlowsigBindings
{
  GHashTable *signers_by_ssrc;
  /* NULL lets any signer use an SSRC that is not bound. */
  GPtrArray *other_signers;
};

static GPtrArray *
signers_for (FlowsigBindings *bindings, gint64 ssrc)
{
  GPtrArray *signers = ssrc < 0
      ? bindings->other_signers
      : g_hash_table_lookup (
            bindings->signers_by_ssrc, GUINT_TO_POINTER (ssrc));

  if (signers)
    return signers;
  signers = g_ptr_array_new_with_free_func (g_free);
  if (ssrc < 0)
    bindings->other_signers = signers;
  else
    g_hash_table_insert (
        bindings->signers_by_ssrc, GUINT_TO_POINTER (ssrc), signers);
  return signers;
}

FlowsigBindings *
flowsig_bindings_new (const GArray *list)
{
  if (list->len == 0)
    return NULL;

  FlowsigBindings *bindings = g_new0 (FlowsigBindings, 1);
  bindings->signers_by_ssrc = g_hash_table_new_full (
      NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref);
  for (guint i = 0; i < list->len; i++) {
    const FlowsigBinding *binding = &g_array_index (list, FlowsigBinding, i);
    GPtrArray *signers = signers_for (bindings, binding->ssrc);

    if (binding->signer)
      g_ptr_array_add (signers, g_strdup (binding->signer));
  }
  return bindings;
}

void
flowsig_bindings_free (FlowsigBindings *bindings)
{
  g_hash_table_unref (bindings->signers_by_ssrc);
  g_clear_pointer (&bindings->other_signers, g_ptr_array_unref);
  g_free (bindings);
}

static gboolean
is_signer (const gchar *signer, const FlowsigKey *key)
{
  if (g_ascii_strcasecmp (signer, key->fingerprint_hex) == 0)
    return TRUE;
  /* A certificate must not pass as another key by being named after it. */
  return key->name &&
      (g_ascii_strcasecmp (signer, key->name) == 0 ||
          flowsig_key_has_alias (key, signer)) &&
      strspn (signer, "0123456789abcdefABCDEF") !=
      strlen (key->fingerprint_hex);
}

gboolean
flowsig_bindings_allow (
    const FlowsigBindings *bindings, guint32 ssrc, const FlowsigKey *key)
{
  const GPtrArray *signers =
      g_hash_table_lookup (bindings->signers_by_ssrc, GUINT_TO_POINTER (ssrc));

  if (!signers)
    signers = bindings->other_signers;
  for (guint i = 0; signers && i < signers->len; i++)
    if (is_signer (signers->pdata[i], key))
      return TRUE;
  return !signers;
}
