/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/pcapng.h"

#include <string.h>

#define OLD_PACKET 2
#define SIMPLE_PACKET 3
#define TIME_OFFSET 14
#define WORD 4
/* Its type, and its size at both ends. */
#define BLOCK_OVERHEAD 12
#define MAX_BLOCK_SIZE (16 * 1024 * 1024)
#define MAX_INTERFACES 4096
#define DEFAULT_TIME_UNIT 6
#define BINARY_UNIT 0x80

typedef struct
{
  gint link_type;
  gsize snap_length;
  guint64 ticks_a_second;
  gint64 offset;
} Interface;

struct _Pcapng
{
  FILE *stream;
  gboolean is_swapped;
  GArray *interfaces;
  gint link_type;
  /* What lies between a block's two sizes. */
  GByteArray *body;
  /* For a packet that has none. */
  gint64 last_time;
};

Pcapng *
pcapng_new (FILE *stream)
{
  return g_memdup2 (
      &(Pcapng){ stream, FALSE, g_array_new (FALSE, FALSE, sizeof (Interface)),
          LINK_ETHERNET, g_byte_array_new () },
      sizeof (Pcapng));
}

void
pcapng_free (Pcapng *self)
{
  g_array_unref (self->interfaces);
  g_byte_array_unref (self->body);
  g_free (self);
}

gint
pcapng_get_link_type (const Pcapng *self)
{
  return self->link_type;
}

static guint64
read_number (const Pcapng *self, const guint8 *from, gsize size)
{
  guint64 value = 0;

  for (gsize i = 0; i < size; i++)
    value = value << 8 | from[self->is_swapped ? size - 1 - i : i];
  return value;
}

static guint64
field (const Pcapng *self, gsize at, gsize size)
{
  return read_number (self, self->body->data + at, size);
}

/* These return the problem, or NULL. */
static const gchar *
read_block (Pcapng *self, const guint8 start[BLOCK_OVERHEAD], guint64 *type)
{
  if (read_number (self, start, WORD) == PCAPNG_SECTION) {
    self->is_swapped = start[8] != PCAPNG_BYTE_ORDER >> 24;
    if (read_number (self, start + 8, WORD) != PCAPNG_BYTE_ORDER)
      return "a section has no byte order";
    g_array_set_size (self->interfaces, 0);
  }

  gsize size = read_number (self, start + WORD, WORD);
  if (size < BLOCK_OVERHEAD || size > MAX_BLOCK_SIZE || size % WORD)
    return "a block's size is impossible, or over 16 MiB";
  size -= BLOCK_OVERHEAD;
  g_byte_array_set_size (self->body, (guint) (size + WORD));
  memcpy (self->body->data, start + 8, WORD);
  if (fread (self->body->data + WORD, 1, size, self->stream) < size)
    return "a block is cut off";
  if (field (self, size, WORD) != size + BLOCK_OVERHEAD)
    return "a block's two sizes differ";
  g_byte_array_set_size (self->body, (guint) size);
  *type = read_number (self, start, WORD);
  return NULL;
}

static const gchar *
add_interface (Pcapng *self)
{
  guint unit = DEFAULT_TIME_UNIT;

  if (self->body->len < 8 || self->interfaces->len == MAX_INTERFACES)
    return "an interface is incomplete, or there are more than 4096";

  Interface interface = { (gint) field (self, 0, 2), field (self, 4, 4), 1 };
  for (gsize at = 8, size; at + WORD <= self->body->len;
       at += WORD + (size + WORD - 1) / WORD * WORD) {
    size = field (self, at + 2, 2);
    if (at + WORD + size > self->body->len)
      break;
    if (field (self, at, 2) == PCAPNG_TIME_UNIT && size == 1)
      unit = self->body->data[at + WORD];
    if (field (self, at, 2) == TIME_OFFSET && size == 8)
      interface.offset = (gint32) field (self, at + WORD, 8);
  }
  for (guint i = 0; i < (unit & ~BINARY_UNIT); i++)
    if (!g_uint64_checked_mul (&interface.ticks_a_second,
            interface.ticks_a_second, unit & BINARY_UNIT ? 2 : 10))
      return "an interface's unit of time is too small";

  self->link_type =
      self->interfaces->len == 0 || interface.link_type == self->link_type
      ? interface.link_type
      : LINK_MIXED;
  g_array_append_val (self->interfaces, interface);
  return NULL;
}

static gint64
nanoseconds_of (const Interface *interface, guint64 ticks)
{
  guint64 rate = interface->ticks_a_second;
  gint64 seconds = (gint64) MIN (ticks / rate, G_MAXUINT32) + interface->offset;
  guint64 fraction = ticks % rate;

  for (; rate > G_MAXUINT32; rate /= 2)
    fraction /= 2;
  fraction = fraction * NANOSECONDS_A_SECOND / rate;
  return CLAMP (seconds, 0, G_MAXUINT32) * NANOSECONDS_A_SECOND +
      (gint64) MIN (fraction, NANOSECONDS_A_SECOND - 1);
}

static const gchar *
read_packet (Pcapng *self, guint64 type, Frame *frame)
{
  gboolean is_simple = type == SIMPLE_PACKET;
  gsize at = is_simple ? WORD : 5 * WORD;

  if (self->body->len < at)
    return "a packet's block is incomplete";

  guint64 id = is_simple ? 0 : field (self, 0, type == OLD_PACKET ? 2 : WORD);
  if (id >= self->interfaces->len)
    return "a packet names an interface that was not described";

  const Interface *interface = &g_array_index (self->interfaces, Interface, id);
  gsize wire_size = field (self, at - WORD, WORD);
  gsize size = is_simple ? wire_size : field (self, 12, WORD);
  if (is_simple && interface->snap_length > 0)
    size = MIN (size, interface->snap_length);
  if (size > self->body->len - at || size > MAX_FRAME_SIZE)
    return "a packet is larger than its block, or than 262144 bytes";
  if (!is_simple)
    self->last_time = nanoseconds_of (
        interface, field (self, 4, WORD) << 32 | field (self, 8, WORD));
  *frame = (Frame){ { self->body->data + at, size }, MAX (wire_size, size),
    self->last_time, interface->link_type };
  return NULL;
}

gboolean
pcapng_next (Pcapng *self, Frame *frame, const gchar **problem)
{
  for (*problem = NULL; !*problem;) {
    guint8 start[BLOCK_OVERHEAD];
    gsize count = fread (start, 1, sizeof start, self->stream);
    guint64 type = 0;

    if (count == 0)
      break;
    *problem = count < sizeof start ? "a block is cut off"
                                    : read_block (self, start, &type);
    if (type == PCAPNG_INTERFACE)
      *problem = add_interface (self);
    if (type == PCAPNG_PACKET || type == OLD_PACKET || type == SIMPLE_PACKET)
      return !(*problem = read_packet (self, type, frame));
  }
  return FALSE;
}
