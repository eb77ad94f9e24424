/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Cuts one direction of a TCP connection into packets, and accounts for every
 * byte that is in none. */
#pragma once

#include "capture/flow.h"
#include "capture/framing.h"
#include "capture/leftovers.h"

/* Starts as zeros but for the first three. */
typedef struct
{
  Flow flow;
  Leftovers *leftovers;
  /* Gains a Datagram for each packet, with the payload in the same block. */
  GQueue *packets;

  /* They end at `end`. Those before `position` have been dealt with. */
  GByteArray *bytes;
  guint64 position;
  guint64 end;
  /* Which frames brought the rest. */
  GQueue marks;

  Framing framing;
  /* The first byte is a connection's first. */
  gboolean is_opening;
  gboolean has_packets;
  gboolean has_messages;
  Framing last_framing;
  /* The start of the last segment, in case it is RTP without any framing. */
  guint8 last_start[RTP_HEADER_SIZE];

  /* What has been passed over in search of a framing. */
  guint64 skipped;
  Stretches skipped_frames;
  /* Where the first thing in it ends that a player of RTSP would take for a
   * packet, and the same for RFC 4571; and where that would read a length. */
  guint64 rtsp_end;
  guint64 rfc_4571_end;
  guint64 next_length;
} Deframer;

void deframer_clear (Deframer *self);
gsize deframer_get_memory (const Deframer *self);

/* The segment's payload follows the bytes so far. Of those that have been dealt
 * with, it keeps at least `history`. */
void deframer_add (Deframer *self, const Datagram *segment, gsize history);

/* What comes next, at `position`, does not follow. `is_end` says that the
 * recording stops here, as it may within any packet. */
void deframer_break (Deframer *self, guint64 position, gboolean is_end);
