/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whom to trust and what to examine, for the commands that verify. */
#pragma once

#include "capture/reader.h"

/* Starts as zeros. */
typedef struct
{
  /* As given. */
  GStrv keys;
  GStrv issuers;
  GStrv crls;
  gchar *expected_name;
  GStrv contexts;
  gchar *chaining_names;
  GStrv port_texts;
  gchar *source_text;
  gboolean complete;
  gboolean strict;
  /* For media, in microseconds. */
  gint64 max_drift;

  /* From rules_prepare(). */
  FlowsigKeyring *keyring;
  guint chainings;
  GHashTable *ports;
  /* From rules_prepare_source(), which that calls. */
  Endpoint source;
} Rules;

/* clang-format off */
#define RULES_OPTION_ENTRIES(rules) \
  { "key", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(rules)->keys, \
      "Trust this public key, certificate, bundle or folder", "KEY" }, \
  { "ca", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(rules)->issuers, \
      "Trust the certificates in the file that this CA issued", "FILE" }, \
  { "crl", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(rules)->crls, \
      "Unless this list revokes them", "FILE" }, \
  { "expected-name", 0, 0, G_OPTION_ARG_FILENAME, &(rules)->expected_name, \
      "Only if they have this name", "NAME" }, \
  { "context", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(rules)->contexts, \
      "A sender's context; repeat it for a capture of several", "TEXT" }, \
  { "accept-chaining", 0, 0, G_OPTION_ARG_STRING, &(rules)->chaining_names, \
      "Fail packets in any mode but these, as in tree,star (default: all)", \
      "MODES" }, \
  { "port", 0, 0, G_OPTION_ARG_STRING_ARRAY, &(rules)->port_texts, \
      "Take even a lone packet to or from this port for RTP", "N" }, \
  { "source", 0, 0, G_OPTION_ARG_STRING, &(rules)->source_text, \
      "Leave out what others than this sender sent", "ADDRESS[:PORT]" }
/* clang-format on */

/* Checks what was given, and loads the keys. */
gboolean rules_prepare (Rules *rules, GError **error);
gboolean rules_prepare_source (Rules *rules, GError **error);
void rules_clear (Rules *rules);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Rules, rules_clear)

/* Whether --source leaves it out. */
gboolean rules_exclude (const Rules *rules, const Flow *flow);
