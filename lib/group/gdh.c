/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Group Diffie-Hellman. The key is G times every share, and a member's partial
 * key is that without its own. The largest part keeps its shares.
 *
 * Its last member renews its share. If others are joining, it sends the result
 * as a token, to which each newcomer but the last adds a share; then everyone
 * takes their own share out of the token. The last member of all adds its share
 * to those, and sends the list of partial keys. */
#include "group/protocol.h"

typedef struct
{
  FlowsigSecret share;
  FlowsigPoint key;
  guint size;
  FlowsigMemberId ids[FLOWSIG_GROUP_MAX_MEMBERS];
  FlowsigPoint partials[FLOWSIG_GROUP_MAX_MEMBERS];

  /* Who has the token. */
  guint turn;
  gboolean awaits_answer[FLOWSIG_GROUP_MAX_MEMBERS];
  guint answers_due;
} State;

/* Sends the partial keys, with `factor` in all but the sender's own. */
static void
send_list (const State *state, FlowsigRun *run, const FlowsigSecret *factor)
{
  GByteArray *list = flowsig_run_send (run);

  for (guint i = 0; i < run->size; i++) {
    FlowsigPoint partial = state->partials[i];

    if (i != run->self)
      flowsig_point_multiply (run->curve, &partial, factor, &partial);
    flowsig_append (list, &partial, sizeof partial);
  }
}

static void
send_product (
    FlowsigRun *run, const FlowsigSecret *factor, const FlowsigPoint *point)
{
  FlowsigPoint product;

  flowsig_point_multiply (run->curve, &product, factor, point);
  flowsig_run_send_point (run, &product);
}

static void
renew_share (State *state, FlowsigRun *run, const State *previous)
{
  g_auto (FlowsigSecret) factor;

  flowsig_scalar_random (run->curve, &factor);
  if (previous) {
    flowsig_scalar_multiply (
        run->curve, &state->share, &previous->share, &factor);
    for (guint i = 0; i < previous->size; i++) {
      gint index = flowsig_run_find_companion (run, &previous->ids[i]);

      if (index >= 0)
        state->partials[index] = previous->partials[i];
    }
  } else {
    state->share = factor;
    flowsig_point_get_generator (run->curve, &state->partials[run->self]);
  }

  if (run->self == run->size - 1)
    send_list (state, run, &factor);
  else
    send_product (run, &factor, previous ? &previous->key : NULL);
}

static gpointer
gdh_start (FlowsigRun *run, gconstpointer previous)
{
  State *state = g_rc_box_new0 (State);

  state->size = run->size;
  memcpy (state->ids, run->ids, sizeof state->ids);
  state->turn = flowsig_run_count_part (run, 0) - 1;

  if (run->self == state->turn)
    renew_share (state, run, previous);
  else if (run->self < state->turn)
    state->share = ((const State *) previous)->share;
  else
    flowsig_scalar_random (run->curve, &state->share);
  return state;
}

static gboolean
receive_token (State *state, FlowsigRun *run, FlowsigCursor *step)
{
  guint last = run->size - 1;
  FlowsigPoint *token = &state->partials[last];

  if (!flowsig_point_read (run->curve, step, token))
    return FALSE;
  if (++state->turn < last) {
    if (run->self == state->turn)
      send_product (run, &state->share, token);
    return TRUE;
  }

  for (; state->answers_due < last; state->answers_due++)
    state->awaits_answer[state->answers_due] = TRUE;
  if (run->self != last) {
    g_auto (FlowsigSecret) inverse;

    flowsig_scalar_invert (run->curve, &inverse, &state->share);
    send_product (run, &inverse, token);
  }
  return TRUE;
}

static gboolean
receive_answer (State *state, FlowsigRun *run, guint from, FlowsigCursor *step)
{
  if (!flowsig_point_read (run->curve, step, &state->partials[from]))
    return FALSE;
  state->awaits_answer[from] = FALSE;
  if (--state->answers_due == 0 && run->self == state->turn)
    send_list (state, run, &state->share);
  return TRUE;
}

static gboolean
receive_list (State *state, FlowsigRun *run, FlowsigCursor *step)
{
  for (guint i = 0; i < run->size; i++)
    if (!flowsig_point_read (run->curve, step, &state->partials[i]))
      return FALSE;
  flowsig_point_multiply (
      run->curve, &state->key, &state->share, &state->partials[run->self]);
  flowsig_run_finish_with_point (run, &state->key);
  return TRUE;
}

static gboolean
gdh_receive (gpointer data, FlowsigRun *run, guint from, FlowsigCursor *step)
{
  State *state = data;

  if (state->answers_due > 0)
    return state->awaits_answer[from] &&
        receive_answer (state, run, from, step);
  if (from != state->turn)
    return FALSE;
  return from == run->size - 1 ? receive_list (state, run, step)
                               : receive_token (state, run, step);
}

const FlowsigProtocol flowsig_gdh_protocol = { "gdh", gdh_start, gdh_receive,
  flowsig_state_free };
