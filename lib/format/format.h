/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A format says where a proof rides in a message, and what it covers. */
#pragma once

#include "format/packet.h"

#define FLOWSIG_MAX_DATAGRAM_SIZE 65535

/* Where a signer wants its proofs, and what its formats remember. */
typedef struct
{
  FlowsigCarriage carriage;
  guint extension_id;
  /* A packet without an extension gets the form of element last seen, and
   * before any is seen, the one that the stream is known to use. */
  gboolean has_seen_elements;
  gboolean seen_one_byte;
  gboolean one_byte;

  /* For carriers, which follow the last packet to leave. */
  guint8 last_head[8];
  guint32 own_ssrc;
  guint16 own_seq;
} FlowsigPlacement;

typedef struct _FlowsigOrigin FlowsigOrigin;

struct _FlowsigFormat
{
  /* Whether the body is of this format. If so, sets the source's id, and may
   * move a header to the head. */
  gboolean (*recognize) (FlowsigPacket *packet);
  /* Takes the proof out and parses it, which leaves the original. After a
   * refusal the message is unchanged. */
  FlowsigRefusal (*detach) (FlowsigPacket *packet, guint extension_id);
  /* The bytes of the original that are signed. If NULL, all of them. */
  FlowsigLeaf (*cover) (FlowsigPacket *packet, const FlowsigHeader *header);
  /* Appends the guint32 of each source that it speaks for. If NULL, that is
   * only the packet's own. */
  void (*list_sources) (const FlowsigPacket *packet, GArray *ssrcs);
  /* Only for a packet with a frame. */
  void (*release) (FlowsigPacket *packet);

  /* The rest are a signer's. The first sets the proof's form and the carriage.
   */
  void (*place) (FlowsigPacket *packet, FlowsigPlacement *placement);
  /* Once the packet has its block's header, and before it is hashed. It adds
   * the certificate pieces. If NULL, they go where packets have room. */
  void (*prepare) (FlowsigPacket *packet, FlowsigOrigin *origin);
  /* It refuses a packet that the proof does not fit. */
  void (*attach) (FlowsigPacket *packet, FlowsigSlice proof);
  /* The bytes that a proof adds to this packet, or if it is NULL to any. */
  gsize (*overhead) (const FlowsigPacket *packet,
      const FlowsigPlacement *placement, gsize proof_size);
  /* These two may be NULL. The second gives an empty packet a header. */
  gboolean (*ends_frame) (const FlowsigPacket *packet);
  void (*make_carrier) (FlowsigPacket *packet, FlowsigPlacement *placement);
  /* It closes its block, which is a tree in every linked mode. */
  gboolean is_urgent;
};

extern const FlowsigFormat flowsig_rtp_format;
extern const FlowsigFormat flowsig_rtcp_format;
extern const FlowsigFormat flowsig_detached_format;

/* Gives a datagram its format, if it has one. */
gboolean flowsig_packet_recognize (FlowsigPacket *packet);

FlowsigLeaf flowsig_packet_get_leaf (
    FlowsigPacket *packet, const FlowsigHeader *header);

/* For a format's `detach`. The proof must name a form from `first` to `last`.
 */
gboolean flowsig_packet_parse_proof (FlowsigPacket *packet, FlowsigSlice bytes,
    FlowsigForm first, FlowsigForm last) G_GNUC_WARN_UNUSED_RESULT;
