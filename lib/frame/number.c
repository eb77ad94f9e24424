/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A signer's side: what it says of each frame. */
#include "frame/track.h"

#include "base/error.h"

#include <openssl/rand.h>

static guint
count_proofs (const FlowsigFrame *frame)
{
  guint count = 0;

  for (guint i = 0; i < frame->units->len; i++)
    count += flowsig_unit_at (frame->units, i)->role == FLOWSIG_ROLE_PROOF;
  return count;
}

/* An earlier proof may leave out SEI that a muxer has repeated from the
 * configuration. All proofs of a frame must cover the same content. */
static gboolean
adopt_config_sei (const FlowsigFrame *frame, GArray *setup)
{
  const FlowsigUnit *proof =
      flowsig_units_find (frame->units, FLOWSIG_ROLE_PROOF);
  g_autoptr (GArray) theirs = flowsig_units_new ();

  if (!proof ||
      !flowsig_setup_read (
          frame->codec, flowsig_frame_describe (frame, proof).setup, theirs))
    return FALSE;
  for (guint i = 0; i < theirs->len; i++) {
    const FlowsigUnit *unit = flowsig_unit_at (theirs, i);

    if (unit->role == FLOWSIG_ROLE_PREFIX)
      flowsig_units_add_copy (setup, unit);
  }
  return TRUE;
}

static GArray *
choose_setup (FlowsigFrame *frame)
{
  FlowsigTrack *track = frame->track;
  FlowsigDescription *description = &frame->description;
  GArray *setup = flowsig_units_new ();

  for (guint i = 0; i < FLOWSIG_N_SLOTS; i++) {
    const FlowsigSet *set = &track->sets.slots[i];
    gboolean is_new = set->changed > track->run.announced;

    if (set->unit.bytes && (is_new || description->start))
      flowsig_units_add_copy (setup, &set->unit);
    /* Later frames need it for the set, if not for its picture. */
    if (is_new)
      description->traits |= FLOWSIG_TRAIT_REFERENCE;
  }
  if (!(description->traits & FLOWSIG_TRAIT_LEADING))
    track->run.announced = track->sets.clock;

  if (!adopt_config_sei (frame, setup) && description->start)
    for (guint i = 0; i < track->config_sei->len; i++)
      flowsig_units_add_copy (setup, flowsig_unit_at (track->config_sei, i));
  return setup;
}

/* GStreamer's parsers drop SEI that comes before any SPS, and ffmpeg puts a
 * container's sets after it. This also lets any start begin a raw stream. */
static void
put_sets_first (FlowsigFrame *frame, const GArray *setup)
{
  guint place = 0;

  while (flowsig_unit_at (frame->units, place)->role == FLOWSIG_ROLE_END ||
      flowsig_unit_at (frame->units, place)->role == FLOWSIG_ROLE_DELIMITER)
    place++;
  if (flowsig_unit_at (frame->units, place)->role == FLOWSIG_ROLE_SET)
    return;
  for (guint i = 0; i < setup->len; i++) {
    const FlowsigUnit *set = flowsig_unit_at (setup, i);

    if (set->role == FLOWSIG_ROLE_SET) {
      g_bytes_ref (set->bytes);
      g_array_insert_vals (frame->units, place++, set, 1);
      frame->first_slice++;
    }
  }
}

static void
give_place (FlowsigRun *run, FlowsigDescription *description)
{
  gboolean is_leading = (description->traits & FLOWSIG_TRAIT_LEADING) != 0;
  guint64 after = is_leading ? run->after_reference : run->after_trailing;

  description->run = run->id;
  description->number = run->next++;
  if (after > 0 && description->start != FLOWSIG_START_IDR)
    description->back = run->next - after;
  if (description->traits & FLOWSIG_TRAIT_REFERENCE) {
    run->after_reference = run->next;
    if (!is_leading)
      run->after_trailing = run->next;
  }
}

static gboolean
open_run (FlowsigRun *run, GError **error)
{
  if (RAND_bytes ((guint8 *) &run->id, sizeof run->id) != 1)
    return flowsig_fail_openssl (error, "name a run");
  run->next = run->after_reference = run->after_trailing = 0;
  run->order = (FlowsigOrder){ .anchor = G_MININT64 };
  return run->is_open = TRUE;
}

GBytes *
flowsig_frame_number (FlowsigFrame *frame, GError **error)
{
  FlowsigTrack *track = frame->track;
  FlowsigDescription *description = &frame->description;
  const FlowsigCodecClass *codec = frame->codec;
  guint64 counts[2];

  if (!track->run.is_open && !open_run (&track->run, error))
    return NULL;
  for (guint i = 0; i < frame->units->len; i++)
    if (flowsig_unit_at (frame->units, i)->role == FLOWSIG_ROLE_SET)
      flowsig_sets_add (&track->sets, flowsig_unit_at (frame->units, i));

  /* A frame that is dropped here leaves a gap, since later ones may need it. */
  *description = (FlowsigDescription){ codec->id,
    codec->is_sound ? FLOWSIG_START_OPEN : FLOWSIG_START_NONE,
    FLOWSIG_TRAIT_REFERENCE };
  if (frame->fault) {
    give_place (&track->run, description);
    return flowsig_fail_null (error, BAD_FRAME, "%s", frame->fault);
  }

  const FlowsigUnit *slice = flowsig_unit_at (frame->units, frame->first_slice);
  if (codec->classify)
    codec->classify (
        &track->run.order, &track->sets, frame->units, slice, description);
  g_autoptr (GArray) setup = choose_setup (frame);
  give_place (&track->run, description);

  frame->setup = g_byte_array_new ();
  if (!flowsig_setup_write (codec, setup, frame->setup))
    return flowsig_fail_null (error, BAD_FRAME,
        "its parameter sets take more than %d bytes", FLOWSIG_MAX_SETUP_SIZE);
  if (count_proofs (frame) >= FLOWSIG_MAX_PROOFS)
    return flowsig_fail_null (error, BAD_FRAME,
        "it has %d proofs already, which is the limit", FLOWSIG_MAX_PROOFS);

  description->setup = (FlowsigSlice){ frame->setup->data, frame->setup->len };
  description->time_ms = slice->time / G_TIME_SPAN_MILLISECOND;
  if (slice->time < 0 || description->time_ms > FLOWSIG_MAX_TIME_MS)
    return flowsig_fail_null (
        error, BAD_FRAME, "its time is outside the years 1970 to 10889");
  if (description->start) {
    description->recording = track->recording;
    if (codec->nal_header_size > 0)
      put_sets_first (frame, setup);
    frame->flags = FLOWSIG_FRAME_START |
        (description->start == FLOWSIG_START_IDR ? FLOWSIG_FRAME_IDR : 0);
  }

  GBytes *content =
      flowsig_frame_get_content (frame, description->start, setup, counts);
  description->n_before = counts[0];
  description->n_after = counts[1];
  return content;
}
