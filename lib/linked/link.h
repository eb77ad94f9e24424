/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The proof of a packet in a linked mode, and the record that is signed. */
#pragma once

#include "format/format.h"
#include "linked/code.h"
#include "linked/graph.h"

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

/* Gives a signer's packet a proof of its own header, index and pieces, with
 * zeros for the data that the pointers stand for, and points them at those. */
void flowsig_link_lay_out (
    FlowsigLink *link, FlowsigPacket *packet, gboolean is_carrier);

gboolean flowsig_link_parse (FlowsigLink *link, FlowsigPacket *packet)
    G_GNUC_WARN_UNUSED_RESULT;

/* Makes its share again from the record, and compares. */
gboolean flowsig_link_has_share_of (
    const FlowsigLink *link, FlowsigSlice record) G_GNUC_WARN_UNUSED_RESULT;

/* The packet's hash, in the block with this header. */
void flowsig_link_hash (const FlowsigLink *link, FlowsigPacket *packet,
    const FlowsigHeader *header, const FlowsigSalt *salt, FlowsigDigest *hash);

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

void flowsig_record_root (
    const FlowsigRecord *record, const FlowsigSalt *salt, FlowsigDigest *root);
