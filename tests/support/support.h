/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the tests share. Any failure here ends the test. */
#pragma once

#include <flowsig/flowsig.h>

/* A moment in 2023, in microseconds since 1970 UTC. */
#define TEST_NOW (G_GINT64_CONSTANT (1700000000) * G_TIME_SPAN_SECOND)

/* By the version alone, so that a scheme wrongly found missing fails its tests.
 * Needs <openssl/crypto.h>. */
#define TEST_HAS_ML_DSA (OpenSSL_version_num () >= 0x30500000)

#define test_assert_same_bytes(a, b)                                 \
  g_assert_cmpmem (g_bytes_get_data (a, NULL), g_bytes_get_size (a), \
      g_bytes_get_data (b, NULL), g_bytes_get_size (b))

#define test_assert_verdict(verdict, NAME)                 \
  g_assert_cmpstr (flowsig_verdict_get_name (verdict), ==, \
      flowsig_verdict_get_name (FLOWSIG_VERDICT_##NAME))

/* Spaces between bytes are skipped. */
GBytes *test_bytes_from_hex (const gchar *hex);
gchar *test_bytes_to_hex (GBytes *bytes);

/* An empty array that owns the GBytes added to it. */
GPtrArray *test_packets_new (void);

typedef struct
{
  guint16 seq;
  guint32 ssrc;
  gboolean marker;
  /* Sets the P bit, and changes nothing else. */
  gboolean padded;
  gsize payload_size;
  /* A whole header extension in hex, from its profile on, or NULL. */
  const gchar *extension;
} TestRtp;

/* Payload type 96. The timestamp and the payload follow from `seq`. */
GBytes *test_rtp_new (TestRtp rtp);

/* `count` packets like `first`, with rising sequence numbers. */
GPtrArray *test_rtp_stream_new (TestRtp first, guint count);

/* The packet as a relay such as rtprtxsend writes it again, with no padding
 * between its extension elements. Any other packet comes back as it is. */
GBytes *test_rtp_drop_padding (GBytes *packet);

/* Parameter sets for 160 by 96 pixels, in hex, with start codes. */
#define TEST_SPS "00000001 6742c00a da0a3640 "
#define TEST_PPS "00000001 68ce3c80 "

/* Enough of a frame for any parser but a decoder. Each 10th is a key frame,
 * which in H.264 has its sets. AAC is in ADTS. */
GBytes *test_frame_new (FlowsigCodec codec, guint number);

/* `scheme` is NULL for the default. */
FlowsigKey *test_key_new (const gchar *scheme);
FlowsigKeyring *test_keyring_new (FlowsigKey *key);
FlowsigSigner *test_signer_new (FlowsigKey *key, const gchar *context);
/* It never throttles, which would hide whether a check refuses a forgery. */
FlowsigVerifier *test_verifier_new (FlowsigKey *key, const gchar *context);

/* Pushes every packet, flushes, and returns the signed packets. */
GPtrArray *test_sign (FlowsigSigner *signer, GPtrArray *packets, gint64 now);

/* The packet that was just pushed. One changed bit can turn a tree's proof into
 * a linked one, if its random bytes happen to parse. That waits, and must end
 * unproved. */
FlowsigPacket *test_pop_judged (FlowsigVerifier *verifier);

/* `original`, unless NULL, gets the bytes that the verifier gives back. */
FlowsigVerdict test_judge (
    FlowsigVerifier *verifier, GBytes *packet, gint64 now, GBytes **original);

typedef struct
{
  gchar *name;
  GPtrArray *packets;
} TestCapture;

/* A TestCapture for rtp_packets.tsv and, given libpcap, for each capture in
 * FLOWSIG_TEST_CAPTURES. NULL if that variable is unset or empty. */
GPtrArray *test_captures_load (void);

/* One folder for the process, which goes with all that is in it when the
 * process ends in any way. */
const gchar *test_scratch_folder (void);
/* A new folder in that one. */
gchar *test_folder_new (void);
