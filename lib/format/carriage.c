/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format/carriage.h"

#include "format/rtcp.h"

#define WORD 4
#define LENGTH_SIZE 2
#define APP_HEADER_SIZE 12
#define APP_TYPE 204

static const guint8 trailer_magic[] = { 0xf1, 0x05, 0x51, 0x9c };
#define TRAILER_END_SIZE (LENGTH_SIZE + sizeof trailer_magic)

typedef struct
{
  guint profile;
  gsize header_size;
  gsize max_value_size;
  FlowsigForm form;
  FlowsigForm added_form;
} ElementStyle;

static const ElementStyle one_byte_style = { FLOWSIG_RTP_ONE_BYTE_PROFILE, 1,
  16, FLOWSIG_FORM_ONE_BYTE, FLOWSIG_FORM_ONE_BYTE_ADDED };
static const ElementStyle two_byte_style = { FLOWSIG_RTP_TWO_BYTE_PROFILE, 2,
  255, FLOWSIG_FORM_TWO_BYTE, FLOWSIG_FORM_TWO_BYTE_ADDED };

static const ElementStyle *
element_style (gboolean one_byte)
{
  return one_byte ? &one_byte_style : &two_byte_style;
}

static const ElementStyle *
style_for_new_extension (const FlowsigCarrier *carrier)
{
  gboolean one_byte = carrier->last_seen == FLOWSIG_ELEMENTS_NONE
      ? carrier->one_byte
      : carrier->last_seen == FLOWSIG_ELEMENTS_ONE_BYTE;

  return element_style (
      one_byte && carrier->extension_id <= FLOWSIG_RTP_MAX_ONE_BYTE_ID);
}

/* Each divisor is a constant, which spares a division. */
static gsize
count_elements (const ElementStyle *style, gsize proof_size)
{
  gsize rounded_up = proof_size + style->max_value_size - 1;

  return style == &one_byte_style ? rounded_up / one_byte_style.max_value_size
                                  : rounded_up / two_byte_style.max_value_size;
}

/* The size of the elements that hold a proof, filled to a whole word. */
static gsize
elements_size (const ElementStyle *style, gsize proof_size)
{
  gsize headers = count_elements (style, proof_size) * style->header_size;

  return (proof_size + headers + WORD - 1) / WORD * WORD;
}

static void
write_extension_length (GByteArray *head, gsize data_offset)
{
  flowsig_write_be (head->data + data_offset - LENGTH_SIZE, LENGTH_SIZE,
      (head->len - data_offset) / WORD);
}

static inline gboolean
ends_with_magic (const FlowsigRange *body)
{
  guint8 spare[sizeof trailer_magic];

  return body->size >= sizeof spare &&
      memcmp (flowsig_range_peek (
                  body, body->size - sizeof spare, sizeof spare, spare),
          trailer_magic, sizeof spare) == 0;
}

FlowsigForm
flowsig_carrier_choose (FlowsigCarrier *carrier, const FlowsigMessage *message)
{
  if (message->head->len == 0)
    return FLOWSIG_FORM_RTCP;

  FlowsigForm trailer = message->head->data[0] & FLOWSIG_RTP_PADDING_BIT
      ? FLOWSIG_FORM_TRAILER_PADDED
      : FLOWSIG_FORM_TRAILER;
  FlowsigWalk walk;

  if (carrier->carriage == FLOWSIG_CARRIAGE_TRAILER ||
      ends_with_magic (&message->body))
    return trailer;

  flowsig_walk_init (&walk, message->head);
  if (walk.elements == FLOWSIG_ELEMENTS_NONE)
    return style_for_new_extension (carrier)->added_form;
  if (walk.elements == FLOWSIG_ELEMENTS_FOREIGN)
    return trailer;

  carrier->last_seen = walk.elements;
  gboolean one_byte = walk.elements == FLOWSIG_ELEMENTS_ONE_BYTE;
  if ((one_byte && carrier->extension_id > FLOWSIG_RTP_MAX_ONE_BYTE_ID) ||
      flowsig_walk_find (&walk, carrier->extension_id) ||
      walk.next < message->head->len)
    return trailer;
  return element_style (one_byte)->form;
}

/* What comes before the proof in an RTCP APP packet: its header, and zeros to
 * make whole words. */
static gsize
app_prefix_size (gsize proof_size)
{
  return APP_HEADER_SIZE +
      (WORD - (proof_size + TRAILER_END_SIZE) % WORD) % WORD;
}

static void
write_app_prefix (const FlowsigRange *compound, gsize proof_size, guint8 *to)
{
  static const guint8 name[WORD] = { 'F', 'S', 'I', 'G' };
  gsize size = app_prefix_size (proof_size);

  memset (to, 0, size);
  to[0] = 2 << 6;
  to[1] = APP_TYPE;
  flowsig_write_be (
      to + 2, LENGTH_SIZE, (size + proof_size + TRAILER_END_SIZE) / WORD - 1);
  flowsig_range_copy (*compound, WORD, WORD, to + WORD);
  memcpy (to + APP_HEADER_SIZE - sizeof name, name, sizeof name);
}

gsize
flowsig_form_overhead (FlowsigForm form, gsize proof_size)
{
  const ElementStyle *style =
      element_style (form <= FLOWSIG_FORM_ONE_BYTE_ADDED);

  if (form == FLOWSIG_FORM_DETACHED)
    return proof_size;
  if (form >= FLOWSIG_FORM_TRAILER)
    return (form == FLOWSIG_FORM_RTCP ? app_prefix_size (proof_size) : 0) +
        proof_size + TRAILER_END_SIZE;
  return (form == style->added_form ? WORD : 0) +
      elements_size (style, proof_size);
}

gsize
flowsig_carrier_max_overhead (const FlowsigCarrier *carrier, gsize proof_size)
{
  /* No trailer is larger than a new extension, so that covers the fallback. */
  if (carrier->carriage == FLOWSIG_CARRIAGE_EXTENSION)
    return flowsig_form_overhead (
        style_for_new_extension (carrier)->added_form, proof_size);
  return flowsig_form_overhead (carrier->carriage == FLOWSIG_CARRIAGE_TRAILER
          ? FLOWSIG_FORM_TRAILER
          : FLOWSIG_FORM_DETACHED,
      proof_size);
}

static guint8 *
open_trailer (FlowsigMessage *message, gsize proof_size)
{
  if (message->head->len == 0)
    write_app_prefix (&message->body, proof_size,
        flowsig_byte_array_grow (message->tail, app_prefix_size (proof_size)));
  else
    message->head->data[0] &= ~FLOWSIG_RTP_PADDING_BIT;

  guint8 *to =
      flowsig_byte_array_grow (message->tail, proof_size + TRAILER_END_SIZE);
  flowsig_write_be (to + proof_size, LENGTH_SIZE, proof_size);
  memcpy (to + proof_size + LENGTH_SIZE, trailer_magic, sizeof trailer_magic);
  return to;
}

/* Returns where the first element's value goes. */
static guint8 *
open_elements (GByteArray *head, FlowsigForm form, gsize proof_size)
{
  const ElementStyle *style =
      element_style (form <= FLOWSIG_FORM_ONE_BYTE_ADDED);
  gsize data_offset = flowsig_rtp_extension_offset (head->data[0]) + WORD;
  gsize added = form == style->added_form ? WORD : 0;
  guint8 *to =
      flowsig_byte_array_grow (head, added + elements_size (style, proof_size));

  if (added) {
    head->data[0] |= FLOWSIG_RTP_EXTENSION_BIT;
    flowsig_write_be (to, 2, style->profile);
  }
  memset (head->data + head->len - WORD, 0, WORD);
  write_extension_length (head, data_offset);
  return to + added + style->header_size;
}

guint8 *
flowsig_carriage_open (
    FlowsigMessage *message, FlowsigForm form, gsize proof_size)
{
  return flowsig_form_get_carriage (form) == FLOWSIG_CARRIAGE_TRAILER
      ? open_trailer (message, proof_size)
      : open_elements (message->head, form, proof_size);
}

/* Moves the values apart, last first, and writes a header before each. */
static inline void
close_elements (
    const ElementStyle *style, guint id, guint8 *proof, gsize proof_size)
{
  for (gsize i = count_elements (style, proof_size); i-- > 0;) {
    gsize offset = i * style->max_value_size;
    gsize size = MIN (style->max_value_size, proof_size - offset);
    guint8 *value = proof + offset + i * style->header_size;

    if (i > 0)
      memmove (value, proof + offset, size);
    if (style == &two_byte_style)
      value[-2] = (guint8) id;
    value[-1] =
        (guint8) (style == &two_byte_style ? size : id << 4 | (size - 1));
  }
}

void
flowsig_carriage_close (
    FlowsigForm form, guint id, guint8 *proof, gsize proof_size)
{
  if (flowsig_form_get_carriage (form) == FLOWSIG_CARRIAGE_EXTENSION)
    close_elements (element_style (form <= FLOWSIG_FORM_ONE_BYTE_ADDED), id,
        proof, proof_size);
}

void
flowsig_carriage_attach (FlowsigMessage *message, FlowsigForm form, guint id,
    const GByteArray *proof)
{
  guint8 *room = flowsig_carriage_open (message, form, proof->len);

  flowsig_copy (room, proof->data, proof->len);
  flowsig_carriage_close (form, id, room, proof->len);
}

/* `original` ends where the proof starts, and loses the prefix. */
static gboolean
remove_app_prefix (FlowsigRange *original, gsize proof_size)
{
  guint8 expected[APP_HEADER_SIZE + WORD];
  guint8 found[APP_HEADER_SIZE + WORD];
  gsize size = app_prefix_size (proof_size);

  if (original->size < FLOWSIG_RTCP_MIN_SIZE + size)
    return FALSE;
  write_app_prefix (original, proof_size, expected);
  flowsig_range_copy (*original, original->size - size, size, found);
  original->size -= size;
  return memcmp (found, expected, size) == 0;
}

static gboolean
detach_trailer (
    FlowsigMessage *message, GByteArray *storage, FlowsigProof *proof)
{
  GByteArray *head = message->head;
  gboolean is_rtcp = head->len == 0;
  FlowsigRange original = message->body;
  guint8 length[LENGTH_SIZE] = { 0 };

  if (original.size < TRAILER_END_SIZE ||
      (!is_rtcp && head->data[0] & FLOWSIG_RTP_PADDING_BIT))
    return FALSE;
  original.size -= TRAILER_END_SIZE;
  flowsig_range_copy (message->body, original.size, sizeof length, length);
  gsize size = flowsig_read_be (length, sizeof length);
  if (size == 0 || size > original.size)
    return FALSE;

  original.size -= size;
  flowsig_range_copy (message->body, original.size, size,
      flowsig_byte_array_grow (storage, size));
  if (!flowsig_proof_parse (proof, storage->data, size) ||
      proof->form < FLOWSIG_FORM_TRAILER ||
      is_rtcp != (proof->form == FLOWSIG_FORM_RTCP) ||
      (is_rtcp && !remove_app_prefix (&original, size)) ||
      head->len + original.size > FLOWSIG_RTP_MAX_SIZE)
    return FALSE;

  message->body = original;
  if (proof->form == FLOWSIG_FORM_TRAILER_PADDED)
    head->data[0] |= FLOWSIG_RTP_PADDING_BIT;
  return TRUE;
}

/* Joins the pieces from the walk's element on. Only the layout that
 * close_elements() writes is accepted, since none of it is hashed. */
static gboolean
join_elements (
    FlowsigWalk *walk, const ElementStyle *style, GByteArray *storage)
{
  guint id = walk->id;
  guint8 *to =
      flowsig_byte_array_grow (storage, walk->head->len - walk->offset);
  gsize end;
  gboolean more;

  do {
    gboolean full = walk->value_size == style->max_value_size;

    if (walk->value_size == 0)
      return FALSE;
    flowsig_copy (to, walk->head->data + walk->value_offset, walk->value_size);
    to += walk->value_size;
    end = walk->next;
    more = flowsig_walk_next (walk);
    if (more && (!full || walk->id != id || walk->offset != end))
      return FALSE;
  } while (more);

  flowsig_byte_array_shrink (storage, (gsize) (to - storage->data));
  return walk->next == walk->head->len && walk->next - end < WORD;
}

static gboolean
detach_elements (FlowsigMessage *message, FlowsigWalk *walk,
    GByteArray *storage, FlowsigProof *proof)
{
  const ElementStyle *style =
      element_style (walk->elements == FLOWSIG_ELEMENTS_ONE_BYTE);
  GByteArray *head = message->head;
  gsize start = walk->offset;
  gsize head_size = (start + WORD - 1) / WORD * WORD;

  /* Off a word, a relay has dropped all of the padding that ended the
   * original's extension. That is put back, and hashed. */
  if ((start < head_size && walk->padding > 0) ||
      !join_elements (walk, style, storage) ||
      !flowsig_proof_parse (proof, storage->data, storage->len))
    return FALSE;

  gboolean added = proof->form == style->added_form;
  if (added) {
    if (head_size != walk->data_offset || walk->profile != style->profile)
      return FALSE;
    head_size -= WORD;
  } else if (proof->form != style->form) {
    return FALSE;
  }
  if (head_size + message->body.size > FLOWSIG_RTP_MAX_SIZE)
    return FALSE;

  flowsig_byte_array_shrink (head, head_size);
  if (added) {
    head->data[0] &= ~FLOWSIG_RTP_EXTENSION_BIT;
  } else {
    memset (head->data + start, 0, head_size - start);
    write_extension_length (head, walk->data_offset);
  }
  return TRUE;
}

FlowsigFound
flowsig_carriage_detach (
    FlowsigMessage *message, guint id, GByteArray *storage, FlowsigProof *proof)
{
  gboolean detached;

  flowsig_byte_array_shrink (storage, 0);
  if (ends_with_magic (&message->body)) {
    detached = detach_trailer (message, storage, proof);
  } else if (message->head->len == 0) {
    return FLOWSIG_FOUND_NOTHING;
  } else {
    FlowsigWalk walk;

    flowsig_walk_init (&walk, message->head);
    if (!flowsig_walk_find (&walk, id))
      return FLOWSIG_FOUND_NOTHING;
    detached = detach_elements (message, &walk, storage, proof);
  }
  return detached ? FLOWSIG_FOUND_PROOF : FLOWSIG_FOUND_MALFORMED;
}

guint
flowsig_carriage_guess_id (const FlowsigMessage *message)
{
  guint id = FLOWSIG_DEFAULT_EXTENSION_ID;
  FlowsigWalk walk;

  if (message->head->len == 0)
    return id;
  for (flowsig_walk_init (&walk, message->head); flowsig_walk_next (&walk);)
    id = walk.id;
  return id;
}
