/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "frame/chain.h"

static guint
find_recent (const FlowsigChain *chain, guint64 run)
{
  guint i = 0;

  while (i < FLOWSIG_MAX_RECENT_RUNS - 1 && chain->recent[i].run != run)
    i++;
  return i;
}

guint64
flowsig_chain_get_next (const FlowsigChain *chain, guint64 run)
{
  guint i = find_recent (chain, run);

  return chain->recent[i].run == run ? chain->recent[i].next : 0;
}

void
flowsig_chain_note (FlowsigChain *chain, const FlowsigDescription *description)
{
  guint64 next = flowsig_chain_get_next (chain, description->run);

  memmove (chain->recent + 1, chain->recent,
      find_recent (chain, description->run) * sizeof *chain->recent);
  chain->recent[0].run = description->run;
  chain->recent[0].next = MAX (next, description->number + 1);
}

/* Any trusted key could claim a run, so a frame names its reference's key too.
 */
static gboolean
is_of_run (const FlowsigMark *mark, const FlowsigDescription *description,
    const FlowsigKey *signer)
{
  const guint8 *fingerprint = description->previous_key.size > 0
      ? description->previous_key.data
      : signer->fingerprint;

  return mark->is_set && mark->run == description->run &&
      memcmp (mark->fingerprint, fingerprint, FLOWSIG_DIGEST_SIZE) == 0;
}

static gboolean
names (const FlowsigChain *chain, const FlowsigDescription *description,
    const FlowsigKey *signer)
{
  const FlowsigMark *mark = description->traits & FLOWSIG_TRAIT_LEADING
      ? &chain->latest
      : &chain->trailing;

  return is_of_run (mark, description, signer) && description->back > 0 &&
      mark->number == description->number - description->back &&
      description->number > chain->last_fed;
}

gboolean
flowsig_chain_reaches (const FlowsigChain *chain,
    const FlowsigDescription *description, const FlowsigKey *signer)
{
  return description->start == FLOWSIG_START_IDR ||
      (names (chain, description, signer) &&
          (chain->has_past || !(description->traits & FLOWSIG_TRAIT_LEADING)));
}

/* ffmpeg cannot begin H.264 at a gradual start whose frame_num is 0, and
 * GStreamer's wrapper of it also fails at open ones. */
static gboolean
may_fail_to_begin (const FlowsigDescription *start, gboolean is_recording)
{
  return start->codec == FLOWSIG_CODEC_H264 &&
      (start->start == FLOWSIG_START_GRADUAL || !is_recording);
}

gboolean
flowsig_chain_feed (FlowsigChain *chain, const FlowsigDescription *description,
    const FlowsigKey *signer, gboolean is_linked, gboolean is_recording)
{
  gboolean is_leading = (description->traits & FLOWSIG_TRAIT_LEADING) != 0;

  if (description->start) {
    gboolean is_reached = flowsig_chain_reaches (chain, description, signer);

    chain->has_past = is_reached &&
        (!chain->is_doubtful || description->start == FLOWSIG_START_IDR);
    chain->is_doubtful =
        !is_reached && may_fail_to_begin (description, is_recording);
  }
  if (!is_linked) {
    chain->latest.is_set = FALSE;
    chain->trailing.is_set = is_leading &&
        is_of_run (&chain->trailing, description, signer) &&
        description->number > chain->last_fed;
  } else if (description->traits & FLOWSIG_TRAIT_REFERENCE) {
    chain->latest =
        (FlowsigMark){ TRUE, description->run, description->number };
    memcpy (
        chain->latest.fingerprint, signer->fingerprint, FLOWSIG_DIGEST_SIZE);
    if (!is_leading)
      chain->trailing = chain->latest;
  }
  chain->has_fed = TRUE;
  chain->last_fed = description->number;
  return is_linked && !chain->is_spoilt && !chain->is_doubtful &&
      (chain->has_past || !(description->traits & FLOWSIG_TRAIT_RECOVERING));
}

void
flowsig_chain_break (FlowsigChain *chain)
{
  chain->latest.is_set = chain->trailing.is_set = FALSE;
  chain->has_fed = TRUE;
}
