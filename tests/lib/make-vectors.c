/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes the file that tests/vectors/README.md describes. Each verdict here
 * comes from docs/wire-format.md, never from the verifier. */
#include "craft.h"
#include "key/key-private.h"

#define RTP "80600001 0000005a 11223344"
#define RTP_X "90600001 0000005a 11223344"
#define RR "80c90001 11223344"
#define MAGIC "f105519c"
#define RECIPE(...) ((Recipe){ __VA_ARGS__ })
#define FORM(NAME) .form = FLOWSIG_FORM_##NAME

static FlowsigKey *ecdsa, *ed25519;
static GString *json, *keys_json;

/* The scheme, and its number of rounds if there are several. */
static gchar *
name_key (const FlowsigKey *key)
{
  const FlowsigFfs *ffs = key->material.state;

  if (key->material.scheme->has_rounds && ffs->t > 1)
    return g_strdup_printf ("%s-%u", flowsig_key_get_scheme (key), ffs->t);
  return g_strdup (flowsig_key_get_scheme (key));
}

static void
append_hex (const gchar *member, GBytes *bytes)
{
  g_autofree gchar *hex = test_bytes_to_hex (bytes);

  g_string_append_printf (json, ",\n   \"%s\": \"%s\"", member, hex);
}

static void
emit (const gchar *name, const gchar *verdict, Recipe recipe, Sample sample)
{
  g_autofree gchar *key_name = name_key (recipe.key ? recipe.key : ecdsa);

  g_string_append_printf (json,
      "  {\"name\": \"%s\", \"verdict\": \"%s\",\n"
      "   \"key\": \"%s\", \"context\": \"%s\", \"extension_id\": %u",
      name, verdict, key_name, recipe.context ? recipe.context : "",
      recipe.extension_id ? recipe.extension_id : FLOWSIG_DEFAULT_EXTENSION_ID);
  append_hex ("packet", sample.packet);
  if (sample.proof)
    append_hex ("proof", sample.proof);
  if (g_str_equal (verdict, "authentic")) {
    append_hex ("original", sample.original);
    g_string_append_printf (json, ",\n   \"time\": %" G_GINT64_FORMAT,
        TEST_NOW / G_TIME_SPAN_MILLISECOND);
  }
  g_string_append (json, "},\n");
}

/* One message of the recipe's block. It lasts until the next call. */
static Sample
pick (Recipe recipe, guint index)
{
  static GPtrArray *block;

  recipe.key = recipe.key ? recipe.key : ecdsa;
  recipe.header.instance = 0x01020304;
  recipe.header.counter = 0x05060708;
  g_clear_pointer (&block, g_ptr_array_unref);
  block = craft_block (recipe);
  return *(Sample *) block->pdata[index];
}

static void
add (const gchar *name, const gchar *verdict, Recipe recipe)
{
  emit (name, verdict, recipe, pick (recipe, 0));
}

static void
add_spliced (const gchar *name, const gchar *verdict, Recipe recipe,
    gssize offset, gsize removed, const gchar *inserted)
{
  Sample sample = pick (recipe, 0);
  GBytes **part = sample.proof ? &sample.proof : &sample.packet;
  g_autoptr (GBytes) spliced = craft_splice (*part, offset, removed, inserted);

  *part = spliced;
  emit (name, verdict, recipe, sample);
}

static void
add_plain (const gchar *name, const gchar *verdict, const gchar *hex)
{
  g_autoptr (GBytes) packet = test_bytes_from_hex (hex);

  emit (name, verdict, RECIPE (0), (Sample){ .packet = packet });
}

static void
add_block (const gchar *shape, Recipe recipe, guint step)
{
  for (guint i = 0; i < recipe.count; i += step) {
    g_autofree gchar *name =
        g_strdup_printf ("%s, index %u of %u", shape, i, recipe.count);

    emit (name, "authentic", recipe, pick (recipe, i));
  }
}

static void
add_shapes (void)
{
  for (guint form = 0; form <= FLOWSIG_FORM_TRAILER_PADDED; form++) {
    g_autofree gchar *p256 = g_strdup_printf ("ecdsa-p256, form %u", form);
    g_autofree gchar *ed = g_strdup_printf ("ed25519, form %u", form);

    add (p256, "authentic", RECIPE (.form = form, .count = 2));
    add (ed, "authentic", RECIPE (.key = ed25519, .form = form, .count = 2));
  }
  for (guint count = 1; count <= 3; count++)
    add_block ("tree", RECIPE (.count = count), 1);
  add_block ("tree", RECIPE (.count = 5), 1);
  add_block ("tree", RECIPE (FORM (TWO_BYTE_ADDED), .count = 16), 5);
  add_block ("proof over 255 bytes",
      RECIPE (FORM (TWO_BYTE_ADDED), .count = 1024), 1023);
  add_block ("star", RECIPE (.count = 5, .header.mode = FLOWSIG_MODE_STAR), 2);
  add_block ("degree 3", RECIPE (.count = 11, .header.degree = 3), 5);
  add_block ("32-byte hashes", RECIPE (.count = 5, .header.hash_size = 32), 2);

  add ("empty message", "authentic", RECIPE (.message = ""));
  add ("context", "authentic", RECIPE (FORM (TRAILER), .context = "caméra 1"));
  add ("id 200", "authentic", RECIPE (FORM (TWO_BYTE), .extension_id = 200));
  add ("CSRCs and an empty extension", "authentic",
      RECIPE (FORM (ONE_BYTE),
          .message = "92600001 0000005a 11223344 00000001 00000002 bede0000"));
  add ("trailer after a foreign extension", "authentic",
      RECIPE (FORM (TRAILER), .message = RTP_X "abcd0001 e0010203 55"));
  add ("trailer when the id is in use", "authentic",
      RECIPE (FORM (TRAILER), .message = RTP_X "bede0001 e0010000 55"));
  add ("trailer after the magic", "authentic",
      RECIPE (FORM (TRAILER), .message = RTP MAGIC));
  add (
      "unknown skippable field", "authentic", RECIPE (.fields = "04 7f02abcd"));
}

static void
add_mutable (void)
{
  Recipe recipe = { FORM (ONE_BYTE), .header.mutable_ids = { { 3, 9 }, 2 } };
  Sample sample = pick (recipe, 0);
  g_autoptr (GBytes) packet = craft_splice (sample.packet, 17, 2, "1234");
  g_autoptr (GBytes) original = craft_splice (sample.original, 17, 2, "1234");

  emit ("mutable value as sent", "authentic", recipe, sample);
  emit ("mutable value rewritten", "authentic", recipe,
      (Sample){ original, packet });
  add_spliced ("fixed value rewritten", "bad-signature", recipe, 20, 1, "00");
  add_spliced ("mutable id swapped", "bad-signature", recipe, 16, 1, "91");
  recipe.form = FLOWSIG_FORM_TWO_BYTE;
  add ("mutable two-byte element", "authentic", recipe);
  recipe.form = FLOWSIG_FORM_TRAILER;
  recipe.message = RTP_X "bede0002 31aabb f0 91ccdd 00";
  add ("mutable id after the walk stops", "authentic", recipe);
  recipe.form = FLOWSIG_FORM_DETACHED;
  add ("mutable ids in a detached proof", "authentic", recipe);
}

/* `inserted` then goes at `offset`, in place of the byte before the payload. */
static void
add_packed (const gchar *name, const gchar *verdict, Recipe recipe,
    gssize offset, const gchar *inserted)
{
  Sample sample = pick (recipe, 0);
  g_autoptr (GBytes) packed = test_rtp_drop_padding (sample.packet);
  g_autoptr (GBytes) shorter = craft_splice (packed, -9, inserted ? 1 : 0, "");
  g_autoptr (GBytes) packet =
      craft_splice (shorter, offset, 0, inserted ? inserted : "");

  emit (name, verdict, recipe, (Sample){ sample.original, packet });
}

static void
add_dropped_padding (void)
{
  const Recipe one_byte = { FORM (ONE_BYTE), .count = 2 };

  add_packed ("padding dropped, form 1", "authentic", one_byte, 0, NULL);
  add_packed ("padding dropped, form 3", "authentic",
      RECIPE (FORM (TWO_BYTE), .count = 2), 0, NULL);
  add_packed ("padding dropped in part", "malformed", one_byte, 21, "00");
  add_packed ("padding moved", "bad-signature", one_byte, 19, "00");
}

static void
invert_last_bit (GByteArray *proof)
{
  proof->data[proof->len - 1] ^= 1;
}

static void
invert_path_bit (GByteArray *proof)
{
  proof->data[FLOWSIG_FIXED_HEADER_SIZE] ^= 1;
}

static void
add_forgeries (void)
{
  const gchar *bad = "bad-signature";

  add ("high s", bad, RECIPE (.alter_proof = craft_negate_s));
  add ("S above the order", bad,
      RECIPE (.key = ed25519, .alter_proof = craft_add_order));
  add ("changed signature", bad, RECIPE (.alter_proof = invert_last_bit));
  add (
      "changed path", bad, RECIPE (.count = 2, .alter_proof = invert_path_bit));
  add_spliced ("changed payload", bad, RECIPE (FORM (ONE_BYTE)), -1, 1, "ff");
  add_spliced ("changed SSRC", bad, RECIPE (FORM (TRAILER)), 8, 1, "ff");
  add_spliced ("changed counter", bad, RECIPE (0), 13, 1, "ff");
  emit ("other context", bad, RECIPE (.context = "b"),
      pick (RECIPE (.context = "a"), 0));
  emit ("other key", "unknown-key", RECIPE (.key = ed25519),
      pick (RECIPE (0), 0));
  emit ("other extension id", "unsigned", RECIPE (.extension_id = 13),
      pick (RECIPE (FORM (ONE_BYTE)), 0));

  add_plain ("plain RTP", "unsigned", RTP "55");
  add_plain ("RTCP", "unsigned", "80c90001 11223344");
  add_plain ("RTCP that ends with the magic", "malformed",
      "80c80003 11223344 00000000" MAGIC);
  add_plain ("id in a foreign profile", "unsigned", RTP_X "abcd0001 e0010000");
  add_plain ("id after id 15", "unsigned", RTP_X "bede0001 f0e00100");
  add_plain ("element that overruns", "unsigned", RTP_X "bede0001 ef010203");
  add_plain ("magic inside the header", "unsigned", "80600001 0000005a" MAGIC);
}

static void
add_malformed_headers (void)
{
  static const gchar *const fields[][2] = {
    { "unknown must-understand field", "03 ff0100" },
    { "no field", "00" },
    { "field overruns the fields", "03 010200" },
    { "byte left after the fields", "03 0100 02" },
    { "fields out of order", "04 0200 0100" },
    { "field repeated", "04 0100 0100" },
    { "degree 2", "04 81020002" },
    { "degree 1,025", "04 81020401" },
    { "degree of one byte", "03 810103" },
    { "no mutable id", "02 8200" },
    { "mutable id 0", "03 820100" },
    { "mutable id repeated", "04 82020303" },
    { "17 mutable ids", "13 8211 0102030405060708090a0b0c0d0e0f1011" },
    { "fields overrun the proof", "ff 01fd" },
  };
  const gchar *bad = "malformed";

  for (gsize i = 0; i < G_N_ELEMENTS (fields); i++)
    add (fields[i][0], bad, RECIPE (.fields = fields[i][1]));
  add ("degree in a star", bad,
      RECIPE (.fields = "04 81020003", .header.mode = FLOWSIG_MODE_STAR));
  add ("version 2", bad, RECIPE (.invert = { 0x30, 0 }));
  add ("mode 0", bad, RECIPE (.invert = { 0x01, 0 }));
  add ("mode 15", bad, RECIPE (.invert = { 0x0e, 0 }));
  add ("unknown flag", bad, RECIPE (.invert = { 0, 0x01 }));
  add ("form 7", bad, RECIPE (FORM (TRAILER), .claimed_form = &(guint){ 7 }));
  add_spliced ("index not below count", bad, RECIPE (0), 16, 1, "01");
  add_spliced ("header cut short", bad, RECIPE (0), 40, 65, "");
  add_spliced ("path cut short", bad, RECIPE (.count = 2), 56, 65, "");
  add_spliced ("signature cut short", bad, RECIPE (0), -1, 1, "");
  add_spliced ("signature too long", bad, RECIPE (0), 105, 0, "00");
}

/* Sets the extension length of a packet with no CSRC and a 105-byte proof, and
 * inserts bytes into the extension. */
static void
add_regrown (const gchar *name, FlowsigForm form, const gchar *words,
    gssize offset, gsize removed, const gchar *inserted)
{
  Sample sample = pick (RECIPE (.form = form), 0);
  g_autoptr (GBytes) longer = craft_splice (sample.packet, 14, 2, words);
  g_autoptr (GBytes) packet = craft_splice (longer, offset, removed, inserted);

  emit (name, "malformed", RECIPE (0), (Sample){ .packet = packet });
}

/* `layout` gets the hex of the headers, the first byte of a 105-byte proof, its
 * other bytes, and the payload. */
static void
add_relaid (const gchar *name, const gchar *layout)
{
  Sample sample = pick (RECIPE (FORM (TWO_BYTE_ADDED)), 0);
  g_autofree gchar *hex = test_bytes_to_hex (sample.packet);
  const gchar *proof = hex + 36;
  g_autofree gchar *packet =
      g_strdup_printf (layout, hex, proof, proof + 2, proof + 212);

  add_plain (name, "malformed", packet);
}

static void
add_malformed_carriage (void)
{
  const gchar *bad = "malformed";
  const Recipe trailer = { FORM (TRAILER) };
  const Recipe added = { FORM (TWO_BYTE_ADDED) };

  add_plain ("empty packet", bad, "");
  add_plain ("RTP version 1", bad, "40600001 0000005a 11223344");
  add_plain ("RTP header cut short", bad, "80600001 0000005a 112233");
  add_plain ("CSRCs overrun", bad, "81600001 0000005a 11223344 000000");
  add_plain ("extension overruns", bad, RTP_X "bede0002 00000000");
  add_plain ("magic alone", bad, RTP MAGIC);
  add_plain ("empty trailer", bad, RTP "0000" MAGIC);
  add_spliced ("trailer overruns", bad, trailer, -6, 2, "0070");
  add_spliced ("trailer with the P bit", bad, trailer, 0, 1, "a0");

  add ("detached proof in a trailer", bad,
      RECIPE (FORM (TRAILER), .claimed_form = &(guint){ 0 }));
  add ("trailer proof detached", bad, RECIPE (.claimed_form = &(guint){ 5 }));
  add ("two-byte form in one-byte elements", bad,
      RECIPE (FORM (ONE_BYTE), .claimed_form = &(guint){ 3 }));
  add ("form 2 after other elements", bad,
      RECIPE (FORM (ONE_BYTE), .claimed_form = &(guint){ 2 }));
  add_spliced ("form 4 with profile 0x1001", bad, added, 13, 1, "01");
  add_relaid ("element off a word", "%.32s 00 0e69%.2s%.208s %s");
  add_spliced ("fill that is not zero", bad, added, -9, 1, "01");
  add_regrown (
      "element after the proof", added.form, "001c", -9, 0, "01000000");
  add_regrown ("a word of fill", added.form, "001c", -8, 0, "00000000");
  add_regrown ("empty piece", added.form, "001c", 16, 0, "0e000e00");
  add_regrown ("gap between pieces", FLOWSIG_FORM_ONE_BYTE_ADDED, "001d", 33, 0,
      "00000000");
  add_relaid ("short first piece", "%.28s 001c 0e01%.2s 0e68%.208s 000000 %s");
}

static void
add_edges_of_rtp (void)
{
  add_plain ("id right after id 15", "unsigned", RTP_X "bede0001 f000e001");
  add_plain ("id after id 0 with a size", "unsigned",
      RTP_X "bede0002 010000e0 01000000");
  add_plain (
      "second byte 191", "malformed", "80bf0001 0000005a 11223344" MAGIC);
  add_plain ("second byte 192", "unsigned", "80c00001 0000005a");
  add_plain ("second byte 223", "unsigned", "80df0001 0000005a");
  add_plain (
      "second byte 224", "malformed", "80e00001 0000005a 11223344" MAGIC);
  add_plain ("RTCP of 2 bytes", "malformed", "80c8");
  add_plain ("RTCP of 3 bytes", "malformed", "80c800");
  add_plain ("RTCP of 4 bytes", "unsigned", "80c80000");
}

/* The first packet of a block of two from the real signer, with `chain_size`
 * bytes as its chain. It lasts until the next call. */
static Sample
sign_first (FlowsigCarriage carriage, const gchar *hex, gsize chain_size)
{
  static Sample sample;
  g_autoptr (FlowsigKey) key = flowsig_key_share (ecdsa);
  g_autoptr (GPtrArray) plain = test_rtp_stream_new ((TestRtp){ 0 }, 1);

  if (chain_size > 0)
    key->chain = g_bytes_new_take (g_strnfill (chain_size, 'c'), chain_size);
  g_autoptr (FlowsigSigner) signer = test_signer_new (key, NULL);
  flowsig_signer_set_carriage (signer, carriage);
  g_ptr_array_insert (plain, 0, test_bytes_from_hex (hex));

  g_autoptr (GPtrArray) sent = test_sign (signer, plain, TEST_NOW);
  g_bytes_unref (sample.original);
  g_bytes_unref (sample.packet);
  sample =
      (Sample){ g_bytes_ref (plain->pdata[0]), g_bytes_ref (sent->pdata[0]) };
  return sample;
}

static void
add_changed (const gchar *name, const gchar *verdict, Sample sample,
    gssize offset, gsize removed, const gchar *inserted)
{
  g_autoptr (GBytes) packet =
      craft_splice (sample.packet, offset, removed, inserted);

  emit (name, verdict, RECIPE (0), (Sample){ .packet = packet });
}

static void
add_rtcp (void)
{
  const gchar *bad = "malformed";
  g_autoptr (FlowsigSigner) signer = test_signer_new (ecdsa, NULL);
  g_autoptr (GPtrArray) plain = test_rtp_stream_new ((TestRtp){ 0 }, 1);

  g_ptr_array_add (plain, test_bytes_from_hex (RR "81cb0001 11223344"));
  g_autoptr (GPtrArray) sent = test_sign (signer, plain, TEST_NOW);
  emit ("form 7, in a block with RTP", "authentic", RECIPE (0),
      (Sample){ plain->pdata[1], sent->pdata[1] });
  emit ("form 7, SRTCP", "authentic", RECIPE (0),
      sign_first (
          FLOWSIG_CARRIAGE_TRAILER, RR "80000001 0102030405060708090a", 0));
  emit ("form 7, with padding", "authentic", RECIPE (0),
      sign_first (FLOWSIG_CARRIAGE_TRAILER, "a0c90002 11223344 00000004", 0));
  emit ("form 7, with pieces", "authentic", RECIPE (0),
      sign_first (FLOWSIG_CARRIAGE_TRAILER, RR, 33));

  /* The APP packet starts at 8, and the proof at 23. */
  Sample sample = sign_first (FLOWSIG_CARRIAGE_TRAILER, RR, 0);
  emit ("form 7, alone", "authentic", RECIPE (0), sample);
  add_changed ("form 7, changed type", "bad-signature", sample, 1, 1, "cb");
  add_changed ("form 7, packet inserted", "bad-signature", sample, 8, 0,
      "81cb0001 11223344");
  add_changed ("form 7, packet appended", "unsigned", sample, -1, 1,
      "9c 81cb0001 11223344");
  add_changed ("form 7, APP subtype", bad, sample, 8, 1, "81");
  add_changed ("form 7, APP length", bad, sample, 11, 1, "00");
  add_changed ("form 7, APP SSRC", bad, sample, 12, 1, "00");
  add_changed ("form 7, APP name", bad, sample, 16, 1, "66");
  add_changed ("form 7, fill that is not zero", bad, sample, 20, 1, "01");
  add_changed ("form 7, without the original", bad, sample, 0, 8, "");
  add_changed ("form 5 in RTCP", bad, sample, 23 + 14, 1, "50");
  add_plain ("RTCP of 6 bytes with the magic", bad, "80c8" MAGIC);
}

static void
add_pieces (void)
{
  const gchar *bad = "bad-signature";

  emit ("pieces in an extension", "authentic", RECIPE (0),
      sign_first (FLOWSIG_CARRIAGE_EXTENSION, RTP "55", 200));
  emit ("one piece", "authentic", RECIPE (0),
      sign_first (FLOWSIG_CARRIAGE_TRAILER, RTP, 32));

  /* The proof starts at 12, and its pieces at 53. */
  Sample sample = sign_first (FLOWSIG_CARRIAGE_TRAILER, RTP, 70);
  emit ("three pieces", "authentic", RECIPE (0), sample);
  add_changed ("changed kind of piece", bad, sample, 54, 1, "20");
  add_changed ("changed data of a piece", bad, sample, 63, 1, "00");
  add_changed ("changed fill of a piece", bad, sample, 176, 1, "01");
  add_changed ("pieces without their flag", "malformed", sample, 13, 1, "00");
  add_changed ("pieces overrun the proof", "malformed", sample, 53, 1, "ff");

  Sample plain = pick (RECIPE (0), 0);
  g_autoptr (GBytes) flagged = craft_invert (plain.proof, 1, 0x20);
  g_autoptr (GBytes) empty =
      craft_splice (flagged, FLOWSIG_FIXED_HEADER_SIZE, 0, "00");
  emit ("no piece after the flag", "malformed", RECIPE (0),
      (Sample){ .packet = plain.packet, .proof = empty });
}

static void
append_key (FlowsigKey *key)
{
  g_autofree gchar *name = name_key (key);
  g_autoptr (GBytes) pem = flowsig_key_export_public (key);
  g_autofree gchar *text =
      g_strndup (g_bytes_get_data (pem, NULL), g_bytes_get_size (pem));
  g_autofree gchar *escaped = g_strescape (text, NULL);

  g_string_append_printf (keys_json, "%s\n  \"%s\": \"%s\"",
      keys_json->len ? "," : "", name, escaped);
}

static void
add_for_key (const gchar *what, const gchar *verdict, Recipe recipe)
{
  g_autofree gchar *key_name = name_key (recipe.key);
  g_autofree gchar *name = g_strdup_printf ("%s, %s", key_name, what);

  add (name, verdict, recipe);
}

static void
add_scheme (const gchar *scheme, guint rounds)
{
  const gchar *bad = "bad-signature";
  g_autoptr (FlowsigKey) key = flowsig_key_generate_full (
      scheme, FLOWSIG_MIN_BITS, rounds, NULL, NULL, NULL);

  append_key (key);
  add_for_key ("detached", "authentic", RECIPE (.key = key));
  add_for_key ("in an extension", "authentic",
      RECIPE (.key = key, FORM (TWO_BYTE_ADDED), .count = 2));
  add_for_key ("changed signature", bad,
      RECIPE (.key = key, .alter_proof = invert_last_bit));
  for (const Forgery *forgery = forge_list (key); forgery->name; forgery++)
    add_for_key (
        forgery->name, bad, RECIPE (.key = key, .forge = forgery->forge));

  if (flowsig_key_get_levels (key) > 1)
    add_for_key ("only the last level wrong", bad,
        RECIPE (.key = key, .forge = forge_last_level));
  if (g_str_equal (scheme, "dsa"))
    add_for_key ("star of 513", "authentic",
        RECIPE (.key = key, .count = 513, .header.mode = FLOWSIG_MODE_STAR));
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  if (argc != 2) {
    g_printerr ("Usage: make-vectors OUTPUT.json\n");
    return 2;
  }
  ecdsa = test_key_new ("ecdsa-p256");
  ed25519 = test_key_new ("ed25519");
  json = g_string_new (NULL);
  keys_json = g_string_new (NULL);
  append_key (ecdsa);
  append_key (ed25519);
  add_shapes ();
  add_mutable ();
  add_dropped_padding ();
  add_forgeries ();
  add_malformed_headers ();
  add_malformed_carriage ();
  add_edges_of_rtp ();
  add_rtcp ();
  add_pieces ();
  add_scheme ("rsa", 1);
  add_scheme ("dsa", 1);
  for (guint rounds = 1; rounds <= 4; rounds *= 2)
    add_scheme ("effs", rounds);
  add_scheme ("ffs", 1);
  add_scheme ("ffs", 2);
  add_scheme ("rabin", 1);
  add_scheme ("elgamal", 1);
  g_string_truncate (json, json->len - strlen (",\n"));

  g_autofree gchar *text = g_strdup_printf (
      "{\"keys\": {%s},\n \"cases\": [\n%s]}\n", keys_json->str, json->str);
  if (!g_file_set_contents (argv[1], text, -1, &error))
    g_printerr ("%s\n", error->message);
  flowsig_key_unref (ecdsa);
  flowsig_key_unref (ed25519);
  g_string_free (json, TRUE);
  g_string_free (keys_json, TRUE);
  return error != NULL;
}
