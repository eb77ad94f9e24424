/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "verify/check.h"

#include "key/key-private.h"

#include <string.h>

struct _FlowsigCheck
{
  FlowsigKey *key;
  /* Guards `level`, and is held while it rises, so no level is checked twice.
   */
  GMutex lock;
  guint level;
  guint8 signature[];
};

FlowsigCheck *
flowsig_check_new (FlowsigKey *key, const guint8 *signature, guint level)
{
  FlowsigCheck *check = g_atomic_rc_box_alloc (
      sizeof (FlowsigCheck) + key->material.signature_size);

  check->key = flowsig_key_ref (key);
  g_mutex_init (&check->lock);
  check->level = level;
  memcpy (check->signature, signature, key->material.signature_size);
  return check;
}

FlowsigCheck *
flowsig_check_ref (FlowsigCheck *check)
{
  return g_atomic_rc_box_acquire (check);
}

static void
check_clear (gpointer data)
{
  FlowsigCheck *check = data;

  flowsig_key_unref (check->key);
  g_mutex_clear (&check->lock);
}

void
flowsig_check_unref (FlowsigCheck *check)
{
  g_atomic_rc_box_release_full (check, check_clear);
}

guint
flowsig_check_get_level (FlowsigCheck *check)
{
  g_mutex_lock (&check->lock);
  guint level = check->level;
  g_mutex_unlock (&check->lock);
  return level;
}

FlowsigVerdict
flowsig_check_raise (FlowsigCheck *check, guint level)
{
  guint all = check->key->material.levels;
  guint wanted = level == 0 ? all : MIN (level, all);

  g_mutex_lock (&check->lock);
  if (check->level > 0 && check->level < wanted)
    check->level = flowsig_key_verify_levels (check->key, (FlowsigSlice){ 0 },
                       check->signature, check->level, wanted)
        ? wanted
        : 0;
  guint reached = check->level;
  g_mutex_unlock (&check->lock);

  if (reached == 0)
    return FLOWSIG_VERDICT_BAD_SIGNATURE;
  return reached == all ? FLOWSIG_VERDICT_AUTHENTIC
                        : FLOWSIG_VERDICT_PROVISIONAL;
}
