/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A signer and a verifier, back to back, whose files are in a new working
 * folder. The time of day is the test's. */
#pragma once

#include "looks.h"
#include "pki.h"
#include "rig.h"

#define HOUR 3600L
#define DAY (24 * HOUR)
#define PEM(...) test_certs_to_pem (TEST_CERTS (__VA_ARGS__))

extern const TestFleet *fleet;
extern Rig *signer, *verifier;

/* Both are fixtures. The files cam.key and cam.crt are the fleet's gate's, and
 * ca.crt has its root. */
void site_set_up (void);
void site_tear_down (void);

/* Starts both, and sends until the verifier knows the signer. The signer has
 * the gate's files, and the verifier the properties given. */
void site_play (
    gboolean frames, const gchar *first_property, ...) G_GNUC_NULL_TERMINATED;
/* In seconds from TEST_NOW. */
void site_set_time (glong seconds);

/* Sends so many packets or frames, 100 ms apart, and returns how many verify.
 */
guint site_send (guint count);
/* Lets so many looks pass, with a second's packets before each, none lost. */
void site_run (guint looks);

/* Renames a new file into place. Its texts end with NULL. */
#define site_replace(path, ...) site_put (path, g_strconcat (__VA_ARGS__))
void site_put (const gchar *path, gchar *taken);
void site_overwrite (const gchar *path, const gchar *text);

/* The details of the next warning, which must have these words. */
GstStructure *site_expect_warning (Rig *rig, const gchar *words);
