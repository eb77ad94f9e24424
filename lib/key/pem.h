/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* PEM text, as editors, mail and shells leave it. */
#pragma once

#include "base/bytes.h"

typedef struct
{
  gchar *label;
  /* The DEK-Info value of a key encrypted the traditional way, or NULL. */
  gchar *dek_info;
  /* Wiped when freed. NULL if the block is cut short or is not base64. */
  GBytes *der;
} FlowsigPemBlock;

/* The data as a string, from UTF-8, UTF-16 or UTF-32; wiped when freed. Only
 * its ASCII is kept. */
GBytes *flowsig_pem_decode_text (GBytes *data);

/* Finds the next block from `*cursor` on, and moves the cursor past it. */
gboolean flowsig_pem_next (const gchar **cursor, FlowsigPemBlock *block);

void flowsig_pem_block_clear (FlowsigPemBlock *block);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (FlowsigPemBlock, flowsig_pem_block_clear)

/* The result is wiped when freed. */
GBytes *flowsig_pem_write (const gchar *label, FlowsigSlice der);
