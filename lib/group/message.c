/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "group/message.h"

#include "key/key-private.h"

#define VERSION 1

/* Its label keeps a message's signature apart from a block's. */
typedef struct
{
  gchar label[sizeof "flowsig group"];
  FlowsigDigest digest;
} Statement;

G_STATIC_ASSERT (sizeof (Statement) == 14 + FLOWSIG_DIGEST_SIZE);

GByteArray *
flowsig_group_message_write (const FlowsigGroupMessage *message)
{
  const FlowsigHello *hello = &message->hello;
  GByteArray *to = g_byte_array_new ();

  flowsig_append_number (to, 1, VERSION);
  flowsig_append_number (to, 1, message->type);
  if (message->type == FLOWSIG_GROUP_HELLO) {
    flowsig_append_number (to, 1, hello->protocol);
    flowsig_append (to, &hello->view, sizeof hello->view);
    flowsig_append_number (to, 4, hello->attempt);
    flowsig_append_number (to, 1, (guint) hello->is_stuck);
    flowsig_append (to, &hello->fingerprint, sizeof hello->fingerprint);
    flowsig_append (to, hello->instance, sizeof hello->instance);
    flowsig_append (to, hello->nonce, sizeof hello->nonce);
    flowsig_append_number (to, 8, hello->epoch_number);
    flowsig_append (to, &hello->epoch_id, sizeof hello->epoch_id);
  } else {
    flowsig_append_number (to, 2, message->sequence);
    flowsig_append_number (to, 2, message->heard);
    flowsig_append (to, &message->transcript, sizeof message->transcript);
  }
  flowsig_append_number (to, 2, message->body.size);
  flowsig_append (to, message->body.data, message->body.size);
  return to;
}

static void
read_hello (FlowsigHello *hello, FlowsigCursor *cursor)
{
  hello->protocol = (guint) flowsig_cursor_number (cursor, 1);
  flowsig_cursor_copy (cursor, &hello->view, sizeof hello->view);
  hello->attempt = (guint32) flowsig_cursor_number (cursor, 4);
  hello->is_stuck = (gboolean) flowsig_cursor_number (cursor, 1);
  flowsig_cursor_copy (cursor, &hello->fingerprint, sizeof hello->fingerprint);
  flowsig_cursor_copy (cursor, hello->instance, sizeof hello->instance);
  flowsig_cursor_copy (cursor, hello->nonce, sizeof hello->nonce);
  hello->epoch_number = flowsig_cursor_number (cursor, 8);
  flowsig_cursor_copy (cursor, &hello->epoch_id, sizeof hello->epoch_id);
}

gboolean
flowsig_group_message_parse (FlowsigGroupMessage *message, FlowsigSlice bytes)
{
  FlowsigCursor cursor = { bytes };

  if (bytes.size > FLOWSIG_MAX_GROUP_MESSAGE_SIZE ||
      flowsig_cursor_number (&cursor, 1) != VERSION)
    return FALSE;

  *message = (FlowsigGroupMessage){
    .type = (FlowsigGroupMessageType) flowsig_cursor_number (&cursor, 1)
  };
  if (message->type == FLOWSIG_GROUP_HELLO) {
    read_hello (&message->hello, &cursor);
  } else if (message->type == FLOWSIG_GROUP_STEP ||
      message->type == FLOWSIG_GROUP_CONFIRMATION) {
    message->sequence = (guint) flowsig_cursor_number (&cursor, 2);
    message->heard = (guint) flowsig_cursor_number (&cursor, 2);
    flowsig_cursor_copy (
        &cursor, &message->transcript, sizeof message->transcript);
  } else {
    return FALSE;
  }
  message->body =
      flowsig_cursor_take (&cursor, flowsig_cursor_number (&cursor, 2));
  message->signature = cursor.rest;
  message->signed_part =
      (FlowsigSlice){ bytes.data, bytes.size - cursor.rest.size };

  return !cursor.overran && message->signature.size > 0 &&
      (message->type != FLOWSIG_GROUP_HELLO ||
          (message->hello.is_stuck <= 1 &&
              message->body.size % FLOWSIG_ADDRESS_SIZE == 0 &&
              message->body.size / FLOWSIG_ADDRESS_SIZE <= FLOWSIG_MAX_VETOES));
}

void
flowsig_group_message_digest (FlowsigDigest *digest, const gchar *group,
    guint64 sender, FlowsigSlice signed_part)
{
  guint8 address[FLOWSIG_ADDRESS_SIZE];

  flowsig_write_be (address, sizeof address, sender);
  flowsig_digest (digest, "flowsig letter", { group, strlen (group) },
      { address, sizeof address }, signed_part);
}

gboolean
flowsig_group_message_sign (GByteArray *message, const gchar *group,
    guint64 sender, const FlowsigKey *key, GError **error)
{
  Statement statement = { "flowsig group" };

  flowsig_group_message_digest (&statement.digest, group, sender,
      (FlowsigSlice){ message->data, message->len });
  return flowsig_key_sign (key, (FlowsigSlice){ &statement, sizeof statement },
      flowsig_byte_array_grow (message, key->material.signature_size), error);
}

gboolean
flowsig_group_message_verify (const FlowsigGroupMessage *message,
    const FlowsigDigest *digest, const FlowsigKey *key)
{
  const Statement statement = { "flowsig group", *digest };

  return message->signature.size == key->material.signature_size &&
      flowsig_key_verify (key, (FlowsigSlice){ &statement, sizeof statement },
          message->signature.data);
}
