/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Explains one frame's proof in a media file. */
#include "explain/explain.h"

#include "command.h"
#include "frame/frame.h"
#include "media/media.h"

typedef struct
{
  const gchar *path;
  /* From 1 in its track, or 0 for each track's first signed one. */
  guint64 frame;
  guint64 n_explained;
  gboolean is_done[CONTAINER_MAX_TRACKS];
} Search;

static void
print_description (const FlowsigDescription *description)
{
  static const gchar *const starts[] = { "no", "yes, an IDR",
    "yes, an open one", "yes, a gradual one" };
  static const gchar *const traits[] = { " reference", " leading",
    " recovering", " last", " field" };
  const FlowsigRecording *recording = &description->recording;
  g_autofree gchar *time =
      describe_time (description->time_ms * G_TIME_SPAN_MILLISECOND);
  g_autoptr (GString) words = g_string_new (NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (traits); i++)
    if (description->traits >> i & 1)
      g_string_append (words, traits[i]);
  print_line ("  Run:        %016" G_GINT64_MODIFIER "x", description->run);
  print_line ("  Number:     %" G_GUINT64_FORMAT, description->number);
  if (description->back > 0)
    print_line ("  Follows:    %" G_GUINT64_FORMAT,
        description->number - description->back);
  print_line ("  Shown at:   %s", time);
  print_line ("  Start:      %s", starts[description->start]);
  print_line ("  Traits:    %s", words->len > 0 ? words->str : " none");
  print_line (
      "  Setup:      %" G_GSIZE_FORMAT " bytes", description->setup.size);
  if (recording->n_tracks > 0)
    print_line ("  Recording:  %016" G_GINT64_MODIFIER "x, track %u of %u",
        recording->id, recording->track + 1u, recording->n_tracks);
}

static gboolean
consider (const Container *container, const Sample *sample, guint64 index,
    const FlowsigPacket *packet, gpointer user_data)
{
  Search *search = user_data;
  const ContainerTrack *track = &container->tracks[sample->track];
  gboolean has_proof = packet && packet->has_proof;

  if (search->is_done[sample->track] ||
      (search->frame > 0 ? index + 1 != search->frame : !has_proof))
    return TRUE;

  g_autofree gchar *place = describe_position (sample->time);
  if (search->n_explained++ > 0)
    print_line ("%s", "");
  print_line ("%s (%s), track %u (%s, %s), frame %" G_GUINT64_FORMAT " at %s",
      search->path, container->format, sample->track + 1,
      track_type_get_name (track->type), track->codec_name, index + 1, place);
  if (has_proof) {
    print_description (&packet->frame->description);
    explain_fields (&(Sighting){ (FlowsigPacket *) packet,
        .start = packet->frame->description.bytes.size });
  } else {
    print_line ("  It has no readable proof.");
  }

  search->is_done[sample->track] = TRUE;
  for (guint i = 0; i < container->n_tracks; i++)
    if (container->tracks[i].codec && !search->is_done[i])
      return TRUE;
  return FALSE;
}

static gboolean
collect (const Container *container, const Sample *sample, guint64 index,
    const FlowsigPacket *packet, gpointer chains)
{
  return chains_add (chains,
      packet && packet->has_proof ? &packet->proof : NULL, sample->time);
}

gboolean
explain_search_media (const gchar *path, Chains *chains, GError **error)
{
  return media_scan (path, collect, chains, error);
}

gint
explain_media (const gchar *path, guint64 frame)
{
  g_autoptr (GError) error = NULL;
  Search search = { path, frame };

  if (!media_scan (path, consider, &search, &error))
    return complain ("%s", error->message);
  if (search.n_explained == 0 && frame > 0)
    return complain (
        "no track of %s has a frame %" G_GUINT64_FORMAT, path, frame);
  if (search.n_explained == 0)
    return complain (
        "%s holds no signed frame; see 'flowsig sign --help'", path);
  print_line ("%s", "");
  print_line ("No signature was checked; 'flowsig verify' does that.");

  /* Damage further on is no fault of these frames. */
  g_autoptr (Chains) chains = chains_new ();
  explain_search_media (path, chains, &error);
  chains_explain (chains);
  return EXIT_SUCCESS;
}
