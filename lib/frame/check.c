/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A verifier's side: what a frame's proofs cover, and what follows from their
 * verdict. */
#include "frame/track.h"

#include "frame/codec/nal.h"

typedef enum
{
  SETS_AGREE,
  SETS_MISSING,
  SETS_CHANGED,
} Sets;

/* Loss can leave the SEI of a frame whose slices are gone. Returns the number
 * of proofs that remain. */
static guint
drop_leftovers (FlowsigFrame *frame, gboolean follows_loss, const GArray *setup)
{
  const FlowsigDescription *last = &frame->description;
  guint64 n_before = 0;
  guint n_proofs = 0;

  for (guint i = frame->first_slice; i-- > 0;) {
    FlowsigUnit *unit = flowsig_unit_at (frame->units, i);
    gboolean is_leftover;

    if (unit->role == FLOWSIG_ROLE_PROOF) {
      FlowsigDescription own = flowsig_frame_describe (frame, unit);

      is_leftover = (own.run == last->run && own.number != last->number) ||
          (++n_proofs > FLOWSIG_MAX_PROOFS && follows_loss);
    } else {
      is_leftover = flowsig_frame_covers (last->start, setup, unit) &&
          ++n_before > last->n_before && follows_loss;
    }
    if (is_leftover)
      unit->role = FLOWSIG_ROLE_DROPPED;
  }
  return follows_loss ? MIN (n_proofs, FLOWSIG_MAX_PROOFS) : n_proofs;
}

GBytes *
flowsig_frame_open (FlowsigFrame *frame, gboolean is_recording, GArray *setup)
{
  const FlowsigUnit *proof =
      flowsig_units_find (frame->units, FLOWSIG_ROLE_PROOF);
  FlowsigDescription *last = &frame->description;
  guint64 counts[2];

  if (frame->fault || !proof)
    return frame->fault ? NULL : g_bytes_new (NULL, 0);

  *last = flowsig_frame_describe (frame, proof);
  guint64 next = flowsig_chain_get_next (&frame->track->chain, last->run);
  gboolean follows_loss = !is_recording && last->number > next;
  if (!flowsig_setup_read (frame->codec, last->setup, setup) ||
      drop_leftovers (frame, follows_loss, setup) > FLOWSIG_MAX_PROOFS)
    return NULL;
  return flowsig_frame_get_content (frame, last->start, setup, counts);
}

static gboolean
is_signed_set (const FlowsigTrack *track, const FlowsigUnit *set)
{
  GBytes *right = track->signed_sets.slots[set->slot].unit.bytes;

  return right &&
      (track->codec->sets_agree
              ? track->codec->sets_agree (
                    flowsig_slice_of (set->bytes), flowsig_slice_of (right))
              : g_bytes_equal (set->bytes, right));
}

/* A decoder reads a set under the one that it refers to at that moment, so a
 * false one does its harm even if the true one follows. */
static Sets
compare_sets_in_force (const FlowsigTrack *track, const FlowsigUnit *slice)
{
  const FlowsigSet *slots = track->sets.slots;
  guint64 read_at = G_MAXUINT64;

  for (const FlowsigUnit *user = slice; user->needs >= 0;) {
    const FlowsigSet *set = &slots[user->needs];

    if (!set->unit.bytes)
      return SETS_MISSING;
    if (!is_signed_set (track, &set->unit) || set->changed > read_at)
      return SETS_CHANGED;
    read_at = set->seen;
    user = &set->unit;
  }
  return SETS_AGREE;
}

/* Even a set that no slice uses may be read under another id, or give a parser
 * the size. And one that changes and changes back costs the decoder its
 * references. */
static gboolean
are_new_sets_signed (const FlowsigFrame *frame)
{
  FlowsigTrack *track = frame->track;
  gboolean has_references = !frame->codec->is_sound && track->chain.has_fed &&
      frame->description.start != FLOWSIG_START_IDR;
  gboolean are_signed = TRUE;

  for (guint i = 0; i < FLOWSIG_N_SLOTS && track->compared < track->sets.clock;
       i++) {
    const FlowsigSet *set = &track->sets.slots[i];

    if (set->seen > track->compared &&
        (!is_signed_set (track, &set->unit) ||
            (has_references && set->changed_before > track->compared)))
      are_signed = FALSE;
  }
  if (are_signed)
    track->compared = track->sets.clock;
  return are_signed;
}

/* Takes in the frame's own sets, as a player would. */
static Sets
compare_sets (
    const FlowsigFrame *frame, const GArray *setup, gboolean knows_sets)
{
  FlowsigTrack *track = frame->track;
  Sets sets = SETS_AGREE;

  for (guint i = 0; i < frame->units->len; i++) {
    const FlowsigUnit *unit = flowsig_unit_at (frame->units, i);

    if (unit->role == FLOWSIG_ROLE_SET)
      flowsig_sets_add (&track->sets, unit);
    if (unit->role == FLOWSIG_ROLE_SLICE) {
      Sets in_force = compare_sets_in_force (track, unit);

      sets = MAX (sets, in_force);
    }
  }
  if (knows_sets && !are_new_sets_signed (frame))
    sets = SETS_CHANGED;
  for (guint i = 0; frame->description.start && i < track->config_sei->len; i++)
    if (!flowsig_setup_has_sei (
            setup, flowsig_unit_at (track->config_sei, i))) {
      sets = SETS_CHANGED;
      track->chain.is_spoilt |=
          flowsig_nal_may_last (flowsig_unit_at (track->config_sei, i));
    }
  return sets;
}

/* FALSE if no start has said what the sets of the frame's run are. */
static gboolean
learn_sets (const FlowsigFrame *frame, const GArray *setup)
{
  FlowsigTrack *track = frame->track;
  FlowsigSets *sets = &track->signed_sets;

  if (frame->description.start) {
    flowsig_sets_clear (sets);
    track->has_start = TRUE;
    track->start_run = frame->description.run;
  }
  if (!track->has_start || track->start_run != frame->description.run)
    return FALSE;
  for (guint i = 0; i < setup->len; i++)
    if (flowsig_unit_at (setup, i)->role == FLOWSIG_ROLE_SET)
      flowsig_sets_add (sets, flowsig_unit_at (setup, i));
  return TRUE;
}

/* The frame as it came. */
static void
pass_refused (FlowsigPacket *packet, gboolean is_recording)
{
  FlowsigFrame *frame = packet->frame;
  FlowsigChain *chain = &frame->track->chain;
  const FlowsigUnit *damaged =
      flowsig_units_find (frame->units, FLOWSIG_ROLE_DAMAGED);

  flowsig_chain_break (chain);
  for (guint i = 0; i < frame->units->len; i++)
    chain->is_spoilt |= frame->codec->nal_header_size > 0 &&
        flowsig_nal_may_last (flowsig_unit_at (frame->units, i));
  if (is_recording)
    return;
  if (damaged)
    flowsig_append_bytes (packet->tail, damaged->bytes);
  if (damaged || flowsig_frame_write (packet, frame->units))
    frame->flags |= FLOWSIG_FRAME_PASSES;
}

static void
add_units (GArray *to, const GArray *from, guint first, guint end, guint roles)
{
  for (guint i = first; i < end; i++)
    if (roles >> flowsig_unit_at (from, i)->role & 1)
      flowsig_units_add_copy (to, flowsig_unit_at (from, i));
}

/* Only signed parts, the proofs that verified, and a delimiter of our own. */
static gboolean
rebuild (FlowsigPacket *packet, const GArray *setup)
{
  const guint signed_roles = (1 << FLOWSIG_ROLE_END) - 1;
  const FlowsigFrame *frame = packet->frame;
  const GArray *units = frame->units;
  FlowsigStart start = frame->description.start;
  g_autoptr (GArray) out = flowsig_units_new ();
  guint place = flowsig_frame_find_proof_place (frame);
  const FlowsigUnit *delimiter =
      flowsig_units_find (units, FLOWSIG_ROLE_DELIMITER);

  if (start != FLOWSIG_START_IDR)
    add_units (out, units, 0, place, 1 << FLOWSIG_ROLE_END);
  if (delimiter)
    flowsig_units_add_copy (out, delimiter);
  add_units (out, setup, 0, setup->len, 1 << FLOWSIG_ROLE_SET);
  for (guint i = 0; i < place; i++) {
    const FlowsigUnit *unit = flowsig_unit_at (units, i);

    if (unit->role != FLOWSIG_ROLE_END &&
        flowsig_frame_covers (start, setup, unit))
      flowsig_units_add_copy (out, unit);
  }
  add_units (out, setup, 0, setup->len, 1 << FLOWSIG_ROLE_PREFIX);
  add_units (out, units, 0, place, 1 << FLOWSIG_ROLE_PROOF);
  add_units (out, units, place, units->len, signed_roles);
  return flowsig_frame_write (packet, out);
}

static void
write_config (FlowsigFrame *frame, const GArray *setup)
{
  GByteArray *config = g_byte_array_new ();

  frame->codec->write_config (&frame->framing, setup,
      flowsig_unit_at (frame->units, frame->first_slice), config, frame->size);
  frame->config = g_byte_array_free_to_bytes (config);
}

/* Two fields may share a sample. */
static gboolean
is_regrouped (const FlowsigFrame *frame)
{
  return frame->is_split ||
      frame->n_in_input >
      (frame->description.traits & FLOWSIG_TRAIT_FIELD ? 2u : 1u);
}

/* A player gives the decoder every frame, with the file's sets, and never
 * resets it. Returns whether the frame is linked. */
static gboolean
check_in_recording (
    FlowsigPacket *packet, const GArray *setup, gboolean is_reached)
{
  FlowsigFrame *frame = packet->frame;
  gboolean is_start = frame->description.start != FLOWSIG_START_NONE;

  gboolean knows_sets = learn_sets (frame, setup);
  Sets sets = compare_sets (frame, setup, knows_sets);
  if (sets == SETS_CHANGED && knows_sets) {
    frame->flags |= FLOWSIG_FRAME_CHANGED_CONFIG;
    packet->refusal = FLOWSIG_REFUSAL_BAD_SIGNATURE;
  }
  if (is_regrouped (frame))
    frame->flags |= FLOWSIG_FRAME_REGROUPED;
  return sets == SETS_AGREE && !is_regrouped (frame) &&
      (is_reached ||
          (is_start &&
              (frame->codec->is_sound || !frame->track->chain.has_fed)));
}

/* FALSE if the frame does not pass. */
static gboolean
check_live (FlowsigPacket *packet, const GArray *setup, gboolean is_reached)
{
  FlowsigFrame *frame = packet->frame;
  const FlowsigTrack *track = frame->track;
  gboolean is_start = frame->description.start != FLOWSIG_START_NONE;

  if (!is_reached && !is_start && track->passing == FLOWSIG_PASSING_DECODABLE)
    return FALSE;
  /* The size of lengths is not signed, and must not change under the decoder.
   */
  if (frame->framing.length_size > 0 && track->passing != FLOWSIG_PASSING_ALL)
    frame->framing.length_size = 4;
  if (!rebuild (packet, setup)) {
    flowsig_byte_array_shrink (packet->tail, 0);
    packet->refusal = FLOWSIG_REFUSAL_MALFORMED;
    return FALSE;
  }
  frame->flags |= FLOWSIG_FRAME_PASSES;
  if (is_start && !is_reached && track->chain.has_fed &&
      !frame->codec->is_sound)
    frame->flags |= FLOWSIG_FRAME_RESETS;
  return TRUE;
}

void
flowsig_frame_close (
    FlowsigPacket *packet, gboolean is_recording, const GArray *setup)
{
  FlowsigFrame *frame = packet->frame;
  FlowsigTrack *track = frame->track;
  const FlowsigDescription *description = &frame->description;
  const FlowsigKey *signer = packet->grant.signer;

  packet->body.size = 0;
  frame->flags = (description->start ? FLOWSIG_FRAME_START : 0) |
      (description->start == FLOWSIG_START_IDR ? FLOWSIG_FRAME_IDR : 0) |
      (description->traits & FLOWSIG_TRAIT_LAST ? FLOWSIG_FRAME_LAST : 0);
  /* A provisional frame may be forged. */
  if (!signer || packet->grant.block) {
    if (is_recording)
      compare_sets (frame, setup, FALSE);
    if (is_recording || track->passing == FLOWSIG_PASSING_ALL)
      pass_refused (packet, is_recording);
    return;
  }

  gboolean is_reached =
      flowsig_chain_reaches (&track->chain, description, signer);
  gboolean is_linked = is_reached || description->start;
  gboolean is_after_gap = !is_reached &&
      !(description->start && description->number == 0) &&
      !(description->traits & FLOWSIG_TRAIT_LEADING);

  flowsig_chain_note (&track->chain, description);
  if (is_after_gap)
    frame->flags |= FLOWSIG_FRAME_AFTER_GAP;
  if (is_recording)
    is_linked = check_in_recording (packet, setup, is_reached);
  else if (!check_live (packet, setup, is_reached))
    return;
  if (description->start && !packet->refusal)
    write_config (frame, setup);

  if (flowsig_chain_feed (
          &track->chain, description, signer, is_linked, is_recording) &&
      !(frame->codec->is_sound && is_after_gap))
    frame->flags |= FLOWSIG_FRAME_INTACT;
}
