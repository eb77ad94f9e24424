/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Telling flows apart, and telling which of them carry RTP. */
#pragma once

#include "capture/reader.h"

/* For a GHashTable with Flow keys. Captures cannot choose its collisions. */
guint flow_hash (gconstpointer flow);
gboolean flow_equal (gconstpointer a, gconstpointer b);

/* FALSE in an rtpdump or RFC 4571 file. */
gboolean flow_has_addresses (const Flow *flow);

/* "192.0.2.1:5004" or "[2001:db8::1]:5004". */
gchar *endpoint_to_string (const Endpoint *endpoint);
/* The same, or an address alone, which gives port 0. */
gboolean endpoint_parse (const gchar *text, Endpoint *endpoint);
/* A port of 0 on either side matches any. */
gboolean endpoint_matches (const Endpoint *one, const Endpoint *other);

/* The set that each --port gives. `texts` may be NULL. */
GHashTable *ports_parse (GStrv texts, GError **error);
/* `ports` may be NULL. */
gboolean ports_hold (GHashTable *ports, const Flow *flow);

#define RTP_HEADER_SIZE 12
#define RTP_SNIFFER_SOURCES 16
#define STUN_HEADER_SIZE 20
#define STUN_COOKIE 0x2112a442

/* RTCP has it too. */
static inline gboolean
has_rtp_version (FlowsigSlice bytes)
{
  return bytes.size > 0 && *(const guint8 *) bytes.data >> 6 == 2;
}

static inline gboolean
starts_as_rtp (FlowsigSlice bytes)
{
  return bytes.size >= RTP_HEADER_SIZE && has_rtp_version (bytes);
}

/* DNS, NetBIOS, mDNS and LLMNR. */
gboolean flow_uses_name_port (const Flow *flow);
/* FALSE for a name look-up. */
gboolean has_rtp_header (const Datagram *datagram);

/* RTP with a marker and a payload type from 64 to 95 starts as RTCP does. This
 * is TRUE if its first length fits too, as it does in SRTCP. */
gboolean may_be_rtcp (FlowsigSlice packet);

/* The payload type, then the SSRC in the low half. */
guint64 rtp_get_source (const guint8 *header);
/* Whether the second header comes soon after the first, from one source. */
gboolean rtp_follows (const guint8 *first, const guint8 *second);

/* Starts as zeros. One for each flow. */
typedef struct
{
  /* The latest of each source. */
  guint8 headers[RTP_SNIFFER_SOURCES][RTP_HEADER_SIZE];
  guint n_seen;
  guint latest;
  guint n_in_sequence;
} RtpSniffer;

/* A quarter of all datagrams start as RTP does. This is TRUE for one that
 * follows an earlier packet of its source, or two of any SSRC, which shows that
 * the flow is RTP. */
gboolean rtp_sniffer_confirms (RtpSniffer *sniffer, const Datagram *datagram);

/* For a packet with an RTP header: FALSE if it is rather RTCP. */
gboolean rtp_sniffer_takes (const RtpSniffer *sniffer, FlowsigSlice packet);
