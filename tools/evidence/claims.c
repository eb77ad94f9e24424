/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "evidence/claims.h"

#include "base/bytes.h"

void
neighbours_clear (Neighbours *neighbours)
{
  for (gsize i = 0; i < G_N_ELEMENTS (neighbours->claims); i++)
    g_clear_pointer (&neighbours->claims[i], g_rc_box_release);
}

static guint
count_changed_bytes (guint64 one, guint64 other)
{
  guint count = 0;

  for (guint64 changes = one ^ other; changes; changes >>= 8)
    count += (changes & G_MAXUINT8) != 0;
  return count;
}

/* The two are `distance` packets apart in the file. */
static void
compare (Claim *earlier, Claim *later, guint distance)
{
  guint changed = count_changed_bytes (earlier->block.run, later->block.run);
  gboolean same_block = block_name_equal (&earlier->block, &later->block);
  gboolean in_sequence = earlier->ssrc == later->ssrc &&
      (guint16) (later->seq - earlier->seq) == distance;
  gboolean goes_back = same_block
      ? later->index < earlier->index + distance
      : changed == 0 && later->block.counter < earlier->block.counter;

  if (same_block && later->index == earlier->index + distance)
    earlier->supported = later->supported = TRUE;
  /* Runs are named at random, so two real ones differ in more than a byte. */
  else if (changed == 1 || (in_sequence && goes_back))
    earlier->contradicted = later->contradicted = TRUE;
}

Claim *
neighbours_add (Neighbours *neighbours, const Place *place, const guint8 *rtp)
{
  Claim **claims = neighbours->claims;
  Claim *claim = g_rc_box_new (Claim);

  *claim = (Claim){ place->block, place->index,
    (guint32) flowsig_read_be (rtp + 8, 4),
    (guint16) flowsig_read_be (rtp + 2, 2) };
  for (guint i = 0; i < G_N_ELEMENTS (neighbours->claims) && claims[i]; i++)
    compare (claims[i], claim, i + 1);

  g_clear_pointer (&claims[1], g_rc_box_release);
  claims[1] = claims[0];
  claims[0] = claim;
  return g_rc_box_acquire (claim);
}

gboolean
claim_is_false (const Claim *claim)
{
  return claim->contradicted && !claim->supported;
}
