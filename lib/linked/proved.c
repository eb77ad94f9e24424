/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "linked/proved.h"

#include "linked/onetime.h"
#include "key/key-private.h"

/* A hash, its flag, and a generous share of the graph. */
#define MEMORY_PER_PACKET 80

static gboolean
learn (FlowsigProved *proved, guint carrier, FlowsigSlice hashes)
{
  FlowsigSources sources = flowsig_graph_get_sources (proved->graph, carrier);
  gsize size = proved->header.hash_size;

  if (hashes.size < sources.count * size)
    return FALSE;
  for (guint i = 0; i < sources.count; i++) {
    guint index = sources.indexes[i];

    if (!proved->known[index])
      memcpy (&proved->hashes[index], (const guint8 *) hashes.data + i * size,
          size);
    proved->known[index] = TRUE;
  }
  return TRUE;
}

FlowsigProved *
flowsig_proved_new (const FlowsigRecord *record, FlowsigSlice padded,
    FlowsigKey *key, const gchar *context)
{
  guint count = record->header.count;
  guint8 statement[FLOWSIG_STATEMENT_SIZE];
  FlowsigSalt salt;

  flowsig_record_salt (record, key->fingerprint, context, &salt);
  flowsig_record_statement (record, &salt, statement);
  if (!flowsig_key_verify (key, (FlowsigSlice){ statement, sizeof statement },
          record->signature.data))
    return NULL;

  FlowsigProved *proved = g_new (FlowsigProved, 1);
  *proved = (FlowsigProved){
    .key = flowsig_key_ref (key),
    .header = record->header,
    .memory = sizeof *proved + padded.size + (gsize) count * MEMORY_PER_PACKET,
    .salt = salt,
    .graph =
        flowsig_graph_new (record->header.mode, &record->parameters, count),
    .record = g_bytes_new (padded.data, flowsig_record_size (record)),
    .hashes = g_new (FlowsigDigest, count),
    .known = g_new0 (gboolean, count),
  };
  if (!learn (proved, FLOWSIG_GRAPH_RECORD, record->hashes))
    g_clear_pointer (&proved, flowsig_proved_free);
  return proved;
}

void
flowsig_proved_free (FlowsigProved *proved)
{
  flowsig_key_unref (proved->key);
  flowsig_graph_free (proved->graph);
  g_bytes_unref (proved->record);
  g_free (proved->hashes);
  g_free (proved->known);
  g_free (proved);
}

gboolean
flowsig_proved_decides (const FlowsigProved *proved, guint index)
{
  return index >= proved->header.count || proved->known[index];
}

/* No hash can cover a share of its own block's record, so it is made again. */
static gboolean
is_own_share (
    const FlowsigProved *proved, const FlowsigLink *link, GByteArray *scratch)
{
  FlowsigSlice record = flowsig_slice_of (proved->record);
  gsize padded_size = link->code.needed * link->code.size;

  if (padded_size < record.size)
    return FALSE;
  g_byte_array_set_size (scratch, (guint) (padded_size + link->code.size));
  memcpy (scratch->data, record.data, record.size);
  memset (scratch->data + record.size, 0, padded_size - record.size);
  flowsig_code_make_share (&link->code, scratch->data, link->share.index,
      scratch->data + padded_size);
  return memcmp (scratch->data + padded_size, link->share.data,
             link->code.size) == 0;
}

gboolean
flowsig_proved_check (
    FlowsigProved *proved, const FlowsigPacket *packet, GByteArray *scratch)
{
  const FlowsigHeader *header = &proved->header;
  FlowsigProof proof;
  FlowsigLink link;
  FlowsigDigest hash;

  if (packet->index >= header->count ||
      !flowsig_proof_parse (&proof, packet->proof->data, packet->proof->len) ||
      !flowsig_link_parse (&link, &proof) ||
      proof.header.mode != header->mode ||
      proof.header.hash_size != header->hash_size)
    return FALSE;

  flowsig_packet_hash_linked (packet, header, &proved->salt,
      flowsig_link_covered_size (&link, packet->proof->len), scratch, &hash);
  if (link.one_time_signature) {
    const FlowsigDigest message = hash;

    flowsig_one_time_recover (
        &proved->salt, packet->index, &message, link.one_time_signature, &hash);
  }
  return memcmp (&hash, &proved->hashes[packet->index], header->hash_size) ==
      0 &&
      (link.code.size == 0 || link.back > 0 ||
          is_own_share (proved, &link, scratch)) &&
      learn (proved, packet->index,
          (FlowsigSlice){ link.hashes, link.n_hashes * header->hash_size });
}
