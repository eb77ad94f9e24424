/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <flowsig/packet.h>

G_BEGIN_DECLS

/**
 * FLOWSIG_DEFAULT_PERIOD:
 *
 * The default of flowsig_signer_set_period(), in milliseconds.
 */
#define FLOWSIG_DEFAULT_PERIOD 20

/**
 * FLOWSIG_DEFAULT_BLOCK_SIZE:
 *
 * The default of flowsig_signer_set_max_block_size(), in packets.
 */
#define FLOWSIG_DEFAULT_BLOCK_SIZE 64

/**
 * FLOWSIG_DEFAULT_EXPECTED_LOSS:
 *
 * The default of flowsig_signer_set_expected_loss(), in percent.
 */
#define FLOWSIG_DEFAULT_EXPECTED_LOSS 10

/**
 * FLOWSIG_MAX_EXPECTED_LOSS:
 *
 * The most that flowsig_signer_set_expected_loss() takes, in percent.
 */
#define FLOWSIG_MAX_EXPECTED_LOSS 50

/**
 * FLOWSIG_DEFAULT_PACKET_SIZE:
 *
 * The default of flowsig_signer_set_packet_size(), in bytes.
 */
#define FLOWSIG_DEFAULT_PACKET_SIZE 1452

/**
 * FLOWSIG_MAX_MUTABLE_EXTENSIONS:
 *
 * The most ids that flowsig_signer_set_mutable_extensions() takes.
 */
#define FLOWSIG_MAX_MUTABLE_EXTENSIONS 16

/**
 * FLOWSIG_IDLE_TIME:
 *
 * The milliseconds for which a signature waits for a packet to ride on.
 */
#define FLOWSIG_IDLE_TIME 100

/**
 * FlowsigChaining:
 * @FLOWSIG_CHAINING_TREE: a packet carries its path in a hash tree
 * @FLOWSIG_CHAINING_STAR: a packet carries the hashes of all the others
 * @FLOWSIG_CHAINING_SAIDA: a packet carries a share of all hashes and the
 * signature
 * @FLOWSIG_CHAINING_EMSS: later packets carry a packet's hash
 * @FLOWSIG_CHAINING_AUGMENTED_CHAIN: Golle and Modadugu's graph against bursts
 * @FLOWSIG_CHAINING_PIGGYBACK: earlier packets of one class carry a packet's
 * hash
 * @FLOWSIG_CHAINING_HASH_CHAIN: a packet carries the hash of the next
 * @FLOWSIG_CHAINING_ONE_TIME_CHAIN: a packet carries the next one's one-time
 * key
 *
 * How the packets of a block are tied to its signature. From SAIDA on, the
 * modes are linked: a packet is proved with the help of others.
 */
typedef enum
{
  FLOWSIG_CHAINING_TREE,
  FLOWSIG_CHAINING_STAR,
  FLOWSIG_CHAINING_SAIDA,
  FLOWSIG_CHAINING_EMSS,
  FLOWSIG_CHAINING_AUGMENTED_CHAIN,
  FLOWSIG_CHAINING_PIGGYBACK,
  FLOWSIG_CHAINING_HASH_CHAIN,
  FLOWSIG_CHAINING_ONE_TIME_CHAIN,
} FlowsigChaining;

/**
 * FlowsigDelivery:
 * @FLOWSIG_DELIVERY_CODED: any `needed` shares give it back
 * @FLOWSIG_DELIVERY_REPEATED: it is cut into `needed` parts, which are repeated
 *
 * How the signed record of a linked block survives loss.
 */
typedef enum
{
  FLOWSIG_DELIVERY_CODED,
  FLOWSIG_DELIVERY_REPEATED,
} FlowsigDelivery;

/**
 * FlowsigSigner:
 *
 * Groups packets into blocks and gives each packet a proof. Use it from one
 * thread at a time.
 */
#define FLOWSIG_TYPE_SIGNER (flowsig_signer_get_type ())
FLOWSIG_API
G_DECLARE_FINAL_TYPE (FlowsigSigner, flowsig_signer, FLOWSIG, SIGNER, GObject)

FLOWSIG_API FlowsigSigner *flowsig_signer_new (
    FlowsigKey *key, const gchar *context, GError **error);

FLOWSIG_API gboolean flowsig_signer_set_key (
    FlowsigSigner *signer, FlowsigKey *key, GError **error);
FLOWSIG_API void flowsig_signer_set_period (FlowsigSigner *signer, gint period);
FLOWSIG_API void flowsig_signer_set_max_block_size (
    FlowsigSigner *signer, guint packets);
FLOWSIG_API void flowsig_signer_set_flush_on_marker (
    FlowsigSigner *signer, gboolean flush);
FLOWSIG_API void flowsig_signer_set_chaining (
    FlowsigSigner *signer, FlowsigChaining chaining);
FLOWSIG_API void flowsig_signer_set_expected_loss (
    FlowsigSigner *signer, guint percent);
FLOWSIG_API gboolean flowsig_signer_set_chain_parameters (FlowsigSigner *signer,
    const guint8 *parameters, guint n_parameters, GError **error);
FLOWSIG_API gboolean flowsig_signer_set_delivery (FlowsigSigner *signer,
    FlowsigDelivery delivery, guint needed, guint total, GError **error);
FLOWSIG_API void flowsig_signer_set_tree_degree (
    FlowsigSigner *signer, guint degree);
FLOWSIG_API void flowsig_signer_set_hash_size (
    FlowsigSigner *signer, guint bytes);
FLOWSIG_API void flowsig_signer_set_carriage (
    FlowsigSigner *signer, FlowsigCarriage carriage);
FLOWSIG_API void flowsig_signer_set_extension (
    FlowsigSigner *signer, guint id, gboolean one_byte);
FLOWSIG_API void flowsig_signer_set_mutable_extensions (
    FlowsigSigner *signer, const guint8 *ids, guint n_ids);
FLOWSIG_API void flowsig_signer_set_packet_size (
    FlowsigSigner *signer, guint bytes);
FLOWSIG_API gsize flowsig_signer_get_max_overhead (FlowsigSigner *signer);

FLOWSIG_API gboolean flowsig_signer_push (
    FlowsigSigner *signer, GBytes *data, gint64 now, GError **error);
FLOWSIG_API gboolean flowsig_signer_push_slices (FlowsigSigner *signer,
    const FlowsigSlice *slices, guint n_slices, gpointer user_data,
    GDestroyNotify release, gint64 now, GError **error);
FLOWSIG_API FlowsigPacket *flowsig_signer_pop (FlowsigSigner *signer)
    G_GNUC_WARN_UNUSED_RESULT;

FLOWSIG_API gboolean flowsig_signer_tick (FlowsigSigner *signer, gint64 clock,
    gint64 position, gint64 now, GError **error);
FLOWSIG_API gint64 flowsig_signer_get_deadline (FlowsigSigner *signer);
FLOWSIG_API guint flowsig_signer_get_block_size (FlowsigSigner *signer);
FLOWSIG_API gboolean flowsig_signer_close_block (
    FlowsigSigner *signer, gint64 now, GError **error);
FLOWSIG_API gboolean flowsig_signer_flush (
    FlowsigSigner *signer, gint64 now, GError **error);
FLOWSIG_API void flowsig_signer_discard (FlowsigSigner *signer);

G_END_DECLS
