/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A signer's settings. */
#include "sign/signer-private.h"

#include "base/error.h"

/**
 * flowsig_signer_set_key:
 * @signer: a signer
 * @key: a private key
 * @error: return location for an error
 *
 * Signs with @key from the open block on. No packet is lost: a key that has a
 * certificate takes over only after its chain has been sent for about 2 s, and
 * a block whose first packets have left keeps its key.
 *
 * Returns: %FALSE if @key cannot sign; the old key then stays
 */
gboolean
flowsig_signer_set_key (FlowsigSigner *signer, FlowsigKey *key, GError **error)
{
  g_return_val_if_fail (FLOWSIG_IS_SIGNER (signer), FALSE);
  g_return_val_if_fail (key != NULL, FALSE);

  if (!key->material.is_private)
    return flowsig_fail (error, WRONG_HALF,
        "this is a public key, and signing needs the private one");

  flowsig_origin_set_key (&signer->origin, key);
  return TRUE;
}

/**
 * flowsig_signer_set_period:
 * @signer: a signer
 * @period: milliseconds; 0 signs each packet at once, -1 sets no limit
 *
 * Sets how long a block stays open after its first packet.
 */
void
flowsig_signer_set_period (FlowsigSigner *signer, gint period)
{
  g_return_if_fail (FLOWSIG_IS_SIGNER (signer));
  g_return_if_fail (period >= -1);

  signer->period = period;
}

/**
 * flowsig_signer_set_max_block_size:
 * @signer: a signer
 * @packets: 1 to %FLOWSIG_MAX_BLOCK_SIZE
 *
 * Sets the number of packets at which a block closes.
 */
void
flowsig_signer_set_max_block_size (FlowsigSigner *signer, guint packets)
{
  g_return_if_fail (FLOWSIG_IS_SIGNER (signer));
  g_return_if_fail (packets >= 1 && packets <= FLOWSIG_MAX_BLOCK_SIZE);

  signer->max_block_size = packets;
}

/**
 * flowsig_signer_set_flush_on_marker:
 * @signer: a signer
 * @flush: whether an RTP marker bit closes the block
 *
 * Sets whether a block ends with each packet that has the marker bit.
 */
void
flowsig_signer_set_flush_on_marker (FlowsigSigner *signer, gboolean flush)
{
  g_return_if_fail (FLOWSIG_IS_SIGNER (signer));

  signer->flush_on_marker = flush;
}

/**
 * flowsig_signer_set_chaining:
 * @signer: a signer
 * @chaining: the mode, which verifiers learn from the packets
 *
 * Chooses how a block's packets are tied to its signature. EMSS, the augmented
 * chain and the one-time chain always use 32-byte hashes.
 */
void
flowsig_signer_set_chaining (FlowsigSigner *signer, FlowsigChaining chaining)
{
  g_return_if_fail (FLOWSIG_IS_SIGNER (signer));
  g_return_if_fail ((guint) chaining <= FLOWSIG_CHAINING_ONE_TIME_CHAIN);

  FlowsigMode mode = FLOWSIG_MODE_TREE + (guint) chaining;
  if (mode != signer->origin.shape.mode)
    signer->linker.parameters.count = 0;
  signer->origin.shape.mode = mode;
}

/**
 * flowsig_signer_set_expected_loss:
 * @signer: a signer
 * @percent: 0 to %FLOWSIG_MAX_EXPECTED_LOSS
 *
 * Says how many packets the network loses. The linked modes choose their
 * parameters for this loss, in bursts that average 8 packets.
 */
void
flowsig_signer_set_expected_loss (FlowsigSigner *signer, guint percent)
{
  g_return_if_fail (FLOWSIG_IS_SIGNER (signer));
  g_return_if_fail (percent <= FLOWSIG_MAX_EXPECTED_LOSS);

  signer->linker.wish.expected_loss = percent;
}

/**
 * flowsig_signer_set_chain_parameters:
 * @signer: a signer
 * @parameters: (array length=n_parameters) (nullable): for EMSS, 1 to 16 rising
 *   distances; for the augmented chain, a (from 2) and p (1 to 64); for
 *   piggybacking, x (to 14) and k of each of up to 16 classes, none above those
 *   of the first
 * @n_parameters: 0 to follow the expected loss again
 * @error: return location for an error
 *
 * Sets a linked mode's parameters by hand. Holds from the next block, until the
 * chaining changes.
 *
 * Returns: %FALSE if they do not suit the present chaining
 */
gboolean
flowsig_signer_set_chain_parameters (FlowsigSigner *signer,
    const guint8 *parameters, guint n_parameters, GError **error)
{
  FlowsigParameters chosen = { .count =
                                   MIN (n_parameters, FLOWSIG_MAX_PARAMETERS) };

  g_return_val_if_fail (FLOWSIG_IS_SIGNER (signer), FALSE);

  for (guint i = 0; i < chosen.count; i++)
    chosen.values[i] = parameters[i];
  if (n_parameters > 0 &&
      (chosen.count < n_parameters ||
          !flowsig_parameters_are_valid (signer->origin.shape.mode, &chosen)))
    return flowsig_fail (error, SETTING,
        "these parameters do not suit the chaining; set it first, then give "
        "rising distances for EMSS, a and p for the augmented chain, or x and "
        "k of each class for piggybacking");
  signer->linker.parameters = chosen;
  return TRUE;
}

/**
 * flowsig_signer_set_delivery:
 * @signer: a signer
 * @delivery: coded, the default, or repeated
 * @needed: the shares that give the record back (SAIDA's m), or 0 to choose
 * @total: the shares to send, at most 255, or 0 to choose
 * @error: return location for an error
 *
 * Sets how a linked block's record is cut into shares. Both numbers are raised
 * where shares would otherwise exceed 128 bytes. The two hash chains always
 * send their record once.
 *
 * Returns: %FALSE if the numbers are out of range
 */
gboolean
flowsig_signer_set_delivery (FlowsigSigner *signer, FlowsigDelivery delivery,
    guint needed, guint total, GError **error)
{
  gboolean repeats = delivery == FLOWSIG_DELIVERY_REPEATED;

  g_return_val_if_fail (FLOWSIG_IS_SIGNER (signer), FALSE);

  if (total > FLOWSIG_MAX_SHARES ||
      needed > (total ? total : FLOWSIG_MAX_SHARES))
    return flowsig_fail (error, SETTING,
        "a record cannot need %u of %u shares; send at most %d, and need no "
        "more than are sent",
        needed, total, FLOWSIG_MAX_SHARES);
  signer->linker.wish =
      (FlowsigDeliveryWish){ signer->linker.wish.expected_loss, repeats, needed,
        total };
  return TRUE;
}

/**
 * flowsig_signer_set_tree_degree:
 * @signer: a signer
 * @degree: children to a node, 2 to %FLOWSIG_MAX_BLOCK_SIZE
 *
 * Sets the shape of a block's tree. The default, 2, gives the smallest proofs.
 */
void
flowsig_signer_set_tree_degree (FlowsigSigner *signer, guint degree)
{
  g_return_if_fail (FLOWSIG_IS_SIGNER (signer));
  g_return_if_fail (degree >= 2 && degree <= FLOWSIG_MAX_BLOCK_SIZE);

  signer->origin.shape.degree = degree;
}

/**
 * flowsig_signer_set_hash_size:
 * @signer: a signer
 * @bytes: 16, the default, or 32
 *
 * Sets how long a proof's hashes are. With 32, not even the signer can make two
 * packets that share a proof.
 */
void
flowsig_signer_set_hash_size (FlowsigSigner *signer, guint bytes)
{
  g_return_if_fail (FLOWSIG_IS_SIGNER (signer));
  g_return_if_fail (
      bytes == FLOWSIG_SHORT_HASH_SIZE || bytes == FLOWSIG_DIGEST_SIZE);

  signer->origin.shape.hash_size = bytes;
}

/**
 * flowsig_signer_set_carriage:
 * @signer: a signer
 * @carriage: where proofs travel
 *
 * Chooses where proofs travel. A packet that cannot take the extension gets a
 * trailer; see flowsig_packet_get_carriage().
 */
void
flowsig_signer_set_carriage (FlowsigSigner *signer, FlowsigCarriage carriage)
{
  g_return_if_fail (FLOWSIG_IS_SIGNER (signer));
  g_return_if_fail ((guint) carriage <= FLOWSIG_CARRIAGE_DETACHED);

  signer->placement.carriage = carriage;
}

/**
 * flowsig_signer_set_extension:
 * @signer: a signer
 * @id: the header extension id, 1 to 255
 * @one_byte: whether the stream is known to use one-byte elements
 *
 * Sets the header extension that carries proofs. A packet with an extension
 * keeps its form of element. A packet without one gets the form last seen, and
 * before any is seen, the form given here.
 */
void
flowsig_signer_set_extension (
    FlowsigSigner *signer, guint id, gboolean one_byte)
{
  g_return_if_fail (FLOWSIG_IS_SIGNER (signer));
  g_return_if_fail (id >= 1 && id <= G_MAXUINT8);

  signer->placement.extension_id = id;
  signer->placement.one_byte = one_byte;
}

/**
 * flowsig_signer_set_mutable_extensions:
 * @signer: a signer
 * @ids: (array length=n_ids) (nullable): header extension ids, 1 to 255
 * @n_ids: at most %FLOWSIG_MAX_MUTABLE_EXTENSIONS
 *
 * Leaves the values of these extensions out of the signature, from the open
 * block on, because something rewrites them later. Anyone can then change them.
 */
void
flowsig_signer_set_mutable_extensions (
    FlowsigSigner *signer, const guint8 *ids, guint n_ids)
{
  FlowsigMutableIds sorted = { 0 };

  g_return_if_fail (FLOWSIG_IS_SIGNER (signer));
  g_return_if_fail (n_ids <= FLOWSIG_MAX_MUTABLE_EXTENSIONS);

  for (gint id = 1; id <= G_MAXUINT8 && n_ids > 0; id++)
    if (memchr (ids, id, n_ids))
      sorted.ids[sorted.n_ids++] = (guint8) id;
  signer->origin.shape.mutable_ids = sorted;
}

/**
 * flowsig_signer_set_packet_size:
 * @signer: a signer
 * @bytes: the size that signed packets should stay within
 *
 * Bounds the room that certificate pieces take. A packet may always get one
 * piece of the certificate chain, and gets more only if they fit. Unless @bytes
 * is above the default, they must also fit in SRT's 1,316 bytes for as long as
 * every packet without them does.
 */
void
flowsig_signer_set_packet_size (FlowsigSigner *signer, guint bytes)
{
  g_return_if_fail (FLOWSIG_IS_SIGNER (signer));

  signer->origin.packet_size = bytes;
}

/**
 * flowsig_signer_get_max_overhead:
 * @signer: a signer
 *
 * Tells how much room to leave for a proof. Further certificate pieces are
 * added only within the packet size, and RTCP gains up to 15 bytes more than a
 * trailer. In a linked mode RTCP is not counted: it is signed alone, as a tree.
 *
 * Returns: the most bytes that a packet gains with the present settings and
 *   form of extension element
 */
gsize
flowsig_signer_get_max_overhead (FlowsigSigner *signer)
{
  g_return_val_if_fail (FLOWSIG_IS_SIGNER (signer) && signer->origin.key, 0);

  guint count =
      MAX (signer->max_block_size, flowsig_signer_get_block_size (signer));
  gsize linked =
      flowsig_linker_max_proof_size (&signer->linker, &signer->origin, count);
  gsize tree = flowsig_mode_is_linked (signer->origin.shape.mode)
      ? 0
      : flowsig_tree_max_proof_size (&signer->origin, count);
  return flowsig_signer_get_format (signer)->overhead (
      NULL, &signer->placement, MAX (linked, tree));
}
