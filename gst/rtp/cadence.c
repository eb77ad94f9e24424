/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "rtp/cadence.h"

#define RTP_HEADER_SIZE 12
/* A stream is no longer waited for after this long without a frame. */
#define SILENCE G_USEC_PER_SEC
/* The shortest step between B-frames may be the third. */
#define FIRST_DOUBTS 3
/* Repair packets follow only some frames, so a wrong guess is long remembered.
 */
#define DOUBTS_AFTER_ERROR 64
/* Timestamps that were rounded, or that jitter, may fall short by this part of
 * a step. */
#define SLACK 32

typedef GstFlowsigCadenceStream Stream;

void
gst_flowsig_cadence_reset (GstFlowsigCadence *self)
{
  self->n_streams = 0;
  self->position = self->crowded_until = -1;
}

void
gst_flowsig_cadence_set_caps (GstFlowsigCadence *self, const GstCaps *caps)
{
  self->clock_rate = 0;
  gst_structure_get_int (
      gst_caps_get_structure (caps, 0), "clock-rate", &self->clock_rate);
}

static gboolean
is_silent (const GstFlowsigCadence *self, const Stream *stream)
{
  return self->position - stream->position > SILENCE;
}

static void
add_stream (GstFlowsigCadence *self, const Stream *stream)
{
  guint i = 0;

  while (i < self->n_streams && !is_silent (self, &self->streams[i]))
    i++;
  if (i == GST_FLOWSIG_CADENCE_STREAMS) {
    self->crowded_until = self->position + SILENCE;
    return;
  }
  self->streams[i] = *stream;
  self->n_streams = MAX (self->n_streams, i + 1);
}

static void
start_frame (const GstFlowsigCadence *self, Stream *stream, guint32 timestamp)
{
  /* B-frames step back. */
  guint32 ticks =
      MIN (timestamp - stream->timestamp, stream->timestamp - timestamp);

  stream->steps[stream->n_steps++ % GST_FLOWSIG_CADENCE_STEPS] =
      self->clock_rate > 0 ? (gint64) ticks * G_USEC_PER_SEC / self->clock_rate
                           : 0;
  stream->doubts[stream->marker] -= stream->doubts[stream->marker] > 0;
  stream->timestamp = timestamp;
  stream->position = self->position;
}

void
gst_flowsig_cadence_note (
    GstFlowsigCadence *self, const GstFlowsigInput *input, gint64 position)
{
  /* Payloaders keep the header in one piece. */
  const guint8 *header =
      input->n_slices > 0 && input->slices[0].size >= RTP_HEADER_SIZE
      ? input->slices[0].data
      : NULL;

  self->position = position;
  if (position < 0 || !header || gst_flowsig_is_rtcp_type (header[1]))
    return;

  guint32 timestamp = GST_READ_UINT32_BE (header + 4);
  guint32 ssrc = GST_READ_UINT32_BE (header + 8);
  gboolean marker = header[1] >> 7;
  for (Stream *stream = self->streams; stream < self->streams + self->n_streams;
       stream++) {
    if (stream->ssrc != ssrc)
      continue;
    if (timestamp == stream->timestamp)
      stream->doubts[stream->marker] = DOUBTS_AFTER_ERROR;
    else
      start_frame (self, stream, timestamp);
    stream->marker = marker;
    return;
  }
  add_stream (self,
      &(Stream){
          ssrc, timestamp, marker, position, { FIRST_DOUBTS, FIRST_DOUBTS } });
}

static gint64
get_stream_due (const Stream *stream)
{
  gint64 step = stream->steps[0];

  if (stream->doubts[stream->marker] > 0)
    return -1;
  for (guint i = 1; i < MIN (stream->n_steps, GST_FLOWSIG_CADENCE_STEPS); i++)
    step = MIN (step, stream->steps[i]);
  return stream->position + step + step / SLACK;
}

gint64
gst_flowsig_cadence_get_due (const GstFlowsigCadence *self)
{
  gint64 due = G_MAXINT64;

  if (self->position <= self->crowded_until)
    return -1;
  for (guint i = 0; i < self->n_streams; i++) {
    gint64 own = is_silent (self, &self->streams[i])
        ? due
        : get_stream_due (&self->streams[i]);

    due = MIN (due, own);
  }
  return due == G_MAXINT64 ? -1 : due;
}
