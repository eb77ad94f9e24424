/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Burmester and Desmedt. The members stand in a ring, and each sends Z = r G,
 * then X = r (the next Z - the previous Z). Nothing is kept between epochs. */
#include "group/protocol.h"

typedef struct
{
  FlowsigSecret r;
  FlowsigPoint z[FLOWSIG_GROUP_MAX_MEMBERS];
  FlowsigPoint x[FLOWSIG_GROUP_MAX_MEMBERS];
  guint8 steps_from[FLOWSIG_GROUP_MAX_MEMBERS];
  guint steps;
} State;

static gpointer
bd_start (FlowsigRun *run, gconstpointer previous)
{
  State *state = g_rc_box_new0 (State);
  FlowsigPoint z;

  flowsig_scalar_random (run->curve, &state->r);
  flowsig_point_multiply (run->curve, &z, &state->r, NULL);
  flowsig_run_send_point (run, &z);
  return state;
}

static const FlowsigPoint *
previous_z (const State *state, const FlowsigRun *run)
{
  return &state->z[(run->self > 0 ? run->self : run->size) - 1];
}

static void
send_x (const State *state, FlowsigRun *run)
{
  FlowsigPoint x;

  flowsig_point_subtract (run->curve, &x,
      &state->z[run->self + 1 < run->size ? run->self + 1 : 0],
      previous_z (state, run));
  flowsig_point_multiply (run->curve, &x, &state->r, &x);
  flowsig_run_send_point (run, &x);
}

static gboolean
finish (State *state, FlowsigRun *run)
{
  const FlowsigPoint *from_self[FLOWSIG_GROUP_MAX_MEMBERS];
  FlowsigPoint total, weighted;
  FlowsigSecret size = { 0 };
  g_auto (FlowsigPoint) key = { 0 };

  for (guint j = 0; j < run->size; j++)
    from_self[j] = &state->x[(run->self + j) % run->size];
  flowsig_point_sum (run->curve, &total, &weighted, from_self, run->size);
  if (!flowsig_point_is_identity (&total))
    return FALSE;

  flowsig_write_be (size.data, sizeof size, run->size);
  flowsig_scalar_multiply (run->curve, &state->r, &state->r, &size);
  flowsig_point_multiply (run->curve, &key, &state->r, previous_z (state, run));
  flowsig_secret_wipe (&state->r);
  flowsig_point_add (run->curve, &key, &key, &weighted);
  flowsig_run_finish_with_point (run, &key);
  return TRUE;
}

static gboolean
bd_receive (gpointer data, FlowsigRun *run, guint from, FlowsigCursor *step)
{
  State *state = data;
  guint round = state->steps / run->size;
  FlowsigPoint *point = round == 0 ? &state->z[from] : &state->x[from];

  if (state->steps_from[from]++ != round)
    return FALSE;
  /* With both neighbours the same member, X is rightly the identity. */
  gboolean is_point = flowsig_point_read (run->curve, step, point);
  if (round == 1 && run->size <= 2 ? !flowsig_point_is_identity (point)
                                   : !is_point)
    return FALSE;

  if (++state->steps == run->size)
    send_x (state, run);
  return state->steps < 2 * run->size || finish (state, run);
}

const FlowsigProtocol flowsig_bd_protocol = { "bd", bd_start, bd_receive,
  flowsig_state_free };
