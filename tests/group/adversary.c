/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A value that no member ever held leads to no epoch, so the search drops it.
 * That is what lets it run to a fixed point. */
#include "adversary.h"

#include <openssl/evp.h>

#define ENVELOPE_SIZE 48

/* One member, from its start to its end. */
typedef struct
{
  Adversary *adversary;
  FlowsigMemberId id;
  GHashTable *secrets;
  /* The ids of the epochs that it has computed. */
  GHashTable *epochs;
} Life;

/* All is public, but for the epoch's secret. */
typedef struct
{
  FlowsigDigest view_id;
  FlowsigEpoch *epoch;
  gboolean is_finished;
  /* Each member's second step, which is its X if the protocol is BD. */
  FlowsigPoint x[FLOWSIG_GROUP_MAX_MEMBERS];
} Run;

struct _Adversary
{
  FlowsigCurve curve;
  FlowsigGroupProtocol protocol;
  GPtrArray *lives;
  GHashTable *all_secrets;
  /* Runs by view id, and by each digest of their transcripts. */
  GHashTable *runs;
  GHashTable *transcripts;
  GHashTable *points;
  GHashTable *envelopes;
};

typedef struct
{
  Adversary *adversary;
  GHashTable *known;
  /* FlowsigSecrets in the order found, and FlowsigPoints. */
  GArray *secrets;
  GArray *points;
  GHashTable *known_points;
  /* Points to add to a product. */
  GArray *offsets;
} Search;

/* Of the members that the one adversary has met. */
static GHashTable *lives_by_curve;

static Life *
life_of (const FlowsigCurve *member)
{
  return lives_by_curve ? g_hash_table_lookup (lives_by_curve, member) : NULL;
}

static GHashTable *
table_new (GDestroyNotify free_value)
{
  return g_hash_table_new_full (
      g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, free_value);
}

static gboolean
set_add (GHashTable *set, gconstpointer data, gsize size)
{
  return g_hash_table_add (set, g_bytes_new (data, size));
}

static gpointer
look_up (GHashTable *table, gconstpointer data)
{
  g_autoptr (GBytes) key = g_bytes_new_static (data, FLOWSIG_DIGEST_SIZE);

  return g_hash_table_lookup (table, key);
}

static void
life_free (gpointer data)
{
  Life *life = data;

  g_hash_table_unref (life->secrets);
  g_hash_table_unref (life->epochs);
  g_free (life);
}

static void
run_free (gpointer data)
{
  flowsig_epoch_unref (((Run *) data)->epoch);
  g_free (data);
}

Adversary *
adversary_new (void)
{
  Adversary *adversary = g_new0 (Adversary, 1);

  g_assert_null (lives_by_curve);
  lives_by_curve = g_hash_table_new (NULL, NULL);
  g_assert_true (flowsig_curve_init (&adversary->curve));
  adversary->lives = g_ptr_array_new_with_free_func (life_free);
  adversary->all_secrets = table_new (NULL);
  adversary->runs = table_new (run_free);
  adversary->transcripts = table_new (NULL);
  adversary->points = table_new (NULL);
  adversary->envelopes = table_new (NULL);
  return adversary;
}

void
adversary_free (Adversary *adversary)
{
  g_clear_pointer (&lives_by_curve, g_hash_table_unref);
  flowsig_curve_clear (&adversary->curve);
  g_ptr_array_unref (adversary->lives);
  g_hash_table_unref (adversary->all_secrets);
  g_hash_table_unref (adversary->runs);
  g_hash_table_unref (adversary->transcripts);
  g_hash_table_unref (adversary->points);
  g_hash_table_unref (adversary->envelopes);
  g_free (adversary);
}

void
adversary_witness (const FlowsigCurve *member, const FlowsigSecret *secret)
{
  const Life *life = life_of (member);

  if (life) {
    set_add (life->secrets, secret, sizeof *secret);
    set_add (life->adversary->all_secrets, secret, sizeof *secret);
  }
}

/* The linker sends the library here for each secret that it makes. The tests
 * have their own flowsig_scalar_random(). */
// NOLINTBEGIN(bugprone-reserved-identifier)
WRAP (flowsig_derive);
WRAP (flowsig_run_finish);
WRAP (flowsig_scalar_from_point);
WRAP (flowsig_scalar_invert);
WRAP (flowsig_scalar_multiply);

/* The library's calls show whose they are by where an argument lies. */
#define RUN_AROUND(pointer, member)         \
  ((const FlowsigRun *) G_STRUCT_MEMBER_P ( \
      pointer, -G_STRUCT_OFFSET (FlowsigRun, member)))

gboolean
__wrap_flowsig_derive (const FlowsigSecret *secret, const FlowsigDigest *salt,
    const gchar *label, FlowsigSlice detail, guint8 *out, gsize size)
{
  gboolean derived =
      __real_flowsig_derive (secret, salt, label, detail, out, size);

  if (g_str_equal (label, "flowsig epoch"))
    adversary_witness (
        RUN_AROUND (secret, secret)->curve, (FlowsigSecret *) out);
  if (g_str_equal (label, "flowsig envelope") ||
      g_str_equal (label, "flowsig channel"))
    adversary_witness (
        RUN_AROUND (salt, view_id)->curve, (FlowsigSecret *) out);
  return derived;
}

void
__wrap_flowsig_run_finish (FlowsigRun *run, const FlowsigSecret *secret)
{
  __real_flowsig_run_finish (run, secret);
  adversary_witness (run->curve, secret);
}

void
__wrap_flowsig_scalar_from_point (
    FlowsigCurve *curve, FlowsigSecret *scalar, const FlowsigPoint *point)
{
  __real_flowsig_scalar_from_point (curve, scalar, point);
  adversary_witness (curve, scalar);
}

void
__wrap_flowsig_scalar_invert (
    FlowsigCurve *curve, FlowsigSecret *inverse, const FlowsigSecret *scalar)
{
  __real_flowsig_scalar_invert (curve, inverse, scalar);
  adversary_witness (curve, inverse);
}

void
__wrap_flowsig_scalar_multiply (FlowsigCurve *curve, FlowsigSecret *product,
    const FlowsigSecret *a, const FlowsigSecret *b)
{
  __real_flowsig_scalar_multiply (curve, product, a, b);
  adversary_witness (curve, product);
}
// NOLINTEND(bugprone-reserved-identifier)

void
adversary_meet (Process *process, gpointer user_data)
{
  Adversary *adversary = user_data;
  Life *life = g_new (Life, 1);

  *life = (Life){ adversary, .secrets = table_new (NULL),
    .epochs = table_new (NULL) };
  g_ptr_array_add (adversary->lives, life);
  adversary->protocol = process->group->protocol;
  g_hash_table_insert (lives_by_curve, &process->group->curve, life);
}

void
adversary_watch (Process *process, gpointer user_data)
{
  Adversary *adversary = user_data;
  const FlowsigAgreement *agreement = process->group->agreement;
  Life *life = life_of (&process->group->curve);

  if (!agreement)
    return;

  const FlowsigDigest *view_id = &agreement->run.view_id;
  Run *run = look_up (adversary->runs, view_id);
  if (!run) {
    run = g_new0 (Run, 1);
    run->view_id = *view_id;
    run->epoch = flowsig_epoch_ref (agreement->epoch);
    g_hash_table_insert (
        adversary->runs, g_bytes_new (view_id, sizeof *view_id), run);
  }
  for (guint i = 0; i < agreement->transcript->len; i++)
    g_hash_table_insert (adversary->transcripts,
        g_bytes_new (&g_array_index (agreement->transcript, FlowsigDigest, i),
            sizeof (FlowsigDigest)),
        run);

  life->id = agreement->run.ids[agreement->run.self];
  if (agreement->run.is_finished) {
    flowsig_epoch_unref (run->epoch);
    run->epoch = flowsig_epoch_ref (agreement->epoch);
    run->is_finished = TRUE;
    set_add (life->epochs, &run->epoch->id, sizeof run->epoch->id);
  }
}

void
adversary_hear (Process *sender, GBytes *message, gpointer user_data)
{
  Adversary *adversary = user_data;
  const FlowsigGroupMessage fields = party_parse (message);
  const guint8 *body = fields.body.data;
  gsize size = fields.body.size;
  FlowsigPoint point;

  if (fields.type != FLOWSIG_GROUP_STEP)
    return;
  for (gsize i = 0; i + sizeof point <= size; i++)
    if (flowsig_point_read (&adversary->curve,
            &(FlowsigCursor){ { body + i, sizeof point } }, &point))
      set_add (adversary->points, &point, sizeof point);
  for (gsize i = 0; size % ENVELOPE_SIZE == 0 && i < size; i += ENVELOPE_SIZE)
    set_add (adversary->envelopes, body + i, ENVELOPE_SIZE);

  Run *run = look_up (adversary->transcripts, &fields.transcript);
  for (guint i = 0; run && i < run->epoch->size; i++)
    if (run->epoch->members[i].address == sender->address &&
        fields.sequence == 1 && size == sizeof point)
      memcpy (&run->x[i], body, size);
}

static void
on_change (Network *network, Process *process)
{
  adversary_watch (process, network->settings.user_data);
}

static gboolean
on_message (Network *network, Process *sender, GBytes *message)
{
  adversary_hear (sender, message, network->settings.user_data);
  return TRUE;
}

Network *
adversary_party_new (
    Adversary *adversary, FlowsigGroupProtocol protocol, guint size)
{
  Network *network = party_new (protocol, size);

  network->settings.on_change = on_change;
  network->settings.on_message = on_message;
  network->settings.user_data = adversary;
  for (guint i = 0; i < size; i++)
    adversary_meet (party_at (network, i), adversary);
  return network;
}

gboolean
adversary_recall (
    const FlowsigCurve *member, const FlowsigPoint *key, FlowsigSecret *secret)
{
  const Life *life = life_of (member);
  g_autoptr (GList) held = g_hash_table_get_keys (life->secrets);

  for (const GList *link = held; link; link = link->next) {
    const FlowsigSecret *candidate = g_bytes_get_data (link->data, NULL);
    FlowsigPoint point;

    flowsig_point_multiply (&life->adversary->curve, &point, candidate, NULL);
    if (memcmp (&point, key, sizeof point) == 0) {
      *secret = *candidate;
      return TRUE;
    }
  }
  return FALSE;
}

static gboolean
learn (Search *search, const FlowsigSecret *secret)
{
  if (!look_up (search->adversary->all_secrets, secret))
    return FALSE;
  if (set_add (search->known, secret, sizeof *secret))
    g_array_append_vals (search->secrets, secret, 1);
  return TRUE;
}

static void
learn_point (Search *search, const FlowsigPoint *point)
{
  if (set_add (search->known_points, point, sizeof *point))
    g_array_append_vals (search->points, point, 1);
}

static void
try_point (Search *search, const FlowsigPoint *point)
{
  FlowsigSecret hash;

  flowsig_scalar_from_point (&search->adversary->curve, &hash, point);
  if (learn (search, &hash))
    learn_point (search, point);
}

/* A step up a tree, a partial key with its share, a channel, or BD's key. */
static void
try_product (
    Search *search, const FlowsigSecret *scalar, const FlowsigPoint *point)
{
  FlowsigCurve *curve = &search->adversary->curve;
  FlowsigPoint product, sum;

  flowsig_point_multiply (curve, &product, scalar, point);
  try_point (search, &product);
  for (guint i = 0; i < search->offsets->len; i++) {
    flowsig_point_add (curve, &sum, &product,
        &g_array_index (search->offsets, FlowsigPoint, i));
    try_point (search, &sum);
  }
}

static void
try_derive (Search *search, const FlowsigSecret *from,
    const FlowsigDigest *salt, const gchar *label, FlowsigSlice detail)
{
  FlowsigSecret derived;

  g_assert_true (__real_flowsig_derive (
      from, salt, label, detail, derived.data, sizeof derived));
  learn (search, &derived);
}

static void
try_envelopes (Search *search, const FlowsigSecret *key)
{
  static const guint8 iv[12];
  EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new ();
  GHashTableIter iter;
  gpointer envelope;
  FlowsigSecret opened;
  gint size;

  g_hash_table_iter_init (&iter, search->adversary->envelopes);
  while (g_hash_table_iter_next (&iter, &envelope, NULL)) {
    g_assert_true (
        EVP_DecryptInit_ex (cipher, EVP_aes_256_gcm (), NULL, key->data, iv) &&
        EVP_DecryptUpdate (cipher, opened.data, &size,
            g_bytes_get_data (envelope, NULL), sizeof opened));
    learn (search, &opened);
  }
  EVP_CIPHER_CTX_free (cipher);
}

/* All that takes no point. */
static void
try_secret (Search *search, guint index)
{
  Adversary *adversary = search->adversary;
  FlowsigSecret secret = g_array_index (search->secrets, FlowsigSecret, index);
  g_autoptr (GList) runs = g_hash_table_get_values (adversary->runs);
  FlowsigSecret result;

  flowsig_scalar_invert (&adversary->curve, &result, &secret);
  learn (search, &result);
  for (guint i = 0; i <= index; i++) {
    flowsig_scalar_multiply (&adversary->curve, &result, &secret,
        &g_array_index (search->secrets, FlowsigSecret, i));
    learn (search, &result);
  }
  try_envelopes (search, &secret);

  for (const GList *link = runs; link; link = link->next) {
    const Run *run = link->data;
    FlowsigSecret size = { 0 };

    flowsig_write_be (size.data + sizeof size - 1, 1, run->epoch->size);
    flowsig_scalar_multiply (&adversary->curve, &result, &secret, &size);
    learn (search, &result);
    try_derive (
        search, &secret, &run->epoch->id, "flowsig epoch", (FlowsigSlice){ 0 });
    for (guint i = 0; adversary->protocol == FLOWSIG_GROUP_PROTOCOL_CKD &&
         i < run->epoch->size;
         i++) {
      FlowsigSlice id = { &run->epoch->members[i].id,
        sizeof (FlowsigMemberId) };

      try_derive (search, &secret, &run->view_id, "flowsig envelope", id);
      try_derive (search, &secret, &run->view_id, "flowsig channel", id);
    }
  }
}

static void
search_to_fixed_point (Search *search)
{
  guint secrets_done = 0, points_done = 0;

  while (secrets_done < search->secrets->len ||
      points_done < search->points->len) {
    guint n_secrets = search->secrets->len, n_points = search->points->len;

    for (guint i = 0; i < n_secrets; i++) {
      FlowsigSecret secret = g_array_index (search->secrets, FlowsigSecret, i);

      if (i >= secrets_done)
        try_secret (search, i);
      for (guint j = i < secrets_done ? points_done : 0; j < n_points; j++) {
        FlowsigPoint point = g_array_index (search->points, FlowsigPoint, j);

        try_product (search, &secret, &point);
      }
    }
    secrets_done = n_secrets;
    points_done = n_points;
  }
}

/* BD's weighted sums, from each place in the ring. */
static void
add_offsets (Search *search, const Run *run)
{
  const FlowsigPoint *ring[FLOWSIG_GROUP_MAX_MEMBERS];
  FlowsigPoint total, weighted;
  guint size = run->epoch->size;

  for (guint i = 0; size > 2 && i < size; i++) {
    for (guint j = 0; j < size; j++)
      ring[j] = &run->x[(i + j) % size];
    flowsig_point_sum (
        &search->adversary->curve, &total, &weighted, ring, size);
    g_array_append_val (search->offsets, weighted);
  }
}

/* Whether it is the secret of an epoch that the member shared with others, or
 * what that was derived from. */
static gboolean
is_held_back (const Life *life, const GList *runs, const FlowsigSecret *secret)
{
  for (; runs; runs = runs->next) {
    const FlowsigEpoch *epoch = ((const Run *) runs->data)->epoch;
    FlowsigSecret derived;

    if (epoch->size == 1 || !look_up (life->epochs, &epoch->id))
      continue;
    g_assert_true (__real_flowsig_derive (secret, &epoch->id, "flowsig epoch",
        (FlowsigSlice){ 0 }, derived.data, sizeof derived));
    if (memcmp (&derived, &epoch->secret, sizeof derived) == 0 ||
        memcmp (secret, &epoch->secret, sizeof derived) == 0)
      return TRUE;
  }
  return FALSE;
}

static void
attack_as (
    Adversary *adversary, const Life *life, gboolean holds_back, Haul *haul)
{
  g_autoptr (GHashTable) known = table_new (NULL);
  g_autoptr (GHashTable) known_points = table_new (NULL);
  g_autoptr (GArray) secrets = g_array_new (0, 0, sizeof (FlowsigSecret));
  g_autoptr (GArray) points = g_array_new (0, 0, sizeof (FlowsigPoint));
  g_autoptr (GArray) offsets = g_array_new (0, 0, sizeof (FlowsigPoint));
  g_autoptr (GList) runs = g_hash_table_get_values (adversary->runs);
  g_autoptr (GList) heard = g_hash_table_get_keys (adversary->points);
  g_autoptr (GList) held = g_hash_table_get_keys (life->secrets);
  Search search = { adversary, known, secrets, points, known_points, offsets };
  FlowsigPoint generator;

  flowsig_point_get_generator (&adversary->curve, &generator);
  learn_point (&search, &generator);
  for (const GList *link = heard; link; link = link->next) {
    learn_point (&search, g_bytes_get_data (link->data, NULL));
    try_point (&search, g_bytes_get_data (link->data, NULL));
  }
  for (const GList *link = runs; link; link = link->next)
    if (adversary->protocol == FLOWSIG_GROUP_PROTOCOL_BD &&
        ((const Run *) link->data)->is_finished)
      add_offsets (&search, link->data);
  for (const GList *link = held; link; link = link->next)
    if (!holds_back ||
        !is_held_back (life, runs, g_bytes_get_data (link->data, NULL)))
      learn (&search, g_bytes_get_data (link->data, NULL));

  search_to_fixed_point (&search);

  /* So holding some back has cost the adversary nothing. */
  for (const GList *link = held; link; link = link->next)
    g_assert_true (g_hash_table_contains (known, link->data));
  for (const GList *link = runs; link; link = link->next) {
    const Run *run = link->data;
    gboolean is_reached = look_up (known, &run->epoch->secret) != NULL;

    if (run->epoch->size > 1 && look_up (life->epochs, &run->epoch->id)) {
      haul->own++;
      haul->own_reached += (guint) is_reached;
    } else if (run->is_finished &&
        !flowsig_epoch_has_member (run->epoch, &life->id)) {
      haul->foreign++;
      haul->foreign_reached += (guint) is_reached;
    }
  }
}

void
adversary_attack (Adversary *adversary, Haul *haul)
{
  for (guint i = 0; i < adversary->lives->len; i++)
    attack_as (adversary, adversary->lives->pdata[i], TRUE, haul);
}

guint
adversary_count_reached (Adversary *adversary, const Process *process)
{
  Haul haul = { 0 };

  attack_as (adversary, life_of (&process->group->curve), FALSE, &haul);
  g_assert_cmpuint (haul.foreign, >, 0);
  return haul.foreign_reached;
}
