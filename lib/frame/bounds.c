/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds where frames begin and end, whatever the pushes were. */
#include "frame/track.h"

/* Moves the first `end` pending units to a new frame. */
static void
cut (FlowsigTrack *track, guint end, const gchar *fault)
{
  FlowsigPending *pending = &track->pending;
  FlowsigFrame *frame = g_new (FlowsigFrame, 1);
  guint first_slice = pending->has_slice ? pending->first_slice : end;

  *frame = (FlowsigFrame){ track->codec, track->framing, flowsig_units_new (),
    first_slice, fault,
    flowsig_unit_at (pending->units, MIN (first_slice, end - 1))->input,
    pending->n_in_input };
  for (guint i = 0; i < end; i++) {
    const FlowsigUnit *unit = flowsig_unit_at (pending->units, i);

    flowsig_units_add_copy (frame->units, unit);
    frame->is_split |=
        unit->role < FLOWSIG_ROLE_END && unit->input != frame->input;
  }
  g_queue_push_tail (&track->frames, frame);
  *pending = (FlowsigPending){ g_array_remove_range (pending->units, 0, end) };
}

static void
end_frame (FlowsigTrack *track)
{
  if (track->pending.has_slice)
    cut (track, track->pending.end, NULL);
}

static void
begin_frame (FlowsigTrack *track)
{
  FlowsigPending *pending = &track->pending;
  const FlowsigUnit *proof =
      flowsig_units_find (pending->units, FLOWSIG_ROLE_PROOF);

  pending->has_slice = TRUE;
  pending->first_slice = pending->end = pending->units->len;
  if (proof)
    pending->n_expected =
        flowsig_frame_describe (&(FlowsigFrame){ track->codec }, proof).n_after;
}

/* A set or an SEI after a slice is the next frame's, unless more of this one
 * follows it. Payloaders put sets between slices. */
static void
add_unit (FlowsigTrack *track, const FlowsigUnit *unit)
{
  FlowsigPending *pending = &track->pending;
  FlowsigRole role = unit->role;

  if (unit->starts_picture || role == FLOWSIG_ROLE_PROOF ||
      role == FLOWSIG_ROLE_DELIMITER || role == FLOWSIG_ROLE_END)
    end_frame (track);
  if (role == FLOWSIG_ROLE_SLICE && !pending->has_slice)
    begin_frame (track);

  gboolean extends = role <= FLOWSIG_ROLE_SUFFIX ||
      (role == FLOWSIG_ROLE_FILLER && pending->end == pending->units->len);
  flowsig_units_add_copy (pending->units, unit);
  while (pending->has_slice && extends && pending->end < pending->units->len)
    pending->n_after += flowsig_unit_is_signed (
        flowsig_unit_at (pending->units, pending->end++));
}

/* Tells each frame that began in this push how many have a slice in it. */
static void
count_frames (FlowsigTrack *track, guint64 input)
{
  FlowsigPending *pending = &track->pending;
  gboolean is_open = pending->has_slice &&
      flowsig_unit_at (pending->units, pending->first_slice)->input == input;
  guint count = (guint) is_open;

  for (const GList *link = track->frames.head; link; link = link->next) {
    const GArray *units = ((FlowsigFrame *) link->data)->units;

    count += flowsig_unit_at (units, units->len - 1)->input == input;
  }
  for (const GList *link = track->frames.head; link; link = link->next) {
    FlowsigFrame *frame = link->data;

    if (frame->input == input)
      frame->n_in_input = count;
  }
  if (is_open)
    pending->n_in_input = count;
}

void
flowsig_track_add (
    FlowsigTrack *track, GBytes *data, gboolean ends_frame, gint64 time)
{
  static const gchar too_large[] =
      "a frame has more than 64 MiB, or more than " G_STRINGIFY (
          FLOWSIG_MAX_UNITS) " units";
  FlowsigPending *pending = &track->pending;
  g_autoptr (GArray) units = flowsig_units_new ();
  gsize size = g_bytes_get_size (data);
  guint64 input = track->n_inputs++;
  const gchar *fault = size == 0 ? NULL
      : size > FLOWSIG_MAX_FRAME_SIZE
      ? too_large
      : track->codec->split (track->codec, &track->framing, data, units);

  if (fault || units->len == 0) {
    end_frame (track);
    flowsig_units_add (pending->units, FLOWSIG_ROLE_DAMAGED, g_bytes_ref (data))
        ->input = input;
    cut (track, pending->units->len, fault ? fault : "it is empty");
    return;
  }

  for (guint i = 0; i < units->len; i++) {
    FlowsigUnit *unit = flowsig_unit_at (units, i);

    unit->input = input;
    unit->time = time;
    add_unit (track, unit);
  }
  count_frames (track, input);

  pending->size += size;
  if (pending->n_expected > 0 ? pending->n_after >= pending->n_expected
                              : ends_frame)
    end_frame (track);
  if (pending->size > FLOWSIG_MAX_FRAME_SIZE ||
      pending->units->len > FLOWSIG_MAX_UNITS)
    cut (track, pending->units->len, too_large);
}

void
flowsig_track_flush (FlowsigTrack *track)
{
  GArray *units = track->pending.units;

  end_frame (track);
  if (flowsig_units_find (units, FLOWSIG_ROLE_PREFIX) ||
      flowsig_units_find (units, FLOWSIG_ROLE_SUFFIX))
    cut (track, units->len, "it has no slice");
  g_array_set_size (units, 0);
  track->pending.size = 0;
}

FlowsigFrame *
flowsig_track_pop (FlowsigTrack *track)
{
  FlowsigFrame *frame = g_queue_pop_head (&track->frames);

  if (frame)
    frame->track = g_object_ref (track);
  return frame;
}
