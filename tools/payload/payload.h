/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the headers within one RTP packet say about its media. */
#pragma once

#include <flowsig/flowsig.h>

typedef enum
{
  CODING_UNKNOWN,
  CODING_H264,
  CODING_H265,
  CODING_VP8,
  CODING_OPUS,
  CODING_AAC,
  CODING_PCMU,
  CODING_PCMA,
  N_CODINGS,
} Coding;

typedef struct
{
  const gchar *name;
  /* As SDP has them. The clock's rate is 0 if it varies. */
  const gchar *encoding;
  guint rate;
  /* The kinds of file that hold it. */
  const gchar *endings;
} CodingInfo;

extern const CodingInfo codings[N_CODINGS];

static inline gboolean
coding_is_video (Coding coding)
{
  return coding >= CODING_H264 && coding <= CODING_VP8;
}

typedef struct
{
  guint8 payload_type;
  gboolean marker;
  guint16 seq;
  guint32 timestamp;
  guint32 ssrc;
  /* Without padding. */
  FlowsigSlice payload;
} Rtp;

gboolean rtp_parse (FlowsigSlice packet, Rtp *rtp);

enum
{
  /* It has the coding's syntax. Without this, no other flag is set. */
  PAYLOAD_FITS = 1 << 0,
  /* It starts within a unit that an earlier packet began. */
  PAYLOAD_CONTINUES = 1 << 1,
  PAYLOAD_PICTURE = 1 << 2,
  /* A picture at which decoding can begin starts here. */
  PAYLOAD_KEY = 1 << 3,
  /* It holds any parameter set; the start of the first kind; that of a PPS. */
  PAYLOAD_SET = 1 << 4,
  PAYLOAD_FIRST_SET = 1 << 5,
  PAYLOAD_LAST_SET = 1 << 6,
  PAYLOAD_STEREO = 1 << 7,
};

/* The flags that it has if it is of this coding. */
guint payload_read (Coding coding, FlowsigSlice payload);

/* In ticks of the RTP clock, for Opus and G.711. Otherwise 0. */
guint payload_get_duration (Coding coding, FlowsigSlice payload);
