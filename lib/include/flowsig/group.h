/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <flowsig/keyring.h>
#include <flowsig/packet.h>

G_BEGIN_DECLS

/**
 * FLOWSIG_GROUP_MAX_MEMBERS:
 *
 * The most members that a group can have.
 */
#define FLOWSIG_GROUP_MAX_MEMBERS 128

/**
 * FLOWSIG_EPOCH_ID_SIZE:
 *
 * The bytes that flowsig_epoch_get_id() gives.
 */
#define FLOWSIG_EPOCH_ID_SIZE 32

/**
 * FlowsigGroupProtocol:
 * @FLOWSIG_GROUP_PROTOCOL_TGDH: Diffie-Hellman over a balanced tree
 * @FLOWSIG_GROUP_PROTOCOL_STR: the same over a tree that only grows upwards
 * @FLOWSIG_GROUP_PROTOCOL_GDH: group Diffie-Hellman, with a list of partial
 * keys
 * @FLOWSIG_GROUP_PROTOCOL_CKD: one member chooses the secret, and sends it to
 *   each of the others
 * @FLOWSIG_GROUP_PROTOCOL_BD: Burmester and Desmedt's two rounds of broadcasts
 *
 * How a group agrees on its secret. All members must use the same.
 */
typedef enum
{
  FLOWSIG_GROUP_PROTOCOL_TGDH,
  FLOWSIG_GROUP_PROTOCOL_STR,
  FLOWSIG_GROUP_PROTOCOL_GDH,
  FLOWSIG_GROUP_PROTOCOL_CKD,
  FLOWSIG_GROUP_PROTOCOL_BD,
} FlowsigGroupProtocol;

/**
 * FlowsigEpoch:
 *
 * A group's members and their secret, from one change to the next. It never
 * changes, so threads may share it. The last reference wipes the secret.
 */
typedef struct _FlowsigEpoch FlowsigEpoch;

#define FLOWSIG_TYPE_EPOCH (flowsig_epoch_get_type ())
FLOWSIG_API GType flowsig_epoch_get_type (void);

FLOWSIG_API FlowsigEpoch *flowsig_epoch_ref (FlowsigEpoch *epoch);
FLOWSIG_API void flowsig_epoch_unref (FlowsigEpoch *epoch);

FLOWSIG_API guint64 flowsig_epoch_get_number (const FlowsigEpoch *epoch);
FLOWSIG_API const guint8 *flowsig_epoch_get_id (const FlowsigEpoch *epoch);
FLOWSIG_API guint flowsig_epoch_get_size (const FlowsigEpoch *epoch);
FLOWSIG_API FlowsigKey *flowsig_epoch_get_member (
    const FlowsigEpoch *epoch, guint index);
FLOWSIG_API guint flowsig_epoch_get_own_index (const FlowsigEpoch *epoch);
FLOWSIG_API GBytes *flowsig_epoch_derive (const FlowsigEpoch *epoch,
    guint sender, GBytes *purpose, gsize size, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (FlowsigEpoch, flowsig_epoch_unref)

/**
 * FlowsigGroup:
 *
 * One member's side of a group key agreement. It does no I/O: a transport gives
 * it views and messages, in the same order at every member, and multicasts what
 * it pops to all of them, the sender included. Use it from one thread at a
 * time.
 */
#define FLOWSIG_TYPE_GROUP (flowsig_group_get_type ())
FLOWSIG_API
G_DECLARE_FINAL_TYPE (FlowsigGroup, flowsig_group, FLOWSIG, GROUP, GObject)

FLOWSIG_API FlowsigGroup *flowsig_group_new (const gchar *name,
    FlowsigGroupProtocol protocol, FlowsigKey *key, FlowsigKeyring *keyring,
    guint64 address, GError **error);

FLOWSIG_API void flowsig_group_set_keyring (
    FlowsigGroup *group, FlowsigKeyring *keyring, gint64 now);
FLOWSIG_API void flowsig_group_set_view (FlowsigGroup *group,
    const guint64 *addresses, guint n_addresses, gint64 now);
FLOWSIG_API void flowsig_group_refresh (FlowsigGroup *group, gint64 now);

FLOWSIG_API FlowsigVerdict flowsig_group_push (
    FlowsigGroup *group, guint64 sender, GBytes *message, gint64 now);
FLOWSIG_API GBytes *flowsig_group_pop (FlowsigGroup *group, GError **error);

FLOWSIG_API gint64 flowsig_group_get_deadline (FlowsigGroup *group);
FLOWSIG_API void flowsig_group_expire (FlowsigGroup *group, gint64 now);

FLOWSIG_API FlowsigEpoch *flowsig_group_get_epoch (FlowsigGroup *group);
FLOWSIG_API FlowsigEpoch *flowsig_group_get_next_epoch (FlowsigGroup *group);
FLOWSIG_API const gchar *flowsig_group_get_problem (FlowsigGroup *group);

G_END_DECLS
