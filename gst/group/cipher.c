/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "group/cipher.h"

#define CIPHER "aes-256-gcm"
/* In packets: a key frame's worth of reordering. */
#define REPLAY_WINDOW 1024

struct _GstFlowsigCipher
{
  GstBin *bin;
  GstElement *element;
  GstPad *sinkpad;
  GstBuffer *output;
  /* What srtpdec will ask for. */
  guint32 ssrc;
  GstCaps *key_caps;
};

static GstPadProbeReturn
catch_output (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  GstFlowsigCipher *self = data;

  gst_clear_buffer (&self->output);
  self->output = GST_PAD_PROBE_INFO_BUFFER (info);
  return GST_PAD_PROBE_HANDLED;
}

static gboolean
watch_pad (GstElement *element, GstPad *pad, gpointer self)
{
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, catch_output, self, NULL);
  return TRUE;
}

static GstFlowsigCipher *
cipher_new (const gchar *factory)
{
  GstElement *element = gst_element_factory_make (factory, NULL);

  if (!element)
    return NULL;

  GstFlowsigCipher *self = g_new0 (GstFlowsigCipher, 1);
  self->element = gst_object_ref_sink (element);
  gst_element_set_locked_state (element, TRUE);
  return self;
}

static gboolean
set_state (GstFlowsigCipher *self, GstState state)
{
  return gst_element_set_state (self->element, state) ==
      GST_STATE_CHANGE_SUCCESS;
}

/* It sends no caps: srtpenc would add its key to them, and from there the key
 * would reach logs, graphs and `gst-launch-1.0 -v`. */
static gboolean
start (GstFlowsigCipher *self, GstBin *bin)
{
  GstSegment segment;

  if (!self->sinkpad || !set_state (self, GST_STATE_PAUSED))
    return FALSE;
  gst_element_foreach_src_pad (self->element, watch_pad, self);
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_pad_send_event (self->sinkpad, gst_event_new_stream_start ("run"));
  gst_pad_send_event (self->sinkpad, gst_event_new_segment (&segment));

  /* Last, so that the application hears nothing of the above. */
  if (bin && gst_bin_add (bin, self->element))
    self->bin = bin;
  return TRUE;
}

GstFlowsigCipher *
gst_flowsig_cipher_new_encrypter (
    GstBin *bin, const GstFlowsigHeader *run, GstBuffer *key)
{
  g_autoptr (GstFlowsigCipher) self = cipher_new ("srtpenc");
  g_autoptr (GstBuffer) mki =
      gst_buffer_new_memdup (&run->mki, sizeof run->mki);

  if (!self)
    return NULL;

  GObject *object = G_OBJECT (self->element);
  gst_util_set_object_arg (object, "rtp-cipher", CIPHER);
  gst_util_set_object_arg (object, "rtcp-cipher", CIPHER);
  gst_util_set_object_arg (object, "rtp-auth", "null");
  gst_util_set_object_arg (object, "rtcp-auth", "null");
  g_object_set (object, "key", key, "mki", mki, NULL);
  self->sinkpad = gst_element_request_pad_simple (
      self->element, run->is_rtcp ? "rtcp_sink_0" : "rtp_sink_0");

  /* Stopping makes it forget that the key is new, and so not announce it. */
  if (!set_state (self, GST_STATE_PAUSED) ||
      !set_state (self, GST_STATE_READY) || !start (self, bin))
    return NULL;
  return g_steal_pointer (&self);
}

/* srtpdec looks for RTCP's SSRC in its own way, which a forger can steer. */
static GstCaps *
request_key (GstElement *element, guint ssrc, GstFlowsigCipher *self)
{
  return ssrc == self->ssrc ? gst_caps_ref (self->key_caps) : NULL;
}

GstFlowsigCipher *
gst_flowsig_cipher_new_decrypter (
    GstBin *bin, const GstFlowsigHeader *run, GstBuffer *key)
{
  g_autoptr (GstFlowsigCipher) self = cipher_new ("srtpdec");

  if (!self)
    return NULL;

  self->ssrc = run->ssrc;
  /* GStreamer logs these, key and all, if srtpdec asks for a field that is not
   * there. Given an MKI it asks for a second, so it gets none. */
  self->key_caps = gst_caps_new_simple ("application/x-srtp", "srtp-key",
      GST_TYPE_BUFFER, key, "mki", GST_TYPE_BUFFER, NULL, "srtp-cipher",
      G_TYPE_STRING, CIPHER, "srtcp-cipher", G_TYPE_STRING, CIPHER, "srtp-auth",
      G_TYPE_STRING, "null", "srtcp-auth", G_TYPE_STRING, "null", NULL);
  g_object_set (self->element, "replay-window-size", REPLAY_WINDOW, NULL);
  g_signal_connect (
      self->element, "request-key", G_CALLBACK (request_key), self);
  self->sinkpad = gst_element_get_static_pad (
      self->element, run->is_rtcp ? "rtcp_sink" : "rtp_sink");
  return start (self, bin) ? g_steal_pointer (&self) : NULL;
}

void
gst_flowsig_cipher_free (GstFlowsigCipher *self)
{
  if (self->bin)
    gst_bin_remove (self->bin, self->element);
  gst_element_set_state (self->element, GST_STATE_NULL);
  gst_clear_object (&self->sinkpad);
  gst_object_unref (self->element);
  gst_clear_caps (&self->key_caps);
  g_free (self);
}

GstBuffer *
gst_flowsig_cipher_apply (GstFlowsigCipher *self, GstBuffer *packet)
{
  if (self->key_caps) {
    packet = gst_buffer_make_writable (packet);
    gst_buffer_set_size (packet,
        (gssize) (gst_buffer_get_size (packet) - sizeof (GstFlowsigMki)));
  }
  gst_pad_chain (self->sinkpad, packet);
  return g_steal_pointer (&self->output);
}

gboolean
gst_flowsig_cipher_try (GError **error)
{
  static const guint8 zeros[GST_FLOWSIG_RUN_KEY_SIZE];
  static const guint8 rtp[16] = { 0x80, 96 };
  const GstFlowsigHeader run = { 0 };
  g_autoptr (GstBuffer) key = gst_buffer_new_memdup (zeros, sizeof zeros);
  g_autoptr (GstFlowsigCipher) encrypter =
      gst_flowsig_cipher_new_encrypter (NULL, &run, key);
  g_autoptr (GstFlowsigCipher) decrypter =
      gst_flowsig_cipher_new_decrypter (NULL, &run, key);

  if (!encrypter || !decrypter) {
    g_set_error (error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
        "GStreamer's srtp plugin is missing; install gst-plugins-bad (on "
        "Debian, gstreamer1.0-plugins-bad)");
    return FALSE;
  }

  g_autoptr (GstBuffer) packet = gst_flowsig_cipher_apply (
      encrypter, gst_buffer_new_memdup (rtp, sizeof rtp));
  if (packet)
    packet = gst_flowsig_cipher_apply (decrypter, packet);
  if (!packet)
    g_set_error (error, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_INIT,
        "GStreamer's srtp plugin cannot use AES-GCM with an MKI; it needs a "
        "libsrtp 2 that was built with OpenSSL or NSS");
  return packet != NULL;
}
