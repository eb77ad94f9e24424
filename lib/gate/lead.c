/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gate/lead.h"

#include <string.h>

#define STEPS_PER_CHECK 1000.0
#define ALL_PREVIEWS ((1u << FLOWSIG_PREVIEWS_PER_ANCHOR) - 1)

/* A nonce is genuine if `steps` hashes lead from `from` to `to`. */
typedef struct
{
  guint32 counter;
  const guint8 *from;
  guint steps;
  const guint8 *to;
  gsize size;
} Route;

static guint32
chain_of (guint32 counter)
{
  return counter / FLOWSIG_NONCE_CHAIN_LENGTH;
}

static gboolean
is_in_chain (const FlowsigLandmark *landmark, guint32 counter)
{
  return landmark->is_set && chain_of (landmark->counter) == chain_of (counter);
}

void
flowsig_lead_clear (FlowsigLead *lead)
{
  g_clear_pointer (&lead->tallies, g_free);
}

void
flowsig_lead_follow (FlowsigLead *lead, const FlowsigHeader *header)
{
  FlowsigLandmark *newest = &lead->newest;
  gsize part = header->counter % FLOWSIG_PREVIEWS_PER_ANCHOR;

  lead->has_records |= flowsig_mode_is_linked (header->mode);
  if (header->counter >= newest->counter) {
    if (!is_in_chain (newest, header->counter)) {
      lead->earlier = *newest;
      lead->previews = 0;
    }
    *newest = (FlowsigLandmark){ TRUE, header->counter };
    memcpy (newest->nonce, header->nonce, FLOWSIG_NONCE_SIZE);
  }
  if (is_in_chain (newest, header->counter)) {
    memcpy (lead->anchor + part * FLOWSIG_PREVIEW_SIZE, header->preview,
        FLOWSIG_PREVIEW_SIZE);
    lead->previews |= 1u << part;
  }
}

static Route
route_between (const FlowsigLandmark *landmark, const FlowsigHeader *header)
{
  if (header->counter >= landmark->counter)
    return (Route){ header->counter, header->nonce,
      header->counter - landmark->counter, landmark->nonce,
      FLOWSIG_NONCE_SIZE };
  return (Route){ landmark->counter, landmark->nonce,
    landmark->counter - header->counter, header->nonce, FLOWSIG_NONCE_SIZE };
}

static gboolean
find_route (const FlowsigLead *lead, const FlowsigHeader *header, Route *route)
{
  guint32 counter = header->counter;

  if ((guint64) counter + FLOWSIG_LEAD_DEPTH <= lead->newest.counter)
    return FALSE;
  if (is_in_chain (&lead->newest, counter))
    *route = route_between (&lead->newest, header);
  else if (is_in_chain (&lead->earlier, counter))
    *route = route_between (&lead->earlier, header);
  else if (chain_of (counter) == chain_of (lead->newest.counter) + 1 &&
      lead->previews == ALL_PREVIEWS)
    *route = (Route){ counter, header->nonce,
      counter % FLOWSIG_NONCE_CHAIN_LENGTH + 1, lead->anchor,
      FLOWSIG_ANCHOR_SIZE };
  else
    return FALSE;
  return TRUE;
}

static gboolean
walk (const Route *route, guint32 instance, FlowsigThrottle *throttle)
{
  guint8 reached[FLOWSIG_NONCE_SIZE];

  if (route->steps > FLOWSIG_FREE_STEPS) {
    if (!flowsig_throttle_draw (throttle, route->steps / STEPS_PER_CHECK))
      return FALSE;
    flowsig_throttle_charge (throttle, route->steps / STEPS_PER_CHECK);
  }
  flowsig_nonce_walk (
      instance, route->counter, route->from, route->steps, reached);
  return memcmp (reached, route->to, route->size) == 0;
}

gboolean
flowsig_lead_vouches (
    FlowsigLead *lead, const FlowsigHeader *header, FlowsigThrottle *throttle)
{
  Route route;

  if (!lead->tallies)
    lead->tallies = g_new0 (FlowsigTally, FLOWSIG_LEAD_DEPTH);
  FlowsigTally *tally = &lead->tallies[header->counter % FLOWSIG_LEAD_DEPTH];
  guint checks = tally->counter == header->counter ? tally->checks : 0;

  /* A tally only moves up, or two nonces could take turns to refill it. */
  if (header->counter < tally->counter || checks == FLOWSIG_CHECKS_PER_NONCE ||
      !find_route (lead, header, &route) ||
      !walk (&route, header->instance, throttle))
    return FALSE;

  *tally = (FlowsigTally){ header->counter, checks + 1 };
  return TRUE;
}

gboolean
flowsig_lead_expects_record (const FlowsigLead *lead, guint32 counter)
{
  return lead->has_records &&
      ABS ((gint64) counter - lead->newest.counter) <= FLOWSIG_FREE_STEPS;
}
