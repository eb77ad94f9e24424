/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whether different runs follow each other as they were signed. */
#pragma once

#include "evidence/paths.h"

/* For g_hash_table_unref(). */
GHashTable *order_new (void);

/* FALSE if the packet is out of order. Runs are numbered from 1 as they appear.
 */
gboolean order_add (GHashTable *order, guint run, const Arrival *arrival);
