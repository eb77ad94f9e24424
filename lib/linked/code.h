/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Cutting a record into shares, any `needed` different ones of which give it
 * back. The record is padded to `needed` parts of one share's size. */
#pragma once

#include <flowsig/packet.h>

#define FLOWSIG_MAX_SHARES 255

typedef struct
{
  /* Share i is part i modulo `needed`. Otherwise it is erasure-coded. */
  gboolean repeats;
  guint needed;
  gsize size;
} FlowsigCode;

typedef struct
{
  guint index;
  const guint8 *data;
} FlowsigShare;

/* Shares with the same identity are the same if neither is polluted. */
guint flowsig_code_identify (const FlowsigCode *code, guint index);

void flowsig_code_make_share (
    const FlowsigCode *code, const guint8 *parts, guint index, guint8 *share);

/* Roughly what flowsig_code_decode() would cost, in P-256 checks. */
gdouble flowsig_code_estimate (
    const FlowsigCode *code, const FlowsigShare *shares, gboolean has_spare);

/* Returns TRUE for the record that it was looking for. */
typedef gboolean (*FlowsigRecordFunc) (
    FlowsigSlice padded_record, gpointer user_data);

/* `shares` are `needed` ones of different identities. Without `spare`, offers
 * what they decode to. With it, offers what they decode to with each one that
 * it contradicts replaced by it in turn, and so survives one polluted share. */
gboolean flowsig_code_decode (const FlowsigCode *code,
    const FlowsigShare *shares, const FlowsigShare *spare,
    FlowsigRecordFunc func, gpointer user_data);
