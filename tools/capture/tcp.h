/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Puts TCP segments in order, in bounded memory. */
#pragma once

#include "capture/leftovers.h"

typedef struct _Connections Connections;

/* Borrows both, for each connection's Deframer. */
Connections *connections_new (Leftovers *leftovers, GQueue *packets);
void connections_free (Connections *self);

/* Takes the segment's `n_frames`. */
void connections_add (
    Connections *self, const Datagram *segment, guint32 seq, gboolean is_syn);

/* For the end of the recording. FALSE if there was none left. */
gboolean connections_close_one (Connections *self);
