/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The proof of a packet in a linked mode, and the record that is signed. */
#pragma once

#include "linked/code.h"
#include "linked/graph.h"
#include "core/hash.h"
#include "core/proof.h"

#define FLOWSIG_MAX_BLOCKS_BACK 255

/* What follows a proof's first 17 bytes and its pieces. All of it is borrowed.
 */
typedef struct
{
  guint n_hashes;
  const guint8 *hashes;

  /* A share of the record of the block this many counters back, or size 0. */
  FlowsigCode code;
  FlowsigShare share;
  guint back;

  const guint8 *one_time_signature;
} FlowsigLink;

gsize flowsig_link_size (const FlowsigHeader *header, const FlowsigLink *link);

/* Writes all but the data that the pointers stand for, and points them at it.
 */
void flowsig_link_lay_out (
    const FlowsigHeader *header, FlowsigLink *link, guint8 *to);

gboolean flowsig_link_parse (FlowsigLink *link, const FlowsigProof *proof)
    G_GNUC_WARN_UNUSED_RESULT;

/* How much of a proof the packet's hash covers. The rest depends on that hash.
 */
gsize flowsig_link_covered_size (const FlowsigLink *link, gsize proof_size);

typedef struct
{
  FlowsigHeader header;
  FlowsigParameters parameters;
  FlowsigSlice hashes;
  FlowsigSlice signature;
} FlowsigRecord;

gsize flowsig_record_size (const FlowsigRecord *record);

/* Writes all but the hashes and the signature, and points those at their room.
 */
void flowsig_record_lay_out (FlowsigRecord *record, guint8 *to);

/* The header's hint, instance and counter must be set. The parameters are
 * checked, but not that the hashes fit them. */
gboolean flowsig_record_parse (FlowsigRecord *record, FlowsigSlice padded,
    gsize signature_size) G_GNUC_WARN_UNUSED_RESULT;

/* Needs neither time, count nor hashes, which a streamed block learns last. */
void flowsig_record_salt (const FlowsigRecord *record,
    const guint8 *fingerprint, const gchar *context, FlowsigSalt *salt);

void flowsig_record_statement (const FlowsigRecord *record,
    const FlowsigSalt *salt, guint8 statement[FLOWSIG_STATEMENT_SIZE]);
