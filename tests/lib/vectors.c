/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Judges the two files of test vectors that the command line names. */
#include "support.h"

#include <json-glib/json-glib.h>

static GBytes *
get_bytes (JsonObject *vector, const gchar *member)
{
  return test_bytes_from_hex (json_object_get_string_member (vector, member));
}

static FlowsigVerifier *
verifier_new (JsonObject *root, JsonObject *vector)
{
  const gchar *text = json_object_get_string_member (
      json_object_get_object_member (root, "keys"),
      json_object_get_string_member (vector, "key"));
  g_autoptr (GBytes) pem = g_bytes_new (text, strlen (text));
  g_autoptr (FlowsigKeyring) keyring = flowsig_keyring_new ();

  g_assert_true (flowsig_keyring_parse (keyring, pem, NULL));
  FlowsigVerifier *verifier = flowsig_verifier_new (
      keyring, json_object_get_string_member (vector, "context"));
  flowsig_verifier_set_max_age (verifier, 0);
  flowsig_verifier_set_extension_id (
      verifier, (guint) json_object_get_int_member (vector, "extension_id"));
  return verifier;
}

static void
push (FlowsigVerifier *verifier, JsonObject *vector)
{
  g_autoptr (GBytes) packet = get_bytes (vector, "packet");

  if (json_object_has_member (vector, "proof")) {
    g_autoptr (GBytes) proof = get_bytes (vector, "proof");

    flowsig_verifier_push_detached (verifier, packet, proof, 0);
  } else {
    flowsig_verifier_push (verifier, packet, 0);
  }
}

/* An outcome is a verdict or, if that is authentic, the original and its time.
 */
static gchar *
expected_outcome (JsonObject *vector)
{
  const gchar *verdict = json_object_get_string_member (vector, "verdict");

  if (!g_str_equal (verdict, "authentic"))
    return g_strdup (verdict);
  return g_strdup_printf ("%s at %" G_GINT64_FORMAT,
      json_object_get_string_member (vector, "original"),
      json_object_get_int_member (vector, "time") * G_TIME_SPAN_MILLISECOND);
}

static gchar *
pop_outcome (FlowsigVerifier *verifier)
{
  g_autoptr (FlowsigPacket) judged = flowsig_verifier_pop (verifier);

  g_assert_nonnull (judged);
  if (flowsig_packet_get_verdict (judged) != FLOWSIG_VERDICT_AUTHENTIC)
    return g_strdup (
        flowsig_verdict_get_name (flowsig_packet_get_verdict (judged)));

  g_autoptr (GBytes) original = flowsig_packet_dup_data (judged);
  g_autofree gchar *hex = test_bytes_to_hex (original);
  return g_strdup_printf (
      "%s at %" G_GINT64_FORMAT, hex, flowsig_packet_get_time (judged));
}

static JsonObject *
load (JsonParser *parser, const gchar *path)
{
  g_autoptr (GError) error = NULL;

  json_parser_load_from_file (parser, path, &error);
  g_assert_no_error (error);
  return json_node_get_object (json_parser_get_root (parser));
}

static void
test_vectors (gconstpointer path)
{
  g_autoptr (JsonParser) parser = json_parser_new ();
  JsonObject *root = load (parser, path);
  JsonArray *cases = json_object_get_array_member (root, "cases");

  g_assert_cmpuint (json_array_get_length (cases), >, 100);
  for (guint i = 0; i < json_array_get_length (cases); i++) {
    JsonObject *vector = json_array_get_object_element (cases, i);
    g_autoptr (FlowsigVerifier) verifier = verifier_new (root, vector);

    g_test_message ("%s", json_object_get_string_member (vector, "name"));
    push (verifier, vector);
    g_autofree gchar *outcome = pop_outcome (verifier);
    g_autofree gchar *expected = expected_outcome (vector);
    g_assert_cmpstr (outcome, ==, expected);
  }
}

/* Linked packets come out in the order in which they are decided. */
static void
check_sequence (FlowsigVerifier *verifier, JsonArray *packets)
{
  g_autoptr (GPtrArray) expected = g_ptr_array_new_with_free_func (g_free);

  for (guint i = 0; i < json_array_get_length (packets); i++) {
    JsonObject *vector = json_array_get_object_element (packets, i);

    push (verifier, vector);
    g_ptr_array_add (expected, expected_outcome (vector));
  }
  flowsig_verifier_flush (verifier);
  while (expected->len > 0) {
    g_autofree gchar *outcome = pop_outcome (verifier);
    guint place = 0;

    if (!g_ptr_array_find_with_equal_func (
            expected, outcome, g_str_equal, &place))
      g_error ("one outcome too many: %s", outcome);
    g_ptr_array_remove_index (expected, place);
  }
  g_assert_null (flowsig_verifier_pop (verifier));
}

static void
test_sequences (gconstpointer path)
{
  g_autoptr (JsonParser) parser = json_parser_new ();
  JsonObject *root = load (parser, path);
  JsonArray *sequences = json_object_get_array_member (root, "sequences");

  g_assert_cmpuint (json_array_get_length (sequences), >, 10);
  for (guint i = 0; i < json_array_get_length (sequences); i++) {
    JsonObject *sequence = json_array_get_object_element (sequences, i);
    g_autoptr (FlowsigVerifier) verifier = verifier_new (root, sequence);

    g_test_message ("%s", json_object_get_string_member (sequence, "name"));
    check_sequence (
        verifier, json_object_get_array_member (sequence, "packets"));
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_assert_cmpint (argc, ==, 3);
  g_test_add_data_func ("/vectors/verdicts", argv[1], test_vectors);
  g_test_add_data_func ("/vectors/linked", argv[2], test_sequences);
  return g_test_run ();
}
