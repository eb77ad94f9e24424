/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A linked block whose record has verified, and the hashes known since. */
#pragma once

#include "format/packet-private.h"
#include "linked/link.h"

typedef struct
{
  FlowsigKey *key;
  FlowsigHeader header;
  gsize memory;

  FlowsigSalt salt;
  FlowsigGraph *graph;
  GBytes *record;
  FlowsigDigest *hashes;
  gboolean *known;
} FlowsigProved;

/* NULL unless the record, which came from `padded`, is signed by `key`. */
FlowsigProved *flowsig_proved_new (const FlowsigRecord *record,
    FlowsigSlice padded, FlowsigKey *key, const gchar *context);
void flowsig_proved_free (FlowsigProved *proved);

/* Whether a packet with this index can be judged now. */
gboolean flowsig_proved_decides (const FlowsigProved *proved, guint index);

/* Whether every byte of such a packet is the signer's. If so, the hashes that
 * it carries become known. */
gboolean flowsig_proved_check (FlowsigProved *proved,
    const FlowsigPacket *packet, GByteArray *scratch) G_GNUC_WARN_UNUSED_RESULT;
