/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a frame's proof says about it. docs/wire-format.md defines each
 * member. */
#pragma once

#include "core/tree.h"

#include <flowsig/frame.h>

#define FLOWSIG_MAX_SETUP_SIZE 32768

typedef enum
{
  FLOWSIG_START_NONE,
  FLOWSIG_START_IDR,
  FLOWSIG_START_OPEN,
  FLOWSIG_START_GRADUAL,
} FlowsigStart;

typedef enum
{
  FLOWSIG_TRAIT_REFERENCE = 0x01,
  /* It needs the frames before the latest start. Later frames skip the first
   * kind, but need the second even if it decodes wrongly. */
  FLOWSIG_TRAIT_LEADING = 0x02,
  FLOWSIG_TRAIT_RECOVERING = 0x04,
  FLOWSIG_TRAIT_LAST = 0x08,
  FLOWSIG_TRAIT_FIELD = 0x10,
} FlowsigTrait;

typedef struct
{
  guint64 id;
  guint8 track;
  /* 0 if there is no recording. */
  guint8 n_tracks;
} FlowsigRecording;

/* Its slices are borrowed. */
typedef struct
{
  FlowsigCodec codec;
  FlowsigStart start;
  guint traits;
  guint64 run;
  guint64 number;
  /* To the latest reference frame that it may need, or 0. */
  guint64 back;
  gint64 time_ms;
  /* Its signed units before the first slice, and from there on. */
  guint64 n_before;
  guint64 n_after;
  FlowsigSlice setup;
  FlowsigRecording recording;
  /* The fingerprint that signed the frame `back`, if it is another. */
  FlowsigSlice previous_key;

  /* All of the above, as it was read or written. */
  FlowsigSlice bytes;
} FlowsigDescription;

/* Reads a frame proof, which is a description and then a proof. FALSE unless it
 * is well-formed for this codec. */
gboolean flowsig_frame_proof_parse (FlowsigCodec codec, FlowsigSlice bytes,
    FlowsigDescription *description, FlowsigProof *proof);

/* `signed_ms` is the time in its block's header. */
void flowsig_description_write (
    const FlowsigDescription *description, gint64 signed_ms, GByteArray *to);

/* Takes a varint off the front of `from`. */
gboolean flowsig_varint_read (FlowsigSlice *from, guint64 *value);
void flowsig_varint_write (GByteArray *to, guint64 value);
