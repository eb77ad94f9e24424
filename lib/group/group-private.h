/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "group/agreement.h"

/* For the hellos of the others, and then for each next step. */
#define FLOWSIG_HELLO_WAIT G_TIME_SPAN_SECOND
#define FLOWSIG_STEP_WAIT (2 * G_TIME_SPAN_SECOND)
#define FLOWSIG_REMEMBERED_HELLOS 4096
#define FLOWSIG_MAX_EARLY_MESSAGES 16

struct _FlowsigGroup
{
  GObject parent;

  gchar *name;
  FlowsigGroupProtocol protocol;
  FlowsigKey *key;
  guint64 address;
  /* Trusted keys, by their fingerprints' bytes. */
  GHashTable *trusted;
  FlowsigCurve curve;
  FlowsigRoster roster;

  /* This member's hello for the present attempt. */
  FlowsigHello hello;
  FlowsigDigest hello_digest;
  /* Until the members are chosen; and the steps that have come meanwhile. */
  gboolean is_opening;
  GQueue early;
  FlowsigAgreement *agreement;
  gint64 deadline;
  /* Attempts that have failed in a row. */
  guint failures;

  /* The last confirmed agreement, unless the next is to start afresh. */
  FlowsigAgreement *confirmed;
  /* Its epoch, unless one of the members has gone. */
  FlowsigEpoch *epoch;

  /* The digests of the latest hellos, and their order. */
  GHashTable *seen;
  GQueue seen_order;
  GQueue outbox;
  gchar *problem;

  guint64 signatures;
  guint64 verifications;
};

/* Starts the attempt after the present one, or `at_least` if that is later. */
void flowsig_group_open (FlowsigGroup *self, guint32 at_least, gint64 now);

/* Ends the present attempt, and starts none. */
void flowsig_group_abandon (FlowsigGroup *self);

void flowsig_group_time_out (FlowsigGroup *self, gint64 now);

/* This member must be in the view. */
FlowsigVerdict flowsig_group_receive (
    FlowsigGroup *self, FlowsigPeer *peer, GBytes *bytes, gint64 now);
