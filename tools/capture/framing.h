/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How packets lie in a stream of bytes, and finding the way into one. */
#pragma once

#include <flowsig/flowsig.h>

/* The largest packet with its header and padding. */
#define MAX_UNIT_SIZE (G_MAXUINT16 + 5)

typedef enum
{
  FRAMING_NONE,
  FRAMING_RTSP,
  FRAMING_RFC_4571,
  FRAMING_TURN,
  N_FRAMINGS,
} Framing;

typedef enum
{
  ANSWER_NO,
  ANSWER_YES,
  /* It takes more bytes to tell. */
  ANSWER_WAIT,
} Answer;

/* A packet with its header, or a message without one. */
typedef struct
{
  gsize size;
  FlowsigSlice packet;
  /* As in a Flow. */
  guint16 channel;
} Unit;

/* Whether the bytes start with a whole unit. */
Answer framing_read (Framing framing, FlowsigSlice bytes, Unit *unit);

/* Whether they start with units that chance would not make. `is_all` says that
 * no more will follow, and `is_start` that none came before. */
Answer framing_fits (
    Framing framing, FlowsigSlice bytes, gboolean is_all, gboolean is_start);

/* How many of the first bytes cannot start a packet in any framing. */
gsize framing_skip (FlowsigSlice bytes);
