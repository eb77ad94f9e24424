/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* SHA-256 of 8 or 16 messages at once, in the lanes of AVX2 or AVX-512, by
 * Intel's libipsec-mb. It knows neither midstates nor slices, so each message
 * is put together first. */
#include "sha/sha.h"

#include <intel-ipsec-mb.h>

/* Most frames fit. The library keeps some lengths in 16 bits. */
#define MAX_MESSAGE_SIZE 65000
/* All the lanes take about as long as this many messages in the other engine.
 */
#define BREAK_EVEN 3
#define BREAK_EVEN_WITH_SHA_EXTENSIONS 12

/* It takes 200 KB and a millisecond to make, so threads share a few. */
typedef struct
{
  IMB_MGR *manager;
  guint8 messages[FLOWSIG_SHA_BATCH * MAX_MESSAGE_SIZE];
} Worker;

typedef struct
{
  FlowsigShaWideEngine parent;
  void (*init_manager) (IMB_MGR *manager);
  GAsyncQueue *idle_workers;
} Engine;

static void
worker_free (Worker *worker)
{
  if (worker->manager)
    free_mb_mgr (worker->manager);
  g_free (worker);
}

static Worker *
worker_new (const Engine *engine)
{
  Worker *worker = g_new (Worker, 1);

  /* So a test runs the same code on every processor. */
  worker->manager = alloc_mb_mgr (IMB_FLAG_SHANI_OFF);
  if (worker->manager)
    engine->init_manager (worker->manager);
  if (!worker->manager || worker->manager->imb_errno != 0)
    g_clear_pointer (&worker, worker_free);
  return worker;
}

static gboolean
is_worthwhile (const FlowsigShaRest *rests, guint count)
{
  gsize break_even = rests->midstate->engine->two
      ? BREAK_EVEN_WITH_SHA_EXTENSIONS
      : BREAK_EVEN;
  gsize total = 0, longest = 0;

  for (guint i = 0; i < count; i++) {
    gsize size = rests[i].body.size;

    for (guint j = 0; j < rests[i].n_slices; j++)
      size += rests[i].slices[j].size;
    total += size;
    longest = MAX (longest, size);
  }
  /* With the midstate's block, which is hashed again, and the padding. */
  longest += (gsize) 2 * FLOWSIG_SHA_BLOCK_SIZE;
  return longest <= MAX_MESSAGE_SIZE && total >= break_even * longest;
}

/* Returns the size. */
static gsize
join (const FlowsigShaRest *rest, guint8 *message)
{
  const FlowsigShaMidstate *midstate = rest->midstate;
  gsize size = midstate->size;

  memcpy (message, midstate->block, sizeof midstate->block);
  for (guint i = 0; i < rest->n_slices; size += rest->slices[i++].size)
    flowsig_copy (message + size, rest->slices[i].data, rest->slices[i].size);
  flowsig_range_copy (rest->body, 0, rest->body.size, message + size);
  return size + rest->body.size;
}

/* A job may come back from any later call. */
static gboolean
worker_run (Worker *worker, const FlowsigShaRest *rests, guint count,
    FlowsigDigest *digests)
{
  guint8 *message = worker->messages;
  guint completed = 0;
  IMB_JOB *job;

  for (guint i = 0; i < count; i++) {
    gsize size = join (&rests[i], message);

    job = IMB_GET_NEXT_JOB (worker->manager);
    job->cipher_mode = IMB_CIPHER_NULL;
    job->cipher_direction = IMB_DIR_ENCRYPT;
    job->chain_order = IMB_ORDER_HASH_CIPHER;
    job->hash_alg = IMB_AUTH_SHA_256;
    job->src = message;
    job->hash_start_src_offset_in_bytes = 0;
    job->msg_len_to_hash_in_bytes = size;
    job->auth_tag_output = digests[i].data;
    job->auth_tag_output_len_in_bytes = sizeof digests[i].data;
    job = IMB_SUBMIT_JOB (worker->manager);
    completed += job && job->status == IMB_STATUS_COMPLETED;
    message += size;
  }
  while ((job = IMB_FLUSH_JOB (worker->manager)))
    completed += job->status == IMB_STATUS_COMPLETED;
  return completed == count;
}

static gboolean
finish (const FlowsigShaRest *rests, guint count, FlowsigDigest *digests)
{
  const Engine *engine = (const Engine *) rests->midstate->wide;

  if (count > FLOWSIG_SHA_BATCH || !is_worthwhile (rests, count))
    return FALSE;

  Worker *worker = g_async_queue_try_pop (engine->idle_workers);
  if (!worker && !(worker = worker_new (engine)))
    return FALSE;

  gboolean is_done = worker_run (worker, rests, count, digests);
  g_async_queue_push (engine->idle_workers, worker);
  return is_done;
}

const FlowsigShaWideEngine *
flowsig_sha_find_wide_engine (FlowsigX86Feature vectors)
{
  static Engine avx2 = { { finish }, init_mb_mgr_avx2 };
  static Engine avx512 = { { finish }, init_mb_mgr_avx512 };
  Engine *engine = vectors == FLOWSIG_X86_AVX512 ? &avx512 : &avx2;
  guint64 needs = engine == &avx512 ? IMB_CPUFLAGS_AVX512 : IMB_CPUFLAGS_AVX2;

  if (!flowsig_x86_has (vectors) || (imb_get_feature_flags () & needs) != needs)
    return NULL;
  if (g_once_init_enter (&engine->idle_workers))
    g_once_init_leave (&engine->idle_workers, g_async_queue_new ());
  return &engine->parent;
}

const FlowsigShaWideEngine *
flowsig_sha_choose_wide_engine (gboolean has_sha_extensions)
{
  const FlowsigShaWideEngine *avx512 =
      flowsig_sha_find_wide_engine (FLOWSIG_X86_AVX512);

  /* Intel's SHA extensions gain little from two messages at once. */
  if (has_sha_extensions)
    return __builtin_cpu_is ("intel") ? avx512 : NULL;
  return avx512 ? avx512 : flowsig_sha_find_wide_engine (FLOWSIG_X86_AVX2);
}
