/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which part of a recording the options of extract and export ask for. */
#pragma once

#include "media/media.h"

/* Starts as zeros. */
typedef struct
{
  /* As given. */
  gchar *from_text;
  gchar *to_text;
  GStrv ssrc_texts;
  Rules rules;

  /* From choice_prepare(). `ssrcs` is empty if any will do. */
  GStrv paths;
  Bound from;
  Bound to;
  GHashTable *ssrcs;

  /* From choice_examine(), or NULL. */
  Report *report;
  GByteArray *authentic;
  /* From choice_pin(). */
  gchar *stamp;
} Choice;

/* clang-format off */
#define CHOICE_OPTION_ENTRIES(choice) \
  { "from", 0, 0, G_OPTION_ARG_STRING, &(choice)->from_text, \
      "The first time to take (default: the start)", "TIME" }, \
  { "to", 0, 0, G_OPTION_ARG_STRING, &(choice)->to_text, \
      "The last time to take (default: the end)", "TIME" }, \
  { "ssrc", 0, 0, G_OPTION_ARG_STRING_ARRAY, &(choice)->ssrc_texts, \
      "Only this SSRC, as in 0x11223344; may be repeated", "N" }, \
  RULES_OPTION_ENTRIES (&(choice)->rules)
/* clang-format on */

/* `operands` are the inputs, and then the output. */
gboolean choice_prepare (
    Choice *self, gchar **operands, guint n_operands, GError **error);
void choice_clear (Choice *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Choice, choice_clear)

gboolean choice_has_ssrc (const Choice *self, guint32 ssrc);

/* For `what` reads the inputs more than once. The first refuses pipes, and the
 * second any change since then. */
gboolean choice_pin (Choice *self, const gchar *what, GError **error);
gboolean choice_check_pins (const Choice *self, GError **error);

/* Verifies the inputs, and says what fails. An error if nothing passes. */
gboolean choice_examine (Choice *self, GError **error);
