/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/framer.h"

#include "base/bytes.h"

#define MAX_PICTURE_SIZE ((gsize) 8 * 1024 * 1024)
#define MAX_SETS_SIZE 4096
#define USUAL_DURATION (G_TIME_SPAN_SECOND / 25)

Framer *
framer_new (
    const Plan *plan, const Planned *track, Timeline *timeline, GError **error)
{
  Depayloader *depayloader =
      containers->create_depayloader (&track->format, error);

  return depayloader
      ? g_memdup2 (&(Framer){ plan, track, sorter_new (track->format.rate),
                       { timeline }, depayloader, G_QUEUE_INIT,
                       g_byte_array_new (), .duration = USUAL_DURATION },
            sizeof (Framer))
      : NULL;
}

void
coded_frame_free (CodedFrame *frame)
{
  g_bytes_unref (frame->data);
  g_free (frame);
}

void
framer_free (Framer *self)
{
  sorter_clear (&self->sorter);
  containers->free_depayloader (self->depayloader);
  g_queue_clear_full (&self->frames, (GDestroyNotify) coded_frame_free);
  g_byte_array_unref (self->picture);
  g_clear_pointer (&self->sets, g_bytes_unref);
  g_free (self);
}

static void
emit (Framer *self, CodedFrame frame)
{
  g_bytes_ref (frame.data);
  g_queue_push_tail (&self->frames, g_memdup2 (&frame, sizeof frame));
}

static gboolean
is_in_time (const Framer *self, gint64 signed_time, gint64 from_ms)
{
  gint64 ms = signed_time / G_TIME_SPAN_MILLISECOND;

  return ms >= from_ms && ms <= self->plan->survey->scan.to_ms;
}

/* RTP has no decoding times. They are the times of showing, sorted, and late by
 * as many frames as the sender reorders. */
static void
set_decode_time (Framer *self, CodedFrame *frame)
{
  guint depth = self->track->format.reordering, least = depth;
  gint64 *pending = self->pending;

  for (guint i = 0; !self->has_begun && i < depth; i++)
    pending[i] = frame->time - (i + 1) * USUAL_DURATION;
  pending[depth] = frame->time;
  for (guint i = 0; i < depth; i++)
    least = pending[i] < pending[least] ? i : least;

  gint64 step = pending[least] - self->decode_time;
  if (self->has_begun && step > 0 && step <= G_TIME_SPAN_SECOND)
    self->duration = step;
  frame->decode_time = self->decode_time = pending[least];
  frame->duration = self->duration;
  pending[least] = pending[depth];
  self->has_begun = TRUE;
}

static gboolean
has_sets (const Framer *self)
{
  return self->flags & PAYLOAD_FIRST_SET && self->flags & PAYLOAD_LAST_SET;
}

/* Decoding begins at this key frame, if its parameter sets are at hand. Where
 * they come with most key frames, their absence shows that its head is lost. */
static gboolean
begin (Framer *self, const Feed *feed, GBytes **data)
{
  const Reading *reading = feed_get_reading (feed);
  GBytes *sets = self->sets ? self->sets : self->track->format.config;

  if (feed->coding == CODING_VP8 || (has_sets (self) && self->sets))
    return TRUE;
  self->lacks_sets |= !sets;
  if (!sets ||
      (self->follows_hole && reading->n_keys_with_sets * 2 > reading->n_keys))
    return FALSE;

  GByteArray *joined = g_bytes_unref_to_array (g_bytes_ref (sets));
  g_byte_array_append (
      joined, g_bytes_get_data (*data, NULL), (guint) g_bytes_get_size (*data));
  g_bytes_unref (*data);
  *data = g_byte_array_free_to_bytes (joined);
  self->uses_sdp |= !self->sets;
  return TRUE;
}

static void
judge_picture (Framer *self, const Sorted *last, GBytes **data)
{
  const Start *start = &feed_get_reading (last->feed)->start;
  gboolean is_whole = !self->is_damaged && g_bytes_get_size (*data) > 0;
  gboolean is_key = (self->flags & PAYLOAD_KEY) != 0;

  if (last->position < start->position ||
      !is_in_time (self, self->signed_time,
          start->is_found ? 0 : self->plan->survey->scan.from_ms)) {
    self->is_decoding = FALSE;
    return;
  }
  if (!is_whole) {
    self->is_decoding = FALSE;
  } else if (!self->is_decoding && is_key) {
    self->is_decoding = begin (self, last->feed, data);
    self->key_time = self->time;
  }
  /* What is shown before the first key frame needs earlier pictures. */
  if (!self->is_decoding || self->time < self->key_time) {
    self->n_dropped++;
    return;
  }

  CodedFrame frame = { *data, self->time, .is_key = is_key };
  set_decode_time (self, &frame);
  emit (self, frame);
}

static void
end_picture (Framer *self, const Sorted *last)
{
  g_autoptr (GBytes) data = g_byte_array_free_to_bytes (self->picture);

  if (has_sets (self)) {
    g_clear_pointer (&self->sets, g_bytes_unref);
    self->sets = containers->find_sets (self->depayloader, data);
  }
  if (self->flags & PAYLOAD_PICTURE)
    judge_picture (self, last, &data);
  self->picture = g_byte_array_new ();
  self->flags = 0;
  self->size = 0;
  self->is_damaged = self->follows_hole = FALSE;
}

static GPtrArray *
depayload (Framer *self, const Rtp *rtp)
{
  GPtrArray *parts =
      g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);

  containers->depayload (
      self->depayloader, rtp->payload, rtp->timestamp, rtp->marker, parts);
  return parts;
}

/* GStreamer repeats the parameter sets before each slice of a key frame, where
 * a reader of MPEG-TS would cut the picture in two. */
static void
add_part (Framer *self, FlowsigSlice part, guint flags)
{
  if (flags & PAYLOAD_PICTURE || !(flags & PAYLOAD_SET) ||
      !(self->flags & PAYLOAD_PICTURE) || self->picture->len == 0 ||
      !memmem (self->picture->data, MIN (self->picture->len, MAX_SETS_SIZE),
          part.data, part.size))
    g_byte_array_append (self->picture, part.data, (guint) part.size);
}

/* What a hole cuts off had no marker yet, so it is not whole. */
static void
note_hole (Framer *self, const Sorted *before, const Sorted *packet)
{
  self->is_damaged = TRUE;
  end_picture (self, before);
  self->is_decoding = FALSE;
  self->follows_hole = TRUE;
  if (before->feed != packet->feed)
    g_clear_pointer (&self->sets, g_bytes_unref);
}

/* Units ahead of a picture join it, whatever their marker and timestamp. */
static void
add_video (
    Framer *self, const Sorted *before, const Sorted *packet, gint64 time)
{
  const Rtp *rtp = &packet->rtp;
  guint flags = payload_read (packet->feed->coding, rtp->payload);

  if (!is_next_packet (before, packet))
    note_hole (self, before, packet);
  else if (self->flags & PAYLOAD_PICTURE &&
      rtp->timestamp != before->rtp.timestamp)
    end_picture (self, before);
  if (rtp->payload.size == 0 || (self->size == 0 && flags & PAYLOAD_CONTINUES))
    flags = 0;
  else if (!flags || self->size > MAX_PICTURE_SIZE)
    self->is_damaged = TRUE;

  if (flags && self->size == 0)
    self->signed_time = packet->time;
  if (flags && self->size <= MAX_PICTURE_SIZE) {
    g_autoptr (GPtrArray) parts = depayload (self, rtp);

    for (guint i = 0; i < parts->len; i++)
      add_part (self, flowsig_slice_of (parts->pdata[i]), flags);
    self->size += rtp->payload.size;
    self->time = time;
  }
  self->flags |= flags;
  if (rtp->marker && self->flags & PAYLOAD_PICTURE)
    end_picture (self, packet);
}

static void
add_sound (Framer *self, const Sorted *packet, gint64 time)
{
  Coding coding = packet->feed->coding;
  const Planned *track = self->track;
  FlowsigSlice payload = packet->rtp.payload;

  if (payload.size == 0 ||
      !is_in_time (self, packet->time, self->plan->from_ms))
    return;
  if (!payload_read (coding, payload)) {
    self->n_dropped++;
    return;
  }

  g_autoptr (GPtrArray) parts = depayload (self, &packet->rtp);
  gint64 ticks = track->duration + payload_get_duration (coding, payload);
  gint64 duration = ticks * G_TIME_SPAN_SECOND / track->format.rate;
  for (guint i = 0; i < parts->len; i++, time += duration)
    emit (self, (CodedFrame){ parts->pdata[i], time, time, duration, TRUE });
  self->uses_sdp = coding == CODING_AAC;
}

gsize
framer_step (Framer *self)
{
  Sorted before = self->sorter.last;
  g_autoptr (Sorted) packet = sorter_pop (&self->sorter);
  gint64 time = clock_follow (&self->clock, &self->sorter, &before, packet);

  if (coding_is_video (packet->feed->coding))
    add_video (self, &before, packet, time);
  else
    add_sound (self, packet, time);
  return g_bytes_get_size (packet->data);
}

void
framer_finish (Framer *self)
{
  self->is_damaged = TRUE;
  end_picture (self, &self->sorter.last);
}
