/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What networks and relays wrap around a frame or a packet. */
#pragma once

#include "capture/layers.h"

/* Each takes what follows a header, and makes it the frame within. LAYER_OTHER
 * says that it is no tunnel. */
LayerResult open_link_tunnel (guint ether_type, Frame *frame);
LayerResult open_ip_tunnel (guint protocol, Frame *frame);
LayerResult open_udp_tunnel (const Flow *flow, Frame *frame);

gboolean is_tunnel_port (guint port);

/* Takes off TURN's header, if it has one with RTP or RTCP behind it. */
gboolean open_turn (Datagram *datagram);

/* The size of each of the packets that offloading joined, but for the last; or
 * else that of the whole. */
gsize find_joined_size (FlowsigSlice payload);

/* Whether RTP with UDP and IP headers lies near the start, as in a tunnel that
 * is not read. */
gboolean hides_rtp (FlowsigSlice bytes);
