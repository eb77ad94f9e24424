/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads what a packet says about itself, without a key and so without trust. */
#pragma once

#include <flowsig/flowsig.h>

#define ALL_CHAININGS G_MAXUINT

typedef struct
{
  /* The key hint, then the instance in the low half. */
  guint64 run;
  guint32 counter;
} BlockName;

guint block_name_hash (gconstpointer name);
gboolean block_name_equal (gconstpointer a, gconstpointer b);

/* Where a packet stands among all that were signed. */
typedef struct
{
  BlockName block;
  guint index;
  guint count;
  guint hash_size;
  /* Microseconds since 1970 UTC, or -1. */
  gint64 time;
  /* Borrowed from the packet, and NULL unless that is authentic. */
  FlowsigKey *signer;
} Place;

/* Rises in the order of signing, within a run. */
static inline guint64
place_get_position (const Place *place)
{
  return (guint64) place->block.counter << 16 | place->index;
}

/* FALSE if the packet has no readable proof. */
gboolean place_of (const FlowsigPacket *packet, Place *place);

typedef struct
{
  FlowsigVerifier *verifier;
  /* Valid until the next peek. It borrows the bytes that were peeked at. */
  FlowsigPacket *packet;
  /* It has a proof's header, even if the rest is unreadable. */
  gboolean has_proof;
  gboolean has_place;
  Place place;

  gboolean is_linked;
  gboolean is_carrier;
  gboolean has_share;
  /* The block of its share, or else its own. */
  BlockName shared;
} Peek;

/* Only in `chainings` is a proof read beyond its header. */
Peek peek_new (guint chainings);
void peek_clear (Peek *peek);

void peek_at (Peek *peek, FlowsigSlice bytes);

/* The time in the record that these carriers (GBytes) hold for the block of
 * this linked packet, or -1. */
gint64 peek_at_time (Peek *peek, FlowsigSlice bytes, const GPtrArray *carriers);
