/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/deframer.h"

#include "base/bytes.h"

#define MARK_MEMORY 96
/* Sessions number their channels from 0. */
#define MAX_LIKELY_CHANNEL 32

typedef struct
{
  guint64 end;
  guint64 frame;
  gint64 time;
  guint64 n_frames;
} Mark;

void
deframer_clear (Deframer *self)
{
  g_clear_pointer (&self->bytes, g_byte_array_unref);
  g_queue_clear_full (&self->marks, g_free);
}

gsize
deframer_get_memory (const Deframer *self)
{
  return (self->bytes ? self->bytes->len : 0) +
      (gsize) self->marks.length * MARK_MEMORY;
}

static FlowsigSlice
rest_of (const Deframer *self)
{
  gsize size = self->end - self->position;

  return (FlowsigSlice){ self->bytes->data + self->bytes->len - size, size };
}

/* Returns the frames that end within these bytes, and the place of the last
 * byte. A packet also takes a frame that it only begins. */
static Mark
advance (Deframer *self, gsize size, gboolean is_packet)
{
  guint64 n_frames = 0;
  Mark last = { 0 };

  self->position += size;
  for (Mark *mark; last.end < self->position;) {
    mark = g_queue_peek_head (&self->marks);
    last = *mark;
    if (is_packet || mark->end <= self->position) {
      n_frames += mark->n_frames;
      mark->n_frames = 0;
    }
    if (mark->end <= self->position)
      g_free (g_queue_pop_head (&self->marks));
  }
  last.n_frames = n_frames;
  return last;
}

/* Players of RTSP look for the next dollar, and those of RFC 4571 follow the
 * lengths, whatever lies between. */
static void
note_possible_packets (Deframer *self, gsize size)
{
  FlowsigSlice rest = rest_of (self);
  const guint8 *data = rest.data;
  Unit unit;

  if (data[0] == '$' &&
      framing_read (FRAMING_RTSP, rest, &unit) == ANSWER_YES &&
      unit.channel <= MAX_LIKELY_CHANNEL &&
      unit.packet.size > RTP_HEADER_SIZE && has_rtp_version (unit.packet))
    self->rtsp_end = MIN (self->rtsp_end, self->position + unit.size);

  for (gsize at; (at = self->next_length - self->position) < size &&
       at + 2 < rest.size;) {
    gsize length = flowsig_read_be (data + at, 2);

    self->next_length += 2 + length;
    if (length > RTP_HEADER_SIZE && data[at + 2] >> 6 == 2)
      self->rfc_4571_end = MIN (self->rfc_4571_end, self->next_length);
  }
}

static void
skip (Deframer *self, gsize size)
{
  if (self->skipped == 0) {
    const Mark *first = g_queue_peek_head (&self->marks);

    self->skipped_frames = (Stretches){ 1, 0, first->frame };
    self->rtsp_end = self->rfc_4571_end = G_MAXUINT64;
    self->next_length = self->position;
  }
  note_possible_packets (self, size);
  self->skipped += size;
  self->skipped_frames.frames += advance (self, size, FALSE).n_frames;
}

/* Part of one packet is to be expected at either end of a recording. */
static void
end_skipping (Deframer *self, gboolean is_at_edge)
{
  gboolean holds_packet = self->rtsp_end <= self->position ||
      (self->rfc_4571_end <= self->position &&
          (self->last_framing == FRAMING_NONE ||
              self->last_framing == FRAMING_RFC_4571));
  gboolean is_framed = self->has_packets || self->framing != FRAMING_NONE;
  Leftovers *leftovers = self->leftovers;

  if (self->skipped == 0)
    return;
  if (holds_packet && self->has_messages)
    stretches_add (&leftovers->unreadable[CAUSE_TCP], self->skipped_frames);
  else if (is_framed &&
      (holds_packet || !is_at_edge || self->skipped > MAX_UNIT_SIZE))
    leftovers_doubt (leftovers, CAUSE_TCP, &self->flow, self->skipped_frames);
  else
    stretches_add (&leftovers->other, self->skipped_frames);
  if (!is_framed && holds_packet)
    leftovers_suspect (leftovers, CAUSE_CONNECTION, &self->flow);
  self->skipped = 0;
}

static void
take_unit (Deframer *self, const Unit *unit)
{
  gsize size = unit->packet.size < RTP_HEADER_SIZE ? 0 : unit->packet.size;
  Mark mark = advance (self, unit->size, size > 0);

  if (size == 0) {
    self->has_messages |= self->framing == FRAMING_RTSP && !unit->packet.data;
    stretches_add (
        &self->leftovers->other, (Stretches){ 1, mark.n_frames, mark.frame });
    return;
  }

  Datagram *packet = g_malloc (sizeof *packet + size);
  *packet = (Datagram){ mark.frame, mark.time, self->flow,
    { memcpy (packet + 1, unit->packet.data, size), size },
    .n_frames = mark.n_frames };
  packet->flow.channel = unit->channel;
  self->has_packets |= has_rtp_version (unit->packet);
  g_queue_push_tail (self->packets, packet);
}

/* A connection's first unit is enough, since the flow must still prove to be
 * RTP. Zeros would make units of nothing. */
static Answer
choose_framing (Deframer *self, FlowsigSlice rest, gboolean is_all)
{
  gboolean is_start = self->skipped == 0;
  Answer result = ANSWER_NO;

  for (Framing framing = FRAMING_RTSP; framing < N_FRAMINGS; framing++) {
    Answer answer = framing_fits (framing, rest, is_all, is_start);
    Unit unit;

    if (self->is_opening && answer != ANSWER_YES) {
      answer = framing_read (framing, rest, &unit);
      if (answer == ANSWER_YES)
        answer = unit.size > RTP_HEADER_SIZE &&
            (unit.channel == 0 || has_rtp_version (unit.packet));
    }
    if (answer == ANSWER_YES) {
      self->framing = self->last_framing = framing;
      return answer;
    }
    if (answer == ANSWER_WAIT && !is_all)
      result = answer;
  }
  return result;
}

static gboolean
search (Deframer *self, gboolean is_all)
{
  while (self->position < self->end) {
    FlowsigSlice rest = rest_of (self);
    Answer answer = choose_framing (self, rest, is_all);

    if (answer == ANSWER_WAIT)
      return FALSE;
    self->is_opening = FALSE;
    if (answer == ANSWER_YES) {
      end_skipping (self, !self->has_packets);
      return TRUE;
    }
    skip (self,
        1 +
            framing_skip ((FlowsigSlice){
                (const guint8 *) rest.data + 1, rest.size - 1 }));
  }
  return FALSE;
}

/* Returns whether it stopped within a unit. */
static gboolean
take_units (Deframer *self, gboolean is_all)
{
  gboolean is_within_unit = FALSE;
  Unit unit;

  while (self->position < self->end &&
      (self->framing != FRAMING_NONE || search (self, is_all))) {
    Answer answer = framing_read (self->framing, rest_of (self), &unit);

    if (answer == ANSWER_WAIT && !is_all)
      break;
    is_within_unit = answer == ANSWER_WAIT;
    if (answer == ANSWER_YES) {
      take_unit (self, &unit);
    } else {
      self->framing = FRAMING_NONE;
      skip (self, 1);
    }
  }
  return is_within_unit;
}

void
deframer_add (Deframer *self, const Datagram *segment, gsize history)
{
  FlowsigSlice payload = segment->payload;

  if (payload.size > RTP_HEADER_SIZE && self->framing == FRAMING_NONE) {
    if (self->last_start[0] >> 6 == 2 &&
        rtp_follows (self->last_start, payload.data))
      stretches_add (&self->leftovers->unreadable[CAUSE_TCP],
          (Stretches){ 1, 0, segment->frame });
    memcpy (self->last_start, payload.data, RTP_HEADER_SIZE);
  }
  if (!self->bytes)
    self->bytes = g_byte_array_new ();
  g_byte_array_append (self->bytes, payload.data, (guint) payload.size);
  self->end += payload.size;
  g_queue_push_tail (&self->marks,
      g_memdup2 (&(Mark){ self->end, segment->frame, segment->time,
                     segment->n_frames },
          sizeof (Mark)));
  take_units (self, FALSE);

  /* Into a new array, since one never shrinks. */
  gsize kept = self->end - self->position + (self->has_packets ? history : 0);
  if (self->bytes->len > 2 * kept) {
    g_autoptr (GByteArray) old = self->bytes;

    self->bytes =
        g_byte_array_append (g_byte_array_sized_new ((guint) kept + 1),
            old->data + old->len - kept, (guint) kept);
  }
}

void
deframer_break (Deframer *self, guint64 position, gboolean is_end)
{
  gboolean is_within_unit = take_units (self, TRUE);

  end_skipping (self, is_end && is_within_unit);
  deframer_clear (self);
  self->position = self->end = position;
  self->framing = FRAMING_NONE;
  self->is_opening = FALSE;
}
