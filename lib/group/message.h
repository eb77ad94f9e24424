/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A group's messages, as docs/conferences.md defines them. */
#pragma once

#include "group/protocol.h"

#define FLOWSIG_MAX_GROUP_MESSAGE_SIZE 65535
#define FLOWSIG_MAX_VETOES 1024
#define FLOWSIG_ADDRESS_SIZE 8

typedef enum
{
  FLOWSIG_GROUP_HELLO = 1,
  FLOWSIG_GROUP_STEP,
  FLOWSIG_GROUP_CONFIRMATION,
} FlowsigGroupMessageType;

/* Opens an attempt to agree. */
typedef struct
{
  guint protocol;
  FlowsigDigest view;
  guint32 attempt;
  /* Attempts keep failing at the sender. */
  gboolean is_stuck;
  FlowsigDigest fingerprint;
  /* One for the sender's whole life, and one for this hello alone. */
  guint8 instance[16];
  guint8 nonce[16];
  guint64 epoch_number;
  /* Zeros if the sender has no state to go on from. */
  FlowsigDigest epoch_id;
} FlowsigHello;

typedef struct
{
  FlowsigGroupMessageType type;
  FlowsigHello hello;

  /* In the other types: how many messages the sender has sent in this run, how
   * many steps it has heard, and its transcript after those. */
  guint sequence;
  guint heard;
  FlowsigDigest transcript;

  /* In a hello, the addresses that the sender refuses. */
  FlowsigSlice body;

  /* Only once parsed. */
  FlowsigSlice signed_part;
  FlowsigSlice signature;
} FlowsigGroupMessage;

/* All but the signature. */
GByteArray *flowsig_group_message_write (const FlowsigGroupMessage *message);

/* The message borrows from `bytes`. */
gboolean flowsig_group_message_parse (
    FlowsigGroupMessage *message, FlowsigSlice bytes) G_GNUC_WARN_UNUSED_RESULT;

/* What is signed: it binds the message to its group and its sender's address.
 */
void flowsig_group_message_digest (FlowsigDigest *digest, const gchar *group,
    guint64 sender, FlowsigSlice signed_part);

/* Appends the signature. */
gboolean flowsig_group_message_sign (GByteArray *message, const gchar *group,
    guint64 sender, const FlowsigKey *key, GError **error)
    G_GNUC_WARN_UNUSED_RESULT;
gboolean flowsig_group_message_verify (const FlowsigGroupMessage *message,
    const FlowsigDigest *digest, const FlowsigKey *key)
    G_GNUC_WARN_UNUSED_RESULT;
