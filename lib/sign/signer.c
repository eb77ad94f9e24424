/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The block scheduler: when a block closes, and what leaves with it. */
#include "sign/signer-private.h"

#include "base/error.h"
#include "verify/accept.h"

G_DEFINE_FINAL_TYPE (FlowsigSigner, flowsig_signer, G_TYPE_OBJECT)

static void
flowsig_signer_finalize (GObject *object)
{
  FlowsigSigner *self = FLOWSIG_SIGNER (object);

  flowsig_packet_queue_clear (&self->open_block);
  flowsig_packet_queue_clear (&self->ready);
  flowsig_origin_clear (&self->origin);
  flowsig_linker_clear (&self->linker);
  flowsig_pool_unref (self->pool);

  G_OBJECT_CLASS (flowsig_signer_parent_class)->finalize (object);
}

static void
flowsig_signer_class_init (FlowsigSignerClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = flowsig_signer_finalize;
}

static void
flowsig_signer_init (FlowsigSigner *self)
{
  self->period = FLOWSIG_DEFAULT_PERIOD;
  self->clock = self->position = -1;
  self->max_block_size = FLOWSIG_DEFAULT_BLOCK_SIZE;
  self->placement.extension_id = FLOWSIG_DEFAULT_EXTENSION_ID;
  self->placement.own_ssrc = g_random_int ();
  self->origin.shape =
      (FlowsigHeader){ FLOWSIG_MODE_TREE, 2, FLOWSIG_SHORT_HASH_SIZE };
  self->origin.packet_size = FLOWSIG_DEFAULT_PACKET_SIZE;
  flowsig_linker_init (&self->linker);
  self->pool = flowsig_pool_new ();
}

/**
 * flowsig_signer_new:
 * @key: a private key
 * @context: (nullable): names the stream; verifiers must use the same name
 * @error: return location for an error
 *
 * Makes a signer with the default settings.
 *
 * Returns: (transfer full): a signer, or %NULL if @key cannot sign
 */
FlowsigSigner *
flowsig_signer_new (FlowsigKey *key, const gchar *context, GError **error)
{
  g_autoptr (FlowsigSigner) signer = g_object_new (FLOWSIG_TYPE_SIGNER, NULL);

  signer->origin.context = g_strdup (context ? context : "");
  return flowsig_signer_set_key (signer, key, error) ? g_steal_pointer (&signer)
                                                     : NULL;
}

static void
send_stranded_shares (FlowsigSigner *self)
{
  while (self->linker.stranded.length > 0)
    flowsig_packet_queue_push (&self->ready,
        flowsig_linker_pop_carrier (&self->linker, self->pool,
            flowsig_signer_get_format (self), &self->placement));
}

static void
strand_shares (FlowsigSigner *self)
{
  flowsig_linker_strand_all (&self->linker);
  send_stranded_shares (self);
}

static gboolean
is_linked (const FlowsigSigner *self)
{
  return self->linker.key || flowsig_mode_is_linked (self->origin.shape.mode);
}

static guint
block_size (const FlowsigSigner *self)
{
  return self->linker.sent + self->open_block.length;
}

/* Gives the waiting packets their proofs, and makes them ready. */
static gboolean
send_packets (FlowsigSigner *self, gboolean closes, gint64 now, GError **error)
{
  GQueue *packets = &self->open_block;
  const FlowsigPacket *first = g_queue_peek_head (packets);
  /* A linked block keeps the key that it began with. */
  g_autoptr (FlowsigKey) open_key =
      self->linker.key ? flowsig_key_ref (self->linker.key) : NULL;

  /* Shares that these packets cannot take along go first, or the packets would
   * be proved before the earlier ones. */
  if (!flowsig_linker_takes_shares (&self->linker, &self->origin))
    strand_shares (self);

  gboolean sent = is_linked (self) && !(first && first->format->is_urgent)
      ? flowsig_linker_link (
            &self->linker, &self->origin, packets, closes, now, error)
      : flowsig_sign_tree (&self->origin, packets, now, error);

  if (!sent)
    flowsig_packet_queue_clear (packets);
  self->origin.has_signed |= sent;
  for (const GList *link = packets->head; link; link = link->next)
    flowsig_accept_own (link->data, open_key ? open_key : self->origin.key);

  const FlowsigPacket *last = g_queue_peek_tail (packets);
  if (last && last->head->len >= sizeof self->placement.last_head)
    memcpy (self->placement.last_head, last->head->data,
        sizeof self->placement.last_head);
  flowsig_packet_queue_move (&self->ready, packets);
  send_stranded_shares (self);
  return sent;
}

/**
 * flowsig_signer_get_block_size:
 * @signer: a signer
 *
 * Counts the packets that wait for the next signature.
 *
 * Returns: the packets in the open block, whether they have left or not
 */
guint
flowsig_signer_get_block_size (FlowsigSigner *signer)
{
  g_return_val_if_fail (FLOWSIG_IS_SIGNER (signer), 0);

  return block_size (signer);
}

/**
 * flowsig_signer_close_block:
 * @signer: a signer
 * @now: microseconds since 1970 UTC
 * @error: return location for an error
 *
 * Signs the open block, if there is one, for a caller that times blocks itself.
 * With EMSS and the augmented chain, its signature waits for the next packets.
 *
 * Returns: %FALSE if signing failed; the block is then dropped
 */
gboolean
flowsig_signer_close_block (FlowsigSigner *signer, gint64 now, GError **error)
{
  g_return_val_if_fail (
      FLOWSIG_IS_SIGNER (signer) && signer->origin.key, FALSE);

  return block_size (signer) == 0 || send_packets (signer, TRUE, now, error);
}

/**
 * flowsig_signer_flush:
 * @signer: a signer
 * @now: microseconds since 1970 UTC
 * @error: return location for an error
 *
 * Signs the open block, if there is one, and sends in carriers whatever waits
 * for a packet to ride on. Call it at the deadline and at the end of the flow,
 * then pop.
 *
 * Returns: %FALSE if signing failed; the block is then dropped
 */
gboolean
flowsig_signer_flush (FlowsigSigner *signer, gint64 now, GError **error)
{
  if (!flowsig_signer_close_block (signer, now, error))
    return FALSE;
  strand_shares (signer);
  return TRUE;
}

/* `wait` is not negative. */
static gint64
later (gint64 time, gint64 wait)
{
  return MIN (time, G_MAXINT64 - wait) + wait;
}

/**
 * flowsig_signer_get_deadline:
 * @signer: a signer
 *
 * Tells when the signer next needs a call. Once the signer has had a tick, this
 * is when to give it the next, on the same clock.
 *
 * Returns: when to call flowsig_signer_flush() if nothing more is pushed, in
 *   microseconds since 1970 UTC; %G_MAXINT64 if the open block has no time
 *   limit; -1 if nothing waits
 */
gint64
flowsig_signer_get_deadline (FlowsigSigner *signer)
{
  g_return_val_if_fail (FLOWSIG_IS_SIGNER (signer), -1);

  if (block_size (signer) == 0 && signer->linker.riding.length == 0)
    return -1;
  if (signer->period < 0)
    return G_MAXINT64;
  /* A flush sends carriers too, so it waits longer for packets that have left.
   */
  if ((signer->clock < 0 ? signer->open_block.length : block_size (signer)) > 0)
    return later (signer->opened_at, signer->period * G_TIME_SPAN_MILLISECOND);
  return later (signer->last_push, FLOWSIG_IDLE_TIME * G_TIME_SPAN_MILLISECOND);
}

static gboolean
place_proof (FlowsigSigner *self, FlowsigPacket *packet, GError **error)
{
  if (packet->frame) {
    if (is_linked (self))
      return flowsig_fail (error, SETTING,
          "a frame's proof must stand alone; use a tree or a star");
  } else if (self->placement.carriage == FLOWSIG_CARRIAGE_DETACHED)
    packet->format = &flowsig_detached_format;
  else if (packet->body.size > FLOWSIG_MAX_DATAGRAM_SIZE)
    return flowsig_fail (error, NOT_RTP,
        "it has %" G_GSIZE_FORMAT " bytes, and the limit is %d",
        packet->body.size, FLOWSIG_MAX_DATAGRAM_SIZE);
  else if (!flowsig_packet_recognize (packet) || packet->ssrc < 0)
    return flowsig_fail (
        error, NOT_RTP, "it has no complete RTP or RTCP header");

  packet->format->place (packet, &self->placement);
  return TRUE;
}

static gboolean
is_period_over (const FlowsigSigner *self, gint64 start, gint64 time)
{
  return time >= later (start, self->period * G_TIME_SPAN_MILLISECOND);
}

static gboolean
block_is_due (FlowsigSigner *self, gint64 clock)
{
  /* The limit may have been lowered since the last packet. */
  if (block_size (self) >= self->max_block_size)
    return TRUE;
  /* A clock that steps back must not stretch the wait. */
  return self->period >= 0 &&
      (clock < self->opened_at ||
          is_period_over (self, self->opened_at, clock) ||
          (self->opened_position >= 0 &&
              is_period_over (self, self->opened_position, self->position)));
}

/**
 * flowsig_signer_tick:
 * @signer: a signer
 * @clock: microseconds from 0 on any clock, such as a monotonic one
 * @position: the next packet's time in the media, in microseconds, or -1
 * @now: microseconds since 1970 UTC
 * @error: return location for an error
 *
 * Signs the open block if its period is over by @clock or by @position. Without
 * a @position, which promises a packet, it also sends a signature that has
 * waited too long for one. From then on, each `now` only dates blocks: tick
 * before each push and at the deadline, and pop.
 *
 * Returns: %FALSE if signing failed; the block is then dropped
 */
gboolean
flowsig_signer_tick (FlowsigSigner *signer, gint64 clock, gint64 position,
    gint64 now, GError **error)
{
  g_return_val_if_fail (FLOWSIG_IS_SIGNER (signer) && clock >= 0, FALSE);

  signer->clock = clock;
  signer->position = position;
  if (block_is_due (signer, clock) &&
      !flowsig_signer_close_block (signer, now, error))
    return FALSE;
  if (position < 0 && block_size (signer) == 0 &&
      clock >= flowsig_signer_get_deadline (signer))
    strand_shares (signer);
  return TRUE;
}

gboolean
flowsig_signer_add (
    FlowsigSigner *self, FlowsigPacket *packet, gint64 now, GError **error)
{
  gint64 clock = self->clock < 0 ? now : self->clock;

  if ((block_is_due (self, clock) &&
          !flowsig_signer_close_block (self, now, error)) ||
      !place_proof (self, packet, error) ||
      (packet->format->is_urgent && is_linked (self) &&
          !flowsig_signer_close_block (self, now, error))) {
    flowsig_packet_unref (packet);
    return FALSE;
  }

  if (block_size (self) == 0)
    self->opened_at = clock;
  if (block_size (self) == 0 || self->opened_position < 0)
    self->opened_position = self->position;
  /* RTCP takes no shares along, so it must not put off their carriers. */
  if (!packet->format->is_urgent)
    self->last_push = clock;
  flowsig_packet_queue_push (&self->open_block, packet);

  if (block_size (self) >= self->max_block_size || self->period == 0 ||
      packet->format->is_urgent ||
      (self->flush_on_marker && packet->format->ends_frame &&
          packet->format->ends_frame (packet)))
    return send_packets (self, TRUE, now, error);

  guint stride = flowsig_linker_get_stride (&self->linker, &self->origin);
  return stride == 0 || self->open_block.length % stride != 0 ||
      send_packets (self, FALSE, now, error);
}

/**
 * flowsig_signer_push:
 * @signer: a signer
 * @data: an RTP or RTCP packet, or any bytes if the carriage is detached
 * @now: microseconds since 1970 UTC, as from g_get_real_time()
 * @error: return location for an error
 *
 * Adds a packet to the open block, and signs the block if that closes it. Pop
 * afterwards. %FLOWSIG_ERROR_NOT_RTP drops only this packet; any other error
 * drops the block with it.
 *
 * Returns: %FALSE if the packet was dropped
 */
gboolean
flowsig_signer_push (
    FlowsigSigner *signer, GBytes *data, gint64 now, GError **error)
{
  g_return_val_if_fail (
      FLOWSIG_IS_SIGNER (signer) && signer->origin.key, FALSE);
  g_return_val_if_fail (data != NULL, FALSE);

  return flowsig_signer_add (
      signer, flowsig_pool_acquire_bytes (signer->pool, data), now, error);
}

/**
 * flowsig_signer_push_slices: (skip)
 * @signer: a signer
 * @slices: (array length=n_slices): the packet's bytes, in order
 * @n_slices: the number of slices
 * @user_data: comes back from flowsig_packet_get_user_data()
 * @release: (nullable): gets @user_data when the bytes are no longer needed,
 *   also after an error
 * @now: microseconds since 1970 UTC
 * @error: return location for an error
 *
 * Like flowsig_signer_push(), for scattered memory, which must not change until
 * it is released.
 *
 * Returns: %FALSE if the packet was dropped
 */
gboolean
flowsig_signer_push_slices (FlowsigSigner *signer, const FlowsigSlice *slices,
    guint n_slices, gpointer user_data, GDestroyNotify release, gint64 now,
    GError **error)
{
  g_return_val_if_fail (
      FLOWSIG_IS_SIGNER (signer) && signer->origin.key, FALSE);

  return flowsig_signer_add (signer,
      flowsig_pool_acquire (signer->pool, slices, n_slices, user_data, release),
      now, error);
}

/**
 * flowsig_signer_pop:
 * @signer: a signer
 *
 * Takes out a signed packet.
 *
 * Returns: (transfer full) (nullable): the next signed packet, in the order of
 *   pushing, or %NULL if none is ready
 */
FlowsigPacket *
flowsig_signer_pop (FlowsigSigner *signer)
{
  g_return_val_if_fail (FLOWSIG_IS_SIGNER (signer), NULL);

  return flowsig_packet_queue_pop (&signer->ready);
}

/**
 * flowsig_signer_discard:
 * @signer: a signer
 *
 * Drops every packet that was pushed and not popped, as after a seek. Those
 * that have left still get their signature, and carriers stay for that. To a
 * verifier, packets that were ready are lost ones.
 */
void
flowsig_signer_discard (FlowsigSigner *signer)
{
  g_return_if_fail (FLOWSIG_IS_SIGNER (signer));

  flowsig_packet_queue_clear (&signer->open_block);
  signer->opened_position = -1;
  for (guint left = signer->ready.length; left > 0; left--) {
    FlowsigPacket *packet = flowsig_packet_queue_pop (&signer->ready);

    if (packet->refusal == FLOWSIG_REFUSAL_CARRIER)
      flowsig_packet_queue_push (&signer->ready, packet);
    else
      flowsig_packet_unref (packet);
  }
}
