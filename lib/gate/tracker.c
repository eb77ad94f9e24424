/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gate/tracker.h"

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
flowsig_tracker_clear (FlowsigTracker *tracker)
{
  g_clear_pointer (&tracker->tallies, g_free);
}

void
flowsig_tracker_follow (FlowsigTracker *tracker, const FlowsigHeader *header)
{
  FlowsigLandmark *newest = &tracker->newest;
  gsize part = header->counter % FLOWSIG_PREVIEWS_PER_ANCHOR;

  tracker->has_records |= flowsig_mode_is_linked (header->mode);
  if (header->counter >= newest->counter) {
    if (!is_in_chain (newest, header->counter)) {
      tracker->earlier = *newest;
      tracker->previews = 0;
    }
    *newest = (FlowsigLandmark){ TRUE, header->counter };
    memcpy (newest->nonce, header->nonce, FLOWSIG_NONCE_SIZE);
  }
  if (is_in_chain (newest, header->counter)) {
    memcpy (tracker->anchor + part * FLOWSIG_PREVIEW_SIZE, header->preview,
        FLOWSIG_PREVIEW_SIZE);
    tracker->previews |= 1u << part;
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
find_route (
    const FlowsigTracker *tracker, const FlowsigHeader *header, Route *route)
{
  guint32 counter = header->counter;

  if ((guint64) counter + FLOWSIG_TRACKER_DEPTH <= tracker->newest.counter)
    return FALSE;
  if (is_in_chain (&tracker->newest, counter))
    *route = route_between (&tracker->newest, header);
  else if (is_in_chain (&tracker->earlier, counter))
    *route = route_between (&tracker->earlier, header);
  else if (chain_of (counter) == chain_of (tracker->newest.counter) + 1 &&
      tracker->previews == ALL_PREVIEWS)
    *route = (Route){ counter, header->nonce,
      counter % FLOWSIG_NONCE_CHAIN_LENGTH + 1, tracker->anchor,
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
flowsig_tracker_vouches (FlowsigTracker *tracker, const FlowsigHeader *header,
    FlowsigThrottle *throttle)
{
  Route route;

  if (!tracker->tallies)
    tracker->tallies = g_new0 (FlowsigTally, FLOWSIG_TRACKER_DEPTH);
  FlowsigTally *tally =
      &tracker->tallies[header->counter % FLOWSIG_TRACKER_DEPTH];
  guint checks = tally->counter == header->counter ? tally->checks : 0;

  /* A tally only moves up, or two nonces could take turns to refill it. */
  if (header->counter < tally->counter || checks == FLOWSIG_CHECKS_PER_NONCE ||
      !find_route (tracker, header, &route) ||
      !walk (&route, header->instance, throttle))
    return FALSE;

  *tally = (FlowsigTally){ header->counter, checks + 1 };
  return TRUE;
}

gboolean
flowsig_tracker_expects_record (const FlowsigTracker *tracker, guint32 counter)
{
  return tracker->has_records &&
      ABS ((gint64) counter - tracker->newest.counter) <= FLOWSIG_FREE_STEPS;
}
