/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsrc on loopback with an SDP file, fed one packet at a time. */
#pragma once

#include "network.h"
#include "suite.h"

#include <string.h>

#define ADD_LOOP(test, count) tcase_add_loop_test (tests, test, 0, count)

#define N_FRAMES 20
#define N_FRAMES_TEXT G_STRINGIFY (N_FRAMES)
#define PICTURES                                               \
  "videotestsrc is-live=true num-buffers=" N_FRAMES_TEXT " ! " \
  "video/x-raw,format=I420,width=64,height=64,framerate=100/1 ! "
#define SOUND                                                                 \
  "audiotestsrc is-live=true samplesperbuffer=960 num-buffers=" N_FRAMES_TEXT \
  " ! "
#define G711                                                                 \
  "audiotestsrc is-live=true samplesperbuffer=80 num-buffers=" N_FRAMES_TEXT \
  " ! audio/x-raw,rate=8000 ! alawenc"
#define H264                                       \
  PICTURES "x264enc tune=zerolatency threads=1 ! " \
           "video/x-h264,stream-format=byte-stream"
#define H264_PAY "rtph264pay mtu=200 ssrc=7 config-interval=-1"
#define H264_MEDIA "video %d RTP/AVP 96\na=rtpmap:96 H264/90000"
#define FRAME_SIGN "flowframesign key-file=cam.key"
#define SIGNED_H264 H264 " ! " H264_PAY " ! " TEST_SIGN
#define FRAMED_H264 H264 " ! " FRAME_SIGN " ! " H264_PAY
#define BOTH_H264 FRAMED_H264 " ! " TEST_SIGN

typedef struct
{
  TestPipeline *pipeline;
  TestTap *frames;
  GSocket *sender;
  gint port;
  guint8 last_header[12];
  /* Of the packets of type 96 that leave the jitterbuffers. */
  GAsyncQueue *headers;
} Receiver;

typedef void (*ForgeFunc) (guint8 *packet, gsize size);

typedef struct
{
  const gchar *encoder;
  const gchar *payloader;
  const gchar *media;
} Codec;

/* Those that have room for frame proofs come first. */
#define N_CODECS_WITH_ROOM 5
extern const Codec codecs[8];

void receiver_clear (Receiver *receiver);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Receiver, receiver_clear)

/* It and the next are free. They lie below those that the kernel hands out, so
 * only another run of this program could take them meanwhile. */
gint find_ports (void);
/* `media` has a %d for the port. */
Receiver receive (const gchar *media, const gchar *options);
/* All the RTP packets that a line makes. */
GPtrArray *record (const gchar *line);
/* Returns once it is judged, so that no socket overflows. */
void send_to (Receiver *receiver, gint offset, gconstpointer data, gsize size);
/* `forge` alters a copy that goes ahead of each packet, unless it is NULL. */
void send_all (Receiver *receiver, GPtrArray *packets, ForgeFunc forge);
void change_address (Receiver *receiver);
/* Each line has an address of its own. */
void transmit (Receiver *receiver, const gchar *line, ForgeFunc forge);
/* Returns how many frames came out. */
guint finish (Receiver *receiver);
gchar *pop_text (TestPipeline *pipeline, GstMessageType type);
void assert_says (
    TestPipeline *pipeline, GstMessageType type, const gchar *words);
void assert_ends_empty (Receiver *receiver, const gchar *warning);
/* Some builds of GStreamer leave that one out. */
gboolean lacks_encoder (gint codec);
gchar *describe (
    gint codec, const gchar *frame_signer, const gchar *packet_signer);
guint count_ssrcs (Receiver *receiver);
/* Returns once the last RTP packet sent has left its jitterbuffer. Until then
 * another SSRC's packets could mingle with its SSRC's in the depayloader. */
void drain (Receiver *receiver);
/* Sends unsigned packets until their SSRC has a way through. */
void open_gate (Receiver *receiver);
/* The gate opens only as a packet arrives, so this repeats the last one, which
 * the jitterbuffer drops. */
void send_through_gate (Receiver *receiver, GPtrArray *packets);
