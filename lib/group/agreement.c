/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "group/agreement.h"

#include <openssl/crypto.h>

static const FlowsigDigest *
transcript_after (const FlowsigAgreement *agreement, guint steps)
{
  return &g_array_index (agreement->transcript, FlowsigDigest, steps);
}

static guint
count_steps (const FlowsigAgreement *agreement)
{
  return agreement->transcript->len - 1;
}

static void
send_message (FlowsigAgreement *agreement, FlowsigGroupMessageType type,
    FlowsigSlice body)
{
  const FlowsigGroupMessage message = { .type = type,
    .sequence = agreement->sent++,
    .heard = count_steps (agreement),
    .transcript = *transcript_after (agreement, count_steps (agreement)),
    .body = body };

  g_queue_push_tail (agreement->outbox, flowsig_group_message_write (&message));
}

/* What shows that this member has the epoch's secret. */
static gboolean
make_tag (const FlowsigEpoch *epoch, guint member, FlowsigDigest *tag)
{
  const FlowsigMemberId *id = &epoch->members[member].id;

  return flowsig_derive (&epoch->secret, &epoch->id, "flowsig confirmation",
      (FlowsigSlice){ id, sizeof *id }, tag->data, sizeof *tag);
}

static gboolean
confirm (FlowsigAgreement *agreement)
{
  FlowsigEpoch *epoch = agreement->epoch;
  FlowsigDigest tag;

  epoch->id = *transcript_after (agreement, count_steps (agreement));
  gboolean derived =
      flowsig_derive (&agreement->run.secret, &epoch->id, "flowsig epoch",
          (FlowsigSlice){ 0 }, epoch->secret.data, sizeof epoch->secret);
  flowsig_secret_wipe (&agreement->run.secret);
  if (!derived || !make_tag (epoch, epoch->self, &tag))
    return FALSE;
  send_message (agreement, FLOWSIG_GROUP_CONFIRMATION,
      (FlowsigSlice){ &tag, sizeof tag });
  return TRUE;
}

/* Sends what the protocol has made, unless anything has gone wrong. */
static void
follow_up (FlowsigAgreement *agreement)
{
  FlowsigRun *run = &agreement->run;

  agreement->has_failed |= run->curve->failed;
  while (run->steps.length > 0) {
    g_autoptr (GByteArray) step = g_queue_pop_head (&run->steps);

    if (!agreement->has_failed)
      send_message (agreement, FLOWSIG_GROUP_STEP,
          (FlowsigSlice){ step->data, step->len });
  }
  if (run->is_finished && !agreement->has_failed)
    agreement->has_failed = !confirm (agreement);
}

static void
enrol (FlowsigAgreement *agreement, const FlowsigPeer *peer)
{
  FlowsigEpoch *epoch = agreement->epoch;
  FlowsigMember *member = &epoch->members[peer->index];
  FlowsigRun *run = &agreement->run;
  guint8 address[FLOWSIG_ADDRESS_SIZE];
  FlowsigDigest id;

  flowsig_write_be (address, sizeof address, peer->address);
  flowsig_digest (&id, "flowsig member", { address, sizeof address },
      { &peer->hello.fingerprint, sizeof peer->hello.fingerprint },
      { peer->hello.instance, sizeof peer->hello.instance });
  *member =
      (FlowsigMember){ peer->address, .key = flowsig_key_ref (peer->key) };
  memcpy (&member->id, &id, sizeof member->id);
  epoch->number =
      MAX (epoch->number, MIN (peer->hello.epoch_number, G_MAXUINT64 - 1) + 1);

  run->ids[peer->index] = member->id;
  run->parts[peer->index] = peer->part;
  flowsig_digest (&run->view_id, "flowsig view",
      { &run->view_id, sizeof run->view_id },
      { &peer->hello_digest, sizeof peer->hello_digest });
}

/* Whether all who claim this member's last epoch were in it. */
static gboolean
is_own_part_true (const FlowsigRun *run, const FlowsigAgreement *previous)
{
  for (guint i = 0; i < run->size; i++)
    if (i != run->self && run->parts[i] == run->parts[run->self] &&
        !(previous && flowsig_epoch_has_member (previous->epoch, &run->ids[i])))
      return FALSE;
  return TRUE;
}

FlowsigAgreement *
flowsig_agreement_new (const FlowsigProtocol *protocol, FlowsigCurve *curve,
    const GPtrArray *chosen, guint self, const FlowsigAgreement *previous,
    GQueue *outbox)
{
  FlowsigAgreement *agreement = g_new0 (FlowsigAgreement, 1);
  FlowsigRun *run = &agreement->run;

  agreement->protocol = protocol;
  agreement->outbox = outbox;
  agreement->epoch = flowsig_epoch_new (chosen->len);
  agreement->epoch->self = run->self = self;
  run->size = chosen->len;
  run->curve = curve;
  for (guint i = 0; i < chosen->len; i++)
    enrol (agreement, chosen->pdata[i]);
  agreement->transcript = g_array_new (FALSE, FALSE, sizeof (FlowsigDigest));
  g_array_append_val (agreement->transcript, run->view_id);

  curve->failed = FALSE;
  agreement->has_failed = !is_own_part_true (run, previous);
  if (!agreement->has_failed)
    agreement->state = protocol->start (run, previous ? previous->state : NULL);
  follow_up (agreement);
  return agreement;
}

void
flowsig_agreement_free (FlowsigAgreement *agreement)
{
  if (agreement->state)
    agreement->protocol->free (agreement->state);
  flowsig_secret_wipe (&agreement->run.secret);
  flowsig_epoch_unref (agreement->epoch);
  g_array_unref (agreement->transcript);
  g_free (agreement);
}

static void
receive_step (FlowsigAgreement *agreement, guint from, FlowsigSlice body,
    const FlowsigDigest *digest)
{
  FlowsigCursor cursor = { body };
  FlowsigDigest next;

  if (agreement->run.is_finished) {
    agreement->has_failed = TRUE;
    return;
  }
  flowsig_digest (&next, "flowsig transcript",
      { transcript_after (agreement, count_steps (agreement)), sizeof next },
      { digest, sizeof *digest });
  g_array_append_val (agreement->transcript, next);
  agreement->has_failed = !agreement->protocol->receive (agreement->state,
                              &agreement->run, from, &cursor) ||
      !flowsig_cursor_is_done (&cursor);
  follow_up (agreement);
}

static void
receive_confirmation (
    FlowsigAgreement *agreement, guint from, FlowsigSlice body)
{
  FlowsigDigest tag;

  agreement->has_failed = !agreement->run.is_finished ||
      agreement->has_confirmed[from] || body.size != sizeof tag ||
      !make_tag (agreement->epoch, from, &tag) ||
      CRYPTO_memcmp (&tag, body.data, sizeof tag) != 0;
  if (!agreement->has_failed) {
    agreement->has_confirmed[from] = TRUE;
    agreement->confirmations++;
  }
}

FlowsigVerdict
flowsig_agreement_receive (FlowsigAgreement *agreement, guint from,
    const FlowsigGroupMessage *message, const FlowsigDigest *digest)
{
  if (agreement->has_failed || message->heard > count_steps (agreement) ||
      !flowsig_digest_equal (
          &message->transcript, transcript_after (agreement, message->heard)) ||
      message->sequence > agreement->received[from])
    return FLOWSIG_VERDICT_STALE;
  if (message->sequence < agreement->received[from])
    return FLOWSIG_VERDICT_REPLAYED;

  agreement->received[from]++;
  if (message->type == FLOWSIG_GROUP_STEP)
    receive_step (agreement, from, message->body, digest);
  else
    receive_confirmation (agreement, from, message->body);
  return agreement->has_failed ? FLOWSIG_VERDICT_MALFORMED
                               : FLOWSIG_VERDICT_AUTHENTIC;
}
