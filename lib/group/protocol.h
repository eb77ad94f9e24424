/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A key agreement protocol. It runs among members that all know each other, and
 * gets every step that any of them sends, in one order, its own included. */
#pragma once

#include "group/curve.h"

#include <flowsig/group.h>

/* Stands for one FlowsigGroup, across views. */
typedef struct
{
  guint8 data[16];
} FlowsigMemberId;

/* Members that shared their last epoch form a part, and one without an epoch is
 * a part alone. Parts are numbered from the largest, and members sorted by
 * part. */
typedef struct
{
  guint size;
  guint self;
  FlowsigMemberId ids[FLOWSIG_GROUP_MAX_MEMBERS];
  guint parts[FLOWSIG_GROUP_MAX_MEMBERS];
  FlowsigDigest view_id;
  FlowsigCurve *curve;

  /* The bodies of steps to send, as GByteArrays. */
  GQueue steps;
  gboolean is_finished;
  FlowsigSecret secret;
} FlowsigRun;

guint flowsig_run_count_parts (const FlowsigRun *run);
guint flowsig_run_count_part (const FlowsigRun *run, guint part);

/* The member's index, or -1 unless it is in this member's own part. */
gint flowsig_run_find_companion (
    const FlowsigRun *run, const FlowsigMemberId *id);

/* Returns a new step's body, to fill in. */
GByteArray *flowsig_run_send (FlowsigRun *run);
void flowsig_run_send_point (FlowsigRun *run, const FlowsigPoint *point);

/* Every member must finish on receiving the same step, which is the last. */
void flowsig_run_finish (FlowsigRun *run, const FlowsigSecret *secret);
void flowsig_run_finish_with_point (FlowsigRun *run, const FlowsigPoint *point);

typedef struct
{
  const gchar *name;
  /* `previous` is the state that this member's last epoch ended with, or NULL.
   * It has all of this member's part, and must not change, since the run may be
   * interrupted. */
  gpointer (*start) (FlowsigRun *run, gconstpointer previous);
  /* FALSE for a step that is wrong, which ends the run. */
  gboolean (*receive) (
      gpointer state, FlowsigRun *run, guint from, FlowsigCursor *step);
  GDestroyNotify free;
} FlowsigProtocol;

/* Wipes and frees a state from g_rc_box_new0() that owns nothing. */
void flowsig_state_free (gpointer state);

extern const FlowsigProtocol flowsig_tgdh_protocol;
extern const FlowsigProtocol flowsig_str_protocol;
extern const FlowsigProtocol flowsig_gdh_protocol;
extern const FlowsigProtocol flowsig_ckd_protocol;
extern const FlowsigProtocol flowsig_bd_protocol;

/* NULL for an unknown one. */
const FlowsigProtocol *flowsig_protocol_get (FlowsigGroupProtocol protocol);
