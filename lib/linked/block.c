/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "linked/onetime.h"
#include "linked/recovery.h"

/* A hash, its flag, and a generous share of the graph. */
#define MEMORY_PER_PACKET 80

static gboolean
learn (FlowsigLinkedBlock *linked, guint bearer, FlowsigSlice hashes)
{
  FlowsigSources sources = flowsig_graph_get_sources (linked->graph, bearer);
  gsize size = linked->block->header.hash_size;

  if (hashes.size < sources.count * size)
    return FALSE;
  for (guint i = 0; i < sources.count; i++) {
    guint index = sources.indexes[i];

    if (!linked->known[index])
      memcpy (&linked->hashes[index], (const guint8 *) hashes.data + i * size,
          size);
    linked->known[index] = TRUE;
  }
  return TRUE;
}

FlowsigLinkedBlock *
flowsig_linked_block_open (const FlowsigRecord *record, FlowsigSlice padded,
    FlowsigKey *key, const gchar *context)
{
  guint count = record->header.count;
  FlowsigSalt salt;
  FlowsigDigest root;

  flowsig_record_salt (record, key->fingerprint, context, &salt);
  flowsig_record_root (record, &salt, &root);
  FlowsigBlock *block = flowsig_block_open_linked (
      key, &record->header, &salt, &root, record->signature);
  if (!block)
    return NULL;

  FlowsigLinkedBlock *linked = g_new (FlowsigLinkedBlock, 1);
  *linked = (FlowsigLinkedBlock){
    .block = block,
    .memory = block->memory + padded.size + (gsize) count * MEMORY_PER_PACKET,
    .graph =
        flowsig_graph_new (record->header.mode, &record->parameters, count),
    .record = g_bytes_new (padded.data, flowsig_record_size (record)),
    .hashes = g_new (FlowsigDigest, count),
    .known = g_new0 (gboolean, count),
  };
  if (!learn (linked, FLOWSIG_GRAPH_RECORD, record->hashes))
    g_clear_pointer (&linked, flowsig_linked_block_free);
  return linked;
}

void
flowsig_linked_block_free (FlowsigLinkedBlock *linked)
{
  flowsig_block_unref (linked->block);
  flowsig_graph_free (linked->graph);
  g_bytes_unref (linked->record);
  g_free (linked->hashes);
  g_free (linked->known);
  g_free (linked);
}

gboolean
flowsig_linked_block_check (FlowsigLinkedBlock *linked, FlowsigPacket *packet)
{
  const FlowsigHeader *header = &linked->block->header;
  const FlowsigSalt *salt = &linked->block->salt;
  const FlowsigProof *proof = &packet->proof;
  FlowsigLink link;
  FlowsigDigest hash;

  if (proof->index >= header->count || !linked->known[proof->index] ||
      proof->header.mode != header->mode ||
      proof->header.hash_size != header->hash_size ||
      !flowsig_link_parse (&link, packet))
    return FALSE;

  flowsig_link_hash (&link, packet, header, salt, &hash);
  if (link.one_time_signature) {
    const FlowsigDigest message = hash;

    flowsig_one_time_recover (
        salt, proof->index, &message, link.one_time_signature, &hash);
  }
  /* No hash can cover a share of its own block's record. */
  return memcmp (&hash, &linked->hashes[proof->index], header->hash_size) ==
      0 &&
      (link.code.size == 0 || link.back > 0 ||
          flowsig_link_has_share_of (
              &link, flowsig_slice_of (linked->record))) &&
      learn (linked, proof->index,
          (FlowsigSlice){ link.hashes, link.n_hashes * header->hash_size });
}
