/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>
#include <string.h>

/* Zeroed bytes that are wiped when freed, to be filled through `data`. A zero
 * byte follows them, so text can be read as a string. */
GBytes *flowsig_secret_new (gsize size, guint8 **data);

GBytes *flowsig_secret_copy (gconstpointer data, gsize size);

/* Wipes and frees memory from g_malloc(), if it is not NULL. */
void flowsig_secret_free (gpointer data, gsize size);

/* Wipes the stack below the caller. Wiping variables one by one misses what
 * the compiler, GMP and OpenSSL have put there. */
void flowsig_wipe_stack (void);

/* Defines `wipe` for a type, and has g_auto() call it. */
#define FLOWSIG_DEFINE_WIPE(Type, wipe)              \
  static inline void wipe (__typeof__ (Type) *value) \
  {                                                  \
    explicit_bzero (value, sizeof (Type));           \
  }                                                  \
  G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Type, wipe)
