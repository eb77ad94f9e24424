/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-flowencrypt
 * @title: flowencrypt
 * @see_also: flowdecrypt, flowsign, srtpenc
 *
 * Encrypts RTP and RTCP for the present members of a group, who agree on a
 * secret among themselves. It blocks while they have none.
 *
 * |[
 * gst-launch-1.0 videotestsrc is-live=true ! x264enc tune=zerolatency !
 * rtph264pay mtu=1200 config-interval=-1 ! flowencrypt group=call
 * key-file=ann.key trusted-file=members ! udpsink host=127.0.0.1 port=5004
 * ]|
 */
#include "group/cipher.h"
#include "group/bin.h"

#include <string.h>

#define GST_TYPE_FLOWSIG_ENCRYPT (gst_flowsig_encrypt_get_type ())
G_DECLARE_FINAL_TYPE (
    GstFlowEncrypt, gst_flowsig_encrypt, GST, FLOWSIG_ENCRYPT, GstFlowGroupBin)

typedef struct
{
  gint64 stream;
  guint64 number;
  guint32 last_index;
  GstFlowsigCipher *cipher;
} Run;

struct _GstFlowEncrypt
{
  GstFlowGroupBin parent;

  /* Each stream's latest Run, all of this epoch. */
  GHashTable *runs;
  guint8 epoch_id[FLOWSIG_EPOCH_ID_SIZE];
};

G_DEFINE_FINAL_TYPE (
    GstFlowEncrypt, gst_flowsig_encrypt, GST_TYPE_FLOWSIG_GROUP_BIN)
GST_ELEMENT_REGISTER_DEFINE (
    flowencrypt, "flowencrypt", GST_RANK_NONE, GST_TYPE_FLOWSIG_ENCRYPT);

static void
run_free (gpointer data)
{
  Run *run = data;

  gst_flowsig_cipher_free (run->cipher);
  g_free (run);
}

static gint64
stream_of (const GstFlowsigHeader *header)
{
  return (gint64) header->is_rtcp << 32 | header->ssrc;
}

static gboolean
is_abandoned (gpointer stream, gpointer run, gpointer runs_begun)
{
  return *(guint64 *) runs_begun - ((Run *) run)->number >
      GST_FLOWSIG_SENDER_RUNS;
}

/* Returns the epoch to send with, or NULL, and ends the runs of any other. */
static FlowsigEpoch *
follow_epoch (GstFlowEncrypt *self, guint64 *runs_begun)
{
  FlowsigEpoch *epoch =
      gst_flowsig_seat_dup_epoch (self->parent.seat, runs_begun);
  const guint8 *id = epoch ? flowsig_epoch_get_id (epoch) : NULL;

  if (!id || memcmp (self->epoch_id, id, FLOWSIG_EPOCH_ID_SIZE) != 0)
    g_hash_table_remove_all (self->runs);
  if (id)
    memcpy (self->epoch_id, id, FLOWSIG_EPOCH_ID_SIZE);
  return epoch;
}

static Run *
begin_run (GstFlowEncrypt *self, FlowsigEpoch *epoch, GstFlowsigHeader *header)
{
  guint64 number = gst_flowsig_seat_begin_run (self->parent.seat);
  guint64 runs_begun = number + 1;
  g_autoptr (GstBuffer) key = gst_flowsig_run_begin (epoch, number, header);
  GstFlowsigCipher *cipher = key
      ? gst_flowsig_cipher_new_encrypter (GST_BIN (self), header, key)
      : NULL;

  if (!cipher)
    return NULL;

  Run *run = g_new (Run, 1);
  *run = (Run){ stream_of (header), number, header->index, cipher };
  g_hash_table_foreach_remove (self->runs, is_abandoned, &runs_begun);
  g_hash_table_replace (self->runs, &run->stream, run);
  gst_flowsig_group_bin_count_run (&self->parent);
  return run;
}

static GstFlowsigOutcome
convert (GstFlowGroupBin *bin, GstBuffer **packet)
{
  GstFlowEncrypt *self = GST_FLOWSIG_ENCRYPT (bin);
  GstFlowsigHeader header;
  guint64 runs_begun;

  if (!gst_flowsig_header_read (&header, *packet, FALSE))
    return GST_FLOWSIG_OUTCOME_MALFORMED;

  g_autoptr (FlowsigEpoch) epoch = follow_epoch (self, &runs_begun);
  if (!epoch)
    return GST_FLOWSIG_OUTCOME_NO_KEY;

  gint64 stream = stream_of (&header);
  Run *run = g_hash_table_lookup (self->runs, &stream);
  /* A sequence number that does not rise would repeat keystream, or need a
   * rollover counter. srtpenc numbers RTCP itself. */
  if (!run || is_abandoned (NULL, run, &runs_begun) ||
      (!header.is_rtcp && header.index <= run->last_index))
    run = begin_run (self, epoch, &header);
  if (!run)
    return GST_FLOWSIG_OUTCOME_FAILED;

  run->last_index = header.index;
  *packet = gst_flowsig_cipher_apply (run->cipher, *packet);
  if (*packet)
    return GST_FLOWSIG_OUTCOME_PASSED;
  g_hash_table_remove (self->runs, &stream);
  return GST_FLOWSIG_OUTCOME_FAILED;
}

static void
prune (GstFlowGroupBin *bin)
{
  guint64 runs_begun;
  FlowsigEpoch *epoch = follow_epoch (GST_FLOWSIG_ENCRYPT (bin), &runs_begun);

  g_clear_pointer (&epoch, flowsig_epoch_unref);
}

static void
stop (GstFlowGroupBin *bin)
{
  g_hash_table_remove_all (GST_FLOWSIG_ENCRYPT (bin)->runs);
}

static void
gst_flowsig_encrypt_finalize (GObject *object)
{
  g_hash_table_unref (GST_FLOWSIG_ENCRYPT (object)->runs);

  G_OBJECT_CLASS (gst_flowsig_encrypt_parent_class)->finalize (object);
}

static void
gst_flowsig_encrypt_class_init (GstFlowEncryptClass *klass)
{
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstFlowGroupBinClass *bin_class = &klass->parent_class;

  G_OBJECT_CLASS (klass)->finalize = gst_flowsig_encrypt_finalize;

  gst_flowsig_add_templates (
      element_class, GST_FLOWSIG_PLAIN_CAPS, GST_FLOWSIG_ENCRYPTED_CAPS);
  gst_element_class_set_static_metadata (element_class, "RTP group encrypter",
      "Filter/Network/SRTP", "Encrypts RTP for the present members of a group",
      "The flowsig authors");

  bin_class->stats_name = "application/x-flowencrypt-stats";
  bin_class->outcome_names[GST_FLOWSIG_OUTCOME_PASSED] = "encrypted";
  bin_class->outcome_names[GST_FLOWSIG_OUTCOME_MALFORMED] = "malformed";
  bin_class->outcome_names[GST_FLOWSIG_OUTCOME_FAILED] = "failed";
  bin_class->waits_for_key = TRUE;
  bin_class->convert = convert;
  bin_class->prune = prune;
  bin_class->stop = stop;
}

static void
gst_flowsig_encrypt_init (GstFlowEncrypt *self)
{
  self->runs =
      g_hash_table_new_full (g_int64_hash, g_int64_equal, NULL, run_free);
}
