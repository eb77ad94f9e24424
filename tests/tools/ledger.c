/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The limits of flowsig verify that a capture would take too long to reach. */
#include "evidence/ledger.h"

typedef struct
{
  FlowsigKey *key;
  FindingsUsed used;
  Stream *stream;
  Ledger *ledger;
} Fixture;

static void
set_up (Fixture *self, gconstpointer unused)
{
  self->key = flowsig_key_generate ("ed25519", 0, NULL);
  self->stream = stream_new (&(Flow){ 0 });
  self->ledger = ledger_new (&self->used);
}

static void
tear_down (Fixture *self, gconstpointer unused)
{
  ledger_free (self->ledger);
  stream_free (self->stream);
  flowsig_key_unref (self->key);
}

/* Every block has two packets. */
static Kind
record (Fixture *self, guint32 counter, guint index)
{
  const Arrival arrival = { self->stream,
    { { 0, counter }, index, .count = 2, .signer = self->key } };

  return ledger_record (self->ledger, &arrival, &(gboolean){ FALSE });
}

static void
excuse (Fixture *self, guint32 counter, guint index)
{
  const Claim claim = { { 0, counter }, index };

  ledger_excuse (self->ledger, &claim);
}

static gboolean
is_copy (
    Fixture *self, guint32 counter, gint64 time, guint64 source, guint64 tag)
{
  const Arrival arrival = { self->stream,
    { { 0, counter }, .count = 1, .time = time, .signer = self->key },
    .source = source, .tag = tag };
  gboolean result;

  ledger_record (self->ledger, &arrival, &result);
  return result;
}

/* Four runs with one instance: later, of another SSRC, and with other packets.
 */
static void
test_namesakes (Fixture *self, gconstpointer unused)
{
  for (gboolean again = FALSE; again <= TRUE; again++) {
    for (guint32 counter = 0; counter < 9; counter++) {
      g_assert_cmpint (is_copy (self, counter, counter, 1, 0), ==, again);
      g_assert_cmpint (is_copy (self, counter, counter, 2, 0), ==, again);
    }
    for (guint32 counter = 0; counter < 20; counter++)
      g_assert_cmpint (is_copy (self, counter, 100 + counter, 1, 0), ==, again);
    g_assert_cmpint (is_copy (self, 0, 0, 1, 7), ==, again);
  }
  g_assert_true (ledger_close (self->ledger));
  g_assert_cmpuint (self->stream->runs->len, ==, 4);
  g_assert_cmpuint (self->stream->findings->len, ==, 0);
}

static void
test_paths (Fixture *self, gconstpointer unused)
{
  gboolean ignored;

  for (guint i = 0; i <= 100000; i++) {
    const Arrival arrival = { self->stream,
      { { i / 200, i % 200 }, .count = 1, .signer = self->key }, .source = i };

    g_assert_true (ledger_check_size (self->ledger, NULL));
    ledger_record (self->ledger, &arrival, &ignored);
  }
  g_assert_false (ledger_check_size (self->ledger, NULL));
}

static void
test_open_holes (Fixture *self, gconstpointer past)
{
  guint extra = GPOINTER_TO_UINT (past);

  for (guint32 counter = 0; counter < 100000 + extra; counter++)
    g_assert_cmpint (record (self, counter, 0), ==, KIND_AUTHENTIC);
  g_assert_cmpint (
      record (self, 0, 1), ==, extra ? KIND_DUPLICATED : KIND_AUTHENTIC);
  g_assert_cmpint (ledger_close (self->ledger), ==, !extra);
  g_assert_cmpuint (self->stream->counts[KIND_MISSING], ==, 99999 + 2 * extra);
}

static void
test_unproved_places (Fixture *self, gconstpointer unused)
{
  for (guint32 counter = 0; counter < 3; counter++)
    record (self, counter, 0);
  for (guint i = 0; i < 1000000 - 1; i++)
    excuse (self, 0, 1);
  excuse (self, 1, 1);
  excuse (self, 2, 1);

  g_assert_true (ledger_close (self->ledger));
  g_assert_cmpuint (self->stream->counts[KIND_MISSING], ==, 1);
  g_assert_cmpuint (
      g_array_index (self->stream->findings, Finding, 0).counter, ==, 2);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add ("/ledger/open-holes/at-the-limit", Fixture, GUINT_TO_POINTER (0),
      set_up, test_open_holes, tear_down);
  g_test_add ("/ledger/open-holes/past-it", Fixture, GUINT_TO_POINTER (1),
      set_up, test_open_holes, tear_down);
  g_test_add ("/ledger/unproved-places", Fixture, NULL, set_up,
      test_unproved_places, tear_down);
  g_test_add (
      "/ledger/namesakes", Fixture, NULL, set_up, test_namesakes, tear_down);
  g_test_add ("/ledger/paths", Fixture, NULL, set_up, test_paths, tear_down);
  return g_test_run ();
}
