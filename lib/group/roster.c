/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "group/roster.h"

#include <stdlib.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A peer with a hello, and its claim to be chosen. */
typedef struct
{
  FlowsigPeer *peer;
  /* How many share its epoch, and the lowest address among them. */
  guint companions;
  guint64 lowest_address;
  /* How many it refuses or is refused by, and how many refuse it. */
  guint conflicts;
  guint vetoes_against;
} Candidate;

static void
peer_clear (FlowsigPeer *peer)
{
  g_clear_pointer (&peer->key, flowsig_key_unref);
  g_clear_pointer (&peer->vetoes, g_bytes_unref);
}

void
flowsig_roster_clear (FlowsigRoster *roster)
{
  for (guint i = 0; i < roster->size; i++)
    peer_clear (&roster->peers[i]);
  g_clear_pointer (&roster->peers, g_free);
  roster->size = 0;
}

/* Also for peers, which start with their address. */
static gint
compare_addresses (gconstpointer a, gconstpointer b)
{
  return COMPARE (*(const guint64 *) a, *(const guint64 *) b);
}

FlowsigPeer *
flowsig_roster_find (const FlowsigRoster *roster, guint64 address)
{
  return roster->size == 0 ? NULL
                           : bsearch (&address, roster->peers, roster->size,
                                 sizeof (FlowsigPeer), compare_addresses);
}

void
flowsig_roster_set_view (
    FlowsigRoster *roster, const guint64 *addresses, guint count)
{
  g_autoptr (GArray) sorted = g_array_new (FALSE, FALSE, sizeof (guint64));
  g_autoptr (GByteArray) listing = g_byte_array_new ();
  FlowsigRoster next = { g_new0 (FlowsigPeer, count) };

  g_array_append_vals (sorted, addresses, count);
  g_array_sort (sorted, compare_addresses);
  for (guint i = 0; i < count; i++) {
    guint64 address = g_array_index (sorted, guint64, i);
    FlowsigPeer *known = flowsig_roster_find (roster, address);

    if (next.size > 0 && next.peers[next.size - 1].address == address)
      continue;
    next.peers[next.size++] = known ? *known : (FlowsigPeer){ address };
    if (known)
      *known = (FlowsigPeer){ address };
    flowsig_append_number (listing, FLOWSIG_ADDRESS_SIZE, address);
  }
  flowsig_digest (
      &next.view, "flowsig addresses", { listing->data, listing->len });

  flowsig_roster_clear (roster);
  *roster = next;
  flowsig_roster_reset (roster);
}

void
flowsig_roster_reset (FlowsigRoster *roster)
{
  for (guint i = 0; i < roster->size; i++) {
    FlowsigPeer *peer = &roster->peers[i];

    peer->is_behind = peer->is_chosen = FALSE;
    peer->early_messages = 0;
    g_clear_pointer (&peer->vetoes, g_bytes_unref);
  }
}

void
flowsig_peer_set_hello (FlowsigPeer *peer, const FlowsigGroupMessage *message,
    const FlowsigDigest *digest)
{
  g_clear_pointer (&peer->vetoes, g_bytes_unref);
  peer->vetoes = g_bytes_new (message->body.data, message->body.size);
  peer->hello = message->hello;
  peer->hello_digest = *digest;
}

GByteArray *
flowsig_roster_list_vetoes (const FlowsigRoster *roster)
{
  GByteArray *vetoes = g_byte_array_new ();

  for (guint i = 0; i < roster->size; i++)
    if (roster->peers[i].veto != FLOWSIG_VETO_NONE &&
        vetoes->len / FLOWSIG_ADDRESS_SIZE < FLOWSIG_MAX_VETOES)
      flowsig_append_number (
          vetoes, FLOWSIG_ADDRESS_SIZE, roster->peers[i].address);
  return vetoes;
}

gboolean
flowsig_peer_is_awaited (const FlowsigPeer *peer)
{
  return !peer->vetoes && peer->veto == FLOWSIG_VETO_NONE && !peer->is_silent;
}

static gboolean
lists (FlowsigSlice vetoes, guint64 address)
{
  for (FlowsigCursor cursor = { vetoes }; cursor.rest.size > 0;)
    if (flowsig_cursor_number (&cursor, FLOWSIG_ADDRESS_SIZE) == address)
      return TRUE;
  return FALSE;
}

gboolean
flowsig_roster_has_room (
    const FlowsigRoster *roster, guint64 address, FlowsigSlice vetoes)
{
  guint chosen = 0;

  for (guint i = 0; i < roster->size; i++) {
    const FlowsigPeer *peer = &roster->peers[i];

    if (!peer->is_chosen)
      continue;
    if (lists (vetoes, peer->address) ||
        lists (flowsig_slice_of (peer->vetoes), address))
      return FALSE;
    chosen++;
  }
  return chosen < FLOWSIG_GROUP_MAX_MEMBERS;
}

static gboolean
share_epoch (const FlowsigPeer *a, const FlowsigPeer *b)
{
  static const FlowsigDigest none;

  return flowsig_digest_equal (&a->hello.epoch_id, &b->hello.epoch_id) &&
      !flowsig_digest_equal (&a->hello.epoch_id, &none);
}

static void
assess (GArray *candidates)
{
  for (guint i = 0; i < candidates->len; i++) {
    Candidate *candidate = &g_array_index (candidates, Candidate, i);
    FlowsigPeer *peer = candidate->peer;

    *candidate = (Candidate){ peer, .lowest_address = peer->address };
    for (guint j = 0; j < candidates->len; j++) {
      const FlowsigPeer *other = g_array_index (candidates, Candidate, j).peer;
      gboolean is_refused =
          lists (flowsig_slice_of (other->vetoes), peer->address);

      candidate->vetoes_against += (guint) is_refused;
      candidate->conflicts +=
          is_refused || lists (flowsig_slice_of (peer->vetoes), other->address);
      if (share_epoch (peer, other)) {
        candidate->companions++;
        candidate->lowest_address =
            MIN (candidate->lowest_address, other->address);
      }
    }
  }
}

/* Those with an epoch go first, so that no newcomer can push a member out. One
 * that refuses many others goes after them, and one that is refused goes after
 * the one that refuses it. */
static gint
compare_claims (gconstpointer left, gconstpointer right)
{
  const Candidate *a = left, *b = right;

  if (a->companions != b->companions)
    return COMPARE (b->companions, a->companions);
  if (a->conflicts != b->conflicts)
    return COMPARE (a->conflicts, b->conflicts);
  if (a->vetoes_against != b->vetoes_against)
    return COMPARE (a->vetoes_against, b->vetoes_against);
  return COMPARE (a->peer->address, b->peer->address);
}

/* A member does not hear those whom it refuses, so where trust is tangled the
 * members can rank the claims differently, and wait for each other for ever.
 * This order depends on no third member's hello, so those whom it chooses all
 * choose the same. */
static gint
compare_plainly (gconstpointer left, gconstpointer right)
{
  const FlowsigPeer *a = ((const Candidate *) left)->peer;
  const FlowsigPeer *b = ((const Candidate *) right)->peer;
  gint order =
      COMPARE (g_bytes_get_size (a->vetoes), g_bytes_get_size (b->vetoes));

  return order != 0 ? order : COMPARE (a->address, b->address);
}

static gint
compare_places (gconstpointer left, gconstpointer right)
{
  const Candidate *a = left, *b = right;

  if (a->companions != b->companions)
    return COMPARE (b->companions, a->companions);
  if (a->lowest_address != b->lowest_address)
    return COMPARE (a->lowest_address, b->lowest_address);
  return COMPARE (a->peer->address, b->peer->address);
}

GPtrArray *
flowsig_roster_choose (FlowsigRoster *roster)
{
  g_autoptr (GArray) all = g_array_new (FALSE, FALSE, sizeof (Candidate));
  g_autoptr (GArray) chosen = g_array_new (FALSE, FALSE, sizeof (Candidate));
  GPtrArray *peers = g_ptr_array_new ();
  gboolean is_stuck = FALSE;

  for (guint i = 0; i < roster->size; i++)
    if (roster->peers[i].vetoes) {
      g_array_append_vals (all, &(Candidate){ &roster->peers[i] }, 1);
      is_stuck |= roster->peers[i].hello.is_stuck;
    }
  assess (all);
  g_array_sort (all, is_stuck ? compare_plainly : compare_claims);
  for (guint i = 0; i < all->len; i++) {
    FlowsigPeer *peer = g_array_index (all, Candidate, i).peer;

    peer->is_chosen = flowsig_roster_has_room (
        roster, peer->address, flowsig_slice_of (peer->vetoes));
    if (peer->is_chosen)
      g_array_append_vals (chosen, &(Candidate){ peer }, 1);
  }

  assess (chosen);
  g_array_sort (chosen, compare_places);
  for (guint i = 0; i < chosen->len; i++) {
    FlowsigPeer *peer = g_array_index (chosen, Candidate, i).peer;
    const FlowsigPeer *before = i > 0 ? peers->pdata[i - 1] : NULL;

    peer->index = i;
    peer->part = before ? before->part + !share_epoch (peer, before) : 0;
    g_ptr_array_add (peers, peer);
  }
  return peers;
}
