/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/peek.h"

guint
block_name_hash (gconstpointer name)
{
  const BlockName *block = name;

  return (guint) (block->run >> 32) * 65599 + (guint) block->run * 257 +
      block->counter;
}

gboolean
block_name_equal (gconstpointer a, gconstpointer b)
{
  const BlockName *one = a, *other = b;

  return one->run == other->run && one->counter == other->counter;
}

gboolean
place_of (const FlowsigPacket *packet, Place *place)
{
  guint32 instance;

  if (!flowsig_packet_get_place (packet, &instance, &place->block.counter,
          &place->index, &place->count))
    return FALSE;
  place->block.run =
      (guint64) flowsig_packet_get_key_hint (packet) << 32 | instance;
  place->hash_size = flowsig_packet_get_hash_size (packet);
  place->time = flowsig_packet_get_time (packet);
  place->signer = flowsig_packet_get_signer (packet);
  return TRUE;
}

Peek
peek_new (guint chainings)
{
  g_autoptr (FlowsigKeyring) nobody = flowsig_keyring_new ();
  Peek peek = { flowsig_verifier_new_for_recording (nobody, NULL) };

  flowsig_verifier_set_accepted_chainings (peek.verifier, chainings);
  return peek;
}

void
peek_clear (Peek *peek)
{
  g_clear_pointer (&peek->packet, flowsig_packet_unref);
  g_clear_object (&peek->verifier);
}

void
peek_at (Peek *peek, FlowsigSlice bytes)
{
  g_clear_pointer (&peek->packet, flowsig_packet_unref);
  flowsig_verifier_push_slices (peek->verifier, &bytes, 1, NULL, NULL, 0);
  flowsig_verifier_flush (peek->verifier);

  FlowsigPacket *packet = flowsig_verifier_pop (peek->verifier);
  gint64 shared = flowsig_packet_get_share_counter (packet);

  peek->packet = packet;
  peek->has_proof =
      flowsig_packet_get_carriage (packet) != FLOWSIG_CARRIAGE_DETACHED;
  peek->has_place = place_of (packet, &peek->place);
  peek->is_linked = flowsig_packet_is_linked (packet);
  peek->is_carrier =
      flowsig_packet_get_verdict (packet) == FLOWSIG_VERDICT_CARRIER;
  peek->has_share = shared >= 0;
  peek->shared = peek->place.block;
  if (peek->has_share)
    peek->shared.counter = (guint32) shared;
}

gint64
peek_at_time (Peek *peek, FlowsigSlice bytes, const GPtrArray *carriers)
{
  for (guint i = 0; i < carriers->len; i++) {
    flowsig_verifier_push (peek->verifier, carriers->pdata[i], 0);
    flowsig_packet_unref (flowsig_verifier_pop (peek->verifier));
  }
  peek_at (peek, bytes);
  return flowsig_packet_get_time (peek->packet);
}
