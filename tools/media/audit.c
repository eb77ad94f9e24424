/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "media/audit.h"

#include "base/bytes.h"

/* Tracks that come and go from file to file add up. */
#define MAX_LANES 256
/* Enough to keep the verifier's threads busy. */
#define MAX_LAG_SIZE ((gsize) 8 * 1024 * 1024)

typedef struct
{
  Spot spot;
  gboolean may_be_stub;
} Pending;

static void
lane_free (gpointer data)
{
  Lane *lane = data;

  g_clear_object (&lane->track);
  account_clear (&lane->account);
  g_queue_clear_full (&lane->pending, g_free);
  g_array_unref (lane->origins);
  g_free (lane);
}

/* A file's first video is the recording's first video, and so on. */
static Lane *
get_lane (MediaAudit *audit, const ContainerTrack *source, GError **error)
{
  for (guint i = 0; i < audit->lanes->len; i++) {
    Lane *lane = audit->lanes->pdata[i];

    if (lane->codec_name == source->codec_name && lane->type == source->type &&
        lane->source == source)
      return lane;
  }
  for (guint i = 0; i < audit->lanes->len; i++) {
    Lane *lane = audit->lanes->pdata[i];

    if (lane->codec_name == source->codec_name && lane->type == source->type &&
        !lane->source) {
      lane->source = source;
      return lane;
    }
  }
  if (audit->lanes->len == MAX_LANES) {
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_LIMIT,
        "the files have more than %d different tracks; check fewer at once",
        MAX_LANES);
    return NULL;
  }

  Lane *lane = g_new (Lane, 1);
  Stream *stream = stream_new (&(Flow){ 0 });
  stream->type = track_type_get_name (source->type);
  stream->codec = source->codec_name;
  g_ptr_array_add (audit->report->streams, stream);
  *lane = (Lane){ source->type, source->codec, source->codec_name,
    source->codec ? flowsig_track_new (source->codec) : NULL, .source = source,
    .origins = g_array_new (FALSE, FALSE, sizeof (Origin)) };
  account_init (&lane->account, stream, &audit->used);
  g_ptr_array_add (audit->lanes, lane);
  return lane;
}

static void
note_origin (Lane *lane, const FlowsigPacket *packet, const Spot *spot)
{
  GArray *origins = lane->origins;
  Origin *last =
      origins->len ? &g_array_index (origins, Origin, origins->len - 1) : NULL;
  Origin origin = { .first = *spot };
  guint64 number;
  gint64 time;

  flowsig_packet_get_frame_place (packet, &origin.run, &number, &time);
  if (!last || last->run != origin.run) {
    /* Only a start says which recording it is of. */
    if (!(flowsig_packet_get_frame_flags (packet) & FLOWSIG_FRAME_START))
      return;
    flowsig_packet_get_recording (
        packet, &origin.recording, &origin.number, &origin.n_tracks);
    g_array_append_val (origins, origin);
    last = &g_array_index (origins, Origin, origins->len - 1);
  }
  last->count++;
  last->last = *spot;
}

/* Takes the text. */
static void
note_change (Report *report, gchar *change)
{
  if (report->changes->len < MAX_CHANGES &&
      !g_ptr_array_find_with_equal_func (
          report->changes, change, g_str_equal, NULL))
    g_ptr_array_add (report->changes, change);
  else
    g_free (change);
}

/* Decoders crop to a container's size. It speaks only of a file's first one. */
static void
compare_sizes (MediaAudit *audit, Lane *lane, const FlowsigPacket *packet)
{
  const guint *said = lane->source->size;
  guint size[2];
  g_autoptr (GBytes) config =
      flowsig_packet_dup_config (packet, &size[0], &size[1]);

  if (config && lane->origins->len == 0 && said[0] > 0 && size[0] > 0 &&
      (said[0] < size[0] || said[1] < size[1]))
    note_change (audit->report,
        g_strdup_printf ("gives the %ux%u picture as %ux%u", size[0], size[1],
            said[0], said[1]));
}

/* A power failure leaves a stub: one sample that the file's end cuts short.
 * Players drop one that ends within a NAL unit, unless it looks as if it had
 * start codes. They decode sound, so that must be no longer than its like. */
static gboolean
may_be_stub (Lane *lane, const Sample *sample)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (sample->data, &size);

  if (!sample->is_cut_short) {
    lane->largest_sample = MAX (lane->largest_sample, size);
    return FALSE;
  }
  return lane->type == TRACK_SOUND ? size <= 2 * lane->largest_sample
                                   : size < 4 || flowsig_read_be (data, 4) != 1;
}

static gboolean
is_stub (const MediaAudit *audit, const Lane *lane, const FlowsigPacket *packet,
    const Pending *pending)
{
  FlowsigVerdict verdict = flowsig_packet_get_verdict (packet);

  return pending->may_be_stub && !audit->stub_lane &&
      verdict != FLOWSIG_VERDICT_AUTHENTIC &&
      (verdict == FLOWSIG_VERDICT_MALFORMED || lane->type == TRACK_SOUND);
}

static Lane *
find_lane (const MediaAudit *audit, const FlowsigTrack *track)
{
  Lane **lane = (Lane **) audit->lanes->pdata;

  while ((*lane)->track != track)
    lane++;
  return *lane;
}

static void
take_verdicts (MediaAudit *audit)
{
  for (;;) {
    g_autoptr (FlowsigPacket) packet = flowsig_verifier_pop (audit->verifier);
    guint64 input;

    if (!packet)
      return;

    Lane *lane = find_lane (audit, flowsig_packet_get_track (packet, &input));
    for (; lane->first_pending < input; lane->first_pending++)
      g_free (g_queue_pop_head (&lane->pending));

    const Pending *pending = g_queue_peek_head (&lane->pending);
    gpointer hint = GUINT_TO_POINTER (flowsig_packet_get_key_hint (packet));
    if (is_stub (audit, lane, packet, pending)) {
      audit->stub_lane = lane;
      audit->stub = pending->spot;
      continue;
    }
    account_add (&lane->account, packet, &pending->spot, audit->rules);
    if (flowsig_packet_get_signer (packet)) {
      audit->learnt_late |= g_hash_table_contains (audit->unknown, hint);
      compare_sizes (audit, lane, packet);
      note_origin (lane, packet, &pending->spot);
    } else if (audit->rules->issuers &&
        flowsig_packet_get_verdict (packet) == FLOWSIG_VERDICT_UNKNOWN_KEY) {
      g_hash_table_add (audit->unknown, hint);
    }
  }
}

/* Until the verifier's queue holds no more than `size`. */
static void
catch_up (MediaAudit *audit, gsize size)
{
  while (audit->lag_size > size) {
    audit->lag_size = flowsig_verifier_advance (audit->verifier, 0);
    take_verdicts (audit);
  }
}

/* Which keys the revocation lists have spoilt when the second pass begins
 * depends on where the first one stops. */
static gsize
get_max_lag (const MediaAudit *audit)
{
  return audit->stops_on_learning && audit->rules->crls ? 0 : MAX_LAG_SIZE;
}

/* Verdicts lag behind, but not past a sample that changes its track, that is
 * reported at once, or that may follow a stub. */
static void
add_sample (
    MediaAudit *audit, Lane *lane, const gchar *path, const Sample *sample)
{
  Spot spot = { path, audit->file_start, sample->time, sample->duration,
    ++lane->n_samples };

  spot.is_hidden = sample->is_hidden;
  spot.is_trimmed = sample->is_trimmed;
  if (spot.frame == 1 || sample->has_new_config || sample->has_additions ||
      lane->has_bad_config || !lane->track || lane->may_have_stub)
    catch_up (audit, 0);
  if (audit->stub_lane == lane)
    account_report (&((Lane *) g_steal_pointer (&audit->stub_lane))->account,
        KIND_ALTERED, 1, &audit->stub, &audit->stub);
  audit->report->capture.frames++;
  audit->file_length =
      MAX (audit->file_length, sample->time + sample->duration);
  if (lane->track && (spot.frame == 1 || sample->has_new_config))
    lane->has_bad_config =
        !flowsig_track_set_config (lane->track, lane->source->config, NULL);

  if (!lane->track || sample->has_additions || lane->has_bad_config) {
    account_report (&lane->account,
        lane->has_bad_config ? KIND_CHANGED_CONFIG : KIND_UNSIGNED, 1, &spot,
        &spot);
    if (lane->track)
      flowsig_track_break (lane->track);
  } else if (g_bytes_get_size (sample->data) > 0) {
    Pending pending = { spot, may_be_stub (lane, sample) };

    g_queue_push_tail (&lane->pending, g_memdup2 (&pending, sizeof pending));
    lane->may_have_stub |= pending.may_be_stub;
    audit->lag_size = flowsig_verifier_queue_frame (
        audit->verifier, lane->track, sample->data, TRUE);
    catch_up (audit, get_max_lag (audit));
  }
}

static gint
compare_types (gconstpointer a, gconstpointer b)
{
  return (gint) (*(Lane *const *) a)->type - (gint) (*(Lane *const *) b)->type;
}

/* Returns whether an edit list may have left samples out. */
static gboolean
end_file (MediaAudit *audit, const Container *container, const gchar *path,
    gboolean shows_all)
{
  g_autoptr (GPtrArray) lanes = g_ptr_array_new ();
  Account *accounts[MAX_LANES];
  gboolean is_edited = FALSE;

  for (guint i = 0; i < audit->lanes->len; i++) {
    Lane *lane = audit->lanes->pdata[i];

    if (lane->source && lane->track) {
      flowsig_verifier_end_track (audit->verifier, lane->track, 0);
      take_verdicts (audit);
    }
    if (lane->source)
      g_ptr_array_add (lanes, lane);
  }
  audit->n_stubs += g_steal_pointer (&audit->stub_lane) != NULL;
  g_ptr_array_sort (lanes, compare_types);
  for (guint i = 0; i < lanes->len; i++)
    accounts[i] = &((Lane *) lanes->pdata[i])->account;
  if (container->has_times)
    timing_check (accounts, lanes->len, audit->rules->max_drift);
  recordings_check ((Lane **) lanes->pdata, lanes->len);

  for (guint i = 0; i < lanes->len; i++) {
    Lane *lane = lanes->pdata[i];
    const Spot start = { path, audit->file_start };

    is_edited |= lane->n_samples < lane->source->n_samples ||
        lane->account.stream->counts[KIND_DUPLICATED] > 0;
    /* A few players would find samples that are in another file, or that the
     * demuxer passes over. */
    if ((lane->n_samples == 0 && lane->source->n_samples > 0 &&
            !container->cut_off) ||
        (shows_all && lane->source->n_indexed < lane->source->n_samples))
      account_report (&lane->account, KIND_UNSIGNED, 1, &start, &start);
    if (lane->source->change)
      note_change (audit->report, g_strdup (lane->source->change));
    account_end_file (&lane->account);
    g_array_set_size (lane->origins, 0);
    lane->source = NULL;
    lane->n_samples = 0;
    lane->may_have_stub = FALSE;
  }
  return is_edited && container->has_edit_lists;
}

static gboolean
is_interrupted (const MediaAudit *audit)
{
  return audit->learnt_late && audit->stops_on_learning;
}

static gboolean
read_file (MediaAudit *audit, const gchar *path, gboolean shows_all,
    gboolean *is_edited, GError **error)
{
  g_autoptr (Container) container = containers->open (path, shows_all, error);

  if (!container)
    return FALSE;
  for (guint i = 0; i < container->n_tracks && !*error; i++)
    if (container->tracks[i].type != TRACK_DATA)
      get_lane (audit, &container->tracks[i], error);
  while (!*error && !is_interrupted (audit)) {
    g_autoptr (Sample) sample = containers->next (container, error);

    if (!sample)
      break;

    const ContainerTrack *source = &container->tracks[sample->track];
    Lane *lane =
        source->type == TRACK_DATA ? NULL : get_lane (audit, source, error);
    if (lane)
      add_sample (audit, lane, path, sample);
    progress_bar (&audit->progress, audit->bytes_before + container->bytes,
        audit->total_bytes);
  }
  catch_up (audit, 0);
  if (*error)
    return FALSE;

  *is_edited = end_file (audit, container, path, shows_all);
  for (guint i = 0; i < container->n_tracks; i++)
    audit->n_data_tracks += container->tracks[i].type == TRACK_DATA;
  audit->report->capture.cut_off |= container->cut_off;
  if (container->damage && audit->report->notes->len < MAX_CHANGES)
    report_add_note (audit->report,
        "%s is damaged, and parts of it may have been passed over: %s.", path,
        container->damage);
  audit->bytes_before += container->total_bytes;
  return TRUE;
}

MediaAudit *
media_audit_new (
    const Rules *rules, FlowsigVerifier *verifier, const gchar *name)
{
  MediaAudit *audit = g_new (MediaAudit, 1);

  *audit = (MediaAudit){ rules, verifier, report_new (name),
    .lanes = g_ptr_array_new_with_free_func (lane_free),
    .progress = progress_start (), .unknown = g_hash_table_new (NULL, NULL) };
  audit->report->files = g_ptr_array_new_with_free_func (g_free);
  audit->report->changes = g_ptr_array_new_with_free_func (g_free);
  return audit;
}

void
media_audit_free (MediaAudit *audit)
{
  progress_end (&audit->progress);
  g_ptr_array_unref (audit->lanes);
  g_hash_table_unref (audit->unknown);
  g_clear_pointer (&audit->report, report_free);
  g_free (audit);
}

static guint64
count_failures (const Stream *stream)
{
  guint64 count = 0;

  for (Kind kind = KIND_ALTERED; kind <= KIND_UNKNOWN_KEY; kind++)
    count += stream->counts[kind];
  return count;
}

/* Many players ignore edit lists, and show what they leave out. */
static gboolean
check_left_out (MediaAudit *audit, const gchar *path, GError **error)
{
  g_autoptr (MediaAudit) all =
      media_audit_new (audit->rules, audit->verifier, path);
  gboolean is_edited;

  for (guint i = 0; i < audit->report->streams->len; i++)
    if (count_failures (audit->report->streams->pdata[i]) > 0)
      return TRUE;
  if (!read_file (all, path, TRUE, &is_edited, error))
    return FALSE;

  for (guint i = 0; i < all->lanes->len; i++) {
    const Lane *found = all->lanes->pdata[i];
    guint64 count = count_failures (found->account.stream);
    const ContainerTrack like = { found->type, found->codec,
      found->codec_name };
    const Spot start = { path, audit->file_start };
    Lane *lane = count > 0 ? get_lane (audit, &like, error) : NULL;

    if (lane) {
      account_report (&lane->account, KIND_ALTERED, count, &start, &start);
      lane->source = NULL;
      report_add_note (audit->report,
          "Frames that the edit list of %s leaves out are not authentic, and "
          "some players show them.",
          path);
    }
    if (*error)
      return FALSE;
  }
  return TRUE;
}

gboolean
media_audit_add (MediaAudit *audit, const gchar *name, GError **error)
{
  gchar *path = g_strdup (name);
  gboolean is_edited;

  if (is_interrupted (audit)) {
    g_free (path);
    return TRUE;
  }
  g_ptr_array_add (audit->report->files, path);
  if (!read_file (audit, path, FALSE, &is_edited, error) ||
      (is_edited && !is_interrupted (audit) &&
          !check_left_out (audit, path, error)))
    return FALSE;
  audit->file_start =
      MIN (audit->file_start + audit->file_length, G_MAXINT64 / 4);
  audit->file_length = 0;
  return TRUE;
}
