/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What an application may ask of a key. */
#include "key/key-private.h"
#include "key/item.h"

/**
 * flowsig_key_get_scheme:
 * @key: a key
 *
 * Names the key's signature scheme.
 *
 * Returns: the name of its scheme, such as "ecdsa-p256"
 */
const gchar *
flowsig_key_get_scheme (const FlowsigKey *key)
{
  return key->material.scheme->name;
}

/**
 * flowsig_key_get_bits:
 * @key: a key
 *
 * Tells the key's size.
 *
 * Returns: the size of its modulus, curve or ML-DSA public key, in bits
 */
guint
flowsig_key_get_bits (const FlowsigKey *key)
{
  return key->material.bits;
}

/**
 * flowsig_key_get_levels:
 * @key: a key
 *
 * Counts the key's levels. Each level of an "effs" key checks an equal share of
 * 128 bits.
 *
 * Returns: the number of steps in which its signatures can be checked
 */
guint
flowsig_key_get_levels (const FlowsigKey *key)
{
  return key->material.levels;
}

/**
 * flowsig_key_get_fingerprint:
 * @key: a key
 *
 * Identifies the key. A key pair and its public half have the same fingerprint.
 *
 * Returns: the SHA-256 of its public half, as 64 lower-case hex digits
 */
const gchar *
flowsig_key_get_fingerprint (const FlowsigKey *key)
{
  return key->fingerprint_hex;
}

/**
 * flowsig_key_get_name:
 * @key: a key
 *
 * Names the key's owner. This is the first DNS name in the key's certificate,
 * or else its common name, IP address or serial number. Control characters are
 * escaped, but markup is not.
 *
 * Returns: (nullable): the name, or %NULL without a certificate that has one
 */
const gchar *
flowsig_key_get_name (const FlowsigKey *key)
{
  return key->name;
}

/**
 * flowsig_key_get_signature_size:
 * @key: a key
 *
 * Tells how long the key's signatures are.
 *
 * Returns: the bytes in each of its signatures
 */
gsize
flowsig_key_get_signature_size (const FlowsigKey *key)
{
  return key->material.signature_size;
}

/**
 * flowsig_key_export_public:
 * @key: a key
 *
 * Encodes the key for those who verify.
 *
 * Returns: (transfer full): its public half, as PEM text
 */
GBytes *
flowsig_key_export_public (const FlowsigKey *key)
{
  return flowsig_pem_write (
      "PUBLIC KEY", flowsig_slice_of (key->material.public_der));
}
