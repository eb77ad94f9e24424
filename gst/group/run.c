/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "group/run.h"

#include <string.h>
#include <sys/random.h>

#define LABEL "flowsig srtp run 1"

#define RTP_HEADER_SIZE 12
#define RTCP_HEADER_SIZE 8
#define TAG_SIZE 16
#define SRTCP_INDEX_SIZE 4
#define MAX_PACKET_SIZE G_MAXUINT16
#define CHECK_SIZE sizeof ((GstFlowsigMki){ 0 }.check)
/* Where a run's number starts in a big-endian guint64. */
#define NUMBER_OFFSET (sizeof (guint64) - sizeof ((GstFlowsigMki){ 0 }.number))

/* RFC 5761, section 4, keeps these values of the second byte for RTCP. */
#define FIRST_RTCP_TYPE 192
#define LAST_RTCP_TYPE 223

G_STATIC_ASSERT (sizeof (GstFlowsigMki) == 24);
G_STATIC_ASSERT (FLOWSIG_GROUP_MAX_MEMBERS <= G_MAXUINT8 + 1);

/* GStreamer's macros for reading numbers assume alignment. */
#define ALIGNED _Alignas(guint32)

/* With the CSRCs and the extension. It may be more than the packet has. */
static gsize
rtp_header_size (GstBuffer *packet, guint8 first_byte)
{
  gsize size = RTP_HEADER_SIZE + 4 * (first_byte & 0x0f);
  ALIGNED guint8 extension[4] = { 0 };

  if (!(first_byte & 0x10))
    return size;
  gst_buffer_extract (packet, size, extension, sizeof extension);
  return size + sizeof extension + 4 * GST_READ_UINT16_BE (extension + 2);
}

gboolean
gst_flowsig_header_read (
    GstFlowsigHeader *header, GstBuffer *packet, gboolean encrypted)
{
  gsize size = gst_buffer_get_size (packet);
  ALIGNED guint8 start[RTP_HEADER_SIZE] = { 0 };

  gst_buffer_extract (packet, 0, start, sizeof start);
  *header = (GstFlowsigHeader){ .is_rtcp = start[1] >= FIRST_RTCP_TYPE &&
        start[1] <= LAST_RTCP_TYPE };

  gsize head =
      header->is_rtcp ? RTCP_HEADER_SIZE : rtp_header_size (packet, start[0]);
  gsize overhead = TAG_SIZE + (header->is_rtcp ? SRTCP_INDEX_SIZE : 0) +
      sizeof (GstFlowsigMki);
  gsize encrypted_size = encrypted ? size : size + overhead;
  if (start[0] >> 6 != 2 || encrypted_size < head + overhead ||
      encrypted_size > MAX_PACKET_SIZE)
    return FALSE;

  header->ssrc = GST_READ_UINT32_BE (start + (header->is_rtcp ? 4 : 8));
  if (!header->is_rtcp)
    header->index = GST_READ_UINT16_BE (start + 2);
  if (!encrypted)
    return TRUE;

  size -= sizeof (GstFlowsigMki);
  gst_buffer_extract (packet, size, &header->mki, sizeof (GstFlowsigMki));
  if (header->is_rtcp) {
    gst_buffer_extract (
        packet, size - SRTCP_INDEX_SIZE, start, SRTCP_INDEX_SIZE);
    header->index = GST_READ_UINT32_BE (start) & G_MAXINT32;
  }
  return TRUE;
}

guint64
gst_flowsig_mki_get_number (const GstFlowsigMki *mki)
{
  guint64 number = 0;

  memcpy ((guint8 *) &number + NUMBER_OFFSET, mki->number, sizeof mki->number);
  return GUINT64_FROM_BE (number);
}

/* The key, and then the check. */
static GBytes *
derive (FlowsigEpoch *epoch, const GstFlowsigHeader *header)
{
  GByteArray *text = g_byte_array_new ();
  guint8 is_rtcp = header->is_rtcp;
  guint32 ssrc = GUINT32_TO_BE (header->ssrc);

  g_byte_array_append (text, (const guint8 *) LABEL, sizeof LABEL);
  g_byte_array_append (
      text, (const guint8 *) &header->mki, offsetof (GstFlowsigMki, check));
  g_byte_array_append (text, &is_rtcp, sizeof is_rtcp);
  g_byte_array_append (text, (const guint8 *) &ssrc, sizeof ssrc);

  g_autoptr (GBytes) purpose = g_byte_array_free_to_bytes (text);
  return flowsig_epoch_derive (epoch, header->mki.sender, purpose,
      GST_FLOWSIG_RUN_KEY_SIZE + CHECK_SIZE, NULL);
}

static const guint8 *
check_in (GBytes *derived)
{
  return (const guint8 *) g_bytes_get_data (derived, NULL) +
      GST_FLOWSIG_RUN_KEY_SIZE;
}

/* Not a copy, so that it is wiped when freed. */
static GstBuffer *
key_in (GBytes *derived)
{
  g_autoptr (GBytes) key =
      g_bytes_new_from_bytes (derived, 0, GST_FLOWSIG_RUN_KEY_SIZE);

  return gst_buffer_new_wrapped_bytes (key);
}

GstBuffer *
gst_flowsig_run_begin (
    FlowsigEpoch *epoch, guint64 number, GstFlowsigHeader *header)
{
  GstFlowsigMki *mki = &header->mki;
  guint64 big_endian = GUINT64_TO_BE (number);

  memcpy (mki->epoch, flowsig_epoch_get_id (epoch), sizeof mki->epoch);
  mki->sender = flowsig_epoch_get_own_index (epoch);
  memcpy (
      mki->number, (guint8 *) &big_endian + NUMBER_OFFSET, sizeof mki->number);
  if (gst_flowsig_mki_get_number (mki) != number ||
      getentropy (mki->nonce, sizeof mki->nonce) != 0)
    return NULL;

  g_autoptr (GBytes) derived = derive (epoch, header);
  if (!derived)
    return NULL;
  memcpy (mki->check, check_in (derived), CHECK_SIZE);
  return key_in (derived);
}

GstBuffer *
gst_flowsig_run_recognize (FlowsigEpoch *epoch, const GstFlowsigHeader *header)
{
  volatile guint8 difference = 0;

  if (header->mki.sender >= flowsig_epoch_get_size (epoch))
    return NULL;

  g_autoptr (GBytes) derived = derive (epoch, header);
  if (!derived)
    return NULL;
  /* In constant time. */
  for (gsize i = 0; i < CHECK_SIZE; i++)
    difference |= header->mki.check[i] ^ check_in (derived)[i];
  return difference == 0 ? key_in (derived) : NULL;
}
