/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trust/certified.h"

#include "trust/pieces.h"

#define N_SENDERS 4096
#define RETRY_INTERVAL G_TIME_SPAN_SECOND
/* In P-256 checks: to file a piece or to follow it, and to read a chain. */
#define PIECE_COST 0.003
#define CHAIN_BYTE_COST 0.01
#define RUNS_PER_CHAIN 8
/* The end of the year 9999, and of X.509's dates. */
#define LAST_SECOND G_GINT64_CONSTANT (253402300799)

typedef struct
{
  FlowsigSpan span;
  /* None if the chain is valid then. */
  FlowsigProblem problem;
} Answer;

/* A signer's run that has sent a chain's first piece, and when it last did. */
typedef struct
{
  guint32 instance;
  gint64 time_ms;
} Run;

typedef struct
{
  FlowsigTrustedKey trusted;
  /* The id of the chain's first piece. */
  guint64 chain_id;
  GBytes *chain;
  guint8 path[FLOWSIG_DIGEST_SIZE];
  /* Signed times come in any order, so each span's Answer is kept. */
  GArray *answers;
  /* At the time last asked about; borrowed from its Answer. */
  FlowsigProblem problem;

  /* Anyone can send a chain, so only these, which authentic packets set, say
   * that its name is the stream's. */
  Run runs[RUNS_PER_CHAIN];
  guint n_runs;
  /* From 1, in the order in which an authentic packet completed chains, or
   * announced them for another key. */
  guint64 introduction;
  FlowsigKey *unnamed;
} Entry;

/* What was last heard under a hint. Anyone can overwrite it, so it only speeds
 * things up and explains them. */
typedef struct
{
  guint32 hint;
  guint64 chain_id;
  FlowsigProblem problem;
  gint64 refused_at;
  /* Authentic packets went by this chain until it was refused. */
  gboolean was_used;
} Sender;

struct _FlowsigCertified
{
  FlowsigAuthority *authority;
  FlowsigPiecePool *pieces;
  FlowsigThrottle chain_checks;
  FlowsigThrottle *throttle;
  /* Fingerprints. */
  GHashTable *spoiled;
  /* Owns the entries. */
  GHashTable *by_chain_id;
  GHashTable *by_hint;
  guint64 introductions;
  Sender senders[N_SENDERS];
};

static void
answer_clear (gpointer answer)
{
  flowsig_problem_clear (&((Answer *) answer)->problem);
}

static void
reset_sender (Sender *sender, guint32 hint, guint64 chain_id)
{
  flowsig_problem_clear (&sender->problem);
  *sender = (Sender){ hint, chain_id };
}

static void
forget_senders (FlowsigCertified *certified)
{
  for (guint i = 0; i < N_SENDERS; i++)
    if (certified->senders[i].chain_id != 0 ||
        certified->senders[i].problem.text)
      reset_sender (&certified->senders[i], 0, 0);
}

static void
entry_free (gpointer data)
{
  Entry *entry = data;

  g_bytes_unref (entry->chain);
  g_array_unref (entry->answers);
  flowsig_key_unref (entry->unnamed);
  flowsig_trusted_key_free (entry);
}

FlowsigCertified *
flowsig_certified_new (FlowsigAuthority *authority, FlowsigThrottle *throttle)
{
  FlowsigCertified *certified = g_new0 (FlowsigCertified, 1);

  certified->authority = authority;
  certified->throttle = throttle;
  certified->chain_checks.rate = FLOWSIG_CHAIN_CHECKS_PER_SECOND;
  certified->pieces = flowsig_piece_pool_new ();
  certified->by_chain_id =
      g_hash_table_new_full (g_int64_hash, g_int64_equal, NULL, entry_free);
  certified->by_hint = flowsig_hint_table_new ();
  certified->spoiled =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  return certified;
}

void
flowsig_certified_free (FlowsigCertified *certified)
{
  forget_senders (certified);
  g_hash_table_unref (certified->by_hint);
  g_hash_table_unref (certified->by_chain_id);
  g_hash_table_unref (certified->spoiled);
  g_free (certified->pieces);
  flowsig_authority_free (certified->authority);
  g_free (certified);
}

void
flowsig_certified_set_authority (
    FlowsigCertified *certified, FlowsigAuthority *authority)
{
  GHashTableIter iter;
  gpointer entry;

  flowsig_authority_free (certified->authority);
  certified->authority = authority;
  forget_senders (certified);
  g_hash_table_remove_all (certified->spoiled);

  g_hash_table_iter_init (&iter, certified->by_chain_id);
  while (g_hash_table_iter_next (&iter, NULL, &entry)) {
    ((Entry *) entry)->problem = FLOWSIG_NO_PROBLEM;
    g_array_set_size (((Entry *) entry)->answers, 0);
  }
}

void
flowsig_certified_lift_limit (FlowsigCertified *certified)
{
  certified->chain_checks.rate = G_MAXDOUBLE;
}

void
flowsig_certified_spoil (FlowsigCertified *certified, const FlowsigKey *key)
{
  g_hash_table_add (certified->spoiled, g_strdup (key->fingerprint_hex));
}

gboolean
flowsig_certified_is_spoiled (
    const FlowsigCertified *certified, const FlowsigKey *key)
{
  return g_hash_table_size (certified->spoiled) > 0 &&
      g_hash_table_contains (certified->spoiled, key->fingerprint_hex);
}

/* A refused chain keeps its entry if other signed times may suit it, or if
 * packets must be told that it is revoked. */
static gboolean
is_worth_keeping (const FlowsigCertified *certified, FlowsigProblem problem)
{
  return !problem.text || flowsig_problem_is_revoked (problem) ||
      flowsig_authority_uses_signed_time (certified->authority);
}

/* The chain's key, if it may have an entry. */
static FlowsigKey *
check_chain (FlowsigCertified *certified, GBytes *chain, gint64 time,
    FlowsigApproval *approval, FlowsigProblem *problem)
{
  FlowsigKey *key = flowsig_authority_check (
      certified->authority, chain, time, approval, problem);

  if (key && approval->spoils_key)
    flowsig_certified_spoil (certified, key);
  if (key && !is_worth_keeping (certified, *problem))
    g_clear_pointer (&key, flowsig_key_unref);
  return key;
}

static void
remove_entry (FlowsigCertified *certified, Entry *entry)
{
  flowsig_hint_table_remove (certified->by_hint, &entry->trusted);
  g_hash_table_remove (certified->by_chain_id, &entry->chain_id);
}

/* Otherwise anyone could fill the table with variants of one chain, and each
 * would cost a signature check for every forged packet. */
static gboolean
merge_variant (FlowsigCertified *certified, const FlowsigKey *key,
    const FlowsigApproval *approval, guint64 chain_id)
{
  g_autoptr (GPtrArray) entries = g_ptr_array_new ();

  flowsig_hint_table_find (
      certified->by_hint, flowsig_key_get_hint (key), entries);
  for (guint i = 0; i < entries->len; i++) {
    Entry *entry = entries->pdata[i];

    if (memcmp (entry->path, approval->path, sizeof entry->path) != 0)
      continue;
    /* So that the variant that is being repeated is not checked again. */
    g_hash_table_steal (certified->by_chain_id, &entry->chain_id);
    entry->chain_id = chain_id;
    g_hash_table_insert (certified->by_chain_id, &entry->chain_id, entry);
    return TRUE;
  }
  return FALSE;
}

/* Anyone can send one sender's expired chain under another's hint. */
static void
note_refusal (Sender *sender, FlowsigProblem problem, gint64 now)
{
  if (problem.key && flowsig_key_get_hint (problem.key) != sender->hint)
    problem = (FlowsigProblem){ "it is for another key",
      FLOWSIG_CERTIFICATE_FAULT_OTHER };
  flowsig_problem_keep (&sender->problem, problem);
  sender->refused_at = now;
}

/* Returns whether the chain has just got an entry. */
static gboolean
try_chain (FlowsigCertified *certified, Sender *sender, gint64 now)
{
  FlowsigApproval approval;

  if (g_hash_table_contains (certified->by_chain_id, &sender->chain_id) ||
      (sender->problem.text && now >= sender->refused_at &&
          now - sender->refused_at < RETRY_INTERVAL))
    return FALSE;

  guint followed;
  g_autoptr (GBytes) chain =
      flowsig_piece_pool_join (certified->pieces, sender->chain_id, &followed);
  flowsig_throttle_charge (certified->throttle, followed * PIECE_COST);
  if (!chain || !flowsig_throttle_take (&certified->chain_checks, now))
    return FALSE;

  /* No packet's claimed time decides whether a chain gets an entry. */
  gint64 time = flowsig_authority_uses_signed_time (certified->authority)
      ? FLOWSIG_WHEN_ISSUED
      : now;
  g_auto (FlowsigProblem) problem = FLOWSIG_NO_PROBLEM;
  g_autoptr (FlowsigKey) key =
      check_chain (certified, chain, time, &approval, &problem);
  note_refusal (sender, key ? FLOWSIG_NO_PROBLEM : problem, now);

  gboolean is_new =
      key && !merge_variant (certified, key, &approval, sender->chain_id);
  if (!is_new || problem.text)
    flowsig_throttle_charge (certified->throttle,
        (gdouble) g_bytes_get_size (chain) * CHAIN_BYTE_COST);
  if (!is_new)
    return key != NULL;

  /* Anyone can send the fleet's chains, but only a key's owner can use one. */
  if (g_hash_table_size (certified->by_chain_id) == FLOWSIG_MAX_CERTIFIED_KEYS)
    remove_entry (certified, flowsig_find_least_used (certified->by_chain_id));
  Entry *entry =
      flowsig_trusted_key_new (g_steal_pointer (&key), sizeof (Entry));
  entry->trusted.is_certified = TRUE;
  entry->unnamed = flowsig_key_share (entry->trusted.key);
  entry->chain_id = sender->chain_id;
  entry->trusted.key->chain = g_bytes_ref (chain);
  entry->chain = g_steal_pointer (&chain);
  memcpy (entry->path, approval.path, sizeof entry->path);
  entry->answers = g_array_new (FALSE, FALSE, sizeof (Answer));
  g_array_set_clear_func (entry->answers, answer_clear);
  Answer answer = { approval.span };
  flowsig_problem_keep (&answer.problem, problem);
  g_array_append_val (entry->answers, answer);
  g_hash_table_insert (certified->by_chain_id, &entry->chain_id, entry);
  flowsig_hint_table_add (certified->by_hint, &entry->trusted);
  return TRUE;
}

guint64
flowsig_certified_add_pieces (
    FlowsigCertified *certified, FlowsigSlice pieces, guint32 hint, gint64 now)
{
  guint64 carried = 0;
  Sender *sender = &certified->senders[hint % N_SENDERS];
  gboolean worth_trying = FALSE;
  gsize count = pieces.size / FLOWSIG_PIECE_SIZE;

  /* The draw is at the cost of one check, since a chain may follow. */
  if (count == 0 || !flowsig_throttle_allows (certified->throttle, 1, now))
    return 0;
  flowsig_throttle_charge (certified->throttle, (gdouble) count * PIECE_COST);

  for (gsize offset = 0; offset < pieces.size; offset += FLOWSIG_PIECE_SIZE) {
    const guint8 *piece = (const guint8 *) pieces.data + offset;
    guint64 id;

    worth_trying |= flowsig_piece_pool_add (certified->pieces, piece, &id);
    if (!flowsig_piece_is_first (piece))
      continue;
    if (sender->hint != hint || sender->chain_id != id)
      reset_sender (sender, hint, id);
    worth_trying = TRUE;
    carried = id;
  }
  if (worth_trying && sender->hint == hint &&
      try_chain (certified, sender, now) && carried == 0)
    carried = sender->chain_id;
  return carried;
}

static FlowsigProblem
find_problem (FlowsigCertified *certified, Entry *entry, gint64 time)
{
  gint64 second = MIN (time / G_TIME_SPAN_SECOND, LAST_SECOND);
  FlowsigApproval approval;
  Answer answer = { 0 };

  for (guint i = entry->answers->len; i-- > 0;) {
    const Answer *known = &g_array_index (entry->answers, Answer, i);

    if (second >= known->span.from && second <= known->span.until)
      return known->problem;
  }

  g_autoptr (FlowsigKey) key = check_chain (certified, entry->chain,
      second * G_TIME_SPAN_SECOND, &approval, &answer.problem);
  answer.span = approval.span;
  /* Other issuers may allow it other aliases. */
  if (key &&
      !g_strv_equal ((const gchar *const *) key->aliases,
          (const gchar *const *) entry->trusted.key->aliases)) {
    key->chain = g_bytes_ref (entry->chain);
    flowsig_key_unref (entry->trusted.key);
    entry->trusted.key = g_steal_pointer (&key);
  }
  g_array_append_val (entry->answers, answer);
  return answer.problem;
}

void
flowsig_certified_find (
    FlowsigCertified *certified, guint32 hint, gint64 time, GPtrArray *found)
{
  guint start = found->len;

  flowsig_hint_table_find (certified->by_hint, hint, found);
  if (time < 0 && flowsig_authority_uses_signed_time (certified->authority))
    return;
  for (guint i = found->len; i-- > start;) {
    Entry *entry = found->pdata[i];

    entry->problem = find_problem (certified, entry, time);
    if (entry->problem.text)
      g_ptr_array_remove_index (found, i);
    if (is_worth_keeping (certified, entry->problem))
      continue;

    Sender *sender = &certified->senders[hint % N_SENDERS];
    gboolean was_used = entry->trusted.last_used > 0;
    if (was_used || !sender->was_used) {
      reset_sender (sender, hint, entry->chain_id);
      note_refusal (sender, entry->problem, time);
      sender->was_used = was_used;
    }
    remove_entry (certified, entry);
  }
}

FlowsigKey *
flowsig_certified_peek (const FlowsigCertified *certified, guint32 hint)
{
  return flowsig_hint_table_peek (certified->by_hint, hint);
}

/* The run with this instance, or else NULL. */
static Run *
find_run (Entry *entry, guint32 instance)
{
  for (guint i = 0; i < MIN (entry->n_runs, RUNS_PER_CHAIN); i++)
    if (entry->runs[i].instance == instance)
      return &entry->runs[i];
  return NULL;
}

static gboolean
has_first_piece (FlowsigSlice pieces)
{
  for (gsize at = 0; at < pieces.size; at += FLOWSIG_PIECE_SIZE)
    if (flowsig_piece_is_first ((const guint8 *) pieces.data + at))
      return TRUE;
  return FALSE;
}

static void
note_carried (FlowsigCertified *certified, const FlowsigPacket *packet,
    const FlowsigKey *signer)
{
  Entry *entry = packet->chain_id
      ? g_hash_table_lookup (certified->by_chain_id, &packet->chain_id)
      : NULL;

  if (!entry)
    return;
  if (entry->introduction == 0)
    entry->introduction = ++certified->introductions;
  /* Only a first piece stands for its whole chain. */
  if (!has_first_piece (packet->proof.pieces) ||
      !flowsig_key_equal (entry->trusted.key, signer))
    return;

  Run *run = find_run (entry, packet->proof.header.instance);
  if (!run) {
    run = &entry->runs[entry->n_runs++ % RUNS_PER_CHAIN];
    *run = (Run){ packet->proof.header.instance };
  }
  run->time_ms = MAX (run->time_ms, packet->proof.header.time_ms);
}

/* Best is the chain that this run sent last, then one that another run of its
 * key sent, then the first to be introduced. 0 if it is none of these. Signed
 * times have 48 bits. */
static guint64
rank (Entry *entry, guint32 instance)
{
  const Run *run = find_run (entry, instance);
  const guint64 step = G_GUINT64_CONSTANT (1) << 48;

  if (run)
    return 2 * step + (guint64) run->time_ms;
  if (entry->n_runs > 0)
    return step +
        (guint64) entry->runs[(entry->n_runs - 1) % RUNS_PER_CHAIN].time_ms;
  return entry->introduction > 0 ? step - entry->introduction : 0;
}

FlowsigKey *
flowsig_certified_name (FlowsigCertified *certified,
    const FlowsigPacket *packet, const FlowsigKey *signer,
    const GPtrArray *found, gint64 now)
{
  FlowsigKey *otherwise = NULL;
  Entry *best = NULL;
  guint64 best_rank = 0;

  note_carried (certified, packet, signer);
  for (guint i = 0; i < found->len; i++) {
    FlowsigTrustedKey *trusted = found->pdata[i];

    if (!flowsig_key_equal (trusted->key, signer))
      continue;
    if (!trusted->is_certified) {
      otherwise = trusted->key;
      break;
    }

    Entry *entry = found->pdata[i];
    guint64 own_rank = rank (entry, packet->proof.header.instance);
    otherwise = entry->unnamed;
    if (own_rank > best_rank) {
      best = entry;
      best_rank = own_rank;
    }
  }
  if (!best)
    return otherwise;
  best->trusted.last_used = MAX (now, 1);
  return best->trusted.key;
}

/* Anyone can send a key's earlier certificate, such as one that was revoked as
 * superseded. So the one that authentic packets went by explains more. */
FlowsigProblem
flowsig_certified_get_problem (const FlowsigCertified *certified, guint32 hint)
{
  const Sender *sender = &certified->senders[hint % N_SENDERS];
  const GPtrArray *entries =
      g_hash_table_lookup (certified->by_hint, GUINT_TO_POINTER (hint));
  FlowsigProblem problem =
      sender->hint == hint ? sender->problem : FLOWSIG_NO_PROBLEM;
  gint64 last_used = 0;

  if (problem.text && sender->was_used)
    return problem;
  for (guint i = 0; entries && i < entries->len; i++) {
    const Entry *entry = entries->pdata[i];

    if (flowsig_problem_is_revoked (problem)
            ? flowsig_problem_is_revoked (entry->problem) &&
                entry->trusted.last_used > last_used
            : entry->problem.text != NULL) {
      problem = entry->problem;
      last_used = entry->trusted.last_used;
    }
  }
  return problem;
}

void
flowsig_certified_list (
    const FlowsigCertified *certified, gint64 since, GPtrArray *keys)
{
  GHashTableIter iter;
  gpointer value;

  g_hash_table_iter_init (&iter, certified->by_chain_id);
  while (g_hash_table_iter_next (&iter, NULL, &value)) {
    const FlowsigTrustedKey *trusted = value;

    if (trusted->last_used >= MAX (since, 1))
      g_ptr_array_add (keys, flowsig_key_ref (trusted->key));
  }
}
