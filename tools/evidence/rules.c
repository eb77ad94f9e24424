/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "evidence/rules.h"

#include "base/error.h"
#include "capture/flow.h"
#include "capture/peek.h"
#include "command.h"

/* A forged packet is tried in each. */
#define MAX_CONTEXTS 64

void
rules_clear (Rules *rules)
{
  g_strfreev (rules->keys);
  g_strfreev (rules->issuers);
  g_strfreev (rules->crls);
  g_free (rules->expected_name);
  g_strfreev (rules->contexts);
  g_free (rules->chaining_names);
  g_strfreev (rules->port_texts);
  g_free (rules->source_text);
  g_clear_object (&rules->keyring);
  g_clear_pointer (&rules->ports, g_hash_table_unref);
}

/* A bit for each chaining in the list, or 0 if the list has a mistake. */
static guint
parse_chainings (const gchar *list)
{
  if (!list)
    return ALL_CHAININGS;

  g_auto (GStrv) names = g_strsplit (list, ",", -1);
  guint chainings = 0;

  for (GStrv name = names; *name; name++) {
    gint chaining = find_chaining (*name);

    if (chaining < 0)
      return 0;
    chainings |= 1u << chaining;
  }
  return chainings;
}

/* NULL if the options make sense. */
static const gchar *
find_misuse (const Rules *rules)
{
  if (!rules->keys && !rules->issuers)
    return "say whom to trust, with --key NAME.pub or --ca CA.crt";
  if (rules->expected_name && !rules->issuers)
    return "--expected-name needs --ca; give it, or leave the name out";
  if (rules->chainings == 0)
    return "--accept-chaining takes some of tree, star, saida, emss, "
           "augmented-chain, piggyback, hash-chain and one-time-chain, with "
           "commas between";
  if (rules->contexts && g_strv_length (rules->contexts) > MAX_CONTEXTS)
    return "--context can be given " G_STRINGIFY (
        MAX_CONTEXTS) " times; check one sender at a time with --source";
  return NULL;
}

static gboolean
load_each (FlowsigKeyring *keyring, GStrv paths,
    gboolean (*load) (FlowsigKeyring *, const gchar *, GError **),
    GError **error)
{
  for (GStrv path = paths; path && *path; path++)
    if (!load (keyring, *path, error))
      return FALSE;
  return TRUE;
}

static gboolean
has_certificate (FlowsigKeyring *keyring)
{
  for (guint i = 0; i < flowsig_keyring_get_size (keyring); i++)
    if (flowsig_key_get_name (flowsig_keyring_get_key (keyring, i)))
      return TRUE;
  return FALSE;
}

gboolean
rules_prepare_source (Rules *rules, GError **error)
{
  return !rules->source_text ||
      endpoint_parse (rules->source_text, &rules->source) ||
      flowsig_fail (error, SETTING,
          "--source takes an address, as in 192.0.2.1, 192.0.2.1:5004 or "
          "[2001:db8::1]:5004, not '%s'",
          rules->source_text);
}

gboolean
rules_prepare (Rules *rules, GError **error)
{
  FlowsigKeyring *keyring = rules->keyring = flowsig_keyring_new ();

  rules->chainings = parse_chainings (rules->chaining_names);
  if (find_misuse (rules))
    return flowsig_fail (error, SETTING, "%s", find_misuse (rules));
  flowsig_keyring_set_expected_name (keyring, rules->expected_name);
  if (!rules_prepare_source (rules, error) ||
      !(rules->ports = ports_parse (rules->port_texts, error)) ||
      !load_each (keyring, rules->keys, flowsig_keyring_load, error) ||
      !load_each (
          keyring, rules->issuers, flowsig_keyring_load_issuers, error) ||
      !load_each (keyring, rules->crls, flowsig_keyring_load_crls, error))
    return FALSE;
  return !rules->crls || rules->issuers || has_certificate (keyring) ||
      flowsig_fail (error, SETTING,
          "--crl revokes certificates, and bare keys have none; give --ca, or "
          "the sender's certificate as --key");
}

gboolean
rules_exclude (const Rules *rules, const Flow *flow)
{
  return rules->source_text &&
      !endpoint_matches (&rules->source, &flow->source);
}
