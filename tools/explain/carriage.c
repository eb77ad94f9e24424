/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Says how a proof travels, and gathers its bytes. */
#include "explain/explain.h"

#include "command.h"
#include "format/rtcp.h"

#define WORD 4
#define MAGIC "\xf1\x05\x51\x9c"
#define TRAILER_END_SIZE 6
#define APP_HEADER_SIZE 12

gboolean
explain_fault (gsize offset, const gchar *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree gchar *problem = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  print_line ("%s", "");
  print_line ("Malformed at byte %zu of the packet: %s.", offset, problem);
  return FALSE;
}

static void
gather (Carried *carried, gsize offset, gsize size)
{
  g_byte_array_append (carried->bytes, carried->packet + offset, (guint) size);
  for (gsize at = offset; at < offset + size; at++)
    g_array_append_val (carried->offsets, at);
}

static gboolean
explain_app_packet (const guint8 *packet, gsize size, gsize proof_size)
{
  gsize app_size = flowsig_form_overhead (FLOWSIG_FORM_RTCP, proof_size);
  guint8 prefix[APP_HEADER_SIZE + WORD] = "\x80\xcc\0\0\0\0\0\0FSIG";

  if (size < FLOWSIG_RTCP_MIN_SIZE + app_size)
    return explain_fault (size - TRAILER_END_SIZE,
        "this length leaves no room for RTCP and an APP header");

  gsize start = size - app_size;
  flowsig_write_be (prefix + 2, 2, app_size / WORD - 1);
  memcpy (prefix + WORD, packet + WORD, WORD);
  for (gsize i = 0; i < app_size - proof_size - TRAILER_END_SIZE; i++)
    if (packet[start + i] != prefix[i])
      return explain_fault (start + i,
          "the APP packet must have 0x%02x here, not 0x%02x", prefix[i],
          packet[start + i]);
  print_line (
      "          The APP packet, named FSIG, starts at byte %zu.", start);
  return TRUE;
}

static gboolean
explain_trailer (const FlowsigMessage *message, Carried *carried)
{
  const guint8 *packet = carried->packet;
  gboolean is_rtcp = message->head->len == 0;
  gsize size = message->head->len + message->body.size;

  print_line ("Carriage: %s, which ends with the magic at byte %zu.",
      is_rtcp ? "an RTCP APP packet" : "a trailer", size - strlen (MAGIC));
  if (message->body.size < TRAILER_END_SIZE)
    return explain_fault (
        size - strlen (MAGIC), "no length comes before the magic");

  gsize end = size - TRAILER_END_SIZE;
  gsize proof_size = flowsig_read_be (packet + end, 2);
  if (proof_size == 0 || proof_size > end - message->head->len)
    return explain_fault (end,
        "the proof's length is %zu, and there is room for %zu bytes",
        proof_size, end - message->head->len);
  print_line ("          The length at byte %zu gives a proof of %zu bytes.",
      end, proof_size);
  if (!is_rtcp && packet[0] & FLOWSIG_RTP_PADDING_BIT)
    return explain_fault (0, "the P bit must be clear beside a trailer");

  gather (carried, end - proof_size, proof_size);
  carried->has_payload = !is_rtcp && end - proof_size > message->head->len;
  carried->forms = is_rtcp
      ? 1 << FLOWSIG_FORM_RTCP
      : 1 << FLOWSIG_FORM_TRAILER | 1 << FLOWSIG_FORM_TRAILER_PADDED;
  return !is_rtcp || explain_app_packet (packet, size, proof_size);
}

static gboolean
explain_elements (FlowsigWalk *walk, Carried *carried)
{
  gboolean one_byte = walk->elements == FLOWSIG_ELEMENTS_ONE_BYTE;
  gsize full_size = one_byte ? 16 : 255;
  guint id = walk->id;
  guint count = 0;
  gsize end = walk->offset;

  print_line ("Carriage: %s-byte header extension elements with id %u, from "
              "byte %zu.",
      one_byte ? "one" : "two", id, walk->offset);
  if (walk->offset % WORD != 0 && walk->padding > 0)
    return explain_fault (
        end, "the first element follows padding, but does not start on a word");
  if (walk->offset % WORD != 0)
    print_line (
        "          The original had zeros from there to byte %zu, which "
        "a relay dropped.",
        walk->offset | (WORD - 1));
  carried->forms =
      1 << (one_byte ? FLOWSIG_FORM_ONE_BYTE : FLOWSIG_FORM_TWO_BYTE);
  if (walk->offset == walk->data_offset &&
      (one_byte || walk->profile == FLOWSIG_RTP_TWO_BYTE_PROFILE))
    carried->forms |= carried->forms << 1;

  do {
    if (walk->id != id)
      return explain_fault (walk->offset,
          "an element with id %u follows, but the proof must come last",
          walk->id);
    if (walk->offset != end)
      return explain_fault (end, "padding lies between the proof's elements");
    if (walk->value_size == 0)
      return explain_fault (end, "this element is empty");
    if (carried->bytes->len != count++ * full_size)
      return explain_fault (end,
          "the element before this one holds fewer than %zu bytes", full_size);
    gather (carried, walk->value_offset, walk->value_size);
    end = walk->next;
  } while (flowsig_walk_next (walk));

  if (walk->next != walk->head->len || walk->next - end >= WORD)
    return explain_fault (end, "only 0 to 3 zero bytes may follow the proof");
  print_line ("          %u %s a proof of %u bytes.", count,
      count == 1 ? "element holds" : "elements hold", carried->bytes->len);
  return TRUE;
}

gboolean
explain_carriage (const FlowsigMessage *message, guint id, Carried *carried)
{
  const FlowsigRange *body = &message->body;
  FlowsigWalk walk;

  if (body->size >= strlen (MAGIC) &&
      memcmp (carried->packet + body->offset + body->size - strlen (MAGIC),
          MAGIC, strlen (MAGIC)) == 0)
    return explain_trailer (message, carried);

  carried->has_payload = body->size > 0;
  flowsig_walk_init (&walk, message->head);
  return flowsig_walk_find (&walk, id) && explain_elements (&walk, carried);
}
