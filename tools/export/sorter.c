/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/sorter.h"

#define N_SEQS 65536

void
sorted_free (Sorted *packet)
{
  g_bytes_unref (packet->data);
  g_free (packet);
}

static gint
compare (gconstpointer a, gconstpointer b, gpointer unused)
{
  const Sorted *one = a, *other = b;

  if (one->feed != other->feed)
    return one->feed->index < other->feed->index ? -1 : 1;
  return (one->number > other->number) - (one->number < other->number);
}

Sorter
sorter_new (guint rate)
{
  return (Sorter){ rate,
    g_tree_new_full (compare, NULL, (GDestroyNotify) sorted_free, NULL),
    g_hash_table_new_full (NULL, NULL, NULL, g_free) };
}

void
sorter_clear (Sorter *self)
{
  g_tree_unref (self->waiting);
  g_hash_table_unref (self->highest);
}

/* Between packets more than a second apart, the sender may have restarted or
 * the numbers wrapped, so the order of signing says which is the later. */
static gint64
unwrap (const Sorter *self, const Sorted *packet, const Sorted *highest)
{
  gint advance = (gint16) (packet->rtp.seq - highest->rtp.seq);
  gint64 step = (gint32) (packet->rtp.timestamp - highest->rtp.timestamp);
  gboolean is_later = packet->position > highest->position;

  if (ABS (step) > self->rate && is_later != (advance > 0))
    advance += is_later ? N_SEQS : -N_SEQS;
  return highest->number + advance;
}

gboolean
sorter_push (Sorter *self, Sorted *packet)
{
  const Sorted *highest = g_hash_table_lookup (self->highest, packet->feed);

  packet->number = highest ? unwrap (self, packet, highest) : 0;
  if (!highest || packet->number > highest->number)
    g_hash_table_insert (self->highest, (gpointer) packet->feed,
        g_memdup2 (packet, sizeof *packet));
  if (self->last.feed && compare (packet, &self->last, NULL) <= 0) {
    self->n_late++;
    return FALSE;
  }
  if (g_tree_lookup_node (self->waiting, packet))
    return FALSE;
  g_bytes_ref (packet->data);
  g_tree_insert (self->waiting, g_memdup2 (packet, sizeof *packet), NULL);
  return TRUE;
}

Sorted *
sorter_pop (Sorter *self)
{
  Sorted *packet = g_tree_node_key (g_tree_node_first (self->waiting));

  g_tree_steal (self->waiting, packet);
  self->last = *packet;
  return packet;
}
