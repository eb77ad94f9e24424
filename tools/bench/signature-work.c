/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "work.h"

#include "core/hash.h"
#include "key/key-private.h"
#include "weak-keys.h"

/* FFS's time depends on the challenge, so verifying takes several in turn. */
#define N_SIGNATURES 32

typedef struct
{
  Work work;
  FlowsigKey *key;
  guint from;
  guint to;
  GByteArray *signatures;

  gboolean is_tuned;
  FlowsigFfsTuning tuning;
  FlowsigFfsTuning usual_tuning;
} SignatureWork;

/* Signs the statement with this number, or checks its signature. */
static void
operate (const SignatureWork *self, Side side, guint number)
{
  const guint8 statement[FLOWSIG_STATEMENT_SIZE] = { (guint8) number };
  const FlowsigSlice message = { statement, sizeof statement };
  guint8 *signature =
      self->signatures->data + number * self->key->material.signature_size;
  g_autoptr (GError) error = NULL;

  if (side == SIGNING)
    bench_require (flowsig_key_sign (self->key, message, signature, &error),
        "sign", &error);
  else
    bench_require (flowsig_key_verify_levels (
                       self->key, message, signature, self->from, self->to),
        "verify", NULL);
}

static void
prepare (Work *work, guint count)
{
  SignatureWork *self = (SignatureWork *) work;
  guint size = (guint) self->key->material.signature_size;

  if (self->is_tuned)
    weak_key_tune (self->key, self->tuning);
  for (guint i = self->signatures->len / size; i < MIN (count, N_SIGNATURES);
       i++) {
    g_byte_array_set_size (self->signatures, (i + 1) * size);
    operate (self, SIGNING, i);
  }
}

static void
run_signing (Work *work, guint count)
{
  for (guint i = 0; i < count; i++)
    operate ((SignatureWork *) work, SIGNING, i % N_SIGNATURES);
}

static void
run_verifying (Work *work, guint count)
{
  for (guint i = 0; i < count; i++)
    operate ((SignatureWork *) work, VERIFYING, i % N_SIGNATURES);
}

static void
clear (Work *work)
{
  SignatureWork *self = (SignatureWork *) work;

  if (self->is_tuned)
    weak_key_tune (self->key, self->usual_tuning);
  g_byte_array_unref (self->signatures);
}

Work *
level_work (FlowsigKey *key, guint from, guint to)
{
  SignatureWork *self = g_new (SignatureWork, 1);

  *self = (SignatureWork){ { prepare, run_verifying, clear }, key, from, to,
    g_byte_array_new () };
  return &self->work;
}

Work *
signature_work (FlowsigKey *key, Side side, const FlowsigFfsTuning *tuning)
{
  SignatureWork *self =
      (SignatureWork *) level_work (key, 0, key->material.levels);

  if (side == SIGNING)
    self->work.run = run_signing;
  if (tuning) {
    const FlowsigFfs *ffs = key->material.state;

    self->is_tuned = TRUE;
    self->tuning = *tuning;
    self->usual_tuning = (FlowsigFfsTuning){ ffs->secret->n_lanes > 1,
      ffs->secret->s_products[0].window, ffs->v_products.window };
  }
  return &self->work;
}
