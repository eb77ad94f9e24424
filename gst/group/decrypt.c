/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-flowdecrypt
 * @title: flowdecrypt
 * @see_also: flowencrypt, flowverify, srtpdec
 *
 * Decrypts what the members of a group send with flowencrypt, and drops
 * everything else.
 *
 * |[
 * gst-launch-1.0 udpsrc port=5004
 * caps=application/x-srtp,media=video,encoding-name=H264,clock-rate=90000 !
 * flowdecrypt group=call key-file=bob.key trusted-file=members !
 * rtpjitterbuffer ! rtph264depay ! decodebin ! autovideosink
 * ]|
 */
#include "group/cipher.h"
#include "group/epochs.h"
#include "group/bin.h"

#include <string.h>

#define MAX_CIPHERS 1024

#define GST_TYPE_FLOWSIG_DECRYPT (gst_flowsig_decrypt_get_type ())
G_DECLARE_FINAL_TYPE (
    GstFlowDecrypt, gst_flowsig_decrypt, GST, FLOWSIG_DECRYPT, GstFlowGroupBin)

/* A run outlives its cipher, so that losing the cipher's replay window does
 * not reopen it. */
typedef struct
{
  GstFlowsigHeader header;
  /* One more than the highest index decrypted. */
  guint32 end;
  /* The indices below this belonged to an earlier cipher. */
  guint32 floor;
  GstFlowsigCipher *cipher;
  /* In `ciphers`, while it has one. */
  GList link;
} Run;

typedef struct
{
  guint64 newest;
  /* By number, modulo the size. */
  Run *runs[GST_FLOWSIG_RECEIVER_RUNS];
} Sender;

/* What has been heard under one epoch. Only its ciphers hold secrets. */
typedef struct
{
  guint8 id[FLOWSIG_EPOCH_ID_SIZE];
  Sender *senders[FLOWSIG_GROUP_MAX_MEMBERS];
} History;

struct _GstFlowDecrypt
{
  GstFlowGroupBin parent;

  GList *histories;
  /* The runs that have a cipher, with the first to lose it at the tail. */
  GQueue ciphers;
};

G_DEFINE_FINAL_TYPE (
    GstFlowDecrypt, gst_flowsig_decrypt, GST_TYPE_FLOWSIG_GROUP_BIN)
GST_ELEMENT_REGISTER_DEFINE (
    flowdecrypt, "flowdecrypt", GST_RANK_NONE, GST_TYPE_FLOWSIG_DECRYPT);

static void
drop_cipher (GstFlowDecrypt *self, Run *run)
{
  g_queue_unlink (&self->ciphers, &run->link);
  g_clear_pointer (&run->cipher, gst_flowsig_cipher_free);
  run->floor = run->end;
}

static void
run_free (GstFlowDecrypt *self, Run *run)
{
  if (run && run->cipher)
    drop_cipher (self, run);
  g_free (run);
}

static void
forget_history (GstFlowDecrypt *self, History *history)
{
  for (gsize i = 0; i < G_N_ELEMENTS (history->senders); i++) {
    Sender *sender = history->senders[i];

    for (gsize n = 0; sender && n < G_N_ELEMENTS (sender->runs); n++)
      run_free (self, sender->runs[n]);
    g_free (sender);
  }
  self->histories = g_list_remove (self->histories, history);
  g_free (history);
}

static void
drop_ciphers_of (GstFlowDecrypt *self, const History *history)
{
  for (GList *link = self->ciphers.head, *next; link; link = next) {
    Run *run = link->data;

    next = link->next;
    if (memcmp (run->header.mki.epoch, history->id,
            sizeof run->header.mki.epoch) == 0)
      drop_cipher (self, run);
  }
}

/* `index` is that of one of the epoch's members. */
static Sender *
get_sender (GstFlowDecrypt *self, FlowsigEpoch *epoch, guint index)
{
  const guint8 *id = flowsig_epoch_get_id (epoch);
  History *history = NULL;

  for (GList *link = self->histories; link && !history; link = link->next) {
    if (memcmp (((History *) link->data)->id, id, FLOWSIG_EPOCH_ID_SIZE) == 0)
      history = link->data;
  }
  if (!history) {
    history = g_new0 (History, 1);
    memcpy (history->id, id, FLOWSIG_EPOCH_ID_SIZE);
    self->histories = g_list_prepend (self->histories, history);
  }
  if (!history->senders[index])
    history->senders[index] = g_new0 (Sender, 1);
  return history->senders[index];
}

static gboolean
is_same_run (const GstFlowsigHeader *a, const GstFlowsigHeader *b)
{
  return a->is_rtcp == b->is_rtcp && a->ssrc == b->ssrc &&
      memcmp (&a->mki, &b->mki, sizeof a->mki) == 0;
}

static gboolean
give_cipher (GstFlowDecrypt *self, Run *run, GstBuffer *key)
{
  run->cipher =
      gst_flowsig_cipher_new_decrypter (GST_BIN (self), &run->header, key);
  if (!run->cipher)
    return FALSE;
  if (self->ciphers.length == MAX_CIPHERS)
    drop_cipher (self, self->ciphers.tail->data);
  /* Until it has decrypted a packet, it is the first to go. */
  g_queue_push_tail_link (&self->ciphers, &run->link);
  return TRUE;
}

/* If the packet may be tried, `found` gets its run, with a cipher. */
static GstFlowsigOutcome
find_run (GstFlowDecrypt *self, FlowsigEpoch *epoch,
    const GstFlowsigHeader *header, Run **found)
{
  if (header->mki.sender >= flowsig_epoch_get_size (epoch))
    return GST_FLOWSIG_OUTCOME_FAILED;

  Sender *sender = get_sender (self, epoch, header->mki.sender);
  guint64 number = gst_flowsig_mki_get_number (&header->mki);
  Run **slot = &sender->runs[number % GST_FLOWSIG_RECEIVER_RUNS];
  gboolean known =
      *slot && gst_flowsig_mki_get_number (&(*slot)->header.mki) == number;

  if (known && !is_same_run (&(*slot)->header, header))
    return GST_FLOWSIG_OUTCOME_FAILED;
  if (number + GST_FLOWSIG_RECEIVER_RUNS <= sender->newest ||
      (known && header->index < (*slot)->floor))
    return GST_FLOWSIG_OUTCOME_TOO_OLD;

  if (!known || !(*slot)->cipher) {
    g_autoptr (GstBuffer) key = gst_flowsig_run_recognize (epoch, header);

    if (!key)
      return GST_FLOWSIG_OUTCOME_FAILED;
    if (!known) {
      /* The run that had this slot is now too far behind to come back. */
      run_free (self, *slot);
      *slot = g_new (Run, 1);
      **slot = (Run){ .header = *header, .link.data = *slot };
      sender->newest = MAX (sender->newest, number);
      gst_flowsig_group_bin_count_run (&self->parent);
    }
    if (!give_cipher (self, *slot, key))
      return GST_FLOWSIG_OUTCOME_FAILED;
  }
  *found = *slot;
  return GST_FLOWSIG_OUTCOME_PASSED;
}

static GstFlowsigOutcome
convert (GstFlowGroupBin *bin, GstBuffer **packet)
{
  GstFlowDecrypt *self = GST_FLOWSIG_DECRYPT (bin);
  GstFlowsigHeader header;
  Run *run = NULL;

  if (!gst_flowsig_header_read (&header, *packet, TRUE))
    return GST_FLOWSIG_OUTCOME_MALFORMED;

  g_autoptr (FlowsigEpoch) epoch = gst_flowsig_seat_find_epoch (
      bin->seat, header.mki.epoch, sizeof header.mki.epoch);
  if (!epoch)
    return GST_FLOWSIG_OUTCOME_NO_KEY;

  GstFlowsigOutcome outcome = find_run (self, epoch, &header, &run);
  if (outcome != GST_FLOWSIG_OUTCOME_PASSED)
    return outcome;

  *packet = gst_flowsig_cipher_apply (run->cipher, *packet);
  if (!*packet)
    return GST_FLOWSIG_OUTCOME_FAILED;
  run->end = MAX (run->end, header.index + 1);
  g_queue_unlink (&self->ciphers, &run->link);
  g_queue_push_head_link (&self->ciphers, &run->link);
  return GST_FLOWSIG_OUTCOME_PASSED;
}

/* A history stays while any member here holds its epoch, because the element
 * may be given that member's group and key. */
static void
prune (GstFlowGroupBin *bin)
{
  GstFlowDecrypt *self = GST_FLOWSIG_DECRYPT (bin);

  for (GList *link = self->histories, *next; link; link = next) {
    History *history = link->data;
    g_autoptr (FlowsigEpoch) epoch = gst_flowsig_seat_find_epoch (
        bin->seat, history->id, sizeof history->id);

    next = link->next;
    if (epoch)
      continue;
    if (gst_flowsig_epoch_is_held (history->id))
      drop_ciphers_of (self, history);
    else
      forget_history (self, history);
  }
}

/* The histories stay: another element may keep the member and its epoch. */
static void
stop (GstFlowGroupBin *bin)
{
  GstFlowDecrypt *self = GST_FLOWSIG_DECRYPT (bin);

  while (self->ciphers.head)
    drop_cipher (self, self->ciphers.head->data);
}

static void
gst_flowsig_decrypt_finalize (GObject *object)
{
  GstFlowDecrypt *self = GST_FLOWSIG_DECRYPT (object);

  while (self->histories)
    forget_history (self, self->histories->data);

  G_OBJECT_CLASS (gst_flowsig_decrypt_parent_class)->finalize (object);
}

static void
gst_flowsig_decrypt_class_init (GstFlowDecryptClass *klass)
{
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstFlowGroupBinClass *bin_class = &klass->parent_class;

  G_OBJECT_CLASS (klass)->finalize = gst_flowsig_decrypt_finalize;

  /* Whatever a source calls its packets, only encrypted ones pass. */
  gst_flowsig_add_templates (element_class,
      GST_FLOWSIG_ENCRYPTED_CAPS "; " GST_FLOWSIG_PLAIN_CAPS,
      GST_FLOWSIG_PLAIN_CAPS);
  gst_element_class_set_static_metadata (element_class, "RTP group decrypter",
      "Filter/Network/SRTP", "Decrypts RTP from the members of a group",
      "The flowsig authors");

  bin_class->stats_name = "application/x-flowdecrypt-stats";
  bin_class->outcome_names[GST_FLOWSIG_OUTCOME_PASSED] = "decrypted";
  bin_class->outcome_names[GST_FLOWSIG_OUTCOME_MALFORMED] = "malformed";
  bin_class->outcome_names[GST_FLOWSIG_OUTCOME_NO_KEY] = "no-key";
  bin_class->outcome_names[GST_FLOWSIG_OUTCOME_TOO_OLD] = "too-old";
  bin_class->outcome_names[GST_FLOWSIG_OUTCOME_FAILED] = "failed";
  bin_class->convert = convert;
  bin_class->prune = prune;
  bin_class->stop = stop;
}

static void
gst_flowsig_decrypt_init (GstFlowDecrypt *self)
{
  g_queue_init (&self->ciphers);
}
