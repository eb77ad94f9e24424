/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/flow.h"

#include "base/bytes.h"
#include "base/error.h"

#include <arpa/inet.h>

#define MAX_SEQ_STEP 32
#define FIRST_RTCP_TYPE 192
#define LAST_RTCP_TYPE 223

guint
flow_hash (gconstpointer flow)
{
  static guint64 factors[sizeof (Flow) / sizeof (guint32)];
  guint32 words[G_N_ELEMENTS (factors)];
  guint64 sum = 0;

  memcpy (words, flow, sizeof words);
  for (gsize i = 0; i < G_N_ELEMENTS (words); i++) {
    if (factors[i] == 0)
      factors[i] = (guint64) g_random_int () << 32 | g_random_int () | 1;
    sum += factors[i] * words[i];
  }
  return (guint) (sum >> 32);
}

gboolean
flow_equal (gconstpointer a, gconstpointer b)
{
  return memcmp (a, b, sizeof (Flow)) == 0;
}

gboolean
flow_has_addresses (const Flow *flow)
{
  return flow->source.ip_version != 0;
}

gchar *
endpoint_to_string (const Endpoint *endpoint)
{
  gboolean is_v6 = endpoint->ip_version == 6;
  gchar address[INET6_ADDRSTRLEN] = "";

  inet_ntop (
      is_v6 ? AF_INET6 : AF_INET, endpoint->address, address, sizeof address);
  return g_strdup_printf (is_v6 ? "[%s]:%u" : "%s:%u", address, endpoint->port);
}

gboolean
endpoint_parse (const gchar *text, Endpoint *endpoint)
{
  g_autofree gchar *host = NULL;
  gint port = -1;

  *endpoint = (Endpoint){ .ip_version = 6 };
  if (inet_pton (AF_INET6, text, endpoint->address) == 1)
    return TRUE;

  g_autofree gchar *uri = g_strconcat ("udp://", text, NULL);
  if (strpbrk (text, "/@?#") ||
      !g_uri_split_network (uri, G_URI_FLAGS_NONE, NULL, &host, &port, NULL))
    return FALSE;
  endpoint->port = (guint16) MAX (port, 0);
  endpoint->ip_version = *text == '[' ? 6 : 4;
  return inet_pton (
             *text == '[' ? AF_INET6 : AF_INET, host, endpoint->address) == 1;
}

gboolean
endpoint_matches (const Endpoint *one, const Endpoint *other)
{
  return one->ip_version == other->ip_version &&
      memcmp (one->address, other->address, sizeof one->address) == 0 &&
      (one->port == other->port || one->port == 0 || other->port == 0);
}

GHashTable *
ports_parse (GStrv texts, GError **error)
{
  g_autoptr (GHashTable) ports = g_hash_table_new (NULL, NULL);
  guint64 port;

  for (GStrv text = texts; text && *text; text++) {
    if (!g_ascii_string_to_unsigned (*text, 10, 1, G_MAXUINT16, &port, NULL))
      return flowsig_fail_null (error, SETTING,
          "--port takes one number from 1 to 65535, not '%s'; repeat it for "
          "more",
          *text);
    g_hash_table_add (ports, GUINT_TO_POINTER (port));
  }
  return g_steal_pointer (&ports);
}

gboolean
ports_hold (GHashTable *ports, const Flow *flow)
{
  return ports &&
      (g_hash_table_contains (ports, GUINT_TO_POINTER (flow->source.port)) ||
          g_hash_table_contains (
              ports, GUINT_TO_POINTER (flow->destination.port)));
}

gboolean
flow_uses_name_port (const Flow *flow)
{
  static const guint16 ports[] = { 53, 137, 5353, 5355 };

  for (gsize i = 0; i < G_N_ELEMENTS (ports); i++)
    if (flow->source.port == ports[i] || flow->destination.port == ports[i])
      return TRUE;
  return FALSE;
}

gboolean
has_rtp_header (const Datagram *datagram)
{
  const guint8 *data = datagram->payload.data;

  if (datagram->payload.size < RTP_HEADER_SIZE || data[0] >> 6 != 2)
    return FALSE;
  /* A look-up has four small counts where the time and the SSRC would be. */
  return data[4] || data[6] || data[8] || data[10] ||
      !flow_uses_name_port (&datagram->flow);
}

gboolean
may_be_rtcp (FlowsigSlice packet)
{
  const guint8 *data = packet.data;

  return packet.size >= 4 && data[1] >= FIRST_RTCP_TYPE &&
      data[1] <= LAST_RTCP_TYPE &&
      4 * (flowsig_read_be (data + 2, 2) + 1) <= packet.size;
}

guint64
rtp_get_source (const guint8 *header)
{
  return (guint64) (header[1] & 0x7f) << 32 | flowsig_read_be (header + 8, 4);
}

static guint16
step_between (const guint8 *first, const guint8 *second)
{
  return (guint16) (flowsig_read_be (second + 2, 2) -
      flowsig_read_be (first + 2, 2));
}

gboolean
rtp_follows (const guint8 *first, const guint8 *second)
{
  guint16 step = step_between (first, second);

  return second[0] >> 6 == 2 && step > 0 && step <= MAX_SEQ_STEP &&
      rtp_get_source (first) == rtp_get_source (second);
}

/* RTP_SNIFFER_SOURCES if it is new. */
static guint
find_source (const RtpSniffer *sniffer, const guint8 *header)
{
  for (guint i = 0; i < MIN (sniffer->n_seen, RTP_SNIFFER_SOURCES); i++)
    if (rtp_get_source (sniffer->headers[i]) == rtp_get_source (header))
      return i;
  return RTP_SNIFFER_SOURCES;
}

gboolean
rtp_sniffer_takes (const RtpSniffer *sniffer, FlowsigSlice packet)
{
  return !may_be_rtcp (packet) ||
      find_source (sniffer, packet.data) < RTP_SNIFFER_SOURCES;
}

gboolean
rtp_sniffer_confirms (RtpSniffer *sniffer, const Datagram *datagram)
{
  const guint8 *header = datagram->payload.data;
  const guint8 *latest = sniffer->headers[sniffer->latest];
  gboolean is_bare = !flow_has_addresses (&datagram->flow);

  if (!has_rtp_header (datagram) ||
      (!datagram->truncated && !rtp_sniffer_takes (sniffer, datagram->payload)))
    return is_bare;

  guint i = find_source (sniffer, header);
  gboolean follows =
      i < RTP_SNIFFER_SOURCES && rtp_follows (sniffer->headers[i], header);
  sniffer->n_in_sequence = sniffer->n_seen > 0 &&
          step_between (latest, header) == 1 &&
          (latest[1] & 0x7f) == (header[1] & 0x7f)
      ? sniffer->n_in_sequence + 1
      : 0;
  sniffer->latest =
      i < RTP_SNIFFER_SOURCES ? i : sniffer->n_seen++ % RTP_SNIFFER_SOURCES;
  memcpy (sniffer->headers[sniffer->latest], header, RTP_HEADER_SIZE);
  return follows || sniffer->n_in_sequence >= 2 || is_bare;
}
