/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The processes in a view, and which of them are to share a key. */
#pragma once

#include "group/message.h"

typedef enum
{
  FLOWSIG_VETO_NONE,
  FLOWSIG_VETO_KEY,
  FLOWSIG_VETO_PROTOCOL,
} FlowsigVeto;

/* What is known of one address for as long as it stays in the view. */
typedef struct
{
  guint64 address;
  /* The trusted key that it has signed with, or NULL. */
  FlowsigKey *key;
  /* Why this member refuses it, and the fingerprint that it gave. */
  FlowsigVeto veto;
  FlowsigDigest fingerprint;
  /* It has let an attempt time out, so later ones do not wait for it. */
  gboolean is_silent;

  /* The rest is of the present attempt. */
  gboolean is_behind;
  gboolean is_chosen;
  guint early_messages;
  /* NULL until its hello has come. */
  GBytes *vetoes;
  FlowsigHello hello;
  FlowsigDigest hello_digest;

  /* Once it is chosen. */
  guint index;
  guint part;
} FlowsigPeer;

/* Starts as zeros. */
typedef struct
{
  /* Sorted by address. */
  FlowsigPeer *peers;
  guint size;
  FlowsigDigest view;
} FlowsigRoster;

void flowsig_roster_clear (FlowsigRoster *roster);
void flowsig_roster_set_view (
    FlowsigRoster *roster, const guint64 *addresses, guint count);
FlowsigPeer *flowsig_roster_find (const FlowsigRoster *roster, guint64 address);

/* Forgets the present attempt. */
void flowsig_roster_reset (FlowsigRoster *roster);
void flowsig_peer_set_hello (FlowsigPeer *peer,
    const FlowsigGroupMessage *message, const FlowsigDigest *digest);

/* The body of this member's hello. */
GByteArray *flowsig_roster_list_vetoes (const FlowsigRoster *roster);

/* Whether a hello is still to be expected from it. */
gboolean flowsig_peer_is_awaited (const FlowsigPeer *peer);

/* Of the peers with a hello, chooses as many as have no veto between them, and
 * returns those in the order of a run. The same hellos give the same choice. */
GPtrArray *flowsig_roster_choose (FlowsigRoster *roster);

/* Whether a process with these vetoes could be added to the chosen. */
gboolean flowsig_roster_has_room (
    const FlowsigRoster *roster, guint64 address, FlowsigSlice vetoes);
