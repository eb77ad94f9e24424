/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/series.h"

#include "base/error.h"

static void
part_clear (gpointer part)
{
  g_free (((CapturePart *) part)->path);
}

static gint
compare_starts (gconstpointer a, gconstpointer b)
{
  const CapturePart *one = a, *other = b;

  return (one->start > other->start) - (one->start < other->start);
}

/* A recorder's names sort badly: tcpdump has cap10 before cap2, and a ring of
 * files starts anywhere. */
static gboolean
survey (Series *self, GError **error)
{
  for (guint i = 0; i < self->parts->len; i++) {
    CapturePart *part = &g_array_index (self->parts, CapturePart, i);
    CaptureStatus status = { 0 };
    Frame frame;

    if (g_str_equal (part->path, "-") ||
        (g_file_test (part->path, G_FILE_TEST_EXISTS) &&
            !g_file_test (part->path, G_FILE_TEST_IS_REGULAR)))
      return flowsig_fail (error, FILE,
          "%s is no regular file, which each of several captures must be; "
          "name the files themselves",
          part->path);

    g_autoptr (CaptureFile) file =
        capture_file_open (part->path, &status, error);
    if (!file)
      return FALSE;
    if (capture_file_next (file, &frame, NULL))
      part->start = frame.nanoseconds;
    self->status->total_bytes += status.total_bytes;

    gint type = capture_file_get_link_type (file);
    self->link_type = i == 0 || type == self->link_type ? type : LINK_MIXED;
  }
  g_array_sort (self->parts, compare_starts);
  return TRUE;
}

static gboolean
open_part (Series *self, GError **error)
{
  self->file = capture_file_open (
      g_array_index (self->parts, CapturePart, self->index).path, self->status,
      error);
  return self->file != NULL;
}

gboolean
series_open (Series *self, const gchar *const *paths, CaptureStatus *status,
    GError **error)
{
  *self = (Series){ status, g_array_new (FALSE, FALSE, sizeof (CapturePart)) };
  g_array_set_clear_func (self->parts, part_clear);
  for (const gchar *const *path = paths; *path; path++)
    g_array_append_vals (self->parts, &(CapturePart){ g_strdup (*path) }, 1);

  if ((paths[1] && !survey (self, error)) || !open_part (self, error))
    return FALSE;
  if (!paths[1])
    self->link_type = capture_file_get_link_type (self->file);
  return TRUE;
}

void
series_clear (Series *self)
{
  g_clear_pointer (&self->file, capture_file_free);
  g_array_unref (self->parts);
}

gboolean
series_next (Series *self, Frame *frame, GError **error)
{
  GError *failure = NULL;

  while (self->file && !capture_file_next (self->file, frame, &failure)) {
    g_clear_pointer (&self->file, capture_file_free);
    if (!failure && ++self->index < self->parts->len)
      open_part (self, &failure);
  }
  if (failure)
    g_propagate_error (error, failure);
  if (self->file)
    g_array_index (self->parts, CapturePart, self->index).frames++;
  return self->file != NULL;
}
