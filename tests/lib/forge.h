/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Signatures that a careless verifier would accept, and the plain big-integer
 * arithmetic that makes them. */
#pragma once

#include "key/key-private.h"
#include "scheme/gmp/ffs.h"

/* Where the numbers of an FFS key are. */
enum
{
  FFS_K,
  FFS_T,
  FFS_N,
  FFS_V,
};

/* Replaces a valid signature of `message`. */
typedef void (*ForgeFunc) (
    const FlowsigKey *key, FlowsigSlice message, guint8 *signature);

typedef struct
{
  const gchar *name;
  ForgeFunc forge;
} Forgery;

/* Those that apply to the key. The last has no name. */
const Forgery *forge_list (const FlowsigKey *key);

/* A key of any size, and a valid signature to free with g_free(). */
FlowsigKey *forge_weak_key (const gchar *scheme, guint bits, guint rounds);
guint8 *forge_genuine (const FlowsigKey *key, FlowsigSlice message);

/* The first prime of `bits` whose top 16 are `top`, and that is `residue`
 * modulo 8. */
void forge_prime_above (mpz_ptr prime, guint top, guint bits, guint residue);

/* A number of a private key on GMP, in the order of docs/schemes.md. */
void forge_get_number (const FlowsigKey *key, gsize index, mpz_ptr value);

/* Big-endian. Writing gives FALSE, and changes nothing, unless it fits. */
void forge_read (mpz_ptr value, const guint8 *bytes, gsize size);
gboolean forge_write (mpz_srcptr value, guint8 *bytes, gsize size);

/* Where a round's y starts. Rounds from t on stand for x(2) and the rest. */
guint8 *forge_ffs_field (const FlowsigKey *key, guint8 *signature, guint round);

/* Signs as docs/schemes.md says, with r(i) = i + 1. `last_x`, unless NULL, is
 * hashed and carried in place of x(t). */
void forge_ffs_by_model (const FlowsigKey *key, FlowsigSlice message,
    mpz_srcptr last_x, guint8 *signature);

/* Passes level 1 of eFFS, by a search of 2^k steps that uses no secret. */
void forge_first_level (
    const FlowsigKey *key, FlowsigSlice message, guint8 *signature);

/* Spoils only the last level of eFFS. */
void forge_last_level (
    const FlowsigKey *key, FlowsigSlice message, guint8 *signature);
