/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames wait in one queue. The oldest leaves when its datagram is settled, and
 * a full queue settles it by force. */
#include "capture/signing.h"

#include "base/bytes.h"
#include "capture/flow.h"
#include "capture/fragments.h"
#include "capture/peek.h"
#include "capture/rewrite.h"

#define MAX_WAITING_BYTES (16 * 1024 * 1024)
#define BOOKKEEPING_SIZE 256
#define MAX_SIGNERS 4096
#define MAX_OTHER_FLOWS 65536
/* Room for a whole certificate chain, so that the first packet verifies. */
#define PACKET_SIZE 16384

typedef struct
{
  Flow flow;
  GList link;
  RtpSniffer sniffer;
  gboolean is_rtp;
  /* NULL until the flow is known to be RTP, and after others crowd it out. */
  FlowsigSigner *signer;
  gint64 last_time;
  /* Packets that the signer has not given back yet. */
  guint n_held;
  /* In a linked mode: how carriers travel, and its place among the active. */
  Envelope envelope;
  GList active_link;
  /* Until then: the jobs that wait, and those that could wait no longer. */
  GQueue candidates;
  Stretches strays;
} Sender;

/* A datagram that may be RTP. Its frames share it. */
typedef struct
{
  gboolean settled;
  gboolean complete;
  Sender *sender;
  guint64 frame;
  gint64 time;
  /* What follows the IP header, the most that may, and the packet within. */
  GByteArray *bytes;
  gsize room;
  FlowsigSlice packet;
  gboolean truncated;
  gboolean is_entangled;
  gboolean is_joined;
  gboolean is_signed;
  /* For a wrapped one, the plain frame that takes the place of its own. */
  Envelope plain;
} Job;

typedef struct
{
  Frame frame;
  IpPacket ip;
  Job *job;
  gboolean is_extra;
  gboolean completes_job;
  guint8 data[];
} Waiting;

struct _Signing
{
  const SignSettings *settings;
  CaptureWriter *writer;
  Stretches *tallies;

  GHashTable *senders;
  /* Least lately heard first. Apart, so that noise cannot displace RTP. */
  GQueue with_signer;
  GQueue others;
  /* Linked senders that have not been flushed since their last packet. */
  GQueue active;
  /* The last frame read, for its time. */
  Frame latest;
  GQueue waiting;
  gsize waiting_bytes;
  struct
  {
    guint64 serial;
    Job *job;
  } fragmented[MAX_FRAGMENTED_DATAGRAMS];

  Peek peek;
  GByteArray *scratch;
  GByteArray *unwrapped;
};

static void
job_clear (gpointer job)
{
  g_clear_pointer (&((Job *) job)->bytes, g_byte_array_unref);
  envelope_clear (&((Job *) job)->plain);
}

static void
job_unref (Job *job)
{
  if (job)
    g_rc_box_release_full (job, job_clear);
}

static void
settle (Job *job, Stretches *tally)
{
  job->settled = TRUE;
  job->sender = NULL;
  stretches_add (tally, (Stretches){ 1, .first_frame = job->frame });
  if (!job->is_signed)
    job_clear (job);
}

static void
settle_stray (Signing *self, Sender *sender)
{
  Job *job = g_queue_pop_head (&sender->candidates);

  settle (job,
      may_be_rtcp (job->packet) ? &self->tallies[FATE_RTCP] : &sender->strays);
}

static void
sender_free (gpointer data)
{
  Sender *sender = data;

  g_clear_object (&sender->signer);
  g_queue_clear (&sender->candidates);
  envelope_clear (&sender->envelope);
  g_free (sender);
}

Signing *
signing_new (const SignSettings *settings, CaptureWriter *writer,
    Stretches tallies[N_FATES])
{
  Signing *self = g_new0 (Signing, 1);

  self->settings = settings;
  self->writer = writer;
  self->tallies = tallies;
  self->senders =
      g_hash_table_new_full (flow_hash, flow_equal, NULL, sender_free);
  self->peek = peek_new (0);
  self->scratch = g_byte_array_new ();
  self->unwrapped = g_byte_array_new ();
  return self;
}

static void
waiting_free (gpointer waiting)
{
  job_unref (((Waiting *) waiting)->job);
  g_free (waiting);
}

void
signing_free (Signing *self)
{
  g_hash_table_unref (self->senders);
  g_queue_clear_full (&self->waiting, waiting_free);
  for (gsize i = 0; i < G_N_ELEMENTS (self->fragmented); i++)
    job_unref (self->fragmented[i].job);
  peek_clear (&self->peek);
  g_byte_array_unref (self->scratch);
  g_byte_array_unref (self->unwrapped);
  g_free (self);
}

static void
put_in_job (Job *job, FlowsigPacket *packet)
{
  g_autoptr (GBytes) data = flowsig_packet_dup_data (packet);
  FlowsigSlice grown = flowsig_slice_of (data);
  gsize at = (gsize) ((const guint8 *) job->packet.data - job->bytes->data);
  gsize after = job->bytes->len - at - job->packet.size;
  GByteArray *bytes =
      g_byte_array_sized_new ((guint) (at + grown.size + after));

  g_byte_array_append (bytes, job->bytes->data, (guint) at);
  g_byte_array_append (bytes, grown.data, (guint) grown.size);
  g_byte_array_append (
      bytes, job->bytes->data + at + job->packet.size, (guint) after);
  if (flow_has_addresses (&job->sender->flow))
    finish_udp (bytes->data + at - UDP_HEADER_SIZE,
        UDP_HEADER_SIZE + grown.size, &job->sender->flow);

  g_byte_array_unref (job->bytes);
  job->bytes = bytes;
  job->is_signed = TRUE;
}

static Waiting *
add_waiting (Signing *self, const Frame *frame)
{
  Waiting *waiting = g_malloc (sizeof *waiting + frame->bytes.size);

  *waiting = (Waiting){ *frame };
  waiting->frame.bytes.data =
      memcpy (waiting->data, frame->bytes.data, frame->bytes.size);
  g_queue_push_tail (&self->waiting, waiting);
  self->waiting_bytes += frame->bytes.size + BOOKKEEPING_SIZE;
  return waiting;
}

static void
add_carrier (Signing *self, const Sender *sender, FlowsigPacket *packet)
{
  g_autoptr (GBytes) data = flowsig_packet_dup_data (packet);
  Frame frame = self->latest;

  if (envelope_wrap (
          &sender->envelope, flowsig_slice_of (data), &frame, self->scratch))
    add_waiting (self, &frame);
}

static void
collect (Signing *self, Sender *sender)
{
  for (FlowsigPacket *packet; (packet = flowsig_signer_pop (sender->signer));) {
    Job *job = flowsig_packet_get_user_data (packet);

    if (flowsig_packet_get_verdict (packet) == FLOWSIG_VERDICT_CARRIER) {
      add_carrier (self, sender, packet);
    } else {
      sender->n_held--;
      self->tallies[FATE_UNWRAPPED].count +=
          job->plain.headers || job->is_joined;
      put_in_job (job, packet);
      settle (job, &self->tallies[FATE_SIGNED]);
    }
    flowsig_packet_unref (packet);
  }
}

static gboolean
is_linked (const Signing *self)
{
  return self->settings->chaining >= FLOWSIG_CHAINING_SAIDA;
}

static void
set_active (Signing *self, Sender *sender, gboolean active)
{
  if (sender->active_link.data)
    g_queue_unlink (&self->active, &sender->active_link);
  sender->active_link.data = active ? sender : NULL;
  if (active)
    g_queue_push_tail_link (&self->active, &sender->active_link);
}

/* A block bears the time of its last packet. */
static gboolean
close_block (Signing *self, Sender *sender, GError **error)
{
  set_active (self, sender, FALSE);
  if (!flowsig_signer_flush (sender->signer, sender->last_time, error))
    return FALSE;
  collect (self, sender);
  return TRUE;
}

/* Packets that the signer holds wait out their period; those that have left do
 * not. */
static gboolean
is_idle (const Sender *sender, gint64 now)
{
  gint64 deadline = flowsig_signer_get_deadline (sender->signer);

  return now - sender->last_time >=
      FLOWSIG_IDLE_TIME * G_TIME_SPAN_MILLISECOND &&
      (sender->n_held > 0 ? now >= deadline : deadline < G_MAXINT64);
}

/* A flow that falls silent sends its shares in carriers. */
static gboolean
flush_idle (Signing *self, gint64 now, GError **error)
{
  for (Sender *sender;
       (sender = g_queue_peek_head (&self->active)) && is_idle (sender, now);) {
    if (!close_block (self, sender, error))
      return FALSE;
  }
  return TRUE;
}

static Fate
foresee (Signing *self, const Job *job)
{
  gsize overhead = flowsig_signer_get_max_overhead (job->sender->signer);

  if (!rtp_sniffer_takes (&job->sender->sniffer, job->packet))
    return FATE_RTCP;
  if (job->truncated)
    return FATE_TRUNCATED;
  peek_at (&self->peek, job->packet);
  if (flowsig_packet_get_ssrc (self->peek.packet) < 0)
    return FATE_MALFORMED;
  if (self->peek.has_proof)
    return FATE_SIGNED_BEFORE;
  if (job->is_entangled)
    return FATE_ENTANGLED;

  /* This packet may be the first with one-byte elements, which need more. */
  overhead += overhead / 16 + 4;
  return MAX (job->bytes->len + overhead,
             job->bytes->len - job->packet.size + PACKET_SIZE) > job->room
      ? FATE_TOO_LARGE
      : FATE_SIGNED;
}

static gboolean
sign_job (Signing *self, Job *job, GError **error)
{
  Sender *sender = job->sender;
  Fate fate = foresee (self, job);

  if (fate != FATE_SIGNED) {
    settle (job, &self->tallies[fate]);
    return TRUE;
  }

  /* A block that this packet comes too late for bears the last one's time. */
  if (!flowsig_signer_tick (
          sender->signer, job->time, -1, sender->last_time, error))
    return FALSE;
  sender->n_held++;
  set_active (self, sender, is_linked (self));
  sender->last_time = job->time;
  if (!flowsig_signer_push_slices (
          sender->signer, &job->packet, 1, job, NULL, job->time, error))
    return FALSE;
  collect (self, sender);
  return TRUE;
}

static gboolean
start_signing (Signing *self, Sender *sender, GError **error)
{
  const SignSettings *settings = self->settings;
  FlowsigSigner *signer =
      flowsig_signer_new (settings->key, settings->context, error);

  if (!signer)
    return FALSE;
  flowsig_signer_set_period (
      signer, self->latest.nanoseconds >= 0 ? settings->period : -1);
  flowsig_signer_set_max_block_size (signer, (guint) settings->max_block_size);
  flowsig_signer_set_hash_size (signer, (guint) settings->hash_size);
  flowsig_signer_set_carriage (signer, settings->carriage);
  flowsig_signer_set_chaining (signer, settings->chaining);
  flowsig_signer_set_expected_loss (signer, (guint) settings->expected_loss);
  flowsig_signer_set_extension (signer, (guint) settings->extension_id, FALSE);
  flowsig_signer_set_packet_size (signer, PACKET_SIZE);

  sender->signer = signer;
  g_queue_unlink (&self->others, &sender->link);
  g_queue_push_tail_link (&self->with_signer, &sender->link);
  stretches_add (&self->tallies[FATE_TOO_EARLY], sender->strays);
  sender->strays = (Stretches){ 0 };
  return TRUE;
}

static gboolean
limit_senders (
    Signing *self, guint max_signers, guint max_others, GError **error)
{
  while (self->with_signer.length > max_signers) {
    Sender *sender = g_queue_pop_head_link (&self->with_signer)->data;

    if (!close_block (self, sender, error))
      return FALSE;
    g_clear_object (&sender->signer);
    g_queue_push_tail_link (&self->others, &sender->link);
  }
  while (self->others.length > max_others) {
    Sender *sender = g_queue_pop_head_link (&self->others)->data;

    while (sender->candidates.length > 0)
      settle_stray (self, sender);
    stretches_add (&self->tallies[FATE_STRAY], sender->strays);
    g_hash_table_remove (self->senders, &sender->flow);
  }
  return TRUE;
}

static Sender *
find_sender (Signing *self, const Flow *flow)
{
  Sender *sender = g_hash_table_lookup (self->senders, flow);
  GQueue *senders =
      sender && sender->signer ? &self->with_signer : &self->others;

  if (sender) {
    g_queue_unlink (senders, &sender->link);
  } else {
    sender = g_new0 (Sender, 1);
    sender->flow = *flow;
    sender->link.data = sender;
    g_hash_table_insert (self->senders, &sender->flow, sender);
  }
  g_queue_push_tail_link (senders, &sender->link);
  return sender;
}

static void
fill_job (Job *job, const Record *record)
{
  const Datagram *datagram = &record->datagram;
  FlowsigSlice packet = datagram->payload;
  const IpPayload *whole = record->is_wrapped
      ? &(IpPayload){ 0, packet.data, packet.size, packet.size }
      : &record->ip_payload;

  job->frame = datagram->frame;
  job->time = datagram->time >= 0 ? datagram->time : g_get_real_time ();
  job->truncated = datagram->truncated || whole->captured < whole->size;
  job->is_entangled = record->is_wrapped;
  job->is_joined = datagram->is_joined;
  job->room = flow_has_addresses (&datagram->flow)
      ? ip_packet_get_room (&record->ip)
      : G_MAXUINT16 -
          (record->frame.link_type == LINK_RTPDUMP ? RTPDUMP_RECORD_SIZE : 0);
  job->bytes = g_byte_array_append (
      g_byte_array_new (), whole->data, (guint) whole->captured);
  job->packet = (FlowsigSlice){ job->bytes->data +
        ((const guint8 *) datagram->payload.data - whole->data),
    datagram->payload.size };
}

static gboolean
take_datagram (Signing *self, Job *job, const Record *record, GError **error)
{
  Sender *sender = find_sender (self, &record->datagram.flow);

  sender->is_rtp |=
      rtp_sniffer_confirms (&sender->sniffer, &record->datagram) ||
      ports_hold (self->settings->ports, &sender->flow);
  if (!sender->signer && sender->is_rtp && !start_signing (self, sender, error))
    return FALSE;

  if (sender->signer && is_linked (self) && !record->is_wrapped)
    envelope_copy_from (&sender->envelope, record);
  if (job->settled) {
    stretches_add (
        sender->signer ? &self->tallies[FATE_TOO_EARLY] : &sender->strays,
        (Stretches){ 1, .first_frame = record->datagram.frame });
  } else {
    fill_job (job, record);
    job->sender = sender;
    g_queue_push_tail (&sender->candidates, job);
  }

  while (sender->signer && sender->candidates.length > 0) {
    if (!sign_job (self, g_queue_pop_head (&sender->candidates), error))
      return FALSE;
  }
  return limit_senders (self, MAX_SIGNERS, MAX_OTHER_FLOWS, error);
}

static gboolean
settle_by_force (Signing *self, Job *job, GError **error)
{
  Sender *sender = job->sender;

  if (sender && sender->signer)
    return close_block (self, sender, error);
  if (!sender)
    job->settled = TRUE;
  while (!job->settled)
    settle_stray (self, sender);
  return TRUE;
}

/* Fragments keep their places, and the last one grows. */
static void
apply_signature (Signing *self, Waiting *waiting)
{
  const Envelope *plain = &waiting->job->plain;
  const IpPacket *ip = plain->headers ? &plain->ip : &waiting->ip;
  const GByteArray *bytes = waiting->job->bytes;
  FlowsigSlice part = { bytes->data + ip->fragment_offset,
    ip->more_fragments ? ip->payload.size : bytes->len - ip->fragment_offset };

  if (plain->headers) {
    waiting->frame.bytes.data = plain->headers->data;
    waiting->is_extra = !waiting->completes_job;
  }
  if (!flow_has_addresses (&ip->hosts))
    waiting->frame = (Frame){ part, part.size, waiting->frame.nanoseconds,
      waiting->frame.link_type };
  else if (!rewrite_frame (&waiting->frame, ip, part, FALSE, self->scratch))
    stretches_add (&self->tallies[FATE_TOO_LARGE],
        (Stretches){ 1, .first_frame = waiting->job->frame });
}

static gboolean
write_waiting (Signing *self, gsize bytes_to_keep, GError **error)
{
  for (Waiting *waiting; (waiting = g_queue_peek_head (&self->waiting));) {
    Job *job = waiting->job;

    if (job && !job->settled && self->waiting_bytes <= bytes_to_keep)
      break;
    if (job && !job->settled && !settle_by_force (self, job, error))
      return FALSE;

    self->waiting_bytes -= waiting->frame.bytes.size + BOOKKEEPING_SIZE;
    if (job && job->is_signed)
      apply_signature (self, waiting);
    gboolean written = waiting->is_extra ||
        capture_writer_add (self->writer, &waiting->frame, error);
    waiting_free (g_queue_pop_head (&self->waiting));
    if (!written)
      return FALSE;
  }
  return TRUE;
}

/* The reader remembers no more datagrams than there are slots here. */
static Job *
job_of_fragment (Signing *self, guint64 serial)
{
  gsize slot = serial % MAX_FRAGMENTED_DATAGRAMS;

  if (self->fragmented[slot].serial != serial) {
    job_unref (self->fragmented[slot].job);
    self->fragmented[slot].serial = serial;
    self->fragmented[slot].job = g_rc_box_new0 (Job);
  }
  return g_rc_box_acquire (self->fragmented[slot].job);
}

gboolean
signing_add (Signing *self, const Record *record, GError **error)
{
  gboolean may_be_rtp =
      record->has_datagram && has_rtp_header (&record->datagram);
  Record plain;

  /* Each piece gets a frame, whether it is signed or not. */
  if (record->datagram.is_joined &&
      record_unwrap (record, &plain, self->unwrapped))
    record = &plain;
  if (record->has_datagram && record->datagram.time >= 0 &&
      !flush_idle (self, record->datagram.time, error))
    return FALSE;

  Waiting *waiting = add_waiting (self, &record->frame);
  waiting->ip = record->ip;
  waiting->is_extra = record->is_extra;
  self->latest = record->frame;

  /* Too little of it is left to tell whether it is RTP. */
  if (record->datagram.truncated &&
      record->datagram.payload.size < RTP_HEADER_SIZE)
    stretches_add (&self->tallies[FATE_TRUNCATED],
        (Stretches){ 1, .first_frame = record->datagram.frame });

  if (record->fragment_serial)
    waiting->job = job_of_fragment (self, record->fragment_serial);
  else if (may_be_rtp)
    waiting->job = g_rc_box_new0 (Job);

  /* Fragments that come twice complete their datagram twice. */
  Job *job = waiting->job;
  if (job && (may_be_rtp || record->ip_payload.data) && !job->complete) {
    job->complete = waiting->completes_job = TRUE;
    if (may_be_rtp && record->is_wrapped && !record->is_entangled &&
        record_unwrap (record, &plain, self->unwrapped)) {
      record = &plain;
      envelope_copy_from (&job->plain, record);
    }
    if (!may_be_rtp)
      job->settled = TRUE;
    else if (!take_datagram (self, job, record, error))
      return FALSE;
  }
  return write_waiting (self, MAX_WAITING_BYTES, error);
}

gboolean
signing_finish (Signing *self, GError **error)
{
  return limit_senders (self, 0, 0, error) && write_waiting (self, 0, error);
}
