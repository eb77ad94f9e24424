/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "frames.h"

#include <netinet/in.h>

#define MACS "020000000001 020000000002"
#define IPV6_HOST "20010db8 00000000 00000000 0000000"
#define FIRST_FRAGMENT_SIZE 16

const Route frames_routes[N_ROUTES] = {
  { LINK_ETHERNET, FALSE, MACS "0800", "" },
  { LINK_ETHERNET, TRUE, MACS "88a8 0001 8100 0002 86dd", "" },
  { LINK_COOKED, FALSE, "0000 0001 0006 0200000000010000 0800",
      "01 830704 c0000209" },
  { LINK_COOKED_V2, TRUE, "86dd 0000 00000001 0001 00 06 0200000000010000",
      "02 04 01 00000000" IPV6_HOST "9" },
  { LINK_NULL, FALSE, "02000000", "" },
  { LINK_LOOP, TRUE, "0000001e", "" },
  { LINK_RAW, FALSE, "", "" },
  { LINK_IPV4, FALSE, "", "" },
  { LINK_IPV6, TRUE, "", "" },
};

G_GNUC_PRINTF (2, 3)
static void
put_hex (GByteArray *to, const gchar *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree gchar *hex = g_strdup_vprintf (format, arguments);
  va_end (arguments);

  g_autoptr (GBytes) bytes = test_bytes_from_hex (hex);
  fuzz_put (to, flowsig_slice_of (bytes));
}

static void
put_word (GByteArray *to, guint64 value)
{
  flowsig_write_be (flowsig_byte_array_grow (to, 4), 4, value);
}

void
frames_start_file (GByteArray *file, Format format, gint link_type)
{
  if (format == FORMAT_PCAP)
    put_hex (file, "a1b23c4d 00020004 00000000 00000000 00040000 %08x",
        (guint) link_type);
  if (format == FORMAT_RTPDUMP) {
    fuzz_put (file, (FlowsigSlice){ RTPDUMP_MAGIC, strlen (RTPDUMP_MAGIC) });
    put_hex (file, "0a 65000000 00000000 00000000 00000000");
  }
  if (format == FORMAT_PCAPNG)
    put_hex (file,
        "0a0d0d0a 0000001c 1a2b3c4d 00010000 ffffffffffffffff 0000001c"
        "00000001 00000020 %04x0000 00040000 00090001 09000000 00000000 "
        "00000020",
        (guint) link_type);
}

void
frames_add_to_file (GByteArray *file, Format format, const Frame *frame)
{
  gsize size = frame->bytes.size;
  gsize padding = -size % 4;
  gsize block_size = 32 + size + padding;

  if (format == FORMAT_RFC_4571 || format == FORMAT_RTPDUMP) {
    if (format == FORMAT_RTPDUMP)
      put_hex (file, "%04zx %04zx 00000001", RTPDUMP_RECORD_SIZE + size,
          frame->wire_size);
    else
      put_hex (file, "%04zx", size);
    fuzz_put (file, frame->bytes);
    return;
  }
  if (format == FORMAT_PCAP) {
    put_word (file, frame->nanoseconds / NANOSECONDS_A_SECOND);
    put_word (file, frame->nanoseconds % NANOSECONDS_A_SECOND);
  } else {
    put_word (file, 6);
    put_word (file, block_size);
    put_word (file, 0);
    put_word (file, frame->nanoseconds >> 32);
    put_word (file, frame->nanoseconds);
  }
  put_word (file, size);
  put_word (file, frame->wire_size);
  fuzz_put (file, frame->bytes);
  if (format == FORMAT_PCAPNG) {
    fuzz_put (file, (FlowsigSlice){ "\0\0\0", padding });
    put_word (file, block_size);
  }
}

static GBytes *
frame_new (const Route *route, guint protocol, FlowsigSlice payload, guint id,
    guint offset, guint more)
{
  g_autoptr (GBytes) options = test_bytes_from_hex (route->options);
  gsize options_size = g_bytes_get_size (options);
  GByteArray *frame = g_byte_array_new ();

  put_hex (frame, "%s", route->link);
  if (route->is_ipv6) {
    guint next = id ? IPPROTO_FRAGMENT : protocol;

    put_hex (frame, "60000000 %04zx %02x 40" IPV6_HOST "1" IPV6_HOST "2",
        (options_size ? options_size + 1 : 0) + (id ? 8 : 0) + payload.size,
        options_size ? IPPROTO_ROUTING : next);
    if (options_size)
      put_hex (frame, "%02x %s", next, route->options);
    if (id)
      put_hex (frame, "1100 %04x %08x", offset | more, id);
  } else {
    put_hex (frame, "4%zx00 %04zx %04x %04x 40%02x 0000 c0000201 c0000202 %s",
        5 + options_size / 4, 20 + options_size + payload.size, id,
        more << 13 | offset / 8, protocol, route->options);
  }
  fuzz_put (frame, payload);
  return g_byte_array_free_to_bytes (frame);
}

void
frames_wrap (
    GPtrArray *frames, const Route *route, GBytes *packet, guint fragment_id)
{
  g_autoptr (GByteArray) udp = g_byte_array_new ();
  guint cut = fragment_id ? FIRST_FRAGMENT_SIZE : 0;

  put_hex (udp, "138c 138c %04zx 0000", 8 + g_bytes_get_size (packet));
  fuzz_put (udp, flowsig_slice_of (packet));
  if (cut > 0)
    g_ptr_array_add (frames,
        frame_new (route, IPPROTO_UDP, (FlowsigSlice){ udp->data, cut },
            fragment_id, 0, 1));
  g_ptr_array_add (frames,
      frame_new (route, IPPROTO_UDP,
          (FlowsigSlice){ udp->data + cut, udp->len - cut }, fragment_id, cut,
          0));
}

void
frames_add_segment (GPtrArray *frames, const Route *route, GBytes *bytes,
    guint twist, guint32 *seq)
{
  g_autoptr (GByteArray) tcp = g_byte_array_new ();

  *seq += (guint32) (4 * (gint8) (twist & ~1U));
  put_hex (tcp, "022a 138c %08x 00000000 50%02x ffff 00000000",
      *seq - (twist & 1), twist & 1 ? 0x02 : 0x10);
  fuzz_put (tcp, flowsig_slice_of (bytes));
  *seq += (guint32) g_bytes_get_size (bytes);
  g_ptr_array_add (
      frames, frame_new (route, IPPROTO_TCP, fuzz_array (tcp), 0, 0, 0));
}
