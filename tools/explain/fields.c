/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Prints a parsed proof as a table, in the order of docs/wire-format.md. */
#include "explain/explain.h"

#include "command.h"
#include "evidence/report.h"
#include "linked/onetime.h"

#define VALUE_COLUMN 34
#define HEX_BYTES_IN_LINE 16

typedef struct
{
  const Sighting *sighting;
  const FlowsigProof *proof;
  /* The bytes that the next rows are about. */
  const guint8 *data;
  gsize size;
} Table;

static const gchar *const mode_meanings[] = {
  [FLOWSIG_MODE_TREE] = "the block's hashes form a tree",
  [FLOWSIG_MODE_STAR] = "the block's hashes form a star",
  [FLOWSIG_MODE_SAIDA] = "linked, by SAIDA",
  [FLOWSIG_MODE_EMSS] = "linked, by EMSS",
  [FLOWSIG_MODE_AUGMENTED_CHAIN] = "linked, by an augmented chain",
  [FLOWSIG_MODE_PIGGYBACK] = "linked, by piggybacking",
  [FLOWSIG_MODE_HASH_CHAIN] = "linked, by a hash chain",
  [FLOWSIG_MODE_ONE_TIME_CHAIN] = "linked, by one-time signatures",
};

static const gchar *const form_meanings[] = {
  [FLOWSIG_FORM_DETACHED] = "detached",
  [FLOWSIG_FORM_ONE_BYTE] = "one-byte elements, own extension",
  [FLOWSIG_FORM_ONE_BYTE_ADDED] = "one-byte elements, new extension",
  [FLOWSIG_FORM_TWO_BYTE] = "two-byte elements, own extension",
  [FLOWSIG_FORM_TWO_BYTE_ADDED] = "two-byte elements, new extension",
  [FLOWSIG_FORM_TRAILER] = "a trailer",
  [FLOWSIG_FORM_TRAILER_PADDED] = "a trailer; the original had its P bit",
  [FLOWSIG_FORM_RTCP] = "an RTCP APP packet",
  [FLOWSIG_FORM_FRAME] = "inside a coded frame",
};

static gsize
offset_of (const Table *table)
{
  return (gsize) (table->data - (const guint8 *) table->proof->bytes.data);
}

/* Moves on to the next bytes. FALSE if the parser has not vouched for them. */
static gboolean
step (Table *table, gsize size)
{
  table->data += table->size;
  table->size = size;
  return offset_of (table) + size <= (table->sighting->refusal
                                             ? table->proof->fault_at
                                             : table->proof->bytes.size);
}

G_GNUC_PRINTF (3, 4)
static void
row (const Table *table, const gchar *name, const gchar *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree gchar *value = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  print_line ("%6zu %6zu %6zu  %-10s  %s",
      explain_locate (table->sighting, offset_of (table)), offset_of (table),
      table->size, name, value);
}

static void
print_hex (const guint8 *data, gsize size)
{
  gchar line[2 * HEX_BYTES_IN_LINE + 1];

  for (gsize i = 0; i < size; i++) {
    gsize column = i % HEX_BYTES_IN_LINE;

    g_snprintf (line + 2 * column, 3, "%02x", data[i]);
    if (column == HEX_BYTES_IN_LINE - 1 || i == size - 1)
      print_line ("%*s%s", VALUE_COLUMN, "", line);
  }
}

static void
hex_row (Table *table, gsize size, const gchar *name, const gchar *meaning)
{
  if (step (table, size)) {
    row (table, name, "%s", meaning);
    print_hex (table->data, size);
  }
}

static void
print_common_header (Table *table)
{
  const FlowsigProof *proof = table->proof;
  const FlowsigHeader *header = &proof->header;

  if (!step (table, 1))
    return;
  row (table, "version", "%u", FLOWSIG_PROOF_VERSION);
  row (table, "mode", "%u: %s", header->mode,
      header->mode >= FLOWSIG_MODE_TREE &&
              header->mode < G_N_ELEMENTS (mode_meanings)
          ? mode_meanings[header->mode]
          : "unknown");
  if (step (table, 1))
    row (table, "flags", "0x%02x: %zu-byte hashes%s%s%s%s", proof->flags,
        header->hash_size, proof->flags & FLOWSIG_FLAG_FIELDS ? ", fields" : "",
        proof->flags & FLOWSIG_FLAG_PIECES ? ", pieces" : "",
        proof->flags & FLOWSIG_FLAG_CARRIER ? ", a carrier without media" : "",
        proof->flags & FLOWSIG_FLAG_REPEATS ? ", repeated shares" : "");
  if (step (table, 4))
    row (table, "key hint", "%08x: the start of the key's fingerprint",
        header->key_hint);
  if (step (table, 4))
    row (table, "instance", "%08x: random for each run of a signer",
        header->instance);
  if (step (table, 4))
    row (table, "counter", "%u: the block's number in that run",
        header->counter);
  if (!step (table, FLOWSIG_PLACE_SIZE))
    return;
  row (table, "form", "%u: %s", proof->form, form_meanings[proof->form]);
  if (!flowsig_mode_is_linked (header->mode))
    row (table, "count", "%u: the packets in the block", header->count);
  row (table, "index", "%u: this one's position, from 0", proof->index);
}

static void
print_field (const Table *table)
{
  const FlowsigHeader *header = &table->proof->header;
  g_autoptr (GString) ids = g_string_new (NULL);

  switch (table->data[0]) {
    case FLOWSIG_FIELD_DEGREE:
      row (table, "degree", "%u: the most children that a node has",
          header->degree);
      break;
    case FLOWSIG_FIELD_MUTABLE_IDS:
      for (guint i = 0; i < header->mutable_ids.n_ids; i++)
        g_string_append_printf (
            ids, "%s%u", i > 0 ? ", " : "", header->mutable_ids.ids[i]);
      row (
          table, "mutable", "%s: extension ids with unsigned values", ids->str);
      break;
    default:
      row (table, "field", "0x%02x: of an unknown type", table->data[0]);
      print_hex (table->data + 2, table->size - 2);
  }
}

static void
print_tree_header (Table *table)
{
  const FlowsigProof *proof = table->proof;

  if (!step (table, 6))
    return;
  g_autofree gchar *time =
      describe_time (proof->header.time_ms * G_TIME_SPAN_MILLISECOND);
  row (table, "time", "%s: when it was signed", time);
  hex_row (table, FLOWSIG_NONCE_SIZE, "nonce", "salts every hash in the block");
  hex_row (table, FLOWSIG_PREVIEW_SIZE, "preview",
      "helps a flooded receiver to follow the nonces");
  if (!(proof->flags & FLOWSIG_FLAG_FIELDS) || !step (table, 1))
    return;
  row (table, "fields", "%u: the bytes that they take", *table->data);
  while (
      offset_of (table) + table->size < proof->header_size && step (table, 2)) {
    table->size += table->data[1];
    print_field (table);
  }
}

static void
print_pieces (Table *table)
{
  static const gchar *const positions[] = { "a middle", "the last", "the first",
    "the only" };

  if (!(table->proof->flags & FLOWSIG_FLAG_PIECES) || !step (table, 1))
    return;
  row (table, "pieces", "%u: parts of the signer's certificate chain",
      *table->data);
  for (guint left = *table->data; left > 0 && step (table, FLOWSIG_PIECE_SIZE);
       left--) {
    row (table, "piece", "%s one, with %u bytes in use",
        positions[*table->data >> 6], *table->data & 0x3f);
    print_line ("%*snext is %016" G_GINT64_MODIFIER "x, and the data",
        VALUE_COLUMN, "", flowsig_read_be (table->data + 1, 8));
    print_hex (table->data + 9, table->size - 9);
  }
}

static void
print_path (Table *table)
{
  const FlowsigHeader *header = &table->proof->header;
  guint degree = header->mode == FLOWSIG_MODE_STAR ? FLOWSIG_MAX_BLOCK_SIZE
                                                   : header->degree;

  /* An entry of a level stands for `span` packets. */
  for (guint level = 0, span = 1; span < header->count;
       level++, span *= degree) {
    guint own = table->proof->index / span;
    guint first = own - own % degree;

    for (guint position = first;
         position < first + degree && position * span < header->count;
         position++) {
      guint from = position * span;
      guint until = MIN (from + span, header->count) - 1;
      g_autofree gchar *meaning = from == until
          ? g_strdup_printf ("level %u: stands for index %u", level, from)
          : g_strdup_printf (
                "level %u: stands for indexes %u to %u", level, from, until);

      if (position != own)
        hex_row (table, header->hash_size, "path hash", meaning);
    }
  }
}

static void
print_link (Table *table, const FlowsigLink *link)
{
  const FlowsigHeader *header = &table->proof->header;
  const FlowsigCode *code = &link->code;

  step (table, 1);
  row (table, "hashes", "%u: how many this packet carries", link->n_hashes);
  for (guint i = 0; i < link->n_hashes; i++)
    hex_row (table, header->hash_size, "hash",
        link->one_time_signature ? "the next packet's one-time key"
                                 : "of another packet in the block");
  if (code->size > 0) {
    g_autofree gchar *part = g_strdup_printf (
        "part %u of the record", link->share.index % code->needed);

    step (table, 1);
    row (table, "back", "%u: the share is of block %u's signed record",
        link->back, header->counter - link->back);
    step (table, 1);
    row (table, "needed", "%u: the shares that give the record back",
        code->needed);
    step (table, 1);
    row (table, "number", "%u: the share's number, from 0", link->share.index);
    hex_row (table, code->size, "share",
        code->repeats || link->share.index < code->needed
            ? part
            : "erasure-coded from all parts of the record");
  }
  if (link->one_time_signature)
    hex_row (table, FLOWSIG_ONE_TIME_SIGNATURE_SIZE, "one-time",
        "a signature of this packet, under its own key");
}

void
explain_fields (const Sighting *sighting)
{
  const FlowsigProof *proof = &sighting->packet->proof;
  gboolean is_linked = flowsig_mode_is_linked (proof->header.mode);
  Table table = { sighting, proof, proof->bytes.data };

  print_line ("%s", "");
  print_line ("%13s", "Offset in");
  print_line ("%6s  proof  Bytes  Field       Value",
      sighting->packet->frame ? "whole" : "packet");
  print_common_header (&table);
  if (!is_linked)
    print_tree_header (&table);
  print_pieces (&table);
  if (sighting->refusal)
    return;
  if (is_linked) {
    print_link (&table, &sighting->link);
  } else {
    print_path (&table);
    hex_row (&table, proof->signature.size, "signature",
        "of the header and the root hash");
  }
}
