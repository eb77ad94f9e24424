/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "payload/payload.h"

#include "base/bytes.h"
#include "capture/flow.h"

#define SEI_RECOVERY_POINT 6
#define MAX_SEI_READ 1024
#define MAX_OPUS_DURATION 5760

const CodingInfo codings[N_CODINGS] = {
  [CODING_UNKNOWN] = { "", "", 0, "" },
  [CODING_H264] = { "H.264", "H264", 90000, ".mkv, .mp4 or .ts" },
  [CODING_H265] = { "H.265", "H265", 90000, ".mkv, .mp4 or .ts" },
  [CODING_VP8] = { "VP8", "VP8", 90000, ".mkv or .webm" },
  [CODING_OPUS] = { "Opus", "opus", 48000, ".mkv, .mp4, .webm or .ts" },
  [CODING_AAC] = { "AAC", "MPEG4-GENERIC", 0, ".mkv, .mp4 or .ts" },
  [CODING_PCMU] = { "PCMU", "PCMU", 8000, ".mkv" },
  [CODING_PCMA] = { "PCMA", "PCMA", 8000, ".mkv" },
};

gboolean
rtp_parse (FlowsigSlice packet, Rtp *rtp)
{
  const guint8 *data = packet.data;

  if (packet.size < RTP_HEADER_SIZE)
    return FALSE;

  gsize at = RTP_HEADER_SIZE + 4 * (data[0] & 0x0f);
  gsize padding = data[0] & 0x20 ? data[packet.size - 1] : 0;
  if (data[0] & 0x10) {
    if (at + 4 > packet.size)
      return FALSE;
    at += 4 + 4 * flowsig_read_be (data + at + 2, 2);
  }
  if (at + padding > packet.size)
    return FALSE;
  *rtp = (Rtp){ data[1] & 0x7f, data[1] >> 7,
    (guint16) flowsig_read_be (data + 2, 2),
    (guint32) flowsig_read_be (data + 4, 4),
    (guint32) flowsig_read_be (data + 8, 4),
    { data + at, packet.size - at - padding } };
  return TRUE;
}

/* An open GOP starts at a recovery point whose count is 0. */
static gboolean
recovers_at_once (const guint8 *escaped, gsize escaped_size)
{
  guint8 sei[MAX_SEI_READ];
  gsize size = 0;

  /* The messages' sizes leave out the bytes that prevent start codes. */
  for (gsize i = 0; i < escaped_size && size < sizeof sei; i++)
    if (i < 2 || escaped[i] != 3 || escaped[i - 1] != 0 || escaped[i - 2] != 0)
      sei[size++] = escaped[i];
  for (gsize at = 0; at + 2 < size && sei[at] != 0xff && sei[at + 1] != 0xff;
       at += 2 + sei[at + 1])
    if (sei[at] == SEI_RECOVERY_POINT)
      return sei[at + 2] >> 7;
  return FALSE;
}

/* `body` follows the unit's header. It is empty in all fragments but the first.
 * In both codings, its first bit marks a picture's first slice. */
static guint
read_unit (Coding coding, guint type, const guint8 *body, gsize size)
{
  gboolean is_h264 = coding == CODING_H264;
  guint first_set = is_h264 ? 7 : 32, last_set = is_h264 ? 8 : 34;

  if (is_h264 ? type == 1 || type == 5 : type <= 21)
    return PAYLOAD_FITS | PAYLOAD_PICTURE |
        (type >= (is_h264 ? 5 : 16) && size > 0 && *body >> 7 ? PAYLOAD_KEY
                                                              : 0);
  if (type >= first_set && type <= last_set)
    return PAYLOAD_FITS | PAYLOAD_SET |
        (type == first_set && size > 0 ? PAYLOAD_FIRST_SET : 0) |
        (type == last_set && size > 0 ? PAYLOAD_LAST_SET : 0);
  if (is_h264 && type == 6 && recovers_at_once (body, size))
    return PAYLOAD_FITS | PAYLOAD_KEY;
  return type >= (is_h264 ? 6 : 35) && type <= (is_h264 ? 23 : 47)
      ? PAYLOAD_FITS
      : 0;
}

/* The type in a NAL unit's header, or 0xff if it is not of the base layer. */
static guint
read_type (Coding coding, const guint8 *data, gsize size)
{
  if (coding == CODING_H264)
    return size >= 1 && data[0] < 0x80 ? data[0] & 0x1f : 0xff;
  return size >= 2 && !(data[0] & 0x81) && data[1] >= 1 && data[1] <= 7
      ? data[0] >> 1
      : 0xff;
}

/* RFC 6184 and RFC 7798, without interleaving. */
static guint
read_units (Coding coding, const guint8 *data, gsize size)
{
  gboolean is_h264 = coding == CODING_H264;
  gsize at = is_h264 ? 1 : 2;
  guint type = read_type (coding, data, size), flags = 0;

  if (type == 0xff)
    return 0;
  if (type == (is_h264 ? 28 : 49) && size > at + 1) {
    gboolean starts = data[at] >> 7;

    flags = read_unit (coding, data[at] & (is_h264 ? 0x1f : 0x3f),
        data + at + 1, starts ? size - at - 1 : 0);
    return flags && !starts ? flags | PAYLOAD_CONTINUES : flags;
  }
  if (type != (is_h264 ? 24 : 48))
    return read_unit (coding, type, data + at, size - at);

  for (gsize header = at, length; at + 2 < size; at += 2 + length) {
    const guint8 *unit = data + at + 2;

    length = flowsig_read_be (data + at, 2);
    guint more = length < header || length > size - at - 2
        ? 0
        : read_unit (coding, read_type (coding, unit, length), unit + header,
              length - header);
    if (!more)
      return 0;
    flags |= more;
  }
  return at == size ? flags : 0;
}

/* RFC 7741. */
static guint
read_vp8 (const guint8 *data, gsize size)
{
  gsize at = 1;

  if (size < 2 || data[0] & 0x40)
    return 0;
  if (data[0] & 0x80) {
    guint8 has = data[at++];

    if (has & 0x80)
      at += at < size && data[at] & 0x80 ? 2 : 1;
    at += (has & 0x40 ? 1 : 0) + (has & 0x30 ? 1 : 0);
  }
  if (at >= size)
    return 0;
  if ((data[0] & 0x1f) != 0x10)
    return PAYLOAD_FITS | PAYLOAD_PICTURE | PAYLOAD_CONTINUES;
  if (data[at] & 1)
    return PAYLOAD_FITS | PAYLOAD_PICTURE;
  return at + 6 <= size && flowsig_read_be (data + at + 3, 3) == 0x9d012a
      ? PAYLOAD_FITS | PAYLOAD_PICTURE | PAYLOAD_KEY
      : 0;
}

/* RFC 3640's AAC-hbr: whole frames that fill the packet, or a piece of one. */
static guint
read_aac (const guint8 *data, gsize size)
{
  gsize bits = size > 4 ? flowsig_read_be (data, 2) : 0;
  gsize total = 2 + bits / 8;

  if (bits == 0 || bits % 16 != 0 || total >= size)
    return 0;
  for (gsize at = 2; at < 2 + bits / 8; at += 2)
    total += flowsig_read_be (data + at, 2) >> 3;
  return total == size || (bits == 16 && total > size) ? PAYLOAD_FITS : 0;
}

/* RFC 6716, section 3.1. */
static guint
get_opus_duration (const guint8 *data, gsize size)
{
  static const guint silk[] = { 480, 960, 1920, 2880 };
  guint config = data[0] >> 3, code = data[0] & 3;
  guint each = config < 12 ? silk[config % 4]
      : config < 16        ? silk[config % 2]
                           : 120u << config % 4;
  guint count = code < 3 ? (code + 3) / 2 : size > 1 ? data[1] & 0x3f : 0;

  return each * count > MAX_OPUS_DURATION || (code == 1 && size % 2 == 0)
      ? 0
      : each * count;
}

guint
payload_get_duration (Coding coding, FlowsigSlice payload)
{
  if (coding == CODING_OPUS && payload.size > 0)
    return get_opus_duration (payload.data, payload.size);
  return coding == CODING_PCMU || coding == CODING_PCMA ? (guint) payload.size
                                                        : 0;
}

guint
payload_read (Coding coding, FlowsigSlice payload)
{
  const guint8 *data = payload.data;

  if (coding == CODING_H264 || coding == CODING_H265)
    return read_units (coding, data, payload.size);
  if (coding == CODING_VP8)
    return read_vp8 (data, payload.size);
  if (coding == CODING_AAC)
    return read_aac (data, payload.size);
  if (payload_get_duration (coding, payload) == 0)
    return 0;
  return PAYLOAD_FITS |
      (coding == CODING_OPUS && data[0] & 4 ? PAYLOAD_STEREO : 0);
}
