/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the way through a frame's link, IP, UDP and TCP headers. */
#pragma once

#include "capture/file.h"

#define IPV4_HEADER_SIZE 20
#define IPV6_HEADER_SIZE 40
#define UDP_HEADER_SIZE 8
#define ETHER_TYPE_IPV4 0x0800
#define ETHER_TYPE_IPV6 0x86dd

typedef enum
{
  LAYER_FOUND,
  /* Another protocol, or headers that no receiver would accept. */
  LAYER_OTHER,
  /* The bytes at hand end within a header. */
  LAYER_CUT,
} LayerResult;

/* What follows the IP header, or a fragment of it. */
typedef struct
{
  guint8 protocol;
  const guint8 *data;
  gsize size;
  /* How much of `size` is at hand. */
  gsize captured;
} IpPayload;

typedef struct
{
  /* What the link says lies at `header_at`, even if that is not IP. */
  guint ether_type;
  /* Without ports. A source route's destination is its last. */
  Flow hosts;
  IpPayload payload;
  /* Offsets into the frame. The last is of the 16 bits that hold a fragment's
   * place and flags, or 0 for IPv6 without a fragment header. */
  gsize header_at;
  gsize payload_at;
  gsize fragment_field_at;

  guint32 fragment_id;
  gsize fragment_offset;
  gboolean more_fragments;
} IpPacket;

static inline gboolean
ip_packet_is_fragment (const IpPacket *packet)
{
  return packet->fragment_offset > 0 || packet->more_fragments;
}

gboolean link_type_is_known (gint link_type);

/* Appends a header without addresses, for a known link type. */
void link_write_header (gint link_type, guint ip_version, GByteArray *to);

/* Lengths that are too small count for nothing, as offloading leaves them 0.
 * Those that are too large make the payload a truncated one. */
LayerResult find_ip (const Frame *frame, IpPacket *packet);

/* Skips what may follow a fragment header. */
LayerResult find_transport (IpPayload *payload, Flow *flow);

/* Sets the datagram's ports, payload and `truncated`. */
LayerResult find_udp (IpPayload payload, Datagram *datagram);

/* The same for a TCP segment, with the number of its first byte. */
LayerResult find_tcp (
    IpPayload payload, Datagram *segment, guint32 *seq, gboolean *is_syn);
