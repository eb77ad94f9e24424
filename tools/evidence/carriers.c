/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "evidence/carriers.h"

#include "base/bytes.h"
#include "capture/flow.h"

#define MAX_CARRIED_BLOCKS 65536
#define MAX_KEPT_BYTES ((gsize) 8 * 1024 * 1024)
#define BOOKKEEPING_SIZE 1024

/* One or more carriers of a block. */
typedef struct
{
  BlockName block;
  Stream *stream;
  Finding finding;
} Group;

typedef struct
{
  Group group;
  FlowsigPacket *packet;
  FlowsigSlice bytes;
} Waiting;

/* A block with carriers that a player could see. */
typedef struct
{
  BlockName name;
  /* Its carriers wait until it has one. */
  FlowsigPacket *authentic;
  GArray *waiting;
  gsize memory;
} Block;

struct _Carriers
{
  FindingsUsed *used;
  GHashTable *groups;
  GHashTable *blocks;
  /* Oldest first. */
  GQueue by_age;
  gsize memory;
};

static void
waiting_clear (gpointer waiting)
{
  flowsig_packet_unref (((Waiting *) waiting)->packet);
}

static void
block_free (gpointer data)
{
  Block *block = data;

  g_clear_pointer (&block->authentic, flowsig_packet_unref);
  g_array_unref (block->waiting);
  g_free (block);
}

Carriers *
carriers_new (FindingsUsed *used)
{
  return g_memdup2 (&(Carriers){ used,
                        g_hash_table_new_full (
                            block_name_hash, block_name_equal, g_free, NULL),
                        g_hash_table_new_full (block_name_hash,
                            block_name_equal, block_free, NULL) },
      sizeof (Carriers));
}

void
carriers_free (Carriers *self)
{
  g_hash_table_unref (self->groups);
  g_hash_table_unref (self->blocks);
  g_queue_clear (&self->by_age);
  g_free (self);
}

static void
report (Carriers *self, Group group, Kind kind)
{
  group.finding.kind = kind;
  group.stream->counts[kind] += group.finding.count;
  stream_add_finding (group.stream, self->used, &group.finding);
}

static gboolean
is_as_sent (const Waiting *carrier, const FlowsigPacket *authentic)
{
  g_autoptr (GBytes) proved =
      flowsig_packet_dup_proved_carrier (carrier->packet, authentic);
  const guint8 *data = carrier->bytes.data;

  return proved && g_bytes_get_size (proved) == carrier->bytes.size &&
      memcmp (
          (const guint8 *) g_bytes_get_data (proved, NULL) + RTP_HEADER_SIZE,
          data + RTP_HEADER_SIZE, carrier->bytes.size - RTP_HEADER_SIZE) == 0;
}

static void
settle (Carriers *self, Block *block)
{
  for (guint i = 0; i < block->waiting->len; i++) {
    const Waiting *carrier = &g_array_index (block->waiting, Waiting, i);

    if (!block->authentic || !is_as_sent (carrier, block->authentic))
      report (self, carrier->group,
          block->authentic ? KIND_ALTERED : KIND_UNPROVED);
  }
  g_array_set_size (block->waiting, 0);
}

static void
limit_memory (Carriers *self, gsize room)
{
  while (self->memory > room) {
    Block *block = g_queue_pop_head (&self->by_age);

    settle (self, block);
    self->memory -= block->memory;
    g_hash_table_remove (self->blocks, block);
  }
}

static void
charge (Carriers *self, Block *block, const Datagram *datagram)
{
  block->memory += datagram->payload.size + BOOKKEEPING_SIZE;
  self->memory += datagram->payload.size + BOOKKEEPING_SIZE;
  limit_memory (self, MAX_KEPT_BYTES);
}

/* NULL unless the packet's proof lies where a player finds its payload. */
static Block *
get_block (Carriers *self, BlockName name, const FlowsigPacket *packet,
    const Datagram *datagram)
{
  if (flowsig_packet_get_carriage (packet) != FLOWSIG_CARRIAGE_TRAILER &&
      !datagram->is_joined)
    return NULL;

  Block *block = g_hash_table_lookup (self->blocks, &name);
  if (!block) {
    block = g_new (Block, 1);
    *block =
        (Block){ name, NULL, g_array_new (FALSE, FALSE, sizeof (Waiting)) };
    g_array_set_clear_func (block->waiting, waiting_clear);
    g_hash_table_add (self->blocks, block);
    g_queue_push_tail (&self->by_age, block);
  }
  return block;
}

static void
add_to_group (Carriers *self, const Group *carrier)
{
  Group *group = g_hash_table_lookup (self->groups, carrier);

  if (group) {
    group->finding.count++;
    group->finding.last_frame = carrier->finding.last_frame;
    return;
  }
  if (g_hash_table_size (self->groups) == MAX_CARRIED_BLOCKS)
    g_hash_table_remove_all (self->groups);
  g_hash_table_add (self->groups, g_memdup2 (carrier, sizeof *carrier));
}

void
carriers_add (Carriers *self, Stream *stream, FlowsigPacket *packet,
    const Datagram *datagram, const Finding *finding)
{
  Place place;

  place_of (packet, &place);
  place.block.counter = (guint32) flowsig_packet_get_share_counter (packet);

  Waiting carrier = { { place.block, stream, *finding }, packet,
    datagram->payload };
  Block *block = get_block (self, place.block, packet, datagram);
  stream->carriers++;
  add_to_group (self, &carrier.group);
  if (block && !block->authentic) {
    flowsig_packet_ref (packet);
    g_array_append_val (block->waiting, carrier);
    charge (self, block, datagram);
  } else if (block && !is_as_sent (&carrier, block->authentic)) {
    report (self, carrier.group, KIND_ALTERED);
  }
}

void
carriers_prove (Carriers *self, FlowsigPacket *packet, const Datagram *datagram)
{
  Place place;

  place_of (packet, &place);

  Block *block = g_hash_table_lookup (self->blocks, &place.block);
  if (!block)
    block = get_block (self, place.block, packet, datagram);
  if (!block || block->authentic)
    return;
  block->authentic = flowsig_packet_ref (packet);
  settle (self, block);
  charge (self, block, datagram);
}

void
carriers_blame (Carriers *self, const BlockName *name)
{
  const Group *group = g_hash_table_lookup (self->groups, name);
  Block *block = g_hash_table_lookup (self->blocks, name);

  if (!group)
    return;
  report (self, *group, KIND_ALTERED);
  g_hash_table_remove (self->groups, name);
  if (block)
    g_array_set_size (block->waiting, 0);
}

void
carriers_close (Carriers *self)
{
  limit_memory (self, 0);
}
