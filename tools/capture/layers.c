/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/layers.h"

#include "base/bytes.h"

#include <netinet/in.h>
#include <netinet/ip.h>

#define TCP_HEADER_SIZE 20
#define TCP_SYN 0x02
#define FAMILY_IPV4 2
#define FAMILY_IPV6 24
#define VLAN_TAG_SIZE 4
#define MIN_EXTENSION_SIZE 8
#define IPV4_ADDRESS_SIZE 4
#define IPV6_ADDRESS_SIZE 16
#define SEGMENT_ROUTING 4

typedef enum
{
  NAMED_BY_ETHER_TYPE,
  NAMED_BY_FAMILY,
  NAMED_BY_NOTHING,
} Naming;

typedef struct
{
  gint type;
  Naming naming;
  gsize name_at;
  gsize header_size;
} Link;

static const Link *
find_link (gint type)
{
  static const Link links[] = {
    { LINK_ETHERNET, NAMED_BY_ETHER_TYPE, 12, 14 },
    { LINK_COOKED, NAMED_BY_ETHER_TYPE, 14, 16 },
    { LINK_COOKED_V2, NAMED_BY_ETHER_TYPE, 0, 20 },
    { LINK_NULL, NAMED_BY_FAMILY, 0, 4 },
    { LINK_LOOP, NAMED_BY_FAMILY, 0, 4 },
    { LINK_RAW, NAMED_BY_NOTHING },
    { LINK_IPV4, NAMED_BY_NOTHING },
    { LINK_IPV6, NAMED_BY_NOTHING },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (links); i++) {
    if (links[i].type == type)
      return &links[i];
  }
  return NULL;
}

gboolean
link_type_is_known (gint link_type)
{
  return find_link (link_type) != NULL;
}

static guint
read_16 (const guint8 *from)
{
  return (guint) flowsig_read_be (from, 2);
}

static gboolean
is_vlan_tag (guint ether_type)
{
  return ether_type == 0x8100 || ether_type == 0x88a8 || ether_type == 0x9100;
}

/* The family is in the recorder's byte order, and each system has its own
 * number for IPv6. */
static guint
type_of_family (const guint8 *field)
{
  guint32 family = (guint32) flowsig_read_be (field, 4);

  if (family > G_MAXUINT16)
    family = GUINT32_SWAP_LE_BE (family);
  if (family == 10 || family == 23 || family == FAMILY_IPV6 || family == 28 ||
      family == 30)
    return ETHER_TYPE_IPV6;
  return family == FAMILY_IPV4 ? ETHER_TYPE_IPV4 : 0;
}

void
link_write_header (gint link_type, guint ip_version, GByteArray *to)
{
  const Link *link = find_link (link_type);
  gboolean is_v4 = ip_version == 4;

  if (link->naming == NAMED_BY_NOTHING)
    return;

  guint8 *header = flowsig_byte_array_grow (to, link->header_size);
  memset (header, 0, link->header_size);
  if (link->naming == NAMED_BY_FAMILY)
    flowsig_write_be (header, 4, is_v4 ? FAMILY_IPV4 : FAMILY_IPV6);
  else
    flowsig_write_be (
        header + link->name_at, 2, is_v4 ? ETHER_TYPE_IPV4 : ETHER_TYPE_IPV6);
}

static LayerResult
skip_link (const Link *link, FlowsigSlice bytes, IpPacket *packet)
{
  const guint8 *data = bytes.data;
  gsize at = link->header_size;
  guint type = ETHER_TYPE_IPV4;

  if (bytes.size <= at)
    return LAYER_CUT;
  if (link->naming == NAMED_BY_FAMILY)
    type = type_of_family (data);
  else if (link->naming == NAMED_BY_ETHER_TYPE)
    type = read_16 (data + link->name_at);
  while (is_vlan_tag (type)) {
    at += VLAN_TAG_SIZE;
    if (bytes.size <= at)
      return LAYER_CUT;
    type = read_16 (data + at - 2);
  }

  packet->ether_type = type;
  packet->header_at = at;
  return (type == ETHER_TYPE_IPV4 || type == ETHER_TYPE_IPV6) &&
          (data[at] >> 4 == 4 || data[at] >> 4 == 6)
      ? LAYER_FOUND
      : LAYER_OTHER;
}

static LayerResult
check_room (const IpPayload *payload, gsize size)
{
  if (size > payload->size)
    return LAYER_OTHER;
  return size > payload->captured ? LAYER_CUT : LAYER_FOUND;
}

static LayerResult
skip (IpPayload *payload, gsize size)
{
  LayerResult result = check_room (payload, size);

  if (result == LAYER_FOUND) {
    payload->data += size;
    payload->size -= size;
    payload->captured -= size;
  }
  return result;
}

/* Leaves out what follows a packet, such as Ethernet's padding and checksum. */
static void
limit (IpPayload *payload, gsize size, gsize least)
{
  if (size < least)
    return;
  payload->size = size;
  payload->captured = MIN (payload->captured, size);
}

static gboolean
is_extension (guint protocol)
{
  return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
      protocol == IPPROTO_DSTOPTS || protocol == IPPROTO_AH;
}

static void
follow_ipv6_route (const guint8 *header, gsize size, Endpoint *destination)
{
  gboolean arrived = header[3] == 0;

  if (arrived || size < MIN_EXTENSION_SIZE + IPV6_ADDRESS_SIZE)
    return;
  memcpy (destination->address,
      header[2] == SEGMENT_ROUTING ? header + MIN_EXTENSION_SIZE
                                   : header + size - IPV6_ADDRESS_SIZE,
      IPV6_ADDRESS_SIZE);
}

static LayerResult
skip_extensions (IpPayload *payload, Endpoint *destination)
{
  while (is_extension (payload->protocol)) {
    const guint8 *header = payload->data;
    LayerResult result = check_room (payload, MIN_EXTENSION_SIZE);

    if (result != LAYER_FOUND)
      return result;

    gsize size = MIN_EXTENSION_SIZE +
        (gsize) header[1] * (payload->protocol == IPPROTO_AH ? 4 : 8);
    if ((result = skip (payload, size)) != LAYER_FOUND)
      return result;
    if (payload->protocol == IPPROTO_ROUTING && destination->ip_version == 6)
      follow_ipv6_route (header, size, destination);
    payload->protocol = header[0];
  }
  return LAYER_FOUND;
}

static void
follow_ipv4_route (const guint8 *header, gsize size, Endpoint *destination)
{
  gsize at = IPV4_HEADER_SIZE;

  while (at + 2 < size && header[at] != IPOPT_END) {
    const guint8 *option = header + at;
    gsize length = option[0] == IPOPT_NOP ? 1 : option[IPOPT_OLEN];

    at += length;
    if (length == 0 || at > size)
      return;
    if ((option[0] == IPOPT_LSRR || option[0] == IPOPT_SSRR) &&
        length > IPV4_ADDRESS_SIZE && option[IPOPT_OFFSET] <= length)
      memcpy (destination->address, header + at - IPV4_ADDRESS_SIZE,
          IPV4_ADDRESS_SIZE);
  }
}

static void
set_hosts (Flow *hosts, guint16 version, const guint8 *addresses, gsize size)
{
  hosts->source.ip_version = hosts->destination.ip_version = version;
  memcpy (hosts->source.address, addresses, size);
  memcpy (hosts->destination.address, addresses + size, size);
}

static LayerResult
read_ipv4 (IpPacket *packet)
{
  IpPayload *payload = &packet->payload;
  const guint8 *header = payload->data;
  gsize size = (gsize) (header[0] & 0x0f) * 4;
  LayerResult result = check_room (payload, IPV4_HEADER_SIZE);

  if (result != LAYER_FOUND)
    return result;
  if (size < IPV4_HEADER_SIZE)
    return header[9] == IPPROTO_UDP ? LAYER_CUT : LAYER_OTHER;
  limit (payload, read_16 (header + 2), size + 1);
  if ((result = skip (payload, size)) != LAYER_FOUND)
    return result;

  set_hosts (&packet->hosts, 4, header + 12, IPV4_ADDRESS_SIZE);
  follow_ipv4_route (header, size, &packet->hosts.destination);
  payload->protocol = header[9];
  packet->fragment_id = read_16 (header + 4);
  packet->fragment_field_at = packet->header_at + 6;
  packet->fragment_offset = (gsize) (read_16 (header + 6) & IP_OFFMASK) * 8;
  packet->more_fragments = (read_16 (header + 6) & IP_MF) != 0;
  return LAYER_FOUND;
}

static LayerResult
read_ipv6 (IpPacket *packet)
{
  IpPayload *payload = &packet->payload;
  const guint8 *header = payload->data;
  LayerResult result = skip (payload, IPV6_HEADER_SIZE);

  if (result != LAYER_FOUND)
    return result;
  limit (payload, read_16 (header + 4), 1);

  set_hosts (&packet->hosts, 6, header + 8, IPV6_ADDRESS_SIZE);
  payload->protocol = header[6];
  result = skip_extensions (payload, &packet->hosts.destination);
  if (result != LAYER_FOUND || payload->protocol != IPPROTO_FRAGMENT)
    return result;

  const guint8 *fragment = payload->data;
  if ((result = skip (payload, MIN_EXTENSION_SIZE)) != LAYER_FOUND)
    return result;
  payload->protocol = fragment[0];
  packet->fragment_id = (guint32) flowsig_read_be (fragment + 4, 4);
  packet->fragment_field_at =
      packet->header_at + (gsize) (fragment - header) + 2;
  packet->fragment_offset = read_16 (fragment + 2) & ~7U;
  packet->more_fragments = fragment[3] & 1;
  return LAYER_FOUND;
}

LayerResult
find_ip (const Frame *frame, IpPacket *packet)
{
  const guint8 *data = frame->bytes.data;

  *packet = (IpPacket){ 0 };
  LayerResult result =
      skip_link (find_link (frame->link_type), frame->bytes, packet);
  /* A frame that was this short on the wire hides nothing. */
  if (result != LAYER_FOUND)
    return frame->bytes.size < frame->wire_size ? result : LAYER_OTHER;

  gsize at = packet->header_at;
  packet->payload = (IpPayload){ 0, data + at, frame->wire_size - at,
    frame->bytes.size - at };
  result = data[at] >> 4 == 4 ? read_ipv4 (packet) : read_ipv6 (packet);
  packet->payload_at = (gsize) (packet->payload.data - data);
  return result;
}

LayerResult
find_transport (IpPayload *payload, Flow *flow)
{
  return skip_extensions (payload, &flow->destination);
}

static LayerResult
read_ports (IpPayload payload, gsize header_size, Datagram *datagram)
{
  const guint8 *header = payload.data;

  if (skip (&payload, header_size) != LAYER_FOUND)
    return LAYER_CUT;
  datagram->flow.source.port = (guint16) read_16 (header);
  datagram->flow.destination.port = (guint16) read_16 (header + 2);
  datagram->payload = (FlowsigSlice){ payload.data, payload.captured };
  datagram->truncated = payload.captured < payload.size;
  return LAYER_FOUND;
}

LayerResult
find_udp (IpPayload payload, Datagram *datagram)
{
  /* UDP-Lite's length is only that of what its checksum covers. */
  if (payload.captured >= UDP_HEADER_SIZE && payload.protocol == IPPROTO_UDP)
    limit (&payload, read_16 (payload.data + 4), UDP_HEADER_SIZE);
  return read_ports (payload, UDP_HEADER_SIZE, datagram);
}

LayerResult
find_tcp (IpPayload payload, Datagram *segment, guint32 *seq, gboolean *is_syn)
{
  if (payload.captured < TCP_HEADER_SIZE)
    return LAYER_CUT;

  gsize size = (gsize) (payload.data[12] >> 4) * 4;
  *is_syn = (payload.data[13] & TCP_SYN) != 0;
  *seq = (guint32) flowsig_read_be (payload.data + 4, 4) + *is_syn;
  segment->flow.is_tcp = TRUE;
  return size < TCP_HEADER_SIZE ? LAYER_OTHER
                                : read_ports (payload, size, segment);
}
