/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "evidence/verifiers.h"

#include "capture/peek.h"

#define N_KNOWN_RUNS 4096

/* The verifier that has proved a packet of this run. */
typedef struct
{
  guint64 run;
  FlowsigVerifier *verifier;
} KnownRun;

struct _Verifiers
{
  GPtrArray *all;
  GQueue answers;
  Peek peek;
  KnownRun known[N_KNOWN_RUNS];
};

Verifiers *
verifiers_new (const Rules *rules)
{
  Verifiers *self = g_new0 (Verifiers, 1);

  self->all = g_ptr_array_new_with_free_func (g_object_unref);
  self->peek = peek_new (rules->chainings);
  do {
    FlowsigVerifier *verifier =
        flowsig_verifier_new_for_recording (rules->keyring,
            rules->contexts ? rules->contexts[self->all->len] : NULL);

    flowsig_verifier_set_accepted_chainings (verifier, rules->chainings);
    g_ptr_array_add (self->all, verifier);
  } while (rules->contexts && rules->contexts[self->all->len]);
  return self;
}

void
verifiers_free (Verifiers *self)
{
  g_queue_clear_full (&self->answers, (GDestroyNotify) flowsig_packet_unref);
  g_ptr_array_unref (self->all);
  peek_clear (&self->peek);
  g_free (self);
}

static FlowsigVerifier *
find_known (const Verifiers *self, guint64 run)
{
  const KnownRun *known = &self->known[run % N_KNOWN_RUNS];

  return known->run == run ? known->verifier : NULL;
}

/* Whether no other verifier can do better. */
static gboolean
is_final (Verifiers *self, FlowsigVerifier *verifier, FlowsigPacket *packet)
{
  Place place;

  return !place_of (packet, &place) || place.signer ||
      flowsig_packet_get_verdict (packet) == FLOWSIG_VERDICT_CARRIER ||
      find_known (self, place.block.run) == verifier;
}

/* A block's failures may come out before its first authentic packet. */
static void
collect (Verifiers *self, FlowsigVerifier *verifier)
{
  GQueue packets = G_QUEUE_INIT;
  FlowsigPacket *packet;
  Place place;

  while ((packet = flowsig_verifier_pop (verifier))) {
    if (place_of (packet, &place) && place.signer)
      self->known[place.block.run % N_KNOWN_RUNS] =
          (KnownRun){ place.block.run, verifier };
    g_queue_push_tail (&packets, packet);
  }
  while ((packet = g_queue_pop_head (&packets))) {
    Ticket *ticket = flowsig_packet_get_user_data (packet);
    gboolean is_last = --ticket->n_pending == 0;

    if (!ticket->is_answered &&
        (is_last || is_final (self, verifier, packet))) {
      ticket->is_answered = TRUE;
      g_queue_push_tail (&self->answers, packet);
    } else {
      flowsig_packet_unref (packet);
    }
  }
}

/* With several contexts, earlier verdicts decide which verifier gets it. */
void
verifiers_queue (
    Verifiers *self, FlowsigSlice bytes, Ticket *ticket, GDestroyNotify release)
{
  if (self->all->len > 1)
    return;
  ticket->is_queued = TRUE;
  flowsig_verifier_queue_slices (
      self->all->pdata[0], &bytes, 1, g_rc_box_acquire (ticket), release);
}

void
verifiers_push (
    Verifiers *self, FlowsigSlice bytes, Ticket *ticket, GDestroyNotify release)
{
  FlowsigVerifier *known = self->all->pdata[0];
  gboolean is_queued = ticket->is_queued;

  if (self->all->len > 1) {
    peek_at (&self->peek, bytes);
    if (self->peek.has_place)
      known = find_known (self, self->peek.place.block.run);
  }

  /* All see it, since it may bring a share or a piece of a certificate. */
  *ticket = (Ticket){ known ? 1 : self->all->len };
  for (guint i = 0; i < self->all->len; i++) {
    FlowsigVerifier *verifier = self->all->pdata[i];

    if (known && verifier != known)
      continue;
    if (is_queued)
      flowsig_verifier_advance (verifier, 0);
    else
      flowsig_verifier_push_slices (
          verifier, &bytes, 1, g_rc_box_acquire (ticket), release, 0);
    collect (self, verifier);
  }
}

FlowsigPacket *
verifiers_pop (Verifiers *self)
{
  return g_queue_pop_head (&self->answers);
}

void
verifiers_flush (Verifiers *self)
{
  for (guint i = 0; i < self->all->len; i++) {
    flowsig_verifier_flush (self->all->pdata[i]);
    collect (self, self->all->pdata[i]);
  }
}
