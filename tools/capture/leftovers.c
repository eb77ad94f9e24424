/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/leftovers.h"

#include "capture/flow.h"

#define MAX_DOUBTED_FLOWS 16384
#define SUSPECT_BITS (1 << 26)

typedef struct
{
  Flow flow;
  Cause cause;
  Stretches stretches;
} Doubt;

void
stretches_add (Stretches *to, Stretches more)
{
  if (more.count > 0 && (to->count == 0 || more.first_frame < to->first_frame))
    to->first_frame = more.first_frame;
  to->count += more.count;
  to->frames += more.frames;
}

Stretches
leftovers_sum_unreadable (const Leftovers *self)
{
  Stretches sum = { 0 };

  for (Cause cause = 0; cause < N_CAUSES; cause++)
    stretches_add (&sum, self->unreadable[cause]);
  return sum;
}

void
leftovers_doubt (
    Leftovers *self, Cause cause, const Flow *flow, Stretches stretch)
{
  if (self->catch_up)
    self->catch_up (self->lagging);
  if (!self->doubts)
    self->doubts = g_hash_table_new_full (flow_hash, flow_equal, g_free, NULL);

  Doubt *doubt = g_hash_table_lookup (self->doubts, flow);
  if (!doubt && g_hash_table_size (self->doubts) < MAX_DOUBTED_FLOWS) {
    doubt = g_memdup2 (&(Doubt){ *flow, cause }, sizeof *doubt);
    g_hash_table_add (self->doubts, doubt);
  }
  stretches_add (doubt ? &doubt->stretches : &self->unreadable[cause], stretch);
}

static guint
suspect_bit (Cause cause, const Flow *flow)
{
  const Flow key = { .destination = flow->destination,
    .is_tcp = cause == CAUSE_CONNECTION && flow->is_tcp,
    .channel = cause };

  return flow_hash (&key) % SUSPECT_BITS;
}

void
leftovers_suspect (Leftovers *self, Cause cause, const Flow *flow)
{
  guint bit = suspect_bit (cause, flow);

  if (!self->suspects)
    self->suspects = g_malloc0 (SUSPECT_BITS / 8);
  self->suspects[bit / 8] |= 1 << bit % 8;
}

void
leftovers_confirm (Leftovers *self, const Flow *flow)
{
  for (Cause cause = CAUSE_CONNECTION; self->suspects && cause < N_CAUSES;
       cause++) {
    guint bit = suspect_bit (cause, flow);

    if (self->suspects[bit / 8] >> bit % 8 & 1)
      stretches_add (&self->unreadable[cause], (Stretches){ 1, 0, 1 });
  }
}

void
leftovers_close (Leftovers *self, FlowTest matters, gpointer user_data)
{
  GHashTableIter iter;
  gpointer key;

  g_clear_pointer (&self->suspects, g_free);
  if (!self->doubts)
    return;
  g_hash_table_iter_init (&iter, self->doubts);
  while (g_hash_table_iter_next (&iter, &key, NULL)) {
    const Doubt *doubt = key;

    stretches_add (matters && matters (&doubt->flow, user_data)
            ? &self->unreadable[doubt->cause]
            : &self->other,
        doubt->stretches);
  }
  g_clear_pointer (&self->doubts, g_hash_table_unref);
}
