/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* flowsig sign on a media file. */
#include "media/media.h"

#include "command.h"
#include "output.h"
#include "progress.h"

typedef struct
{
  /* NULL if it is copied unsigned. */
  FlowsigTrack *track;
  /* Kept back, so that the signer can be told which one is the last. */
  Sample *latest;
  /* Those that the signer has, and the number of the first. */
  GQueue samples;
  guint64 first;
  /* The signed sample that a second field would join. */
  Sample *finished;
  GByteArray *bytes;
} Lane;

typedef struct
{
  const SignSettings *settings;
  const gchar *path;
  Container *container;
  Muxer *muxer;
  FlowsigSigner *signer;
  gint64 origin;
  gint64 opened_at;
  guint64 n_signed;
  Lane lanes[CONTAINER_MAX_TRACKS];
} Job;

static void
job_clear (Job *job)
{
  for (Lane *lane = job->lanes; lane < job->lanes + CONTAINER_MAX_TRACKS;
       lane++) {
    g_clear_object (&lane->track);
    g_clear_pointer (&lane->latest, sample_free);
    g_clear_pointer (&lane->finished, sample_free);
    g_clear_pointer (&lane->bytes, g_byte_array_unref);
    g_queue_clear_full (&lane->samples, (GDestroyNotify) sample_free);
  }
  g_clear_object (&job->signer);
  g_clear_pointer (&job->muxer, muxer_close);
  g_clear_pointer (&job->container, container_close);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Job, job_clear)

/* Returns the tracks that can be signed. `all` is whether no other is played. */
static guint8
make_lanes (Job *job, gboolean *all)
{
  const Container *container = job->container;
  guint64 id = (guint64) g_random_int () << 32 | g_random_int ();
  guint8 n_signed = 0;

  for (guint i = 0; i < container->n_tracks; i++) {
    const ContainerTrack *about = &container->tracks[i];
    g_autoptr (FlowsigTrack) track =
        about->codec ? flowsig_track_new (about->codec) : NULL;
    g_autoptr (GError) error = NULL;

    if (track && flowsig_track_set_config (track, about->config, &error)) {
      job->lanes[i].track = g_steal_pointer (&track);
      n_signed++;
    } else if (about->type != TRACK_DATA) {
      *all = FALSE;
      complain (
          "track %u (%s, %s) stays unsigned, so the file will not verify: "
          "%s; leave it out or convert it first",
          i + 1, track_type_get_name (about->type), about->codec_name,
          error ? error->message
                : "only H.264, H.265, VP8, Opus and AAC have room for proofs");
    }
  }
  for (guint8 i = 0, number = 0; i < container->n_tracks; i++)
    if (job->lanes[i].track)
      flowsig_track_set_recording (job->lanes[i].track, id, number++, n_signed);
  return n_signed;
}

static gboolean
write_finished (Job *job, Lane *lane, GError **error)
{
  g_autoptr (Sample) sample = g_steal_pointer (&lane->finished);

  if (!sample)
    return TRUE;
  g_bytes_unref (sample->data);
  sample->data = g_byte_array_free_to_bytes (g_steal_pointer (&lane->bytes));
  return containers->write (job->muxer, sample, error);
}

static gboolean
take_signed (Job *job, GError **error)
{
  for (;;) {
    g_autoptr (FlowsigPacket) packet = flowsig_signer_pop (job->signer);
    Lane *lane = job->lanes;
    guint64 input;

    if (!packet)
      return TRUE;
    while (lane->track != flowsig_packet_get_track (packet, &input))
      lane++;
    if (lane->first <= input) {
      if (!write_finished (job, lane, error))
        return FALSE;
      for (; lane->first < input; lane->first++)
        sample_free (g_queue_pop_head (&lane->samples));
      lane->finished = g_queue_pop_head (&lane->samples);
      lane->bytes = g_byte_array_new ();
      lane->first++;
    }

    g_autoptr (GBytes) data = flowsig_packet_dup_data (packet);
    g_byte_array_append (lane->bytes, g_bytes_get_data (data, NULL),
        (guint) g_bytes_get_size (data));
    job->n_signed++;
  }
}

/* Blocks close before a push and never after, so that a track's last frame is
 * still in the open one when it is told so. */
static gboolean
sign_latest (Job *job, Lane *lane, GError **error)
{
  const SignSettings *settings = job->settings;
  Sample *sample = g_steal_pointer (&lane->latest);
  guint size = flowsig_signer_get_block_size (job->signer);
  gint64 now = g_get_real_time ();

  if (!sample)
    return TRUE;
  g_queue_push_tail (&lane->samples, sample);
  if (size == 0 ||
      size >=
          (guint) MIN (settings->max_block_size, FLOWSIG_MAX_BLOCK_SIZE - 3) ||
      (settings->period >= 0 &&
          ABS (sample->decode_time - job->opened_at) >=
              settings->period * G_TIME_SPAN_MILLISECOND)) {
    job->opened_at = sample->decode_time;
    if (!flowsig_signer_close_block (job->signer, now, error))
      return FALSE;
  }
  if (flowsig_signer_push_frame (job->signer, lane->track, sample->data, TRUE,
          job->origin + sample->time, now, error))
    return take_signed (job, error);

  g_autofree gchar *place = describe_position (sample->time);
  g_prefix_error (error,
      "cannot sign track %u of %s at %s: ", sample->track + 1, job->path,
      place);
  return FALSE;
}

static gboolean
add_sample (Job *job, Sample *taken, GError **error)
{
  g_autoptr (Sample) sample = taken;
  Lane *lane = &job->lanes[sample->track];

  if (sample->is_cut_short ||
      (lane->track && g_bytes_get_size (sample->data) == 0))
    return TRUE;
  if (!lane->track)
    return containers->write (job->muxer, sample, error);
  if (sample->has_additions) {
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_FILE,
        "%s has picture data beside its frames, such as transparency, which no "
        "proof can cover; encode it without",
        job->path);
    return FALSE;
  }
  if (!sign_latest (job, lane, error) ||
      (sample->has_new_config &&
          !flowsig_track_set_config (lane->track,
              job->container->tracks[sample->track].config, error)))
    return FALSE;
  lane->latest = g_steal_pointer (&sample);
  return TRUE;
}

static gboolean
sign_all (Job *job, GError **error)
{
  g_auto (Progress) progress = progress_start ();
  Lane *end = job->lanes + CONTAINER_MAX_TRACKS;

  for (Sample *sample; (sample = containers->next (job->container, error));) {
    if (!add_sample (job, sample, error))
      return FALSE;
    progress_bar (
        &progress, job->container->bytes, job->container->total_bytes);
  }
  for (Lane *lane = job->lanes; lane < end && !*error; lane++)
    if (lane->track && sign_latest (job, lane, error))
      flowsig_signer_end_track (
          job->signer, lane->track, g_get_real_time (), error);
  if (*error ||
      !flowsig_signer_flush (job->signer, g_get_real_time (), error) ||
      !take_signed (job, error))
    return FALSE;
  for (Lane *lane = job->lanes; lane < end; lane++)
    if (!write_finished (job, lane, error))
      return FALSE;
  return containers->finish (job->muxer, error);
}

gint
media_sign (const SignSettings *settings, const gchar *const *inputs,
    gsize n_inputs, const gchar *out)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (Output) output = NULL;
  g_auto (Job) job = { settings, inputs[0], .origin = g_get_real_time () };
  gboolean signs_all = TRUE;

  if (settings->chaining > FLOWSIG_CHAINING_STAR)
    return complain (
        "a frame's proof must stand alone, so --chaining takes only "
        "tree or star for a media file");
  if (!(job.container = containers->open (job.path, FALSE, &error)) ||
      !(job.signer =
              flowsig_signer_new (settings->key, settings->context, &error)))
    return complain ("%s", error->message);
  if (make_lanes (&job, &signs_all) == 0)
    return complain ("%s has no track that can be signed", job.path);

  flowsig_signer_set_period (job.signer, -1);
  flowsig_signer_set_max_block_size (job.signer, FLOWSIG_MAX_BLOCK_SIZE);
  flowsig_signer_set_chaining (job.signer, settings->chaining);
  flowsig_signer_set_hash_size (job.signer, (guint) settings->hash_size);
  if (!(output =
              output_open_file (out, &media_kind, inputs, n_inputs, &error)) ||
      !(job.muxer = containers->create (
            job.container, output_get_draft (output), out, 0, &error)) ||
      !sign_all (&job, &error))
    return complain ("%s", error->message);
  if (job.n_signed == 0)
    return complain ("%s has no whole frame to sign", job.path);
  if (!output_commit (output, &error))
    return complain ("%s", error->message);

  if (job.container->cut_off)
    complain ("%s is cut off, and what is not whole is left out", job.path);
  if (job.container->damage)
    complain ("%s is damaged, and parts may be left out: %s", job.path,
        job.container->damage);
  print_line ("Signed %" G_GUINT64_FORMAT " frame%s with the key %s",
      job.n_signed, job.n_signed == 1 ? "" : "s",
      flowsig_key_get_fingerprint (settings->key));
  return signs_all ? EXIT_SUCCESS : EXIT_FAILURE;
}
