/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What H.264 and H.265 share: NAL units, and the SEI messages in them. */
#pragma once

#include "frame/codec/codec.h"

const gchar *flowsig_nal_split (const FlowsigCodecClass *codec,
    const FlowsigFraming *framing, GBytes *data, GArray *units);
gboolean flowsig_nal_join (const FlowsigCodecClass *codec,
    const FlowsigFraming *framing, const GArray *units, GByteArray *to);

/* Adds the `count` units with 16-bit lengths at `*at` in a configuration
 * record, and moves past them. */
gboolean flowsig_nal_read_array (const FlowsigCodecClass *codec, GBytes *config,
    gsize *at, guint count, GArray *units);
/* Appends the sets of a kind in the same way, and returns their number. */
guint flowsig_nal_write_array (
    const GArray *setup, gint first_slot, gint end_slot, GByteArray *to);

/* The sequence parameter set that came last, or NULL. */
const FlowsigUnit *flowsig_nal_find_sps (const GArray *setup);

/* FALSE if no recovery point is among the units. */
gboolean flowsig_nal_find_recovery (const GArray *units, FlowsigBits *payload);

/* Whether a decoder that gets the unit may show pictures differently even after
 * an IDR, as ffmpeg does for an orientation. */
gboolean flowsig_nal_may_last (const FlowsigUnit *unit);

/* A picture's order count, from its `n_bits` low bits. Later ones count from it
 * if it `is_base`. */
gint64 flowsig_order_follow (
    FlowsigOrder *order, guint32 low_bits, guint n_bits, gboolean is_base);

/* Starts after the NAL unit header. */
static inline FlowsigBits
flowsig_nal_get_bits (const FlowsigUnit *unit, gsize header_size)
{
  return (
      FlowsigBits){ flowsig_slice_of (unit->bytes), TRUE, .next = header_size };
}
