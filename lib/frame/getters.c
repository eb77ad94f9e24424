/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What an application sees of a frame. */
#include "frame/frame.h"

/**
 * flowsig_packet_get_frame_flags:
 * @packet: a packet
 *
 * Tells what to do with a frame. From a signer, a frame has at most
 * %FLOWSIG_FRAME_START, %FLOWSIG_FRAME_IDR and %FLOWSIG_FRAME_LAST. Unless it
 * is authentic, those three are only what its proof claims.
 *
 * Returns: its flags, or 0 if it is no frame
 */
FlowsigFrameFlags
flowsig_packet_get_frame_flags (const FlowsigPacket *packet)
{
  return packet->frame ? packet->frame->flags : 0;
}

/**
 * flowsig_packet_get_track:
 * @packet: a packet
 * @input: (out) (optional): which of the track's pushes, from 0, had the
 * frame's first slice
 *
 * Tells which track a frame was pushed to.
 *
 * Returns: (transfer none) (nullable): its track, or %NULL if it is no frame
 */
FlowsigTrack *
flowsig_packet_get_track (const FlowsigPacket *packet, guint64 *input)
{
  if (input)
    *input = packet->frame ? packet->frame->input : 0;
  return packet->frame ? packet->frame->track : NULL;
}

static const FlowsigDescription *
description_of (const FlowsigPacket *packet)
{
  static const FlowsigDescription none;

  return packet->frame ? &packet->frame->description : &none;
}

/**
 * flowsig_packet_get_frame_place:
 * @packet: a packet
 * @run: (out): names the track's run
 * @number: (out): the frame's number in that run, in decoding order from 0
 * @time: (out): its presentation time, in microseconds since 1970 UTC
 *
 * Tells where a frame stands in its track. Unless the frame is authentic, this
 * is only what its proof claims.
 *
 * Returns: %FALSE, with three zeros, unless it is a frame with a proof
 */
gboolean
flowsig_packet_get_frame_place (
    const FlowsigPacket *packet, guint64 *run, guint64 *number, gint64 *time)
{
  const FlowsigDescription *description = description_of (packet);

  *run = description->run;
  *number = description->number;
  *time = description->time_ms * G_TIME_SPAN_MILLISECOND;
  return description->codec != 0;
}

/**
 * flowsig_packet_get_recording:
 * @packet: a packet
 * @id: (out): names the recording
 * @number: (out): the track's number in it, from 0
 * @n_tracks: (out): its signed tracks
 *
 * Gives what flowsig_track_set_recording() told the signer, which only starts
 * repeat. Unless the frame is authentic, this is only what its proof claims.
 *
 * Returns: %FALSE, with three zeros, if the frame does not say
 */
gboolean
flowsig_packet_get_recording (
    const FlowsigPacket *packet, guint64 *id, guint8 *number, guint8 *n_tracks)
{
  const FlowsigRecording *recording = &description_of (packet)->recording;

  *id = recording->id;
  *number = recording->track;
  *n_tracks = recording->n_tracks;
  return recording->n_tracks > 0;
}

/**
 * flowsig_packet_dup_config:
 * @packet: a packet from a verifier
 * @width: (out): of the picture, or 0 if the configuration does not say
 * @height: (out): likewise
 *
 * Copies the configuration that was signed with a start. What a decoder or a
 * muxer should get in place of the container's configuration, which is not
 * signed. It is empty where frames hold their own.
 *
 * Returns: (transfer full) (nullable): the signed configuration, as
 *   flowsig_track_set_config() takes it; %NULL unless this is an authentic
 * start
 */
GBytes *
flowsig_packet_dup_config (
    const FlowsigPacket *packet, guint *width, guint *height)
{
  const FlowsigFrame *frame = packet->frame;

  *width = frame ? frame->size[0] : 0;
  *height = frame ? frame->size[1] : 0;
  return frame && frame->config ? g_bytes_ref (frame->config) : NULL;
}
