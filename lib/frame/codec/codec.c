/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Lists of units and tables of sets. */
#include "frame/codec/codec.h"

static const FlowsigFraming setup_framing = { .length_size = 2 };

static void
unit_clear (gpointer unit)
{
  g_clear_pointer (&((FlowsigUnit *) unit)->bytes, g_bytes_unref);
}

GArray *
flowsig_units_new (void)
{
  GArray *units = g_array_new (FALSE, FALSE, sizeof (FlowsigUnit));

  g_array_set_clear_func (units, unit_clear);
  return units;
}

FlowsigUnit *
flowsig_units_add (GArray *units, FlowsigRole role, GBytes *bytes)
{
  FlowsigUnit unit = { role, bytes, .needs = -1 };

  g_array_append_val (units, unit);
  return flowsig_unit_at (units, units->len - 1);
}

void
flowsig_units_add_copy (GArray *units, const FlowsigUnit *unit)
{
  g_bytes_ref (unit->bytes);
  g_array_append_vals (units, unit, 1);
}

const FlowsigUnit *
flowsig_units_find (const GArray *units, FlowsigRole role)
{
  for (guint i = units->len; i-- > 0;)
    if (flowsig_unit_at (units, i)->role == role)
      return flowsig_unit_at (units, i);
  return NULL;
}

gboolean
flowsig_units_read_proofs (
    GArray *units, FlowsigCodec codec, GBytes *data, gsize at, gsize size)
{
  const guint8 *start = g_bytes_get_data (data, NULL);
  FlowsigSlice rest = { start + at, size };
  FlowsigDescription description;
  FlowsigProof proof;
  guint old_length = units->len;
  guint64 length;

  while (units->len < FLOWSIG_MAX_UNITS &&
      flowsig_varint_read (&rest, &length) && length <= rest.size &&
      flowsig_frame_proof_parse (
          codec, (FlowsigSlice){ rest.data, length }, &description, &proof)) {
    const guint8 *first = rest.data;

    flowsig_units_add (units, FLOWSIG_ROLE_PROOF,
        g_bytes_new_from_bytes (data, (gsize) (first - start), length));
    rest = (FlowsigSlice){ first + length, rest.size - length };
    if (rest.size == 0)
      return TRUE;
  }
  g_array_set_size (units, old_length);
  return FALSE;
}

GByteArray *
flowsig_units_write_proofs (const GArray *units)
{
  GByteArray *list = g_byte_array_new ();

  for (guint i = 0; i < units->len; i++) {
    const FlowsigUnit *unit = flowsig_unit_at (units, i);

    if (unit->role == FLOWSIG_ROLE_PROOF) {
      flowsig_varint_write (list, g_bytes_get_size (unit->bytes));
      flowsig_append_bytes (list, unit->bytes);
    }
  }
  return list;
}

void
flowsig_sets_add (FlowsigSets *sets, const FlowsigUnit *unit)
{
  FlowsigSet *set = &sets->slots[unit->slot];
  FlowsigSlice bytes = flowsig_slice_of (unit->bytes);

  set->seen = ++sets->clock;
  if (set->unit.bytes && g_bytes_equal (set->unit.bytes, unit->bytes))
    return;
  unit_clear (&set->unit);
  set->changed_before = set->changed;
  set->changed = set->seen;
  set->unit = *unit;
  /* A copy, or it would keep the whole of its frame. */
  set->unit.bytes = g_bytes_new (bytes.data, bytes.size);
}

void
flowsig_sets_clear (FlowsigSets *sets)
{
  for (guint i = 0; i < FLOWSIG_N_SLOTS; i++)
    unit_clear (&sets->slots[i].unit);
}

const FlowsigUnit *
flowsig_sets_follow (const FlowsigSets *sets, const FlowsigUnit *unit)
{
  return unit && unit->needs >= 0 && sets->slots[unit->needs].unit.bytes
      ? &sets->slots[unit->needs].unit
      : NULL;
}

static gboolean
is_setup (const GArray *units)
{
  guint n_sets = 0;

  while (n_sets < units->len &&
      flowsig_unit_at (units, n_sets)->role == FLOWSIG_ROLE_SET)
    n_sets++;
  for (guint i = n_sets; i < units->len; i++)
    if (flowsig_unit_at (units, i)->role != FLOWSIG_ROLE_PREFIX)
      return FALSE;
  return units->len - n_sets <= FLOWSIG_MAX_CONFIG_SEI;
}

gboolean
flowsig_setup_has_sei (const GArray *setup, const FlowsigUnit *unit)
{
  for (guint i = setup->len; i-- > 0;) {
    const FlowsigUnit *sei = flowsig_unit_at (setup, i);

    if (sei->role != FLOWSIG_ROLE_PREFIX)
      break;
    if (sei->role == unit->role && sei->payload_at == unit->payload_at &&
        g_bytes_equal (sei->bytes, unit->bytes))
      return TRUE;
  }
  return FALSE;
}

gboolean
flowsig_setup_read (
    const FlowsigCodecClass *codec, FlowsigSlice setup, GArray *units)
{
  if (setup.size == 0)
    return !codec->is_sound;

  g_autoptr (GBytes) bytes = g_bytes_new (setup.data, setup.size);
  if (codec->nal_header_size > 0)
    return !codec->split (codec, &setup_framing, bytes, units) &&
        is_setup (units);
  flowsig_units_add (units, FLOWSIG_ROLE_SET, g_bytes_ref (bytes));
  /* A set that cannot be read agrees with none. */
  return codec->sets_agree && codec->sets_agree (setup, setup);
}

gboolean
flowsig_setup_write (
    const FlowsigCodecClass *codec, const GArray *units, GByteArray *to)
{
  if (codec->nal_header_size > 0)
    return codec->join (codec, &setup_framing, units, to) &&
        to->len <= FLOWSIG_MAX_SETUP_SIZE;
  if (units->len > 0)
    flowsig_append_bytes (to, flowsig_unit_at (units, 0)->bytes);
  return to->len <= FLOWSIG_MAX_SETUP_SIZE;
}
