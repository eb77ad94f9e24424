/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "linked/graph.h"

#define MAX_DISTANCES 16
#define MAX_SEGMENT 64
#define MAX_BURSTS 14
#define MAX_TARGETS 16

struct _FlowsigGraph
{
  guint count;
  /* Where each packet's sources start, then the record's, then their end. */
  guint *starts;
  guint16 *sources;
};

static gboolean
are_distances_valid (const guint8 *distances, guint count)
{
  for (guint i = 0; i < count; i++)
    if (distances[i] <= (i > 0 ? distances[i - 1] : 0))
      return FALSE;
  return count >= 1 && count <= MAX_DISTANCES;
}

/* Every class hangs on class 0, so none can survive more than it does. */
static gboolean
are_classes_valid (const guint8 *pairs, guint count)
{
  for (guint i = 0; i + 1 < count; i += 2)
    if (pairs[i] > MIN (pairs[0], MAX_BURSTS) || pairs[i + 1] == 0 ||
        pairs[i + 1] > pairs[1])
      return FALSE;
  return count >= 2 && count % 2 == 0;
}

gboolean
flowsig_parameters_are_valid (
    FlowsigMode mode, const FlowsigParameters *parameters)
{
  const guint8 *values = parameters->values;

  switch (mode) {
    case FLOWSIG_MODE_EMSS:
      return are_distances_valid (values, parameters->count);
    case FLOWSIG_MODE_AUGMENTED_CHAIN:
      return parameters->count == 2 && values[0] >= 2 && values[1] >= 1 &&
          values[1] <= MAX_SEGMENT;
    case FLOWSIG_MODE_PIGGYBACK:
      return are_classes_valid (values, parameters->count);
    default:
      return flowsig_mode_is_linked (mode) && parameters->count == 0;
  }
}

/* For blocks of 128 and bursts that average 8; 'flowsig simulate' measures
 * them. Long edges cost little more than short ones, and outlast a burst. */
FlowsigParameters
flowsig_parameters_for_loss (FlowsigMode mode, guint percent)
{
  static const struct
  {
    guint up_to;
    FlowsigParameters emss, augmented_chain, piggyback;
  } choices[] = {
    { 0, { { 1 }, 1 }, { { 2, 1 }, 2 }, { { 0, 1 }, 2 } },
    { 10, { { 29, 42 }, 2 }, { { 6, 6 }, 2 }, { { 1, 19, 0, 19 }, 4 } },
    { 20, { { 1, 45 }, 2 }, { { 11, 7 }, 2 }, { { 2, 11, 0, 11 }, 4 } },
    { 35, { { 19, 38, 54, 60 }, 4 }, { { 33, 3 }, 2 },
        { { 2, 21, 1, 21 }, 4 } },
    { G_MAXUINT, { { 19, 37, 56, 75 }, 4 }, { { 98, 1 }, 2 },
        { { 3, 24, 1, 24 }, 4 } },
  };
  gsize i = 0;

  while (percent > choices[i].up_to)
    i++;
  if (mode == FLOWSIG_MODE_EMSS)
    return choices[i].emss;
  if (mode == FLOWSIG_MODE_AUGMENTED_CHAIN)
    return choices[i].augmented_chain;
  return mode == FLOWSIG_MODE_PIGGYBACK ? choices[i].piggyback
                                        : (FlowsigParameters){ 0 };
}

guint
flowsig_graph_get_stride (FlowsigMode mode, const FlowsigParameters *parameters)
{
  if (mode == FLOWSIG_MODE_AUGMENTED_CHAIN)
    return parameters->values[1];
  return mode == FLOWSIG_MODE_EMSS || mode == FLOWSIG_MODE_ONE_TIME_CHAIN;
}

static guint
augmented_targets (guint a, guint p, guint index, guint *targets)
{
  guint offset = index % p;
  guint depth = MIN (offset, p - offset);
  guint start = index - offset;

  /* Inside a segment the pair (u, v) at each depth hangs between the pair that
   * encloses it, and v hangs on u. */
  targets[0] =
      offset == 0 ? index + p : start + (offset == depth ? depth - 1 : depth);
  targets[1] = offset == 0 ? index + a * p : start + p - depth + 1;
  return 2;
}

/* The record stands for the survey's signed packet 0, so that it can be sent
 * more than once. */
static guint
piggyback_targets (
    const FlowsigParameters *parameters, guint index, guint *targets)
{
  guint classes = parameters->count / 2;
  guint bursts = parameters->values[(gsize) 2 * (index % classes)];
  guint step = parameters->values[2 * (index % classes) + 1] * classes;
  guint base = index > 0 ? (index - 1) / classes * classes : 0;

  for (guint j = 0; j <= bursts; j++)
    targets[j] = base > j * step ? base - j * step : FLOWSIG_GRAPH_RECORD;
  return bursts + 1;
}

static guint
list_targets (FlowsigMode mode, const FlowsigParameters *parameters,
    guint index, guint *targets)
{
  switch (mode) {
    case FLOWSIG_MODE_EMSS:
      for (guint i = 0; i < parameters->count; i++)
        targets[i] = index + parameters->values[i];
      return parameters->count;
    case FLOWSIG_MODE_AUGMENTED_CHAIN:
      return augmented_targets (
          parameters->values[0], parameters->values[1], index, targets);
    case FLOWSIG_MODE_PIGGYBACK:
      return piggyback_targets (parameters, index, targets);
    case FLOWSIG_MODE_HASH_CHAIN:
    case FLOWSIG_MODE_ONE_TIME_CHAIN:
      targets[0] = index > 0 ? index - 1 : FLOWSIG_GRAPH_RECORD;
      return 1;
    default:
      targets[0] = FLOWSIG_GRAPH_RECORD;
      return 1;
  }
}

/* Counts each edge in `next`, and also stores it once there is room. */
static void
visit_edges (FlowsigGraph *graph, FlowsigMode mode,
    const FlowsigParameters *parameters, guint *next)
{
  guint targets[MAX_TARGETS];

  for (guint index = 0; index < graph->count; index++) {
    guint n_targets = list_targets (mode, parameters, index, targets);
    gboolean in_record = FALSE;

    for (guint i = 0; i < n_targets; i++) {
      guint target = MIN (targets[i], graph->count);

      if (target == graph->count && in_record)
        continue;
      in_record |= target == graph->count;
      if (graph->sources)
        graph->sources[next[target]] = (guint16) index;
      next[target]++;
    }
  }
}

FlowsigGraph *
flowsig_graph_new (
    FlowsigMode mode, const FlowsigParameters *parameters, guint count)
{
  FlowsigGraph *graph = g_new0 (FlowsigGraph, 1);

  graph->count = count;
  graph->starts = g_new0 (guint, count + 2);
  visit_edges (graph, mode, parameters, graph->starts + 1);
  for (guint i = 0; i <= count; i++)
    graph->starts[i + 1] += graph->starts[i];

  g_autofree guint *next =
      g_memdup2 (graph->starts, (count + 1) * sizeof (guint));
  graph->sources = g_new (guint16, graph->starts[count + 1]);
  visit_edges (graph, mode, parameters, next);
  return graph;
}

void
flowsig_graph_free (FlowsigGraph *graph)
{
  g_free (graph->starts);
  g_free (graph->sources);
  g_free (graph);
}

FlowsigSources
flowsig_graph_get_sources (const FlowsigGraph *graph, guint bearer)
{
  const guint *start = &graph->starts[MIN (bearer, graph->count)];

  return (FlowsigSources){ graph->sources + start[0], start[1] - start[0] };
}
