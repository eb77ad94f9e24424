/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/clock.h"

#define SECOND G_TIME_SPAN_SECOND
/* How far the two clocks may part from one packet to the next: across a hole,
 * and otherwise, where long blocks and B-frames part them. */
#define MAX_SKEW_AT_HOLE SECOND
#define MAX_SKEW (10 * SECOND)
#define MAX_PAUSE G_TIME_SPAN_HOUR
#define SHORT_PAUSE (40 * G_TIME_SPAN_MILLISECOND)
/* A crystal is off by far less than this 0.1%. */
#define SLEW (5 * G_TIME_SPAN_MILLISECOND)
#define SLEW_PERIOD (5 * SECOND)

static gint64
to_time (const Sorter *sorter, gint64 ticks)
{
  return ticks / sorter->rate * SECOND +
      ticks % sorter->rate * SECOND / sorter->rate;
}

static gint32
get_step (const Sorted *from, const Sorted *to)
{
  return (gint32) (to->rtp.timestamp - from->rtp.timestamp);
}

gboolean
is_next_packet (const Sorted *before, const Sorted *packet)
{
  return before->feed && before->rtp.ssrc == packet->rtp.ssrc &&
      (guint16) (before->rtp.seq + 1) == packet->rtp.seq;
}

static gboolean
goes_on (const Sorter *sorter, const Sorted *before, const Sorted *packet)
{
  gint64 pause = packet->time - before->time;
  gint64 skew = pause - to_time (sorter, get_step (before, packet));

  if (pause > MAX_PAUSE)
    return FALSE;
  if (is_next_packet (before, packet))
    return ABS (skew) <= MAX_SKEW;
  return before->feed == packet->feed && ABS (skew) <= MAX_SKEW_AT_HOLE &&
      packet->number - before->number <= G_MAXINT16;
}

/* Packets wait for their block's signature. Of those in the next second, or in
 * the same block, the one that waited least tells best when this one was sent.
 */
static gint64
estimate (const Sorter *sorter, const Sorted *first)
{
  const Sorted *before = first;
  gint64 time = first->time;

  for (GTreeNode *node = g_tree_node_first (sorter->waiting); node;
       node = g_tree_node_next (node)) {
    const Sorted *packet = g_tree_node_key (node);
    gint64 ahead = to_time (sorter, get_step (first, packet));

    if (!goes_on (sorter, before, packet) ||
        (ahead > SECOND && packet->time != first->time))
      break;
    time = MIN (time, packet->time - ahead);
    before = packet;
  }
  return time;
}

/* A track never runs backwards, and MP4 cannot hold a pause of many hours. */
static void
anchor (Clock *self, gint64 signed_time, gboolean has_begun)
{
  Timeline *timeline = self->timeline;
  gint64 time = signed_time + timeline->shift, wanted = time;

  if (has_begun && time < self->latest + SHORT_PAUSE)
    wanted = self->latest + SHORT_PAUSE;
  else if (timeline->has_begun && time > timeline->latest + MAX_PAUSE)
    wanted = timeline->latest + SHORT_PAUSE;
  if (ABS (wanted - time) > SECOND) {
    timeline->shift += wanted - time;
    timeline->n_leaps++;
  }
  *self = (Clock){ timeline, wanted, 0, wanted, wanted, G_MAXINT64 };
}

/* Sound and picture have crystals of their own. A delay of over a second shows
 * no drift, but a sender that did not sign as it played. */
static void
correct_drift (Clock *self, gint64 time, gint64 signed_time)
{
  gint64 delay =
      MIN (self->least_delay, signed_time + self->timeline->shift - time);

  self->least_delay = delay;
  if (time - self->since < SLEW_PERIOD)
    return;
  if (ABS (delay) > SHORT_PAUSE && ABS (delay) < SECOND)
    self->origin += delay > 0 ? SLEW : -SLEW;
  self->since = time;
  self->least_delay = G_MAXINT64;
}

gint64
clock_follow (Clock *self, const Sorter *sorter, const Sorted *before,
    const Sorted *packet)
{
  Timeline *timeline = self->timeline;

  if (before->feed && goes_on (sorter, before, packet))
    self->ticks += get_step (before, packet);
  else
    anchor (self, estimate (sorter, packet), before->feed != NULL);

  gint64 time = self->origin + to_time (sorter, self->ticks);
  correct_drift (self, time, packet->time);
  self->latest = MAX (self->latest, time);
  timeline->latest = timeline->has_begun ? MAX (timeline->latest, time) : time;
  timeline->has_begun = TRUE;
  return time;
}
