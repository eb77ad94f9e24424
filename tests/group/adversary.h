/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Someone who has heard every message, and has every secret that one member
 * ever held. It combines them in the ways that the protocols do. That finds a
 * secret that was not renewed; it is no proof against cleverer mathematics. */
#pragma once

#include "party.h"

/* Declares both sides of a function that the linker wraps. */
#define WRAP(function) \
  __typeof__ (function) __real_##function, __wrap_##function

typedef struct _Adversary Adversary;

Adversary *adversary_new (void);
void adversary_free (Adversary *adversary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Adversary, adversary_free)

/* Call these for each new member, after each call to one, and for each message.
 * `user_data` is the adversary. */
void adversary_meet (Process *process, gpointer user_data);
void adversary_watch (Process *process, gpointer user_data);
void adversary_hear (Process *sender, GBytes *message, gpointer user_data);

/* Notes that the member with this curve has held the secret. */
void adversary_witness (
    const FlowsigCurve *member, const FlowsigSecret *secret);

/* A party that tells the adversary all of that. */
Network *adversary_party_new (
    Adversary *adversary, FlowsigGroupProtocol protocol, guint size);

/* FALSE unless the member has held the secret of this key. */
gboolean adversary_recall (
    const FlowsigCurve *member, const FlowsigPoint *key, FlowsigSecret *secret);

typedef struct
{
  /* Pairs of a member and an epoch: those that it had shared with
   * others, and those that it did not belong to. */
  guint own;
  guint foreign;
  /* How many of each the adversary reached. */
  guint own_reached;
  guint foreign_reached;
} Haul;

/* Takes each member in turn, and adds to `haul`. The secrets of a member's own
 * epochs are held back, so reaching those shows that the adversary works. */
void adversary_attack (Adversary *adversary, Haul *haul);

/* How many epochs that this member was not in it can reach, from all that it
 * has held. */
guint adversary_count_reached (Adversary *adversary, const Process *process);
