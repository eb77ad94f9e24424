/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A codec takes its frames apart into units, and puts them together again. */
#pragma once

#include "frame/codec/bits.h"
#include "frame/description.h"

#define FLOWSIG_MAX_UNITS 4096
#define FLOWSIG_MAX_CONFIG_SEI 16
/* H.265's 16 video, 16 sequence and 64 picture parameter sets, or H.264's 32
 * and 256. Sound has one set, its configuration, in slot 0. */
#define FLOWSIG_SLOT_SPS 16
#define FLOWSIG_SLOT_PPS 48
#define FLOWSIG_N_SLOTS 304

typedef enum
{
  /* These four are signed in place. A slice is all of a frame, in a codec
   * without NAL units. A suffix belongs to the slice before it, and the next
   * two to the one after. */
  FLOWSIG_ROLE_SLICE,
  FLOWSIG_ROLE_SUFFIX,
  FLOWSIG_ROLE_PREFIX,
  FLOWSIG_ROLE_END,

  /* Signed in the setup. */
  FLOWSIG_ROLE_SET,
  FLOWSIG_ROLE_PROOF,
  FLOWSIG_ROLE_DELIMITER,
  FLOWSIG_ROLE_FILLER,
  /* Input that could not be taken apart. */
  FLOWSIG_ROLE_DAMAGED,
  /* Taken out of its frame. */
  FLOWSIG_ROLE_DROPPED,
} FlowsigRole;

typedef struct
{
  FlowsigRole role;
  GBytes *bytes;
  /* A set's own slot. */
  gint slot;
  /* The slot of the set that a slice or a set refers to, or -1. */
  gint needs;
  gboolean starts_picture;
  /* It must stay directly before its slice. */
  gboolean clings;
  /* Not 0 in an SEI message, whose bytes are a NAL unit header and the message
   * without escapes. */
  gsize payload_at;
  guint payload_type;
  /* An SEI NAL unit that whole messages do not fill. */
  gboolean is_bad_sei;

  /* The number and the time of the push that brought it. */
  guint64 input;
  gint64 time;
} FlowsigUnit;

static inline gboolean
flowsig_unit_is_signed (const FlowsigUnit *unit)
{
  return unit->role <= FLOWSIG_ROLE_END;
}

#define flowsig_unit_at(units, i) (&g_array_index (units, FlowsigUnit, i))

GArray *flowsig_units_new (void);
/* Takes `bytes`. */
FlowsigUnit *flowsig_units_add (GArray *units, FlowsigRole role, GBytes *bytes);
void flowsig_units_add_copy (GArray *units, const FlowsigUnit *unit);
/* The last with that role, or NULL. */
const FlowsigUnit *flowsig_units_find (const GArray *units, FlowsigRole role);

/* Codecs without NAL units carry a list of proofs. The first adds them all, or
 * none and is FALSE. */
gboolean flowsig_units_read_proofs (
    GArray *units, FlowsigCodec codec, GBytes *data, gsize at, gsize size);
GByteArray *flowsig_units_write_proofs (const GArray *units);

/* How a container holds a codec's frames. */
typedef struct
{
  /* Of each NAL unit's length, or 0 for start codes. */
  guint length_size;
  gboolean is_raw_aac;
  /* Opus streams in a packet, besides the last. */
  guint more_streams;
} FlowsigFraming;

/* What a signer remembers of the order in which pictures are shown. */
typedef struct
{
  gint64 count;
  guint32 low_bits;
  /* Pictures before it need those before the latest start. */
  gint64 anchor;
  /* Until the anchor is reached, in steps of H.264's frame_num. */
  gint64 frames_left;
  guint32 frame_num;
} FlowsigOrder;

typedef struct
{
  FlowsigUnit unit;
  /* When it last came, and when it last differed from the one before. */
  guint64 seen;
  guint64 changed;
  /* When it changed the time before. */
  guint64 changed_before;
} FlowsigSet;

/* The parameter sets that a decoder would have. An empty slot has no bytes. */
typedef struct
{
  FlowsigSet slots[FLOWSIG_N_SLOTS];
  guint64 clock;
} FlowsigSets;

void flowsig_sets_add (FlowsigSets *sets, const FlowsigUnit *unit);
void flowsig_sets_clear (FlowsigSets *sets);
/* The set that `unit` refers to. NULL if there is none, or `unit` is NULL. */
const FlowsigUnit *flowsig_sets_follow (
    const FlowsigSets *sets, const FlowsigUnit *unit);

typedef struct _FlowsigCodecClass FlowsigCodecClass;

/* What returns text says why it failed, or is NULL. */
struct _FlowsigCodecClass
{
  FlowsigCodec id;
  gboolean is_sound;
  /* Not 0 if it has NAL units, which `read_nal` then gives their roles. It is
   * TRUE for SEI. */
  gsize nal_header_size;
  gboolean (*read_nal) (FlowsigUnit *unit, FlowsigBits *bits);

  const gchar *(*split) (const FlowsigCodecClass *codec,
      const FlowsigFraming *framing, GBytes *data, GArray *units);
  /* FALSE if the frame would be too large for its framing. */
  gboolean (*join) (const FlowsigCodecClass *codec,
      const FlowsigFraming *framing, const GArray *units, GByteArray *to);

  /* A container's configuration record, which may be empty. NULL without one.
   */
  const gchar *(*read_config) (const FlowsigCodecClass *codec,
      FlowsigFraming *framing, GBytes *config, GArray *units);
  /* The same from a start, and its picture's size. It may leave either alone.
   */
  void (*write_config) (const FlowsigFraming *framing, const GArray *setup,
      const FlowsigUnit *slice, GByteArray *to, guint size[2]);
  /* Whether two sets decode alike. If NULL, only equal ones do. */
  gboolean (*sets_agree) (FlowsigSlice a, FlowsigSlice b);

  /* A signer's: sets the start and the traits from the bitstream. */
  void (*classify) (FlowsigOrder *order, const FlowsigSets *sets,
      const GArray *units, const FlowsigUnit *slice,
      FlowsigDescription *description);
};

extern const FlowsigCodecClass flowsig_h264, flowsig_h265, flowsig_vp8,
    flowsig_opus, flowsig_aac;

/* A description's setup is sets and then, for NAL units, configuration SEI. */
gboolean flowsig_setup_read (
    const FlowsigCodecClass *codec, FlowsigSlice setup, GArray *units);
gboolean flowsig_setup_has_sei (const GArray *setup, const FlowsigUnit *unit);
gboolean flowsig_setup_write (
    const FlowsigCodecClass *codec, const GArray *units, GByteArray *to);

static inline void
flowsig_append_bytes (GByteArray *to, GBytes *bytes)
{
  FlowsigSlice slice = flowsig_slice_of (bytes);

  g_byte_array_append (to, slice.data, (guint) slice.size);
}

static inline void
flowsig_append_be (GByteArray *to, gsize size, guint64 value)
{
  flowsig_write_be (flowsig_byte_array_grow (to, size), size, value);
}
