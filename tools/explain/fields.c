/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Prints a proof as a table, in the order of docs/wire-format.md. */
#include "explain/explain.h"

#include "linked/code.h"
#include "linked/onetime.h"
#include "command.h"
#include "evidence/report.h"
#include "trust/pieces.h"

#define VALUE_COLUMN 34
#define HEX_BYTES_IN_LINE 16
#define SHARE_FLAGS (FLOWSIG_FLAG_CARRIER | FLOWSIG_FLAG_REPEATS)

typedef struct
{
  const Carried *carried;
  /* The bytes last taken. */
  gsize at;
  gsize size;
  const guint8 *data;

  FlowsigHeader header;
  guint flags;
  guint index;
} Cursor;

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
};

static gsize
packet_offset (const Cursor *cursor)
{
  const GArray *offsets = cursor->carried->offsets;

  return cursor->at < offsets->len
      ? g_array_index (offsets, gsize, cursor->at)
      : g_array_index (offsets, gsize, offsets->len - 1) + 1;
}

static gsize
bytes_left (const Cursor *cursor)
{
  return cursor->carried->bytes->len - cursor->at - cursor->size;
}

static gboolean
take (Cursor *cursor, gsize size, const gchar *what)
{
  gsize left = bytes_left (cursor);

  cursor->at += cursor->size;
  if (size > left)
    return explain_fault (packet_offset (cursor),
        "the proof is cut short in its %s, with %zu of %zu bytes", what, left,
        size);
  cursor->data = cursor->carried->bytes->data + cursor->at;
  cursor->size = size;
  return TRUE;
}

static guint64
number (const Cursor *cursor)
{
  return flowsig_read_be (cursor->data, cursor->size);
}

static gboolean
demand (const Cursor *cursor, gboolean holds, const gchar *problem)
{
  return holds || explain_fault (packet_offset (cursor), "%s", problem);
}

G_GNUC_PRINTF (3, 4)
static void
row (const Cursor *cursor, const gchar *name, const gchar *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree gchar *value = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  print_line ("%6zu %6zu %6zu  %-10s  %s", packet_offset (cursor), cursor->at,
      cursor->size, name, value);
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

static gboolean
is_linked (const Cursor *cursor)
{
  return flowsig_mode_is_linked (cursor->header.mode);
}

static gboolean
explain_mode (Cursor *cursor)
{
  if (!take (cursor, 1, "version"))
    return FALSE;
  guint version = *cursor->data >> 4;
  guint mode = *cursor->data & 0x0f;
  row (cursor, "version", "%u", version);
  if (!demand (cursor, version == FLOWSIG_PROOF_VERSION,
          "only version 1 is known") ||
      !demand (cursor,
          mode >= FLOWSIG_MODE_TREE && mode < G_N_ELEMENTS (mode_meanings),
          "the mode is unknown"))
    return FALSE;
  row (cursor, "mode", "%u: %s", mode, mode_meanings[mode]);
  cursor->header.mode = mode;
  cursor->header.degree =
      mode == FLOWSIG_MODE_TREE ? 2 : FLOWSIG_MAX_BLOCK_SIZE;
  return TRUE;
}

static gboolean
explain_flags (Cursor *cursor)
{
  guint known = FLOWSIG_FLAG_LONG_HASHES | FLOWSIG_FLAG_PIECES |
      (is_linked (cursor) ? SHARE_FLAGS : FLOWSIG_FLAG_FIELDS);

  if (!take (cursor, 1, "flags"))
    return FALSE;
  guint flags = cursor->flags = *cursor->data & known;
  cursor->header.hash_size = flags & FLOWSIG_FLAG_LONG_HASHES
      ? FLOWSIG_DIGEST_SIZE
      : FLOWSIG_SHORT_HASH_SIZE;
  row (cursor, "flags", "0x%02x: %zu-byte hashes%s%s%s%s", *cursor->data,
      cursor->header.hash_size, flags & FLOWSIG_FLAG_FIELDS ? ", fields" : "",
      flags & FLOWSIG_FLAG_PIECES ? ", pieces" : "",
      flags & FLOWSIG_FLAG_CARRIER ? ", a carrier without media" : "",
      flags & FLOWSIG_FLAG_REPEATS ? ", repeated shares" : "");
  return demand (cursor, flags == *cursor->data, "a flag is unknown") &&
      demand (cursor,
          !(flags & FLOWSIG_FLAG_CARRIER) || !cursor->carried->has_payload,
          "a carrier must have no payload");
}

static gboolean
explain_block (Cursor *cursor)
{
  if (!take (cursor, 4, "key hint"))
    return FALSE;
  row (cursor, "key hint", "%08x: the start of the key's fingerprint",
      (guint) number (cursor));
  if (!take (cursor, 4, "instance"))
    return FALSE;
  row (cursor, "instance", "%08x: random for each run of a signer",
      (guint) number (cursor));
  if (!take (cursor, 4, "counter"))
    return FALSE;
  cursor->header.counter = (guint32) number (cursor);
  row (cursor, "counter", "%u: the block's number in that run",
      cursor->header.counter);
  return TRUE;
}

static gboolean
explain_place (Cursor *cursor)
{
  if (!take (cursor, 3, "place"))
    return FALSE;

  guint form = (guint) number (cursor) >> 20;
  cursor->header.count = (number (cursor) >> 10 & 0x3ff) + 1;
  cursor->index = number (cursor) & 0x3ff;
  row (cursor, "form", "%u: %s", form,
      form < G_N_ELEMENTS (form_meanings) ? form_meanings[form] : "unknown");
  if (!is_linked (cursor))
    row (cursor, "count", "%u: the packets in the block", cursor->header.count);
  row (cursor, "index", "%u: this one's position, from 0", cursor->index);
  if (!demand (cursor, (cursor->carried->forms >> form & 1) != 0,
          "the form does not match how the proof travels"))
    return FALSE;
  if (is_linked (cursor))
    return demand (cursor, cursor->header.count == 1,
               "a linked proof's count bits must be 0") &&
        demand (cursor, form != FLOWSIG_FORM_RTCP, "RTCP is never linked");
  return demand (cursor, cursor->index < cursor->header.count,
      "the index is not below the count");
}

static gboolean
explain_time_and_nonce (Cursor *cursor)
{
  if (!take (cursor, 6, "time"))
    return FALSE;
  g_autofree gchar *time =
      describe_time ((gint64) number (cursor) * G_TIME_SPAN_MILLISECOND);
  row (cursor, "time", "%s: when it was signed", time);
  if (!take (cursor, FLOWSIG_NONCE_SIZE, "nonce"))
    return FALSE;
  row (cursor, "nonce", "salts every hash in the block");
  print_hex (cursor->data, cursor->size);
  if (!take (cursor, FLOWSIG_PREVIEW_SIZE, "preview"))
    return FALSE;
  row (cursor, "preview", "helps a flooded receiver to follow the nonces");
  print_hex (cursor->data, cursor->size);
  return TRUE;
}

static gboolean
explain_degree (Cursor *cursor, const guint8 *value, gsize size)
{
  if (!demand (cursor, size == 2 && cursor->header.mode == FLOWSIG_MODE_TREE,
          "a degree takes 2 bytes, and only a tree has one"))
    return FALSE;

  guint degree = cursor->header.degree = (guint) flowsig_read_be (value, size);
  row (cursor, "degree", "%u: the most children that a node has", degree);
  return demand (cursor, degree >= 3 && degree <= FLOWSIG_MAX_BLOCK_SIZE,
      "the degree is not 3 to 1,024");
}

static gboolean
explain_mutable_ids (const Cursor *cursor, const guint8 *ids, gsize count)
{
  g_autoptr (GString) list = g_string_new (NULL);
  gboolean increase = TRUE;

  if (!demand (cursor, count >= 1 && count <= FLOWSIG_MAX_MUTABLE_EXTENSIONS,
          "there must be 1 to 16 mutable ids"))
    return FALSE;
  for (gsize i = 0; i < count; i++) {
    g_string_append_printf (list, "%s%u", i > 0 ? ", " : "", ids[i]);
    increase = increase && ids[i] > (i > 0 ? ids[i - 1] : 0);
  }
  row (cursor, "mutable", "%s: extension ids with unsigned values", list->str);
  return demand (cursor, increase, "the mutable ids do not increase from 1");
}

static gboolean
explain_field (Cursor *cursor)
{
  guint type = cursor->data[0];
  const guint8 *value = cursor->data + 2;
  gsize size = cursor->size - 2;

  if (type == FLOWSIG_FIELD_DEGREE)
    return explain_degree (cursor, value, size);
  if (type == FLOWSIG_FIELD_MUTABLE_IDS)
    return explain_mutable_ids (cursor, value, size);
  row (cursor, "field", "0x%02x: of an unknown type", type);
  print_hex (value, size);
  return demand (cursor, !(type & FLOWSIG_FIELD_MUST_UNDERSTAND),
      "a field that must be understood is unknown");
}

static gboolean
explain_optional_fields (Cursor *cursor)
{
  gint last_type = -1;

  if (!take (cursor, 1, "fields"))
    return FALSE;
  gsize left = *cursor->data;
  row (cursor, "fields", "%zu: the bytes that they take", left);
  if (!demand (cursor, left <= bytes_left (cursor), "they overrun the proof"))
    return FALSE;

  do {
    const guint8 *field = cursor->data + cursor->size;

    if (!take (cursor, left < 2 ? left : MIN (left, 2u + field[1]), "fields") ||
        !demand (cursor, left >= 2 && cursor->size == 2u + field[1],
            "whole fields do not fill the fields' length") ||
        !demand (cursor, field[0] > last_type,
            "the types of the fields do not increase") ||
        !explain_field (cursor))
      return FALSE;
    last_type = field[0];
    left -= cursor->size;
  } while (left > 0);
  return TRUE;
}

static gboolean
explain_pieces (Cursor *cursor)
{
  static const gchar *const positions[] = { "a middle", "the last", "the first",
    "the only" };

  if (!take (cursor, 1, "pieces"))
    return FALSE;
  guint count = *cursor->data;
  row (cursor, "pieces", "%u: parts of the signer's certificate chain", count);
  if (!demand (cursor, count > 0, "the number of pieces is 0"))
    return FALSE;

  for (guint i = 0; i < count; i++) {
    if (!take (cursor, FLOWSIG_PIECE_SIZE, "pieces"))
      return FALSE;
    row (cursor, "piece", "%s one, with %u bytes in use",
        positions[*cursor->data >> 6], *cursor->data & 0x3f);
    print_line ("%*snext is %016" G_GINT64_MODIFIER "x, and the data",
        VALUE_COLUMN, "", flowsig_read_be (cursor->data + 1, 8));
    print_hex (cursor->data + 9, cursor->size - 9);
  }
  return TRUE;
}

static gboolean
explain_path (Cursor *cursor)
{
  const FlowsigHeader *header = &cursor->header;

  /* An entry of a level stands for `span` packets. */
  for (guint level = 0, span = 1; span < header->count;
       level++, span *= header->degree) {
    guint own = cursor->index / span;
    guint first = own - own % header->degree;

    for (guint position = first;
         position < first + header->degree && position * span < header->count;
         position++) {
      guint from = position * span;
      guint until = MIN (from + span, header->count) - 1;

      if (position == own)
        continue;
      if (!take (cursor, header->hash_size, "path"))
        return FALSE;
      if (from == until)
        row (cursor, "path hash", "level %u: stands for index %u", level, from);
      else
        row (cursor, "path hash", "level %u: stands for indexes %u to %u",
            level, from, until);
      print_hex (cursor->data, cursor->size);
    }
  }
  return TRUE;
}

static gboolean
explain_tree (Cursor *cursor)
{
  if (!explain_path (cursor) ||
      !take (cursor, MAX (bytes_left (cursor), 1), "signature"))
    return FALSE;

  row (cursor, "signature", "of the header and the root hash");
  print_hex (cursor->data, cursor->size);
  return TRUE;
}

static gboolean
explain_carried_hashes (Cursor *cursor)
{
  if (!take (cursor, 1, "hashes"))
    return FALSE;
  guint count = *cursor->data;
  row (cursor, "hashes", "%u: how many this packet carries", count);

  for (guint i = 0; i < count; i++) {
    if (!take (cursor, cursor->header.hash_size, "hashes"))
      return FALSE;
    row (cursor, "hash", "%s",
        cursor->header.mode == FLOWSIG_MODE_ONE_TIME_CHAIN
            ? "the next packet's one-time key"
            : "of another packet in the block");
    print_hex (cursor->data, cursor->size);
  }
  return TRUE;
}

/* The share runs up to the proof's last `reserved` bytes. */
static gboolean
explain_share (Cursor *cursor, gsize reserved)
{
  guint32 counter = cursor->header.counter;

  if (!take (cursor, 1, "share"))
    return FALSE;
  guint back = *cursor->data;
  if (!demand (
          cursor, back <= counter, "the share is of a block before block 0"))
    return FALSE;
  row (cursor, "back", "%u: the share is of block %u's signed record", back,
      counter - back);

  if (!take (cursor, 1, "share"))
    return FALSE;
  guint needed = *cursor->data;
  row (cursor, "needed", "%u: the shares that give the record back", needed);
  if (needed == 0)
    return demand (cursor, FALSE, "the number of shares needed is 0");
  if (!take (cursor, 1, "share"))
    return FALSE;

  guint share = *cursor->data;
  row (cursor, "number", "%u: the share's number, from 0", share);
  if (!demand (
          cursor, share < FLOWSIG_MAX_SHARES, "the share's number is 255") ||
      !take (
          cursor, MAX (bytes_left (cursor), reserved + 1) - reserved, "share"))
    return FALSE;

  if (cursor->flags & FLOWSIG_FLAG_REPEATS || share < needed)
    row (cursor, "share", "part %u of the record", share % needed);
  else
    row (cursor, "share", "erasure-coded from all parts of the record");
  print_hex (cursor->data, cursor->size);
  return demand (cursor, needed * cursor->size <= G_MAXUINT16,
      "the record would have more than 65,535 bytes");
}

static gboolean
explain_link (Cursor *cursor)
{
  gsize reserved = cursor->header.mode == FLOWSIG_MODE_ONE_TIME_CHAIN
      ? FLOWSIG_ONE_TIME_SIGNATURE_SIZE
      : 0;

  if (!explain_carried_hashes (cursor))
    return FALSE;
  if ((bytes_left (cursor) > reserved || cursor->flags & SHARE_FLAGS) &&
      !explain_share (cursor, reserved))
    return FALSE;
  if (reserved == 0)
    return TRUE;

  if (!take (cursor, reserved, "one-time signature"))
    return FALSE;
  row (cursor, "one-time", "a signature of this packet, under its own key");
  print_hex (cursor->data, cursor->size);
  return TRUE;
}

gboolean
explain_fields (const Carried *carried)
{
  Cursor cursor = { .carried = carried, .data = carried->bytes->data };

  print_line ("%s", "");
  print_line ("%13s", "Offset in");
  print_line ("packet  proof  Bytes  Field       Value");
  if (!explain_mode (&cursor) || !explain_flags (&cursor) ||
      !explain_block (&cursor) || !explain_place (&cursor) ||
      (!is_linked (&cursor) && !explain_time_and_nonce (&cursor)) ||
      (cursor.flags & FLOWSIG_FLAG_FIELDS &&
          !explain_optional_fields (&cursor)) ||
      (cursor.flags & FLOWSIG_FLAG_PIECES && !explain_pieces (&cursor)))
    return FALSE;
  return is_linked (&cursor) ? explain_link (&cursor) : explain_tree (&cursor);
}
