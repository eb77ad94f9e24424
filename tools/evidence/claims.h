/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A linked packet whose place was changed names a proof that does not exist, so
 * no hash can refute it. Its neighbours in the flow can. */
#pragma once

#include "capture/peek.h"

/* Counted by g_rc_box. */
typedef struct
{
  BlockName block;
  guint index;
  guint32 ssrc;
  guint16 seq;
  gboolean supported;
  gboolean contradicted;
} Claim;

/* A flow's latest claims, newest first. */
typedef struct
{
  Claim *claims[2];
} Neighbours;

void neighbours_clear (Neighbours *neighbours);
Claim *neighbours_add (
    Neighbours *neighbours, const Place *place, const guint8 *rtp);

gboolean claim_is_false (const Claim *claim);
