/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gives changed packets their lengths and checksums. */
#pragma once

#include "capture/record.h"

/* The most that may follow this packet's IP header, in fragments or not. */
gsize ip_packet_get_room (const IpPacket *packet);

/* `udp` is the header and the payload. */
void finish_udp (guint8 *udp, gsize size, const Flow *flow);

/* Builds in `scratch` a frame with the headers of `frame`, whose IP packet now
 * holds `payload`. A fragment keeps its place, unless `whole` is set. FALSE if
 * that makes it too large. */
gboolean rewrite_frame (Frame *frame, const IpPacket *packet,
    FlowsigSlice payload, gboolean whole, GByteArray *scratch);

/* A datagram's headers, for sending another packet the same way. */
typedef struct
{
  Flow flow;
  IpPacket ip;
  gint link_type;
  /* From the start of the frame to the end of the UDP header. */
  GByteArray *headers;
} Envelope;

void envelope_copy_from (Envelope *envelope, const Record *record);
void envelope_clear (Envelope *envelope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Envelope, envelope_clear)

/* Replaces the bytes of `frame`, as rewrite_frame() does. */
gboolean envelope_wrap (const Envelope *envelope, FlowsigSlice packet,
    Frame *frame, GByteArray *scratch);
