/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "payload/survey.h"

#include "base/bytes.h"
#include "base/error.h"
#include "capture/flow.h"

/* Timestamps that were rounded from another clock are a little off. */
#define SLACK 2
#define DTMF_SIZE 4
#define LAST_STATIC_TYPE 34

static guint
feed_hash (gconstpointer key)
{
  const Feed *feed = key;

  return g_int64_hash (&feed->run) ^ feed->ssrc ^ feed->payload_type;
}

static gboolean
feed_equal (gconstpointer a, gconstpointer b)
{
  const Feed *one = a, *other = b;

  return one->run == other->run && one->ssrc == other->ssrc &&
      one->payload_type == other->payload_type;
}

static gboolean
read_rtp (const Scanned *packet, GBytes **data, Rtp *rtp, Feed *name)
{
  if (packet->is_only_share || packet->peek->is_carrier ||
      scanned_is_rtcp (packet))
    return FALSE;
  *data = flowsig_packet_dup_data (packet->peek->packet);
  if (!rtp_parse (flowsig_slice_of (*data), rtp))
    return FALSE;
  name->run = packet->peek->place.block.run;
  name->ssrc = rtp->ssrc;
  name->payload_type = rtp->payload_type;
  return TRUE;
}

const Feed *
survey_find (const Survey *self, const Scanned *packet, GBytes **data, Rtp *rtp)
{
  Feed name;

  return read_rtp (packet, data, rtp, &name)
      ? g_hash_table_lookup (self->by_name, &name)
      : NULL;
}

/* SRTP's tag makes G.711 too long for its step, and its cipher gives Opus any
 * duration. Silence may be skipped. */
static gboolean
is_in_step (Coding coding, guint duration, guint32 step)
{
  return duration > 0 && (guint64) step + SLACK >= duration &&
      (coding != CODING_OPUS || (step + SLACK) % duration <= 2 * SLACK);
}

static void
note_frame (Feed *feed, guint32 timestamp)
{
  guint n_later = 0;

  for (guint i = 0; i < MIN (feed->n_frames, MAX_REORDERING); i++)
    n_later += (gint32) (feed->timestamps[i] - timestamp) > 0;
  feed->reordering = MAX (feed->reordering, n_later);
  memmove (feed->timestamps + 1, feed->timestamps,
      MAX_REORDERING * sizeof timestamp);
  feed->timestamps[0] = timestamp;
  feed->n_frames++;
}

static void
note_flags (Reading *reading, guint flags, Start start, gboolean is_early)
{
  reading->n_fitting += flags != 0;
  reading->flags |= flags;
  if (flags & PAYLOAD_FIRST_SET) {
    reading->sets_timestamp = start.timestamp;
    reading->sets_position = start.position;
  }
  if (!(flags & PAYLOAD_KEY))
    return;
  reading->n_keys++;
  reading->n_keys_with_sets += reading->flags & PAYLOAD_FIRST_SET &&
      reading->sets_timestamp == start.timestamp;
  start.sets_position = reading->sets_position;
  if (is_early && start.position >= reading->start.position)
    reading->start = start;
}

static void
note_packet (
    Feed *feed, const Scanned *packet, const Rtp *rtp, gboolean is_early)
{
  guint64 position = place_get_position (&packet->peek->place);
  gboolean is_first = feed->n_packets++ == 0;
  gboolean is_newest = is_first || position > feed->position;
  gint advance = is_first ? G_MAXINT : (gint16) (rtp->seq - feed->seq);
  guint32 step = rtp->timestamp - feed->timestamps[0];
  gboolean follows = is_newest && advance == 1;

  feed->max_size = MAX (feed->max_size, rtp->payload.size);
  feed->n_steps += follows;
  for (Coding coding = 1; coding < N_CODINGS; coding++) {
    Reading *reading = &feed->readings[coding];

    note_flags (reading, payload_read (coding, rtp->payload),
        (Start){ TRUE, position, 0, rtp->timestamp, packet->time }, is_early);
    reading->n_in_step +=
        follows && is_in_step (coding, reading->last_duration, step);
    if (is_newest)
      reading->last_duration = payload_get_duration (coding, rtp->payload);
  }
  if (!is_newest)
    return;
  if (advance > 0 && (is_first || step != 0))
    note_frame (feed, rtp->timestamp);
  feed->position = position;
  feed->seq = rtp->seq;
}

static gboolean
add_packet (const Scanned *packet, gpointer user_data, GError **error)
{
  Survey *self = user_data;
  const Datagram *datagram = &packet->record->datagram;
  gint64 ms = packet->time / G_TIME_SPAN_MILLISECOND;
  g_autoptr (GBytes) data = NULL;
  Feed name;
  Rtp rtp;

  if (packet->time < 0 || !read_rtp (packet, &data, &rtp, &name) ||
      rtp.payload.size == 0 || !choice_has_ssrc (self->scan.choice, rtp.ssrc))
    return TRUE;

  Feed *feed = g_hash_table_lookup (self->by_name, &name);
  if (!feed && self->feeds->len == MAX_FEEDS)
    return flowsig_fail (error, LIMIT,
        "the SSRCs, payload types and runs make more than %d streams, which is "
        "the limit; choose some with --source or --ssrc",
        MAX_FEEDS);
  if (!feed) {
    feed = g_new (Feed, 1);
    *feed = (Feed){ name.run, name.ssrc, name.payload_type, self->feeds->len,
      datagram->flow.source, { datagram->number }, { packet->time } };
    g_ptr_array_add (self->feeds, feed);
    g_hash_table_add (self->by_name, feed);
  }
  feed->numbers[1] = datagram->number;
  feed->times[1] = MAX (feed->times[1], packet->time);
  feed->is_in_time |= ms >= self->scan.from_ms && ms <= self->scan.to_ms;
  note_packet (feed, packet, &rtp, ms <= self->scan.from_ms);
  return TRUE;
}

/* Senders slip in the odd packet of another shape. */
static gboolean
is_most (guint64 part, guint64 whole)
{
  return part * 10 >= whole * 9;
}

static gboolean
sounds_like (const Feed *feed, Coding coding)
{
  const Reading *reading = &feed->readings[coding];

  /* An encoder's first step is short by its delay. */
  return is_most (reading->n_fitting, feed->n_packets) &&
      (coding == CODING_OPUS ? reading->n_in_step > 0 &&
                  is_most (reading->n_in_step + 1, feed->n_steps)
                             : reading->n_in_step * 2 >= feed->n_steps);
}

/* A key frame is the surest sign, and a frame of sound the next. VP8 without a
 * key frame looks like too much else. */
static Coding
find_coding (const Feed *feed)
{
  const Reading *readings = feed->readings;
  Coding fixed = feed->payload_type == 0 ? CODING_PCMU : CODING_PCMA;

  if (feed->payload_type == 0 || feed->payload_type == 8)
    return sounds_like (feed, fixed) ? fixed : CODING_UNKNOWN;
  if (feed->payload_type <= LAST_STATIC_TYPE)
    return CODING_UNKNOWN;
  /* A telephone's digits read as the types of NAL units. */
  if (feed->max_size <= DTMF_SIZE)
    return sounds_like (feed, CODING_OPUS) ? CODING_OPUS : CODING_UNKNOWN;
  for (Coding coding = CODING_H264; coding <= CODING_VP8; coding++)
    if (readings[coding].n_keys > 0 &&
        readings[coding].flags & PAYLOAD_PICTURE &&
        is_most (readings[coding].n_fitting, feed->n_packets))
      return coding;
  if (is_most (readings[CODING_AAC].n_fitting, feed->n_packets))
    return CODING_AAC;
  if (sounds_like (feed, CODING_OPUS))
    return CODING_OPUS;
  for (Coding coding = CODING_H264; coding <= CODING_H265; coding++)
    if (readings[coding].flags & PAYLOAD_PICTURE &&
        readings[coding].n_fitting == feed->n_packets)
      return coding;
  return CODING_UNKNOWN;
}

Survey *
survey_new (const Choice *choice, gsize max_backlog, GError **error)
{
  g_autoptr (Survey) self = g_new (Survey, 1);

  *self = (Survey){ { choice, .max_backlog = max_backlog, .take = add_packet,
                        self },
    g_ptr_array_new_with_free_func (g_free),
    g_hash_table_new (feed_hash, feed_equal) };
  if (!scan_run (&self->scan, error))
    return NULL;
  for (guint i = 0; i < self->feeds->len; i++) {
    Feed *feed = self->feeds->pdata[i];

    feed->coding = find_coding (feed);
  }
  return g_steal_pointer (&self);
}

void
survey_free (Survey *self)
{
  g_hash_table_unref (self->by_name);
  g_ptr_array_unref (self->feeds);
  g_free (self);
}

gchar *
feed_describe (const Feed *feed)
{
  g_autofree gchar *source = endpoint_to_string (&feed->source);
  g_autofree gchar *what = feed->coding
      ? g_strdup (codings[feed->coding].name)
      : g_strdup_printf ("payload type %u", feed->payload_type);
  gboolean has_source = feed->source.ip_version != 0;

  return g_strdup_printf ("%s%s%s, SSRC 0x%08x, key %08x", what,
      has_source ? " from " : "", has_source ? source : "", feed->ssrc,
      (guint32) (feed->run >> 32));
}
