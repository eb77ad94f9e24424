/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The encoding of a proof's header. */
#pragma once

#include "core/header.h"

#define FLOWSIG_PROOF_VERSION 1

#define FLOWSIG_FLAG_FIELDS 0x80
#define FLOWSIG_FLAG_LONG_HASHES 0x40
#define FLOWSIG_FLAG_PIECES 0x20
#define FLOWSIG_FLAG_CARRIER 0x10
#define FLOWSIG_FLAG_REPEATS 0x08

#define FLOWSIG_FIELD_MUST_UNDERSTAND 0x80
#define FLOWSIG_FIELD_DEGREE 0x81
#define FLOWSIG_FIELD_MUTABLE_IDS 0x82

/* Version, mode and flags; then all that every mode has; then a tree's. */
#define FLOWSIG_SHAPE_SIZE 2
#define FLOWSIG_COMMON_HEADER_SIZE 17
#define FLOWSIG_FIXED_HEADER_SIZE 41
#define FLOWSIG_MAX_HEADER_SIZE (FLOWSIG_FIXED_HEADER_SIZE + 256)
#define FLOWSIG_MAX_PROOF_SIZE 65535
#define FLOWSIG_MAX_TIME_MS ((G_GINT64_CONSTANT (1) << 48) - 1)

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
} FlowsigForm;

/* A header with form, index and the flag for pieces zeroed, as every packet of
 * a block shares it. */
typedef struct
{
  gsize size;
  guint8 data[FLOWSIG_MAX_HEADER_SIZE];
} FlowsigBlockHeader;

typedef struct
{
  FlowsigHeader header;
  FlowsigBlockHeader block_header;
  FlowsigForm form;
  guint index;
  FlowsigSlice pieces;
  /* Only in a linked mode, whose header has no count, time, nonce or fields. */
  gboolean repeats;
  gboolean is_carrier;

  /* What follows the header and the pieces, borrowed: the chaining mode divides
   * it. */
  const guint8 *rest;
  gsize rest_size;
} FlowsigProof;

void flowsig_header_write_shape (const FlowsigHeader *header, guint8 *to);
gboolean flowsig_header_parse_shape (FlowsigHeader *header, const guint8 *data)
    G_GNUC_WARN_UNUSED_RESULT;

/* With the place left zero. */
void flowsig_header_write_common (const FlowsigHeader *header, guint8 *to);

/* `now` is in microseconds. */
gboolean flowsig_header_set_time (
    FlowsigHeader *header, gint64 now, GError **error);

gboolean flowsig_mutable_ids_parse (FlowsigMutableIds *mutable_ids,
    const guint8 *ids, gsize size) G_GNUC_WARN_UNUSED_RESULT;

void flowsig_header_encode (
    const FlowsigHeader *header, FlowsigBlockHeader *encoded);

/* The bytes that this many certificate pieces take in a proof. */
gsize flowsig_pieces_size (guint count);

/* Writes one packet's header and pieces, and returns the byte after them. */
guint8 *flowsig_proof_start (guint8 *proof,
    const FlowsigBlockHeader *block_header, FlowsigForm form, guint index,
    FlowsigSlice pieces);

guint8 *flowsig_linked_proof_start (guint8 *proof, const FlowsigHeader *header,
    FlowsigForm form, guint index, FlowsigSlice pieces, gboolean repeats,
    gboolean is_carrier);

gboolean flowsig_proof_parse (FlowsigProof *proof, const guint8 *data,
    gsize size) G_GNUC_WARN_UNUSED_RESULT;
