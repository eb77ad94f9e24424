/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "endurance-network.h"

#define JITTER 80
/* Delays this near to the replay window try both sides of its edge. */
#define NEAR 300

/* Each is the fate of this many packets in a thousand. */
enum
{
  LATE = 1,
  REPLAYED = 2,
  RECORDED = 5,
  FORGED = 10,
  DUPLICATED = 10,
  REORDERED = 50,
};

static guint
below (Network *network, gsize end)
{
  return (guint) g_rand_int_range (network->random, 0, (gint32) end);
}

/* Uses up `share` of the lot, so that one draw serves for every fate. */
static gboolean
is_drawn (gint *lot, gint share)
{
  *lot -= share;
  return *lot < 0 && *lot >= -share;
}

static Datagram *
copy (const Datagram *datagram)
{
  return g_memdup2 (datagram, sizeof *datagram + datagram->size);
}

static void
schedule (Network *network, Datagram *datagram, guint delay)
{
  datagram->link = (GList){ .data = datagram };
  g_queue_push_tail_link (
      &network->due[(network->now + delay) % NETWORK_MAX_DELAY],
      &datagram->link);
}

static Datagram *
forge (Network *network, const Path *path, const Datagram *genuine)
{
  Datagram *forged = copy (genuine);
  gsize back =
      1 + below (network, path->exposed ? path->exposed : forged->size);

  forged->is_forged = TRUE;
  if (below (network, 8) == 0)
    forged->size -= back;
  else
    forged->data[forged->size - back] ^= 1 << below (network, 8);
  return forged;
}

static void
record (Network *network, const Datagram *datagram)
{
  Datagram **slot =
      &network->recordings[network->next_recording++ % NETWORK_RECORDINGS];

  g_free (*slot);
  *slot = copy (datagram);
  (*slot)->is_late = TRUE;
}

static void
replay (Network *network)
{
  const Datagram *old =
      network->recordings[below (network, NETWORK_RECORDINGS)];

  if (old) {
    schedule (network, copy (old), 0);
    network->copied++;
  }
}

gboolean
network_send (Network *network, Path *path, Datagram *datagram)
{
  gint lot = (gint) below (network, 1000);
  guint delay = path->delay;

  if (is_drawn (&lot, LATE)) {
    datagram->is_late = TRUE;
    delay = MODEL_REPLAY_WINDOW - NEAR + below (network, (gsize) 2 * NEAR);
  } else if (is_drawn (&lot, REORDERED)) {
    delay += 1 + below (network, JITTER);
  } else if (is_drawn (&lot, DUPLICATED)) {
    schedule (network, copy (datagram), below (network, JITTER));
    network->copied++;
  } else if (is_drawn (&lot, FORGED)) {
    /* Often it outruns the genuine packet, and the rest of its block. A carrier
     * has no payload: its last bytes are a share. */
    if (datagram->block || !path->exposed)
      schedule (network, forge (network, path, datagram),
          below (network, 2 * delay + 1));
  } else if (is_drawn (&lot, RECORDED)) {
    record (network, datagram);
  } else if (is_drawn (&lot, REPLAYED)) {
    replay (network);
  }

  if (loss_takes_next (&path->loss, network->random)) {
    network->lost++;
    g_free (datagram);
    return FALSE;
  }
  network->reordered += delay != path->delay;
  schedule (network, datagram, delay);
  return !datagram->is_late;
}

Datagram *
network_receive (Network *network)
{
  GList *link =
      g_queue_pop_head_link (&network->due[network->now % NETWORK_MAX_DELAY]);

  return link ? link->data : NULL;
}

void
network_clear (Network *network)
{
  for (guint i = 0; i < NETWORK_MAX_DELAY; i++, network->now++)
    for (Datagram *datagram; (datagram = network_receive (network));)
      g_free (datagram);
  for (guint i = 0; i < NETWORK_RECORDINGS; i++)
    g_free (network->recordings[i]);
}
