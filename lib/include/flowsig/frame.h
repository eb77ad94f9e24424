/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <flowsig/signer.h>
#include <flowsig/verifier.h>

G_BEGIN_DECLS

/**
 * FlowsigCodec:
 * @FLOWSIG_CODEC_H264: H.264, with start codes or lengths
 * @FLOWSIG_CODEC_H265: H.265, with start codes or lengths
 * @FLOWSIG_CODEC_VP8: VP8
 * @FLOWSIG_CODEC_OPUS: Opus
 * @FLOWSIG_CODEC_AAC: AAC, raw or in ADTS
 *
 * The codecs whose frames have room for a proof.
 */
typedef enum
{
  FLOWSIG_CODEC_H264 = 1,
  FLOWSIG_CODEC_H265,
  FLOWSIG_CODEC_VP8,
  FLOWSIG_CODEC_OPUS,
  FLOWSIG_CODEC_AAC,
} FlowsigCodec;

/**
 * FlowsigPassing:
 * @FLOWSIG_PASSING_DECODABLE: authentic frames, but after a gap only from the
 *   next start on
 * @FLOWSIG_PASSING_AUTHENTIC: all authentic frames
 * @FLOWSIG_PASSING_ALL: refused frames too
 *
 * Which frames go to the decoder. That decides which can be intact.
 */
typedef enum
{
  FLOWSIG_PASSING_DECODABLE,
  FLOWSIG_PASSING_AUTHENTIC,
  FLOWSIG_PASSING_ALL,
} FlowsigPassing;

/**
 * FlowsigFrameFlags:
 * @FLOWSIG_FRAME_PASSES: give it to the decoder
 * @FLOWSIG_FRAME_RESETS: drain and reset the decoder first
 * @FLOWSIG_FRAME_INTACT: it decodes to the sender's picture, provided that the
 *   first two flags were always obeyed; for sound, no gap lies just before it
 * @FLOWSIG_FRAME_AFTER_GAP: it is authentic, but frames that it follows are
 *   missing, so that only a start can be intact again
 * @FLOWSIG_FRAME_START: decoding can start here
 * @FLOWSIG_FRAME_LAST: its signer ended the run with it
 * @FLOWSIG_FRAME_REGROUPED: in a recording, it was not pushed whole and alone,
 *   which players get wrong
 * @FLOWSIG_FRAME_CHANGED_CONFIG: in a recording, its signature holds, but it is
 *   refused because its parameter sets are not the signed ones
 * @FLOWSIG_FRAME_IDR: it is a start, and no later frame needs an earlier one
 *
 * What is known of a frame besides its verdict.
 */
typedef enum
{
  FLOWSIG_FRAME_PASSES = 1 << 0,
  FLOWSIG_FRAME_RESETS = 1 << 1,
  FLOWSIG_FRAME_INTACT = 1 << 2,
  FLOWSIG_FRAME_AFTER_GAP = 1 << 3,
  FLOWSIG_FRAME_START = 1 << 4,
  FLOWSIG_FRAME_LAST = 1 << 5,
  FLOWSIG_FRAME_REGROUPED = 1 << 6,
  FLOWSIG_FRAME_CHANGED_CONFIG = 1 << 7,
  FLOWSIG_FRAME_IDR = 1 << 8,
} FlowsigFrameFlags;

/**
 * FlowsigTrack:
 *
 * The state of one coded stream on its way through one signer or verifier.
 */
#define FLOWSIG_TYPE_TRACK (flowsig_track_get_type ())
FLOWSIG_API
G_DECLARE_FINAL_TYPE (FlowsigTrack, flowsig_track, FLOWSIG, TRACK, GObject)

FLOWSIG_API FlowsigTrack *flowsig_track_new (FlowsigCodec codec);
FLOWSIG_API gboolean flowsig_track_set_config (
    FlowsigTrack *track, GBytes *config, GError **error);
FLOWSIG_API void flowsig_track_set_passing (
    FlowsigTrack *track, FlowsigPassing passing);
FLOWSIG_API void flowsig_track_break (FlowsigTrack *track);
FLOWSIG_API void flowsig_track_set_recording (
    FlowsigTrack *track, guint64 id, guint8 number, guint8 n_tracks);

FLOWSIG_API gboolean flowsig_signer_push_frame (FlowsigSigner *signer,
    FlowsigTrack *track, GBytes *data, gboolean ends_frame, gint64 time,
    gint64 now, GError **error);
FLOWSIG_API gboolean flowsig_signer_end_track (
    FlowsigSigner *signer, FlowsigTrack *track, gint64 now, GError **error);

FLOWSIG_API void flowsig_verifier_push_frame (FlowsigVerifier *verifier,
    FlowsigTrack *track, GBytes *data, gboolean ends_frame, gint64 now);
FLOWSIG_API gsize flowsig_verifier_queue_frame (FlowsigVerifier *verifier,
    FlowsigTrack *track, GBytes *data, gboolean ends_frame);
FLOWSIG_API void flowsig_verifier_end_track (
    FlowsigVerifier *verifier, FlowsigTrack *track, gint64 now);

FLOWSIG_API FlowsigFrameFlags flowsig_packet_get_frame_flags (
    const FlowsigPacket *packet);
FLOWSIG_API FlowsigTrack *flowsig_packet_get_track (
    const FlowsigPacket *packet, guint64 *input);
FLOWSIG_API gboolean flowsig_packet_get_frame_place (
    const FlowsigPacket *packet, guint64 *run, guint64 *number, gint64 *time);
FLOWSIG_API gboolean flowsig_packet_get_recording (
    const FlowsigPacket *packet, guint64 *id, guint8 *number, guint8 *n_tracks);
FLOWSIG_API GBytes *flowsig_packet_dup_config (
    const FlowsigPacket *packet, guint *width, guint *height);

G_END_DECLS
