/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Signs the RTP among a capture's frames, and keeps them in their order. */
#pragma once

#include "capture/leftovers.h"
#include "capture/record.h"
#include "capture/writer.h"

typedef struct
{
  FlowsigKey *key;
  gchar *context;
  gint period;
  gint max_block_size;
  gint extension_id;
  gint hash_size;
  FlowsigCarriage carriage;
  FlowsigChaining chaining;
  gint expected_loss;
  /* Known to be RTP; may be NULL. */
  GHashTable *ports;
} SignSettings;

/* What became of a datagram that starts as RTP does. */
typedef enum
{
  FATE_SIGNED,
  /* Those of the signed that left their tunnel or datagram. */
  FATE_UNWRAPPED,
  FATE_RTCP,
  /* Nothing showed its flow to be RTP. */
  FATE_STRAY,
  /* The rest are RTP, and yet were left as they are. */
  FATE_TRUNCATED,
  FATE_TOO_LARGE,
  FATE_MALFORMED,
  FATE_SIGNED_BEFORE,
  FATE_ENTANGLED,
  /* It was written before its flow was known, or its last fragment came. */
  FATE_TOO_EARLY,
  N_FATES,
} Fate;

typedef struct _Signing Signing;

/* Borrows its arguments, and counts into `tallies`. */
Signing *signing_new (const SignSettings *settings, CaptureWriter *writer,
    Stretches tallies[N_FATES]);
void signing_free (Signing *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Signing, signing_free)

gboolean signing_add (Signing *self, const Record *record, GError **error);
gboolean signing_finish (Signing *self, GError **error);
