/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "linked/collector.h"

#include <string.h>

/* Only a forger's shares disagree about their code. */
#define MAX_CODES 4
/* Or about what a share holds. */
#define MAX_VARIANTS 4

/* The shares that claim one code. */
typedef struct
{
  FlowsigCode code;
  /* The first `needed` different ones, and the rest. They own their data. */
  GArray *base;
  GArray *spares;
  gboolean base_offered;
  guint spares_offered;
  guint offers;

  FlowsigRecordFunc func;
  gpointer user_data;
} Group;

struct _FlowsigCollector
{
  Group groups[MAX_CODES];
  guint n_groups;
};

FlowsigCollector *
flowsig_collector_new (void)
{
  return g_new0 (FlowsigCollector, 1);
}

void
flowsig_collector_free (FlowsigCollector *collector)
{
  for (guint i = 0; i < collector->n_groups; i++) {
    g_array_unref (collector->groups[i].base);
    g_array_unref (collector->groups[i].spares);
  }
  g_free (collector);
}

static void
share_clear (gpointer share)
{
  g_free ((gpointer) ((FlowsigShare *) share)->data);
}

static GArray *
shares_new (void)
{
  GArray *shares = g_array_new (FALSE, FALSE, sizeof (FlowsigShare));

  g_array_set_clear_func (shares, share_clear);
  return shares;
}

static Group *
find_group (FlowsigCollector *collector, const FlowsigCode *code)
{
  for (guint i = 0; i < collector->n_groups; i++) {
    const FlowsigCode *other = &collector->groups[i].code;

    if (other->repeats == code->repeats && other->needed == code->needed &&
        other->size == code->size)
      return &collector->groups[i];
  }
  if (collector->n_groups == MAX_CODES)
    return NULL;

  Group *group = &collector->groups[collector->n_groups++];
  *group = (Group){ *code, shares_new (), shares_new () };
  return group;
}

/* How many have the share's identity and, if `exactly`, also its data. */
static guint
count_like (const Group *group, const GArray *shares, const FlowsigShare *share,
    gboolean exactly)
{
  guint identity = flowsig_code_identify (&group->code, share->index);
  guint count = 0;

  for (guint i = 0; i < shares->len; i++) {
    const FlowsigShare *other = &g_array_index (shares, FlowsigShare, i);

    count += flowsig_code_identify (&group->code, other->index) == identity &&
        (!exactly || memcmp (other->data, share->data, group->code.size) == 0);
  }
  return count;
}

gsize
flowsig_collector_add (FlowsigCollector *collector, const FlowsigCode *code,
    const FlowsigShare *share)
{
  Group *group = find_group (collector, code);

  if (!group)
    return 0;

  gboolean is_spare = group->base->len == code->needed ||
      count_like (group, group->base, share, FALSE) > 0;
  if (is_spare &&
      (group->spares->len == FLOWSIG_MAX_SHARES ||
          count_like (group, group->spares, share, FALSE) == MAX_VARIANTS ||
          count_like (group, group->base, share, TRUE) > 0 ||
          count_like (group, group->spares, share, TRUE) > 0))
    return 0;

  FlowsigShare copy = { share->index, g_memdup2 (share->data, code->size) };
  g_array_append_val (is_spare ? group->spares : group->base, copy);
  return code->size + 3 * sizeof copy;
}

static gboolean
count_and_offer (FlowsigSlice record, gpointer data)
{
  Group *group = data;

  group->offers++;
  return group->func (record, group->user_data);
}

static Group *
next_to_offer (FlowsigCollector *collector)
{
  for (guint i = 0; i < collector->n_groups; i++) {
    Group *group = &collector->groups[i];

    if (group->base->len == group->code.needed &&
        (!group->base_offered ||
            (group->spares_offered < group->spares->len &&
                group->offers <= group->base->len + group->spares->len)))
      return group;
  }
  return NULL;
}

gdouble
flowsig_collector_estimate (FlowsigCollector *collector)
{
  const Group *group = next_to_offer (collector);

  return group ? flowsig_code_estimate (&group->code,
                     (gconstpointer) group->base->data, group->base_offered)
               : 0;
}

gboolean
flowsig_collector_offer (
    FlowsigCollector *collector, FlowsigRecordFunc func, gpointer user_data)
{
  Group *group = next_to_offer (collector);

  if (!group)
    return FALSE;

  const FlowsigShare *spare = group->base_offered
      ? &g_array_index (group->spares, FlowsigShare, group->spares_offered++)
      : NULL;
  guint before = group->offers;
  group->base_offered = TRUE;
  group->func = func;
  group->user_data = user_data;
  if (flowsig_code_decode (&group->code, (gconstpointer) group->base->data,
          spare, count_and_offer, group))
    return TRUE;
  /* A spare that agrees offers nothing, but decoding is not free either. */
  if (group->offers == before)
    group->offers += group->code.needed;
  return FALSE;
}

void
flowsig_collector_rewind (FlowsigCollector *collector)
{
  for (guint i = 0; i < collector->n_groups; i++) {
    Group *group = &collector->groups[i];

    group->base_offered = FALSE;
    group->spares_offered = group->offers = 0;
  }
}
