/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Signs blocks of any shape, and alters bytes. A header that breaks a rule is
 * still signed as it stands, so only that rule can refuse it. */
#pragma once

#include "forge.h"
#include "support.h"
#include "format/format.h"

/* Zero is the default of every member but `key`. */
typedef struct
{
  FlowsigKey *key;
  const gchar *context;
  FlowsigForm form;
  guint extension_id;
  guint count;
  FlowsigHeader header;
  /* The message, in place of an RTP packet that suits the form. */
  const gchar *message;
  /* In hex, from the length byte on, in place of the header's own. */
  const gchar *fields;
  /* Bits to invert in the first two bytes of the header. */
  guint8 invert[2];
  /* The form that the proof names and its leaf covers, if not `form`. */
  const guint *claimed_form;
  ForgeFunc forge;
  /* Changes each finished proof. */
  void (*alter_proof) (GByteArray *proof);
} Recipe;

typedef struct
{
  GBytes *original;
  GBytes *packet;
  /* NULL unless it is detached. */
  GBytes *proof;
} Sample;

/* A Sample for each message of one block, signed at TEST_NOW by default. */
GPtrArray *craft_block (Recipe recipe);

/* test_judge() at TEST_NOW for either kind of sample. Checks the bytes that an
 * authentic one gives back, unless `original` is NULL. */
FlowsigVerdict craft_judge (FlowsigVerifier *verifier, const Sample *sample);

/* A block of about that much memory, without the cost of a signature. */
FlowsigBlock *craft_blank_block (FlowsigHeader header, gsize memory);

/* A packet without bytes, for a proof to be laid out in. */
FlowsigPacket *craft_empty_packet (void);

/* Offsets below zero count from the end. */
GBytes *craft_invert (GBytes *bytes, gssize offset, guint8 bits);
GBytes *craft_splice (
    GBytes *bytes, gssize offset, gsize removed, const gchar *inserted_hex);

/* Replaces the s that ends a proof with n - s, which plain ECDSA accepts. */
void craft_negate_s (GByteArray *proof);
/* Adds the group order to the S that ends an Ed25519 proof. */
void craft_add_order (GByteArray *proof);

/* Fisher and Yates's shuffle, in an order that the seed fixes. */
void craft_shuffle (GPtrArray *array, guint32 seed);

/* Whole blocks of `block_size` from a new signer, signed at `now`. */
GPtrArray *craft_sign (
    FlowsigKey *key, GPtrArray *packets, guint block_size, gint64 now);

/* A Sample for each of `count` RTP packets, signed at TEST_NOW. */
GPtrArray *craft_sign_samples (FlowsigSigner *signer, guint count);

/* How many of the packets get the verdict at `now`. */
guint craft_count (FlowsigVerifier *verifier, GPtrArray *packets, gint64 now,
    FlowsigVerdict verdict);

#define assert_all(verifier, packets, now, NAME)                        \
  g_assert_cmpuint (                                                    \
      craft_count (verifier, packets, now, FLOWSIG_VERDICT_##NAME), ==, \
      (packets)->len)

#define assert_one(verifier, packet, NAME) \
  test_assert_verdict (test_judge (verifier, packet, TEST_NOW, NULL), NAME)

#define assert_checks(verifier, count) \
  g_assert_cmpuint (flowsig_verifier_get_signature_checks (verifier), ==, count)

/* A fixture: both ends of a flow, and four packets to send. */
typedef struct
{
  FlowsigKey *key;
  FlowsigSigner *signer;
  FlowsigVerifier *verifier;
  GPtrArray *plain;
} Flow;

void craft_add_test (const gchar *path, void (*test) (Flow *flow));
