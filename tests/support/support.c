/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support.h"

GBytes *
test_bytes_from_hex (const gchar *hex)
{
  GByteArray *bytes = g_byte_array_new ();

  for (; *hex; hex++) {
    if (*hex == ' ')
      continue;
    g_assert_true (g_ascii_isxdigit (hex[0]) && g_ascii_isxdigit (hex[1]));

    guint8 byte = (guint8) (g_ascii_xdigit_value (hex[0]) * 16 +
        g_ascii_xdigit_value (hex[1]));
    g_byte_array_append (bytes, &byte, 1);
    hex++;
  }
  return g_byte_array_free_to_bytes (bytes);
}

gchar *
test_bytes_to_hex (GBytes *bytes)
{
  GString *hex = g_string_new (NULL);
  gsize size;
  const guint8 *data = g_bytes_get_data (bytes, &size);

  for (gsize i = 0; i < size; i++)
    g_string_append_printf (hex, "%02x", data[i]);
  return g_string_free (hex, FALSE);
}

GPtrArray *
test_packets_new (void)
{
  return g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
}

GBytes *
test_rtp_new (TestRtp rtp)
{
  g_autofree gchar *hex = g_strdup_printf ("%02x%02x%04x%08x%08x%s",
      0x80 | (rtp.padded ? 0x20 : 0) | (rtp.extension ? 0x10 : 0),
      96 | (rtp.marker ? 0x80 : 0), rtp.seq, rtp.seq * 90u, rtp.ssrc,
      rtp.extension ? rtp.extension : "");
  GByteArray *packet = g_bytes_unref_to_array (test_bytes_from_hex (hex));
  guint start = packet->len;

  g_byte_array_set_size (packet, start + (guint) rtp.payload_size);
  for (gsize i = 0; i < rtp.payload_size; i++)
    packet->data[start + i] = (guint8) (rtp.seq + 7 * i);
  return g_byte_array_free_to_bytes (packet);
}

GPtrArray *
test_rtp_stream_new (TestRtp first, guint count)
{
  GPtrArray *packets = test_packets_new ();

  for (; packets->len < count; first.seq++)
    g_ptr_array_add (packets, test_rtp_new (first));
  return packets;
}

GBytes *
test_rtp_drop_padding (GBytes *packet)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (packet, &size);
  gsize start = size > 0 ? 16 + 4 * (data[0] & 0x0f) : 16;

  if (size < start || !(data[0] & 0x10) ||
      (data[start - 4] != 0xbe && data[start - 4] != 0x10))
    return g_bytes_ref (packet);

  gboolean one_byte = data[start - 4] == 0xbe;
  gsize end = start + (gsize) 4 * (data[start - 2] << 8 | data[start - 1]);
  GByteArray *packed = g_byte_array_append (g_byte_array_new (), data, start);

  g_assert_cmpuint (end, <=, size);
  for (gsize at = start, length; at < end; at += MAX (length, 1)) {
    if (data[at] == 0)
      length = 0;
    else
      length = 2 + (one_byte ? data[at] & 0x0f : data[at + 1]);
    g_assert_cmpuint (at + length, <=, end);
    g_byte_array_append (packed, data + at, length);
  }
  g_byte_array_append (packed, (const guint8 *) "\0\0\0", -packed->len % 4);
  packed->data[start - 2] = (packed->len - start) / 4 >> 8;
  packed->data[start - 1] = (packed->len - start) / 4;
  g_byte_array_append (packed, data + end, size - end);
  return g_byte_array_free_to_bytes (packed);
}

FlowsigKey *
test_key_new (const gchar *scheme)
{
  g_autoptr (GError) error = NULL;
  FlowsigKey *key = flowsig_key_generate (scheme, 0, &error);

  g_assert_no_error (error);
  return key;
}

FlowsigKeyring *
test_keyring_new (FlowsigKey *key)
{
  FlowsigKeyring *keyring = flowsig_keyring_new ();

  g_assert_true (flowsig_keyring_add (keyring, key, NULL));
  return keyring;
}

FlowsigSigner *
test_signer_new (FlowsigKey *key, const gchar *context)
{
  g_autoptr (GError) error = NULL;
  FlowsigSigner *signer = flowsig_signer_new (key, context, &error);

  g_assert_no_error (error);
  return signer;
}

FlowsigVerifier *
test_verifier_new (FlowsigKey *key, const gchar *context)
{
  g_autoptr (FlowsigKeyring) keyring = test_keyring_new (key);
  FlowsigVerifier *verifier = flowsig_verifier_new (keyring, context);

  flowsig_verifier_set_max_failed_checks (verifier, 0);
  return verifier;
}

GPtrArray *
test_sign (FlowsigSigner *signer, GPtrArray *packets, gint64 now)
{
  GPtrArray *output = test_packets_new ();
  g_autoptr (GError) error = NULL;

  for (guint i = 0; i < packets->len; i++) {
    flowsig_signer_push (signer, packets->pdata[i], now, &error);
    g_assert_no_error (error);
  }
  flowsig_signer_flush (signer, now, &error);
  g_assert_no_error (error);

  for (FlowsigPacket *packet; (packet = flowsig_signer_pop (signer));) {
    g_ptr_array_add (output, flowsig_packet_dup_data (packet));
    flowsig_packet_unref (packet);
  }
  g_assert_cmpuint (output->len, ==, packets->len);
  return output;
}

FlowsigPacket *
test_pop_judged (FlowsigVerifier *verifier)
{
  FlowsigPacket *judged = flowsig_verifier_pop (verifier);

  if (judged)
    return judged;
  flowsig_verifier_flush (verifier);
  judged = flowsig_verifier_pop (verifier);
  g_assert_nonnull (judged);
  g_assert_true (flowsig_packet_is_linked (judged));
  test_assert_verdict (flowsig_packet_get_verdict (judged), UNPROVED);
  return judged;
}

FlowsigVerdict
test_judge (
    FlowsigVerifier *verifier, GBytes *packet, gint64 now, GBytes **original)
{
  flowsig_verifier_push (verifier, packet, now);

  g_autoptr (FlowsigPacket) judged = test_pop_judged (verifier);
  if (original)
    *original = flowsig_packet_dup_data (judged);
  return flowsig_packet_get_verdict (judged);
}

GBytes *
test_frame_new (FlowsigCodec codec, guint number)
{
  static const gchar *const starts[][2] = {
    [FLOWSIG_CODEC_H264] = { "00000001 419a",
        TEST_SPS TEST_PPS "00000001 658884" },
    [FLOWSIG_CODEC_H265] = { "00000001 0201d0",
        "00000001 40010c01 00000001 "
        "42010101600000030090000003000003001ea0142061"
        "6595 00000001 4401c172 00000001 2601af" },
    [FLOWSIG_CODEC_VP8] = { "110000", "100000 9d012a a0006000" },
    [FLOWSIG_CODEC_OPUS] = { "fc", "fc" },
    [FLOWSIG_CODEC_AAC] = { "fff14c8001bffc 21", "fff14c8001bffc 21" },
  };
  g_autofree gchar *hex = g_strdup_printf (
      "%s a5 %06x 80", starts[codec][number % 10 == 0], 0x808080 + number);

  return test_bytes_from_hex (hex);
}
