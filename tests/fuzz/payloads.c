/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* RTP payloads and SDP, alone and then signed, through to export and to
 * extract's search for key frames. */
#include "command.h"
#include "frames.h"
#include "media/media.h"
#include "payload/sdp.h"
#include "samples.h"

#include <glib/gstdio.h>

#define MAX_PACKETS 200

static const gchar *const endings[] = { "mkv", "mp4", "webm", "ts" };
static FlowsigKey *key;
static gchar *folder;

static void
check_payload (FlowsigSlice bytes)
{
  g_autoptr (GBytes) exact = fuzz_copy (bytes);
  FlowsigSlice packet = flowsig_slice_of (exact);
  Rtp rtp;

  if (!rtp_parse (packet, &rtp))
    return;
  g_assert_cmpuint (rtp.payload.size, <, packet.size);

  g_autoptr (GBytes) payload = fuzz_copy (rtp.payload);
  for (Coding coding = 0; coding < N_CODINGS; coding++) {
    guint flags = payload_read (coding, flowsig_slice_of (payload));

    g_assert_true (flags == 0 || flags & PAYLOAD_FITS);
  }
}

static void
check_sdp (const gchar *sdp, Coding coding)
{
  Description about = { 0 };

  sdp_describe (sdp, 96, coding, &about);
  if (coding == CODING_AAC && about.config)
    g_assert_true (
        about.rate > 0 && about.channels >= 1 && about.channels <= 8);
  g_clear_pointer (&about.config, g_bytes_unref);
}

/* Each chunk is a step of the clock, and then a packet. */
static GByteArray *
build_capture (FlowsigSlice input, FlowsigChaining chaining)
{
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  GByteArray *file = g_byte_array_new ();
  gint64 now = TEST_NOW;

  sample_configure (signer, chaining, FLOWSIG_CARRIAGE_TRAILER, 0);
  for (guint i = 0; input.size > 0 && i < MAX_PACKETS; i++) {
    FlowsigSlice chunk = fuzz_take_chunk (&input);
    gint64 later = now + fuzz_take_step (&chunk);
    g_autoptr (GBytes) packet =
        fuzz_copy ((FlowsigSlice){ chunk.data, MIN (chunk.size, 60000) });

    now = CLAMP (later, 0, G_MAXINT64 / 1000);
    check_payload (chunk);
    (void) !flowsig_signer_push (signer, packet, now, NULL);
  }
  (void) !flowsig_signer_flush (signer, now, NULL);

  frames_start_file (file, FORMAT_PCAP, frames_routes[0].link_type);
  for (FlowsigPacket *packet; (packet = flowsig_signer_pop (signer));) {
    g_autoptr (GBytes) data = flowsig_packet_dup_data (packet);
    g_autoptr (GPtrArray) frames = test_packets_new ();

    frames_wrap (frames, &frames_routes[0], data, 0);
    frames_add_to_file (file, FORMAT_PCAP,
        &(Frame){ flowsig_slice_of (frames->pdata[0]),
            g_bytes_get_size (frames->pdata[0]) });
    flowsig_packet_unref (packet);
  }
  return file;
}

static gchar *
save (const gchar *name, FlowsigSlice contents)
{
  gchar *path = g_build_filename (folder, name, NULL);

  g_assert_true (g_file_set_contents_full (path, contents.data,
      (gssize) contents.size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  return path;
}

#define RUN(command, ...)                                         \
  command (G_N_ELEMENTS (((const gchar *[]){ "", __VA_ARGS__ })), \
      (gchar **) (const gchar *[]){ "", __VA_ARGS__, NULL })

void
fuzz_one (FlowsigSlice input)
{
  guint job = fuzz_choose (&input, G_N_ELEMENTS (endings) + 1);
  FlowsigChaining chaining =
      fuzz_choose (&input, FLOWSIG_CHAINING_ONE_TIME_CHAIN);
  g_autofree gchar *from =
      g_strdup_printf ("--from=0.%02u", fuzz_choose (&input, 100));
  FlowsigSlice text = fuzz_take_chunk (&input);
  g_autofree gchar *sdp = g_strdup_printf (
      "m=\n%.*s", (gint) text.size, text.size ? (const gchar *) text.data : "");
  g_autoptr (GByteArray) capture = build_capture (input, chaining);
  g_autoptr (GBytes) public_key = flowsig_key_export_public (key);
  const gchar *in = fuzz_file (fuzz_array (capture));

  for (Coding coding = 1; coding < N_CODINGS; coding++)
    check_sdp (sdp, coding);

  folder = g_dir_make_tmp (NULL, NULL);
  g_autofree gchar *key_path = save ("key", flowsig_slice_of (public_key));
  g_autofree gchar *sdp_path = save ("sdp", fuzz_text (sdp));
  g_autofree gchar *out = g_strdup_printf (
      "%s/out.%s", folder, job < G_N_ELEMENTS (endings) ? endings[job] : "");
  gint status = job < G_N_ELEMENTS (endings)
      ? RUN (
            command_export, "--key", key_path, "--sdp", sdp_path, from, in, out)
      : RUN (command_extract, "--authentic", "--key", key_path, "--key-frame",
            from, in, out);

  g_autoptr (GBytes) output = fuzz_take_output ();
  fuzz_assert_text (flowsig_slice_of (output));
  g_assert_true ((g_remove (out) == 0) == (status != EXIT_UNUSABLE));
  g_assert_no_errno (g_remove (key_path));
  g_assert_no_errno (g_remove (sdp_path));
  g_assert_no_errno (g_rmdir (folder));
  g_free (folder);
}

/* `payloads` are in hex, and each that ends a frame starts with a dot. */
static void
add_seeds (const gchar *sdp, guint8 type, guint step, const gchar *payloads)
{
  g_auto (GStrv) items = g_strsplit (payloads, " ", -1);
  g_autoptr (GByteArray) seed = g_byte_array_new ();
  guint timestamp = 0;

  fuzz_put_chunk (seed, fuzz_text (sdp), fuzz_text ("\n"));
  for (guint seq = 0; seq < 3 * g_strv_length (items); seq++) {
    const gchar *item = items[seq % g_strv_length (items)];
    gboolean ends = *item == '.';
    g_autoptr (GBytes) payload = test_bytes_from_hex (item + ends);
    guint8 head[13] = { 14, 0x80, type | (ends ? 0x80 : 0), 0, (guint8) seq };

    flowsig_write_be (head + 5, 4, timestamp);
    fuzz_put_chunk (
        seed, (FlowsigSlice){ head, sizeof head }, flowsig_slice_of (payload));
    timestamp += ends ? step : 0;
  }
  for (guint job = 0; job <= G_N_ELEMENTS (endings); job++)
    fuzz_add_seed (FUZZ_BYTES (job, job, job % 2 * 5), fuzz_array (seed));
}

void
fuzz_set_up (void)
{
#if HAVE_LIBAV
  containers = &flowsig_container_module;
#endif
  key = test_key_new ("ed25519");
  add_seeds (
      "a=rtpmap:96 H264/90000\n"
      "a=fmtp:96 sprop-parameter-sets=Z0LACtp7ARAAAAMAEAAAAwMg8SJq,aM4PyA==",
      96, 3600,
      "1800156742c00ada7b011000000300100000030320f1226a000468ce0fc8 "
      "060601c480 7c858884 .7c453a26 .419a2026");
  add_seeds ("a=rtpmap:96 H265/90000\na=fmtp:96 sprop-vps=QAE=; sprop-sps=QgE=",
      96, 3600,
      "40010c01ffff01600000030090000003000003001e959809 "
      "42010101600000030090000003000003001ea02081059656924caf0168080000030008"
      "00000300c840 600100064401c171a312 620194af10 .6201541122 .0201d009");
  add_seeds ("a=rtpmap:96 VP8/90000", 96, 3600,
      "90f0800100001002009d012a10001000 .80808001aabb .10b1010005");
  add_seeds ("a=rtpmap:96 opus/48000/2", 96, 960, ".fcfffe .f30200");
  add_seeds ("a=rtpmap:96 MPEG4-GENERIC/48000/1\na=fmtp:96 config=1188", 96,
      1024, ".00100010aabb .002000080008aabb 00100010aa .00100010bb");
  add_seeds ("", 0, 4, ".ffffffff");
}
