/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What work with a private key leaves on the stack. Each step runs on a thread
 * whose stack the test owns. */
#include "base/bytes.h"
#include "key/key-private.h"
#include "support.h"

#include <pthread.h>

#define STACK_SIZE ((gsize) 512 * 1024)
#define PAINT 0xa5
/* For the frames that are in use while the rest is wiped, and what they call
 * afterwards. */
#define LIVE_SIZE 1024
#define WIPED_SIZE ((gsize) 64 * 1024)
#define MESSAGE "a message"

typedef struct
{
  const gchar *scheme;
  guint bits;
  FlowsigKey *key;
  GBytes *pem;
  void (*step) (gpointer job);
  guint8 *stack;
  /* Copied before the thread's own end can disturb it. */
  guint8 *dead;
  gsize dead_size;
} Job;

static void
generate (gpointer data)
{
  Job *job = data;

  job->key = flowsig_key_generate (job->scheme, job->bits, NULL);
}

static void
load (gpointer data)
{
  Job *job = data;

  job->key = flowsig_key_parse_private (job->pem, NULL, NULL);
}

static void
save (gpointer data)
{
  Job *job = data;

  job->pem = flowsig_key_export_private (job->key, NULL, NULL);
}

static void
sign (gpointer data)
{
  static guint8 signature[8192];
  const Job *job = data;

  g_assert_true (flowsig_key_sign (
      job->key, (FlowsigSlice){ MESSAGE, sizeof MESSAGE }, signature, NULL));
}

static gpointer
run_step (gpointer data)
{
  Job *job = data;
  const volatile guint8 *stack = job->stack;

  job->step (job);
  job->dead_size =
      (gsize) ((guint8 *) __builtin_frame_address (0) - job->stack);
  for (gsize i = 0; i < job->dead_size; i++)
    job->dead[i] = stack[i];
  return NULL;
}

/* Any 8 bytes of the key's encoding, forwards or as a limb. */
static void
assert_no_part_of (const Job *job, FlowsigSlice secret)
{
  g_autoptr (GHashTable) words =
      g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, NULL);
  guint64 word;

  for (gsize i = 0; i + sizeof word <= secret.size; i++) {
    memcpy (&word, (const guint8 *) secret.data + i, sizeof word);
    g_hash_table_add (words, g_memdup2 (&word, sizeof word));
    word = GUINT64_SWAP_LE_BE (word);
    g_hash_table_add (words, g_memdup2 (&word, sizeof word));
  }
  for (gsize i = 0; i + sizeof word <= job->dead_size; i += sizeof word) {
    memcpy (&word, job->dead + i, sizeof word);
    g_assert_false (g_hash_table_contains (words, &word));
  }
}

/* Nonces and other temporaries are not known, so nothing at all may be left.
 * A wipe's own calls lie just below what it wipes, and making or loading a key
 * wipes at two depths, since it tries a signature. */
static void
assert_wiped (const Job *job)
{
  gsize deepest = 0, below_wipe = 0;

  while (job->dead[deepest] == PAINT)
    deepest++;
  for (gsize i = deepest; i + LIVE_SIZE < job->dead_size; i++)
    if (job->dead[i] != 0 &&
        (job->dead_size - i <= WIPED_SIZE || ++below_wipe > 512))
      g_error ("%s left data %" G_GSIZE_FORMAT
               " bytes down, of %" G_GSIZE_FORMAT,
          job->scheme, job->dead_size - i, job->dead_size - deepest);
}

static void
check_step (Job *job, void (*step) (gpointer job))
{
  g_autofree guint8 *dead = job->dead = g_malloc (STACK_SIZE);
  pthread_attr_t attributes;
  pthread_t thread;

  job->step = step;
  job->stack =
      memset (g_aligned_alloc (1, STACK_SIZE, 4096), PAINT, STACK_SIZE);
  g_assert_true (pthread_attr_init (&attributes) == 0 &&
      pthread_attr_setstack (&attributes, job->stack, STACK_SIZE) == 0 &&
      pthread_create (&thread, &attributes, run_step, job) == 0 &&
      pthread_join (thread, NULL) == 0);
  pthread_attr_destroy (&attributes);
  g_aligned_free (job->stack);

  g_assert_nonnull (job->key);
  const FlowsigMaterial *material = &job->key->material;
  if (material->private_numbers) {
    FlowsigSlice numbers = flowsig_slice_of (material->private_numbers);
    gsize secret_size = material->bits / 8;

    /* Every scheme's encoding ends with secrets. */
    assert_no_part_of (job,
        (FlowsigSlice){
            (const guint8 *) numbers.data + numbers.size - secret_size,
            secret_size });
    assert_no_part_of (job,
        (FlowsigSlice){
            material->signing_seed, sizeof material->signing_seed });
  }
  assert_wiped (job);
}

static void
test_scheme (gconstpointer start)
{
  Job job = *(const Job *) start;

#ifdef __SANITIZE_ADDRESS__
  g_test_skip ("AddressSanitizer keeps frames elsewhere");
  return;
#endif
  check_step (&job, generate);
  check_step (&job, sign);
  check_step (&job, save);
  flowsig_key_unref (job.key);
  check_step (&job, load);
  flowsig_key_unref (job.key);
  g_bytes_unref (job.pem);
}

int
main (int argc, char **argv)
{
  static const Job jobs[] = { { "ecdsa-p256" }, { "ed25519" }, { "rsa", 2048 },
    { "rabin", 2048 }, { "effs", 2048 }, { "ffs", 2048 }, { "elgamal", 2048 } };

  g_test_init (&argc, &argv, NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (jobs); i++) {
    g_autofree gchar *path = g_strconcat ("/stack/", jobs[i].scheme, NULL);

    g_test_add_data_func (path, &jobs[i], test_scheme);
  }
  return g_test_run ();
}
