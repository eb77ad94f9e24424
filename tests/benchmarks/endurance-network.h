/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A network that loses, delays, copies and alters packets, and replays old
 * ones. It steps a millisecond at a time. */
#pragma once

#include "../../tools/simulate/loss.h"
#include "endurance-model.h"

#define NETWORK_MAX_DELAY 4096
#define NETWORK_RECORDINGS 4096

typedef struct
{
  GList link;
  /* NULL for a carrier. */
  ModelBlock *block;
  guint index;
  gboolean is_forged;
  /* Too late to count on the packets around it. */
  gboolean is_late;
  gsize size;
  guint8 data[];
} Datagram;

/* What lies between one sender and the receiver. */
typedef struct
{
  Loss loss;
  guint delay;
  /* The bytes at the end of a packet that a forger may alter, or 0 for all. */
  gsize exposed;
} Path;

/* Starts as zeros, but for `random`. */
typedef struct
{
  GRand *random;
  gint64 now;
  GQueue due[NETWORK_MAX_DELAY];
  Datagram *recordings[NETWORK_RECORDINGS];
  guint next_recording;
  guint64 lost, reordered, copied;
} Network;

/* Takes the datagram. FALSE if it will be lost or late. */
gboolean network_send (Network *network, Path *path, Datagram *datagram);

/* The next one that is due now, to g_free(), or NULL. */
Datagram *network_receive (Network *network);

void network_clear (Network *network);
