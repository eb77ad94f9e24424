/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A proof: what a block says about itself, and one packet's place in it.
 * docs/wire-format.md defines each member. */
#pragma once

#include "base/bytes.h"

#include <flowsig/signer.h>

#define FLOWSIG_PROOF_VERSION 1
#define FLOWSIG_SHORT_HASH_SIZE 16
#define FLOWSIG_NONCE_SIZE 16
#define FLOWSIG_PREVIEW_SIZE 2
#define FLOWSIG_PIECE_SIZE 41
#define FLOWSIG_MAX_PROOF_SIZE 65535
#define FLOWSIG_MAX_TIME_MS ((G_GINT64_CONSTANT (1) << 48) - 1)

/* Offsets. Every mode has the common header; trees and stars go on. */
enum
{
  FLOWSIG_AT_MODE = 0,
  FLOWSIG_AT_FLAGS = 1,
  FLOWSIG_AT_KEY_HINT = 2,
  FLOWSIG_AT_INSTANCE = 6,
  FLOWSIG_AT_COUNTER = 10,
  FLOWSIG_AT_PLACE = 14,
  FLOWSIG_COMMON_HEADER_SIZE = 17,
  FLOWSIG_AT_TIME = 17,
  FLOWSIG_AT_NONCE = 23,
  FLOWSIG_AT_PREVIEW = 39,
  FLOWSIG_FIXED_HEADER_SIZE = 41,
};

#define FLOWSIG_FLAG_FIELDS 0x80
#define FLOWSIG_FLAG_LONG_HASHES 0x40
#define FLOWSIG_FLAG_PIECES 0x20
#define FLOWSIG_FLAG_CARRIER 0x10
#define FLOWSIG_FLAG_REPEATS 0x08

/* The place is 4 bits of form, 10 of the count less one, and 10 of index. */
#define FLOWSIG_PLACE_SIZE 3
#define FLOWSIG_PLACE(form, count, index) \
  ((guint) (form) << 20 | ((count) -1) << 10 | (index))

#define FLOWSIG_FIELD_MUST_UNDERSTAND 0x80
#define FLOWSIG_FIELD_DEGREE 0x81
#define FLOWSIG_FIELD_MUTABLE_IDS 0x82

/* A FlowsigChaining, as the wire numbers it. */
typedef enum
{
  FLOWSIG_MODE_TREE = 1,
  FLOWSIG_MODE_STAR,
  FLOWSIG_MODE_SAIDA,
  FLOWSIG_MODE_EMSS,
  FLOWSIG_MODE_AUGMENTED_CHAIN,
  FLOWSIG_MODE_PIGGYBACK,
  FLOWSIG_MODE_HASH_CHAIN,
  FLOWSIG_MODE_ONE_TIME_CHAIN,
} FlowsigMode;

/* In a linked mode, a packet is proved with the help of others. */
static inline gboolean
flowsig_mode_is_linked (FlowsigMode mode)
{
  return mode >= FLOWSIG_MODE_SAIDA && mode <= FLOWSIG_MODE_ONE_TIME_CHAIN;
}

/* How a proof travels. */
typedef enum
{
  FLOWSIG_FORM_DETACHED,
  FLOWSIG_FORM_ONE_BYTE,
  FLOWSIG_FORM_ONE_BYTE_ADDED,
  FLOWSIG_FORM_TWO_BYTE,
  FLOWSIG_FORM_TWO_BYTE_ADDED,
  FLOWSIG_FORM_TRAILER,
  FLOWSIG_FORM_TRAILER_PADDED,
  FLOWSIG_FORM_RTCP,
  FLOWSIG_FORM_FRAME,
} FlowsigForm;

typedef struct
{
  guint8 ids[FLOWSIG_MAX_MUTABLE_EXTENSIONS];
  guint n_ids;
} FlowsigMutableIds;

typedef struct
{
  FlowsigMode mode;
  guint degree;
  gsize hash_size;
  guint count;
  guint32 key_hint;
  guint32 instance;
  guint32 counter;
  gint64 time_ms;
  guint8 nonce[FLOWSIG_NONCE_SIZE];
  guint8 preview[FLOWSIG_PREVIEW_SIZE];
  FlowsigMutableIds mutable_ids;
} FlowsigHeader;

/* A header's bytes as every packet of a block shares them: with the form, the
 * index and the flag for pieces zeroed. */
typedef struct
{
  gsize size;
  guint8 data[FLOWSIG_FIXED_HEADER_SIZE + 256];
} FlowsigBlockHeader;

/* Its slices are borrowed. */
typedef struct
{
  FlowsigSlice bytes;
  FlowsigHeader header;
  gsize header_size;
  guint flags;
  FlowsigForm form;
  /* Of the RTP header extension that it came in, or 0. */
  guint extension_id;
  guint index;
  /* Of a certificate chain. */
  FlowsigSlice pieces;
  /* What follows those. In a tree it is the path, then the signature. */
  FlowsigSlice rest;
  FlowsigSlice signature;

  /* Why it cannot be read, and where: in `bytes`, or without those in the
   * packet. Only `flowsig inspect` looks. */
  const gchar *fault;
  gsize fault_at;
} FlowsigProof;

static inline gboolean
flowsig_proof_fault (FlowsigProof *proof, gsize at, const gchar *why)
{
  proof->fault = why;
  proof->fault_at = at;
  return FALSE;
}

/* Reads the header and the pieces. */
gboolean flowsig_proof_parse (FlowsigProof *proof, FlowsigSlice bytes)
    G_GNUC_WARN_UNUSED_RESULT;
void flowsig_proof_get_block_header (
    const FlowsigProof *proof, FlowsigBlockHeader *block_header);

gboolean flowsig_mutable_ids_parse (
    FlowsigMutableIds *mutable_ids, FlowsigSlice ids) G_GNUC_WARN_UNUSED_RESULT;
