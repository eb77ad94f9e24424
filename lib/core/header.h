/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a block says about itself. docs/wire-format.md defines each member. */
#pragma once

#include "base/bytes.h"

#include <flowsig/signer.h>

#define FLOWSIG_SHORT_HASH_SIZE 16
#define FLOWSIG_NONCE_SIZE 16
#define FLOWSIG_PREVIEW_SIZE 2

typedef enum
{
  FLOWSIG_MODE_TREE = 1,
  FLOWSIG_MODE_STAR,
  FLOWSIG_MODE_SAIDA,
  FLOWSIG_MODE_EMSS,
  FLOWSIG_MODE_AUGMENTED_CHAIN,
  FLOWSIG_MODE_PIGGYBACK,
  FLOWSIG_MODE_HASH_CHAIN,
  FLOWSIG_MODE_ONE_TIME_CHAIN,
} FlowsigMode;

/* In a linked mode, a packet is proved with the help of others. */
static inline gboolean
flowsig_mode_is_linked (FlowsigMode mode)
{
  return mode >= FLOWSIG_MODE_SAIDA && mode <= FLOWSIG_MODE_ONE_TIME_CHAIN;
}

typedef struct
{
  guint8 ids[FLOWSIG_MAX_MUTABLE_EXTENSIONS];
  guint n_ids;
} FlowsigMutableIds;

typedef struct
{
  FlowsigMode mode;
  guint degree;
  gsize hash_size;
  guint count;
  guint32 key_hint;
  guint32 instance;
  guint32 counter;
  gint64 time_ms;
  guint8 nonce[FLOWSIG_NONCE_SIZE];
  guint8 preview[FLOWSIG_PREVIEW_SIZE];
  FlowsigMutableIds mutable_ids;
} FlowsigHeader;
