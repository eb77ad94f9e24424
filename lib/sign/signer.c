/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Forms blocks, and hands them to the sealer or the linker. */
#include "sign/signer-private.h"

#include "base/error.h"

#define RTP_HEADER_SIZE 12
#define RTP_SSRC_OFFSET 8
#define LAST_PAYLOAD_TYPE 127

G_DEFINE_FINAL_TYPE (FlowsigSigner, flowsig_signer, G_TYPE_OBJECT)

static void
flowsig_signer_finalize (GObject *object)
{
  FlowsigSigner *self = FLOWSIG_SIGNER (object);

  flowsig_packet_queue_clear (&self->open_block);
  flowsig_packet_queue_clear (&self->ready);
  flowsig_sealer_clear (&self->sealer);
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
  self->carrier.carriage = FLOWSIG_CARRIAGE_EXTENSION;
  self->carrier.extension_id = FLOWSIG_DEFAULT_EXTENSION_ID;
  flowsig_sealer_init (&self->sealer);
  flowsig_linker_init (&self->linker);
  self->own_ssrc = g_random_int ();

  self->pool = flowsig_pool_new ();
}

/**
 * flowsig_signer_new:
 * @key: a private key
 * @context: (nullable): names the stream; verifiers must use the same name
 * @error: return location for an error
 *
 * Returns: (transfer full): a signer, or %NULL if @key cannot sign
 */
FlowsigSigner *
flowsig_signer_new (FlowsigKey *key, const gchar *context, GError **error)
{
  g_autoptr (FlowsigSigner) signer = g_object_new (FLOWSIG_TYPE_SIGNER, NULL);

  signer->sealer.context = g_strdup (context ? context : "");
  return flowsig_signer_set_key (signer, key, error) ? g_steal_pointer (&signer)
                                                     : NULL;
}

static void
take_form (FlowsigSigner *self, FlowsigPacket *packet)
{
  packet->form = flowsig_carrier_choose (&self->carrier, &packet->message);
  if (flowsig_form_get_carriage (packet->form) == FLOWSIG_CARRIAGE_EXTENSION)
    packet->extension_id = self->carrier.extension_id;
}

/* To a player that does not look at SSRCs, a carrier is a duplicate of the last
 * packet, with a payload type to drop. No player reads trailers, but SRTP may
 * follow them, and that must never see a sequence number twice. */
static void
write_carrier_header (FlowsigSigner *self, guint8 header[RTP_HEADER_SIZE])
{
  memcpy (header, self->media_header, sizeof self->media_header);
  header[0] = 2 << 6;
  header[1] = LAST_PAYLOAD_TYPE -
      ((header[1] & LAST_PAYLOAD_TYPE) == LAST_PAYLOAD_TYPE);
  if (self->carrier.carriage == FLOWSIG_CARRIAGE_TRAILER)
    flowsig_write_be (header + 2, 2, self->own_seq += 2);
  /* Odd and even numbers have an SSRC each. Neither ever has two in a row, so
   * RTP sessions keep both on probation. */
  flowsig_write_be (
      header + RTP_SSRC_OFFSET, 4, self->own_ssrc ^ (header[3] & 1));
}

static FlowsigPacket *
make_carrier (FlowsigSigner *self)
{
  FlowsigPacket *packet =
      flowsig_pool_acquire (self->pool, NULL, 0, NULL, NULL);

  if (self->carrier.carriage != FLOWSIG_CARRIAGE_DETACHED) {
    guint8 *header =
        flowsig_byte_array_grow (packet->message.head, RTP_HEADER_SIZE);

    write_carrier_header (self, header);
    packet->traffic = FLOWSIG_TRAFFIC_RTP;
    packet->ssrc = (gint64) flowsig_read_be (header + RTP_SSRC_OFFSET, 4);
    take_form (self, packet);
  }
  flowsig_linker_fill_carrier (&self->linker, packet);
  return packet;
}

static void
send_stranded_shares (FlowsigSigner *self)
{
  while (self->linker.stranded.length > 0)
    flowsig_packet_queue_push (&self->ready, make_carrier (self));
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
  return self->linker.key || flowsig_mode_is_linked (self->sealer.shape.mode);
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
  gboolean is_rtcp = packets->head &&
      ((FlowsigPacket *) packets->head->data)->form == FLOWSIG_FORM_RTCP;

  /* Shares that these packets cannot take along go first, or the packets would
   * be proved before the earlier ones. */
  if (!flowsig_linker_takes_shares (&self->linker, &self->sealer))
    strand_shares (self);

  gboolean sent = is_linked (self) && !is_rtcp
      ? flowsig_linker_link (
            &self->linker, &self->sealer, packets, closes, now, error)
      : flowsig_sealer_seal (&self->sealer, packets, now, error);

  if (!sent)
    flowsig_packet_queue_clear (packets);

  const FlowsigPacket *last = g_queue_peek_tail (packets);
  if (last && last->traffic == FLOWSIG_TRAFFIC_RTP)
    memcpy (self->media_header, last->message.head->data,
        sizeof self->media_header);
  flowsig_packet_queue_move (&self->ready, packets);
  send_stranded_shares (self);
  return sent;
}

/**
 * flowsig_signer_get_block_size:
 * @signer: a signer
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
      FLOWSIG_IS_SIGNER (signer) && signer->sealer.key, FALSE);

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
 * Once the signer has had a tick, this is when to give it the next, on the same
 * clock.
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
choose_form (FlowsigSigner *self, FlowsigPacket *packet, GError **error)
{
  gsize size = packet->message.body.size;

  if (self->carrier.carriage == FLOWSIG_CARRIAGE_DETACHED)
    return TRUE;
  if (size > FLOWSIG_RTP_MAX_SIZE)
    return flowsig_fail (error, NOT_RTP,
        "it has %" G_GSIZE_FORMAT " bytes, and the limit is %d", size,
        FLOWSIG_RTP_MAX_SIZE);

  flowsig_packet_classify (packet);
  if (packet->ssrc < 0)
    return flowsig_fail (
        error, NOT_RTP, "it has no complete RTP or RTCP header");

  take_form (self, packet);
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

static gboolean
add_packet (
    FlowsigSigner *self, FlowsigPacket *packet, gint64 now, GError **error)
{
  const GByteArray *head = packet->message.head;
  gint64 clock = self->clock < 0 ? now : self->clock;

  if ((block_is_due (self, clock) &&
          !flowsig_signer_close_block (self, now, error)) ||
      !choose_form (self, packet, error) ||
      (packet->form == FLOWSIG_FORM_RTCP && is_linked (self) &&
          !flowsig_signer_close_block (self, now, error))) {
    flowsig_packet_unref (packet);
    return FALSE;
  }

  if (block_size (self) == 0)
    self->opened_at = clock;
  if (block_size (self) == 0 || self->opened_position < 0)
    self->opened_position = self->position;
  /* RTCP takes no shares along, so it must not put off their carriers. */
  if (packet->form != FLOWSIG_FORM_RTCP)
    self->last_push = clock;
  flowsig_packet_queue_push (&self->open_block, packet);

  /* RTCP measures time and asks for repairs, so it does not wait. */
  if (block_size (self) >= self->max_block_size || self->period == 0 ||
      packet->form == FLOWSIG_FORM_RTCP ||
      (self->flush_on_marker && head->len > 0 &&
          head->data[1] & FLOWSIG_RTP_MARKER_BIT))
    return send_packets (self, TRUE, now, error);

  guint stride = flowsig_linker_get_stride (&self->linker, &self->sealer);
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
      FLOWSIG_IS_SIGNER (signer) && signer->sealer.key, FALSE);
  g_return_val_if_fail (data != NULL, FALSE);

  return add_packet (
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
 * flowsig_signer_push() for scattered memory, which must not change until it is
 * released.
 *
 * Returns: %FALSE if the packet was dropped
 */
gboolean
flowsig_signer_push_slices (FlowsigSigner *signer, const FlowsigSlice *slices,
    guint n_slices, gpointer user_data, GDestroyNotify release, gint64 now,
    GError **error)
{
  g_return_val_if_fail (
      FLOWSIG_IS_SIGNER (signer) && signer->sealer.key, FALSE);

  return add_packet (signer,
      flowsig_pool_acquire (signer->pool, slices, n_slices, user_data, release),
      now, error);
}

/**
 * flowsig_signer_pop:
 * @signer: a signer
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

    if (packet->verdict == FLOWSIG_VERDICT_CARRIER)
      flowsig_packet_queue_push (&signer->ready, packet);
    else
      flowsig_packet_unref (packet);
  }
}
