/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "evidence/paths.h"

#include "capture/flow.h"

/* How far a copy may be out of order on its own path. */
#define N_RECENT 32

typedef struct _Path Path;

typedef struct
{
  guint run;
  guint64 source;
  /* NULL stands for all, and then it starts a Fork. */
  Stream *stream;
} Key;

struct _Path
{
  Key key;
  Path *next;
  /* What it would be if it were moved. It counts all its packets. */
  Finding finding;
  guint64 n_first;
  /* It has had no place from `unseen` on but these. */
  guint64 unseen;
  guint64 recent[N_RECENT];
};

typedef struct
{
  Key key;
  Path *paths;
} Fork;

struct _Paths
{
  GHashTable *table;
  /* In order of arrival. */
  GPtrArray *forks;
};

static guint
key_hash (gconstpointer data)
{
  const Key *key = data;

  return key->run * 65599 + (guint) (key->source ^ key->source >> 8) * 257 +
      g_direct_hash (key->stream);
}

static gboolean
key_equal (gconstpointer a, gconstpointer b)
{
  const Key *one = a, *other = b;

  return one->run == other->run && one->source == other->source &&
      one->stream == other->stream;
}

Paths *
paths_new (void)
{
  return g_memdup2 (
      &(Paths){ g_hash_table_new_full (key_hash, key_equal, g_free, NULL),
          g_ptr_array_new () },
      sizeof (Paths));
}

void
paths_free (Paths *self)
{
  g_hash_table_unref (self->table);
  g_ptr_array_unref (self->forks);
  g_free (self);
}

guint
paths_count (const Paths *self)
{
  return g_hash_table_size (self->table) - self->forks->len;
}

gboolean
paths_have (const Paths *self, guint run, guint64 source, const Stream *stream)
{
  return g_hash_table_contains (
      self->table, &(Key){ run, source, (Stream *) stream });
}

static Path *
add_path (Paths *self, Key key, const Arrival *arrival)
{
  const Fork fresh = { { key.run, key.source } };
  Fork *fork = g_hash_table_lookup (self->table, &fresh);
  Path *path = g_new (Path, 1);

  if (!fork) {
    fork = g_memdup2 (&fresh, sizeof fresh);
    g_hash_table_add (self->table, fork);
    g_ptr_array_add (self->forks, fork);
  }
  *path = (Path){ key, fork->paths,
    { KIND_MOVED, 0, arrival->place.time, .first_frame = arrival->frame,
        .ssrc = -1 } };
  fork->paths = path;
  g_hash_table_add (self->table, path);
  return path;
}

gboolean
paths_add (Paths *self, guint run, guint64 source, const Arrival *arrival,
    gboolean is_first)
{
  Key key = { run, source, arrival->stream };
  Path *path = g_hash_table_lookup (self->table, &key);
  guint64 place = place_get_position (&arrival->place);

  if (!path)
    path = add_path (self, key, arrival);

  Finding *finding = &path->finding;
  if (!is_first && place < path->unseen)
    return FALSE;
  for (guint i = 0; !is_first && i < MIN (finding->count, N_RECENT); i++)
    if (path->recent[i] == place)
      return FALSE;

  guint64 *slot = &path->recent[finding->count % N_RECENT];
  if (finding->count++ >= N_RECENT)
    path->unseen = MAX (path->unseen, *slot + 1);
  *slot = place;
  path->n_first += is_first;
  finding->until = MAX (finding->until, arrival->place.time);
  finding->last_frame = MAX (finding->last_frame, arrival->frame);
  return TRUE;
}

/* A UDP port takes packets from anyone. */
static gboolean
reach_one_player (const Path *one, const Path *other)
{
  Flow flow = one->key.stream->flow;

  if (!flow.is_tcp)
    flow.source = other->key.stream->flow.source;
  return flow_equal (&flow, &other->key.stream->flow);
}

/* The fullest path is taken for the stream's own. What it lacks was moved,
 * unless another path is mostly a copy of it. */
static void
report_moved (const Fork *fork, FindingsUsed *used)
{
  const Path *home = fork->paths, *away = NULL;
  guint64 total = 0, at_home = 0;

  for (const Path *path = fork->paths; path; path = path->next) {
    total += path->n_first;
    home = path->finding.count >= home->finding.count ? path : home;
  }
  for (const Path *path = fork->paths; path; path = path->next) {
    if (reach_one_player (path, home))
      at_home += path == home ? path->finding.count : path->n_first;
    else if (!away || path->finding.count >= away->finding.count)
      away = path;
  }
  if (!away || at_home >= total)
    return;

  Finding finding = away->finding;
  finding.count = total - at_home;
  if (2 * finding.count <= away->finding.count) {
    home->key.stream->elsewhere += finding.count;
    return;
  }
  away->key.stream->counts[KIND_MOVED] += finding.count;
  stream_add_finding (away->key.stream, used, &finding);
}

void
paths_report_moved (Paths *self, FindingsUsed *used)
{
  for (guint i = 0; i < self->forks->len; i++) {
    const Fork *fork = self->forks->pdata[i];

    if (fork->key.source != OTHER_SOURCES)
      report_moved (fork, used);
  }
}
