/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A member's way through an attempt: hellos, the choice of members, a run, and
 * its confirmation. Any change, failure or timeout starts the next attempt, and
 * the hello for that pulls the others along. */
#include "group/group-private.h"

#include "key/key-private.h"

#include <openssl/rand.h>

#define MAX_BACKOFF_SHIFT 3
#define FAILURES_UNTIL_STUCK 2
#define HIGH_ATTEMPT (1U << 31)
#define MAX_HIGH_LEAP 64

typedef struct
{
  guint64 sender;
  GBytes *bytes;
  FlowsigGroupMessage message;
  FlowsigDigest digest;
} EarlyMessage;

static void
early_message_free (gpointer data)
{
  EarlyMessage *early = data;

  g_bytes_unref (early->bytes);
  g_free (early);
}

static void
set_problem (FlowsigGroup *self, gchar *problem)
{
  g_free (self->problem);
  self->problem = problem;
}

static void
wait_for (FlowsigGroup *self, gint64 wait, gint64 now)
{
  wait <<= MIN (self->failures, MAX_BACKOFF_SHIFT);
  self->deadline = CLAMP (now, 0, G_MAXINT64 - wait) + wait;
}

void
flowsig_group_abandon (FlowsigGroup *self)
{
  self->is_opening = FALSE;
  self->deadline = -1;
  g_clear_pointer (&self->agreement, flowsig_agreement_free);
  g_queue_clear_full (&self->early, early_message_free);
  g_queue_clear_full (&self->outbox, (GDestroyNotify) g_byte_array_unref);
}

/* At the highest number, hellos that cross would reopen each other for ever.
 * So one hello cannot use up the numbers, even if its sender lies. */
static guint32
next_attempt (guint64 attempt, guint64 at_least)
{
  guint64 limit = MAX (HIGH_ATTEMPT, attempt + MAX_HIGH_LEAP);

  return (guint32) MIN (CLAMP (at_least, attempt + 1, limit), G_MAXUINT32);
}

void
flowsig_group_open (FlowsigGroup *self, guint32 at_least, gint64 now)
{
  FlowsigHello *hello = &self->hello;

  flowsig_group_abandon (self);
  flowsig_roster_reset (&self->roster);
  if (!flowsig_roster_find (&self->roster, self->address))
    return;

  self->is_opening = TRUE;
  wait_for (self, FLOWSIG_STEP_WAIT, now);
  hello->view = self->roster.view;
  hello->attempt = next_attempt (hello->attempt, at_least);
  hello->is_stuck = self->failures >= FAILURES_UNTIL_STUCK;
  hello->epoch_id =
      self->confirmed ? self->confirmed->epoch->id : (FlowsigDigest){ 0 };
  /* Without a hello of its own, the attempt times out. */
  self->hello_digest = (FlowsigDigest){ 0 };
  if (RAND_bytes (hello->nonce, sizeof hello->nonce) != 1)
    return;

  g_autoptr (GByteArray) vetoes = flowsig_roster_list_vetoes (&self->roster);
  GByteArray *message = flowsig_group_message_write (&(FlowsigGroupMessage){
      FLOWSIG_GROUP_HELLO, *hello, .body = { vetoes->data, vetoes->len } });
  flowsig_group_message_digest (&self->hello_digest, self->name, self->address,
      (FlowsigSlice){ message->data, message->len });
  g_queue_push_tail (&self->outbox, message);
}

static gchar *
describe_veto (const FlowsigGroup *self)
{
  for (guint i = 0; i < self->roster.size; i++) {
    const FlowsigPeer *peer = &self->roster.peers[i];
    guint32 hint = (guint32) flowsig_read_be (peer->fingerprint.data, 4);

    if (peer->veto == FLOWSIG_VETO_KEY)
      return g_strdup_printf (
          "A process whose key starts with %08x is kept out of "
          "the group, because that key is not trusted. If it belongs there, "
          "have every member trust its .pub file.",
          hint);
    if (peer->veto == FLOWSIG_VETO_PROTOCOL)
      return g_strdup_printf (
          "The member whose key starts with %08x does not use "
          "%s. Set the same protocol for all.",
          hint, flowsig_protocol_get (self->protocol)->name);
  }
  return NULL;
}

static gchar *
describe_silence (const FlowsigGroup *self)
{
  for (guint i = 0; i < self->roster.size; i++)
    if (self->roster.peers[i].is_silent)
      return g_strdup ("A process in the group does not answer, and has no "
                       "key until it does. Check that it is not stopped, and "
                       "that it and the members trust each other.");
  return NULL;
}

static void
commit (FlowsigGroup *self)
{
  g_clear_pointer (&self->confirmed, flowsig_agreement_free);
  g_clear_pointer (&self->epoch, flowsig_epoch_unref);
  self->confirmed = g_steal_pointer (&self->agreement);
  self->epoch = flowsig_epoch_ref (self->confirmed->epoch);
  self->hello.epoch_number = self->epoch->number;
  self->deadline = -1;
  self->failures = 0;
  set_problem (self, describe_veto (self));
  if (!self->problem)
    self->problem = describe_silence (self);
}

/* The members start afresh: at once the first time, and then after a wait. */
static void
rebuild (FlowsigGroup *self, gint64 now)
{
  g_clear_pointer (&self->confirmed, flowsig_agreement_free);
  if (self->failures++ == 0) {
    flowsig_group_open (self, 0, now);
    return;
  }
  flowsig_group_abandon (self);
  wait_for (self, FLOWSIG_HELLO_WAIT, now);
  set_problem (self,
      g_strdup ("The members keep reaching different keys. Check that "
                "they all run a working flowsig."));
}

static void
review (FlowsigGroup *self, gint64 now)
{
  if (self->agreement->has_failed)
    rebuild (self, now);
  else if (self->agreement->confirmations == self->agreement->run.size)
    commit (self);
  else
    wait_for (self, FLOWSIG_STEP_WAIT, now);
}

static FlowsigVerdict
take_step (FlowsigGroup *self, const FlowsigPeer *peer,
    const FlowsigGroupMessage *message, const FlowsigDigest *digest, gint64 now)
{
  if (!self->agreement || !peer->is_chosen)
    return FLOWSIG_VERDICT_STALE;

  FlowsigVerdict verdict =
      flowsig_agreement_receive (self->agreement, peer->index, message, digest);
  if (verdict == FLOWSIG_VERDICT_AUTHENTIC || self->agreement->has_failed)
    review (self, now);
  return verdict;
}

static gboolean
has_all_of (const FlowsigEpoch *next, const FlowsigEpoch *epoch)
{
  for (guint i = 0; i < epoch->size; i++)
    if (!flowsig_epoch_has_member (next, &epoch->members[i].id))
      return FALSE;
  return TRUE;
}

static void
close_opening (FlowsigGroup *self, gint64 now)
{
  g_autoptr (GPtrArray) chosen = flowsig_roster_choose (&self->roster);
  const FlowsigPeer *own = flowsig_roster_find (&self->roster, self->address);

  if (!own->is_chosen) {
    flowsig_group_abandon (self);
    g_clear_pointer (&self->epoch, flowsig_epoch_unref);
    g_clear_pointer (&self->confirmed, flowsig_agreement_free);
    set_problem (self,
        chosen->len == FLOWSIG_GROUP_MAX_MEMBERS
            ? g_strdup_printf ("The group is full: it has %d members.",
                  FLOWSIG_GROUP_MAX_MEMBERS)
            : g_strdup_printf (
                  "A member of the group does not trust this key, which starts "
                  "with %08x. Have every member trust its .pub file.",
                  flowsig_key_get_hint (self->key)));
    return;
  }

  self->is_opening = FALSE;
  self->agreement =
      flowsig_agreement_new (flowsig_protocol_get (self->protocol),
          &self->curve, chosen, own->index, self->confirmed, &self->outbox);
  if (self->epoch && !has_all_of (self->agreement->epoch, self->epoch))
    g_clear_pointer (&self->epoch, flowsig_epoch_unref);
  review (self, now);

  while (self->early.length > 0) {
    EarlyMessage *early = g_queue_pop_head (&self->early);

    take_step (self, flowsig_roster_find (&self->roster, early->sender),
        &early->message, &early->digest, now);
    early_message_free (early);
  }
}

static void
close_if_complete (FlowsigGroup *self, gint64 now)
{
  gboolean has_straggler = FALSE;

  for (guint i = 0; i < self->roster.size; i++) {
    const FlowsigPeer *peer = &self->roster.peers[i];

    if (flowsig_peer_is_awaited (peer))
      return;
    has_straggler |= peer->is_behind && !peer->vetoes;
  }
  /* It may not have trusted this member's hello yet when that came. */
  if (has_straggler)
    flowsig_group_open (self, 0, now);
  else
    close_opening (self, now);
}

void
flowsig_group_time_out (FlowsigGroup *self, gint64 now)
{
  const FlowsigPeer *own = flowsig_roster_find (&self->roster, self->address);

  if (self->is_opening && own->vetoes) {
    for (guint i = 0; i < self->roster.size; i++)
      self->roster.peers[i].is_silent |=
          flowsig_peer_is_awaited (&self->roster.peers[i]);
    close_if_complete (self, now);
    return;
  }

  if (self->agreement) {
    gchar *veto = describe_veto (self);

    set_problem (self,
        veto ? veto
             : g_strdup ("The key agreement has timed out, and starts "
                         "again. Check that no member is stopped, and that "
                         "each trusts all the others."));
    if (self->failures > 0)
      g_clear_pointer (&self->confirmed, flowsig_agreement_free);
  }
  self->failures++;
  flowsig_group_open (self, 0, now);
}

static gboolean
verify (FlowsigGroup *self, const FlowsigGroupMessage *message,
    const FlowsigDigest *digest, const FlowsigKey *key)
{
  self->verifications++;
  return flowsig_group_message_verify (message, digest, key);
}

static void
remember_hello (FlowsigGroup *self, const FlowsigDigest *digest)
{
  FlowsigDigest *copy = g_memdup2 (digest, sizeof *digest);

  if (self->seen_order.length == FLOWSIG_REMEMBERED_HELLOS) {
    g_autofree FlowsigDigest *oldest = g_queue_pop_head (&self->seen_order);

    g_hash_table_remove (self->seen, oldest);
  }
  g_queue_push_tail (&self->seen_order, copy);
  g_hash_table_add (self->seen, copy);
}

/* The next attempt tells the others, and the process itself. One that has
 * signed with a trusted key is not refused for what nobody has signed. */
static void
refuse (FlowsigGroup *self, FlowsigPeer *peer, const FlowsigHello *hello,
    FlowsigVeto veto, gint64 now)
{
  if (peer->key || peer->veto != FLOWSIG_VETO_NONE ||
      peer->address == self->address)
    return;
  peer->veto = veto;
  peer->fingerprint = hello->fingerprint;
  flowsig_group_open (self, 0, now);
}

/* Whether a hello shows that the present attempt is not the one to finish. */
static gboolean
calls_for_attempt (const FlowsigGroup *self, const FlowsigPeer *peer,
    const FlowsigGroupMessage *message)
{
  if (self->is_opening)
    return message->hello.attempt > self->hello.attempt;
  if (peer->is_chosen)
    return message->hello.attempt >= self->hello.attempt;
  return flowsig_roster_has_room (&self->roster, peer->address, message->body);
}

static FlowsigVerdict
admit (FlowsigGroup *self, FlowsigPeer *peer, FlowsigKey *key,
    const FlowsigGroupMessage *message, const FlowsigDigest *digest, gint64 now)
{
  const FlowsigHello *hello = &message->hello;
  gboolean was_vetoed = peer->veto != FLOWSIG_VETO_NONE;

  if (!peer->key)
    peer->key = flowsig_key_ref (key);
  peer->fingerprint = hello->fingerprint;
  peer->veto = FLOWSIG_VETO_NONE;
  peer->is_silent = FALSE;
  if (was_vetoed || calls_for_attempt (self, peer, message))
    flowsig_group_open (self, hello->attempt, now);
  else if (self->is_opening && hello->attempt < self->hello.attempt)
    peer->is_behind = TRUE;
  if (!self->is_opening || hello->attempt != self->hello.attempt)
    return FLOWSIG_VERDICT_STALE;

  flowsig_peer_set_hello (peer, message, digest);
  if (flowsig_roster_find (&self->roster, self->address)->vetoes)
    wait_for (self, FLOWSIG_HELLO_WAIT, now);
  close_if_complete (self, now);
  return FLOWSIG_VERDICT_AUTHENTIC;
}

static FlowsigVerdict
receive_hello (FlowsigGroup *self, FlowsigPeer *peer,
    const FlowsigGroupMessage *message, const FlowsigDigest *digest, gint64 now)
{
  const FlowsigHello *hello = &message->hello;
  FlowsigKey *key = g_hash_table_lookup (self->trusted, &hello->fingerprint);

  if (!flowsig_digest_equal (&hello->view, &self->roster.view))
    return FLOWSIG_VERDICT_STALE;
  if (!key) {
    refuse (self, peer, hello, FLOWSIG_VETO_KEY, now);
    return FLOWSIG_VERDICT_UNKNOWN_KEY;
  }
  if (peer->key && !flowsig_key_equal (key, peer->key))
    return FLOWSIG_VERDICT_WRONG_SIGNER;
  if (!verify (self, message, digest, key))
    return FLOWSIG_VERDICT_BAD_SIGNATURE;
  if (g_hash_table_contains (self->seen, digest))
    return FLOWSIG_VERDICT_REPLAYED;
  /* A view id is fresh, and fits this member's state, only if it has this
   * member's present hello in it. */
  if (peer->address == self->address &&
      (!self->is_opening ||
          !flowsig_digest_equal (digest, &self->hello_digest)))
    return FLOWSIG_VERDICT_STALE;

  remember_hello (self, digest);
  if (hello->protocol != self->protocol) {
    refuse (self, peer, hello, FLOWSIG_VETO_PROTOCOL, now);
    return FLOWSIG_VERDICT_MALFORMED;
  }
  return admit (self, peer, key, message, digest, now);
}

FlowsigVerdict
flowsig_group_receive (
    FlowsigGroup *self, FlowsigPeer *peer, GBytes *bytes, gint64 now)
{
  FlowsigGroupMessage message;
  FlowsigDigest digest;

  if (!flowsig_group_message_parse (&message, flowsig_slice_of (bytes)))
    return FLOWSIG_VERDICT_MALFORMED;
  flowsig_group_message_digest (
      &digest, self->name, peer->address, message.signed_part);
  if (message.type == FLOWSIG_GROUP_HELLO)
    return receive_hello (self, peer, &message, &digest, now);

  if (!peer->key)
    return FLOWSIG_VERDICT_UNKNOWN_KEY;
  if (!peer->vetoes)
    return FLOWSIG_VERDICT_STALE;
  if (!verify (self, &message, &digest, peer->key))
    return FLOWSIG_VERDICT_BAD_SIGNATURE;
  if (!self->is_opening)
    return take_step (self, peer, &message, &digest, now);

  /* Its sender has stopped waiting for a hello sooner than this member. */
  if (peer->early_messages == FLOWSIG_MAX_EARLY_MESSAGES)
    return FLOWSIG_VERDICT_STALE;
  peer->early_messages++;
  g_queue_push_tail (&self->early,
      g_memdup2 (&(EarlyMessage){ peer->address, g_bytes_ref (bytes), message,
                     digest },
          sizeof (EarlyMessage)));
  return FLOWSIG_VERDICT_UNPROVED;
}
