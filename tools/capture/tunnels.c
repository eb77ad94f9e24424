/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/tunnels.h"

#include "base/bytes.h"
#include "capture/flow.h"

#include <netinet/in.h>
#include <netinet/ip.h>

#define WORD ((gsize) 4)
#define ETHER_TYPE_ETHERNET 0x6558
#define ETHER_TYPE_MPLS 0x8847
#define ETHER_TYPE_ERSPAN 0x88be
#define MAX_ETHERNET_LENGTH 1500
#define SNAP 0xaaaa03
#define GTP_DATA 255
#define TZSP_ETHERNET 1
#define TZSP_END 1
#define TURN_DATA 0x0013
#define MAX_HIDING_DEPTH 256

/* Reading past the end gives zeros. The header that needed them is then too
 * long for enter(). */
static guint
peek (const Frame *frame, gsize at, gsize size)
{
  return at + size <= frame->bytes.size
      ? (guint) flowsig_read_be ((const guint8 *) frame->bytes.data + at, size)
      : 0;
}

static LayerResult
enter (Frame *frame, gsize header_size, gint link_type)
{
  if (header_size >= frame->bytes.size)
    return frame->bytes.size < frame->wire_size ? LAYER_CUT : LAYER_OTHER;
  frame->bytes.data = (const guint8 *) frame->bytes.data + header_size;
  frame->bytes.size -= header_size;
  frame->wire_size -= header_size;
  frame->link_type = link_type;
  return LAYER_FOUND;
}

/* Nothing names what follows the labels: IP, or Ethernet with or without a
 * control word (RFC 4385). */
static LayerResult
open_mpls (Frame *frame, gsize at)
{
  while (at < frame->bytes.size && !(peek (frame, at + 2, 1) & 1))
    at += WORD;
  at += WORD;

  guint version = peek (frame, at, 1) >> 4;
  if (version == 4 || version == 6)
    return enter (frame, at, LINK_RAW);
  return enter (frame, peek (frame, at, 2) ? at : at + WORD, LINK_ETHERNET);
}

static LayerResult
open_named (Frame *frame, gsize at, guint ether_type)
{
  switch (ether_type) {
    case ETHER_TYPE_IPV4:
    case ETHER_TYPE_IPV6:
      return enter (frame, at, LINK_RAW);
    case ETHER_TYPE_ETHERNET:
      return enter (frame, at, LINK_ETHERNET);
    case ETHER_TYPE_MPLS:
    case ETHER_TYPE_MPLS + 1:
      return open_mpls (frame, at);
    case ETHER_TYPE_ERSPAN:
      return enter (frame, at + 8, LINK_ETHERNET);
    /* ERSPAN III, whose last flag announces more. */
    case 0x22eb:
      return enter (frame, at + (peek (frame, at + 11, 1) & 1 ? 20 : 12),
          peek (frame, at + 10, 1) & 0x7c ? LINK_RAW : LINK_ETHERNET);
    /* PPPoE, with IPv4 or IPv6. */
    case 0x8864:
      return peek (frame, at + 6, 2) == 0x21 || peek (frame, at + 6, 2) == 0x57
          ? enter (frame, at + 8, LINK_RAW)
          : LAYER_OTHER;
    default:
      return LAYER_OTHER;
  }
}

LayerResult
open_link_tunnel (guint ether_type, Frame *frame)
{
  /* In IEEE 802.3 that is a length, and SNAP names what follows. */
  if (ether_type <= MAX_ETHERNET_LENGTH && peek (frame, 0, 3) == SNAP)
    return open_named (frame, 8, peek (frame, 6, 2));
  return ether_type == ETHER_TYPE_IPV4 || ether_type == ETHER_TYPE_IPV6
      ? LAYER_OTHER
      : open_named (frame, 0, ether_type);
}

static LayerResult
open_gre (Frame *frame)
{
  guint flags = peek (frame, 0, 1), type = peek (frame, 2, 2);
  gboolean is_numbered = (flags & 0x10) != 0;

  /* The first ERSPAN has no header of its own. */
  if (type == ETHER_TYPE_ERSPAN && !is_numbered)
    type = ETHER_TYPE_ETHERNET;
  return open_named (frame,
      WORD * (1 + !!(flags & 0x80) + !!(flags & 0x20) + is_numbered), type);
}

LayerResult
open_ip_tunnel (guint protocol, Frame *frame)
{
  switch (protocol) {
    case IPPROTO_IPIP:
    case IPPROTO_IPV6:
      return enter (frame, 0, LINK_RAW);
    case IPPROTO_GRE:
      return open_gre (frame);
    case IPPROTO_MPLS:
      return open_mpls (frame, 0);
    default:
      return LAYER_OTHER;
  }
}

static LayerResult
open_vxlan (Frame *frame)
{
  return peek (frame, 0, 1) == 0x08 ? enter (frame, 8, LINK_ETHERNET)
                                    : LAYER_OTHER;
}

static LayerResult
open_geneve (Frame *frame)
{
  guint words = peek (frame, 0, 1);

  return words < 64 ? open_named (frame, 8 + WORD * words, peek (frame, 2, 2))
                    : LAYER_OTHER;
}

static LayerResult
open_tzsp (Frame *frame)
{
  gsize at = WORD;

  if (peek (frame, 0, 1) != 1 || peek (frame, 2, 2) != TZSP_ETHERNET)
    return LAYER_OTHER;
  while (at < frame->bytes.size && peek (frame, at, 1) != TZSP_END)
    at += peek (frame, at, 1) == 0 ? 1 : 2 + peek (frame, at + 1, 1);
  return enter (frame, at + 1, LINK_ETHERNET);
}

static LayerResult
open_gtp (Frame *frame)
{
  guint flags = peek (frame, 0, 1);
  gsize at = flags & 7 ? 12 : 8;

  if (flags >> 4 != 3 || peek (frame, 1, 1) != GTP_DATA)
    return LAYER_OTHER;
  /* Each extension ends with the type of the next. */
  while (flags & 4 && peek (frame, at - 1, 1) && peek (frame, at, 1))
    at += WORD * peek (frame, at, 1);
  return enter (frame, at, LINK_RAW);
}

static LayerResult
open_mpls_in_udp (Frame *frame)
{
  return open_mpls (frame, 0);
}

typedef LayerResult (*Opener) (Frame *frame);

static Opener
find_opener (guint port)
{
  static const struct
  {
    guint port;
    Opener open;
  } tunnels[] = { { 2152, open_gtp }, { 4754, open_gre }, { 4789, open_vxlan },
    { 6081, open_geneve }, { 6635, open_mpls_in_udp }, { 8472, open_vxlan },
    { 37008, open_tzsp } };

  for (gsize i = 0; i < G_N_ELEMENTS (tunnels); i++)
    if (tunnels[i].port == port)
      return tunnels[i].open;
  return NULL;
}

/* A player on a tunnel's port would take whatever starts as RTP does. */
LayerResult
open_udp_tunnel (const Flow *flow, Frame *frame)
{
  Opener open = find_opener (flow->destination.port);

  return open && !has_rtp_version (frame->bytes) ? open (frame) : LAYER_OTHER;
}

gboolean
is_tunnel_port (guint port)
{
  return find_opener (port) != NULL;
}

/* The place of the first DATA attribute with RTP, or 0. */
static gsize
find_turn_data (const Frame *message, guint *n_data)
{
  gsize found = 0;

  for (gsize at = STUN_HEADER_SIZE; at < message->bytes.size;
       at += WORD + (peek (message, at + 2, 2) + WORD - 1) / WORD * WORD) {
    if (peek (message, at, 2) != TURN_DATA)
      continue;
    (*n_data)++;
    if (!found && peek (message, at + WORD, 1) >> 6 == 2)
      found = at;
  }
  return found;
}

/* ChannelData, or a Send or Data indication (RFC 8656). */
gboolean
open_turn (Datagram *datagram)
{
  const Frame whole = { datagram->payload };
  guint type = peek (&whole, 0, 2), n_data = 0;
  gsize at = 0;

  if ((type == 0x0016 || type == 0x0017) && peek (&whole, 4, 4) == STUN_COOKIE)
    at = find_turn_data (&whole, &n_data);
  if (at == 0 &&
      (type >> 14 != 1 || peek (&whole, 2, 2) + 2 * WORD <= whole.bytes.size))
    return FALSE;

  gsize size = peek (&whole, at + 2, 2);
  at += WORD;
  if (size == 0 || peek (&whole, at, 1) >> 6 != 2 ||
      (at + size > whole.bytes.size && !datagram->truncated && n_data == 0))
    return FALSE;
  /* Of two packets, this is only a part. */
  datagram->truncated = at + size > whole.bytes.size || n_data > 1;
  datagram->payload = (FlowsigSlice){ (const guint8 *) whole.bytes.data + at,
    MIN (size, whole.bytes.size - at) };
  datagram->flow.channel = CHANNEL_TURN;
  return TRUE;
}

static gboolean
splits_at (FlowsigSlice payload, gsize size)
{
  const guint8 *data = payload.data;

  if (!rtp_follows (data, data + size))
    return FALSE;
  for (gsize at = 2 * size; at < payload.size; at += size)
    if (data[at] >> 6 != 2)
      return FALSE;
  return TRUE;
}

gsize
find_joined_size (FlowsigSlice payload)
{
  const guint8 *data = payload.data;
  gsize mark = 8;

  if (payload.size < (gsize) 2 * RTP_HEADER_SIZE || !has_rtp_version (payload))
    return payload.size;
  /* It looks for a byte of the SSRC, and payloads are full of zeros. */
  while (mark < RTP_HEADER_SIZE - 1 && data[mark] == 0)
    mark++;

  const guint8 *last = data + payload.size - RTP_HEADER_SIZE + mark;
  for (const guint8 *at = data + RTP_HEADER_SIZE + mark;
       at <= last && (at = memchr (at, data[mark], (gsize) (last - at) + 1));
       at++) {
    gsize size = (gsize) (at - data) - mark;

    if (splits_at (payload, size))
      return size;
  }
  return payload.size;
}

static gboolean
is_udp_with_rtp (const Frame *frame, gsize at, gsize size, gboolean is_start)
{
  const guint8 *data = frame->bytes.data;

  return size > UDP_HEADER_SIZE + RTP_HEADER_SIZE && size <= G_MAXUINT16 &&
      (is_start || peek (frame, at + 4, 2) == size) &&
      at + size <= frame->bytes.size &&
      has_rtp_header (&(Datagram){
          .flow = { .source.port = (guint16) peek (frame, at, 2),
              .destination.port = (guint16) peek (frame, at + 2, 2) },
          .payload = { data + at + UDP_HEADER_SIZE, size - UDP_HEADER_SIZE } });
}

gboolean
hides_rtp (FlowsigSlice bytes)
{
  const Frame frame = { bytes };
  const guint8 *data = bytes.data;

  for (gsize at = 0;
       at < MAX_HIDING_DEPTH && at + IPV6_HEADER_SIZE < bytes.size; at++) {
    const guint8 *ip = data + at;
    gsize size = WORD * (ip[0] & 0x0f);

    if (ip[0] >> 4 == 4 && ip[9] == IPPROTO_UDP && size >= IPV4_HEADER_SIZE &&
        is_udp_with_rtp (&frame, at + size, flowsig_read_be (ip + 2, 2) - size,
            ip[1] == 0 && flowsig_read_be (ip + 6, 2) == IP_MF))
      return TRUE;
    if (ip[0] >> 4 == 6 && ip[6] == IPPROTO_UDP &&
        is_udp_with_rtp (
            &frame, at + IPV6_HEADER_SIZE, flowsig_read_be (ip + 4, 2), FALSE))
      return TRUE;
  }
  return FALSE;
}
