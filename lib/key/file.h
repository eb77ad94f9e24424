/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where keys are: files, and URIs of hardware. */
#pragma once

#include "token/token.h"

#include <flowsig/key.h>

#define FLOWSIG_MAX_KEY_FILE_SIZE ((gsize) 4 * 1024 * 1024)

/* The path that a path or a file: URI names. */
gchar *flowsig_location_to_path (const gchar *location, GError **error);

/* The contents are wiped when freed. Reads one byte past the size limit at
 * most, and leaves refusing that to the parser. NULL is standard input. */
GBytes *flowsig_read_key_file (const gchar *path, GError **error);

void flowsig_prefix_error_with_path (GError **error, const gchar *path);

typedef gchar FlowsigPin;

/* Wipes the text first. */
void flowsig_pin_free (FlowsigPin *pin);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (FlowsigPin, flowsig_pin_free)

/* The URI to give to OpenSSL, which holds no PIN, because modules log their
 * URIs. `pin` gets the URI's own PIN, or else `passphrase`, or else NULL. */
gchar *flowsig_uri_split (const gchar *location, const gchar *passphrase,
    FlowsigPin **pin, GError **error);

FlowsigKey *flowsig_key_from_token (FlowsigModule *module,
    const gchar *location, const gchar *passphrase, GError **error);
