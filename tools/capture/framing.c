/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/framing.h"

#include "base/bytes.h"
#include "capture/flow.h"

#define MAX_HEADER_SIZE 4096
#define MAX_HOPS 8
/* Each hop makes the search wait for its bytes. */
#define MAX_GUESSED_SIZE 16384
#define ANSWER_START "RTSP/"

static gsize
measure_text (const guint8 *data, gsize size)
{
  gsize count = 0;

  while (count < size && (data[count] >= ' ' || g_ascii_isspace (data[count])))
    count++;
  return count;
}

/* Only text passes, so that a player that counts otherwise finds no packet in
 * it. */
static Answer
read_message (const guint8 *data, gsize size, Unit *unit)
{
  static const gchar field[] = "content-length:";
  gsize text_size = measure_text (data, MIN (size, MAX_HEADER_SIZE));
  gsize body_size = 0, at = 0;

  for (const guint8 *end; (end = memchr (data + at, '\n', text_size - at));) {
    const gchar *line = (const gchar *) data + at;
    gsize length = (gsize) (end - data) - at;

    if (at == 0 && !g_strstr_len (line, (gssize) length, ANSWER_START))
      return ANSWER_NO;
    if (length > strlen (field) &&
        g_ascii_strncasecmp (line, field, strlen (field)) == 0)
      for (gsize i = strlen (field); i < length && body_size <= G_MAXUINT16;
           i++)
        if (g_ascii_isdigit (line[i]))
          body_size = 10 * body_size + (gsize) (line[i] - '0');
    at += length + 1;
    if (length > 1)
      continue;
    unit->size = at + body_size;
    if (body_size <= G_MAXUINT16 && unit->size > size)
      return ANSWER_WAIT;
    return body_size <= G_MAXUINT16 &&
        measure_text (data + at, body_size) == body_size;
  }
  return text_size == size ? ANSWER_WAIT : ANSWER_NO;
}

static Answer
take (FlowsigSlice bytes, gsize at, gsize size, gsize padding, Unit *unit)
{
  unit->size = at + size + padding;
  unit->packet = (FlowsigSlice){ (const guint8 *) bytes.data + at, size };
  return unit->size <= bytes.size ? ANSWER_YES : ANSWER_WAIT;
}

static Answer
read_rtsp (FlowsigSlice bytes, Unit *unit)
{
  const guint8 *data = bytes.data;

  if (data[0] == '\r' || data[0] == '\n')
    return take (bytes, 1, 0, 0, unit);
  if (data[0] != '$')
    return read_message (data, bytes.size, unit);
  if (bytes.size < 4)
    return ANSWER_WAIT;
  unit->channel = 1 + data[1];
  return take (bytes, 4, flowsig_read_be (data + 2, 2), 0, unit);
}

/* Nothing but the packets shows that the lengths are in step, so they must be
 * RTP, RTCP, STUN or DTLS (RFC 7983). */
static Answer
read_rfc_4571 (FlowsigSlice bytes, Unit *unit)
{
  const guint8 *data = bytes.data;

  if (bytes.size < 2)
    return ANSWER_WAIT;

  gsize size = flowsig_read_be (data, 2);
  if (size >= 4 && bytes.size >= 6 && data[2] >> 6 != 2 &&
      !(data[2] < 2 &&
          flowsig_read_be (data + 4, 2) + STUN_HEADER_SIZE == size) &&
      !(data[2] >= 20 && data[2] < 64 && data[3] == 0xfe))
    return ANSWER_NO;
  return take (bytes, 2, size, 0, unit);
}

/* The packet of a STUN message is all of it, since it may be an indication. */
static Answer
read_turn (FlowsigSlice bytes, Unit *unit)
{
  const guint8 *data = bytes.data;

  if (data[0] >= 2 && data[0] >> 6 != 1)
    return ANSWER_NO;
  if (bytes.size < (data[0] < 2 ? 8 : 4))
    return ANSWER_WAIT;

  gsize size = flowsig_read_be (data + 2, 2);
  if (data[0] < 2)
    return flowsig_read_be (data + 4, 4) == STUN_COOKIE
        ? take (bytes, 0, STUN_HEADER_SIZE + size, 0, unit)
        : ANSWER_NO;
  unit->channel = CHANNEL_TURN;
  return take (bytes, 4, size, -size % 4, unit);
}

Answer
framing_read (Framing framing, FlowsigSlice bytes, Unit *unit)
{
  *unit = (Unit){ 0 };
  if (bytes.size == 0)
    return ANSWER_WAIT;
  if (framing == FRAMING_RTSP)
    return read_rtsp (bytes, unit);
  return framing == FRAMING_TURN ? read_turn (bytes, unit)
                                 : read_rfc_4571 (bytes, unit);
}

/* Needs five bytes. */
static gboolean
starts_packet (Framing framing, const guint8 *data)
{
  if (framing == FRAMING_RFC_4571)
    return data[0] < MAX_GUESSED_SIZE >> 8 && data[2] >> 6 == 2;
  return data[4] >> 6 == 2 &&
      (framing == FRAMING_RTSP
              ? data[0] == '$'
              : data[0] >> 6 == 1 && data[2] < MAX_GUESSED_SIZE >> 8);
}

gsize
framing_skip (FlowsigSlice bytes)
{
  const guint8 *data = bytes.data;
  gsize at = 0;

  while (at + 5 <= bytes.size && !starts_packet (FRAMING_RTSP, data + at) &&
      !starts_packet (FRAMING_RFC_4571, data + at) &&
      !starts_packet (FRAMING_TURN, data + at))
    at++;
  return at;
}

Answer
framing_fits (
    Framing framing, FlowsigSlice bytes, gboolean is_all, gboolean is_start)
{
  gboolean is_rtsp = framing == FRAMING_RTSP;
  const guint8 *headers[MAX_HOPS];
  guint n_headers = 0, hops = 0;
  Unit unit;

  for (; hops < MAX_HOPS; hops++) {
    if (bytes.size < 5)
      break;
    if (is_rtsp && (hops > 0 || is_start) &&
        memcmp (bytes.data, ANSWER_START, strlen (ANSWER_START)) == 0)
      return hops > 0 ? ANSWER_YES : framing_read (framing, bytes, &unit);
    if (!starts_packet (framing, bytes.data))
      return ANSWER_NO;
    /* Four dollars at the right distances are as rare as one SSRC twice. */
    if (is_rtsp && hops == 3)
      return ANSWER_YES;
    if (framing_read (framing, bytes, &unit) != ANSWER_YES)
      break;

    for (guint i = 0; i < n_headers && unit.packet.size >= RTP_HEADER_SIZE; i++)
      if (rtp_follows (headers[i], unit.packet.data))
        return ANSWER_YES;
    if (unit.packet.size >= RTP_HEADER_SIZE)
      headers[n_headers++] = unit.packet.data;
    bytes.data = (const guint8 *) bytes.data + unit.size;
    bytes.size -= unit.size;
  }
  if (hops == MAX_HOPS)
    return is_start && n_headers == MAX_HOPS;
  if (!is_all)
    return ANSWER_WAIT;
  return hops > 0 && bytes.size == 0 && (is_rtsp || is_start);
}
