/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Arithmetic on P-256. A scalar is a FlowsigSecret from 1 to the group's order
 * less 1. Any result may take the place of an argument. */
#pragma once

#include "group/cursor.h"
#include "group/derive.h"

#include <openssl/ec.h>

/* Uncompressed, or zeros for the identity. */
typedef struct
{
  guint8 data[65];
} FlowsigPoint;

FLOWSIG_DEFINE_WIPE (FlowsigPoint, flowsig_point_wipe)

typedef struct
{
  EC_GROUP *group;
  /* Set by any failure, after which results mean nothing and must not leave. */
  gboolean failed;
  /* What the literature calls exponentiations. */
  guint64 multiplications;
} FlowsigCurve;

gboolean flowsig_curve_init (FlowsigCurve *curve);
void flowsig_curve_clear (FlowsigCurve *curve);

void flowsig_scalar_random (FlowsigCurve *curve, FlowsigSecret *scalar);
void flowsig_scalar_multiply (FlowsigCurve *curve, FlowsigSecret *product,
    const FlowsigSecret *a, const FlowsigSecret *b);
void flowsig_scalar_invert (
    FlowsigCurve *curve, FlowsigSecret *inverse, const FlowsigSecret *scalar);
/* Depends on nothing but the point. */
void flowsig_scalar_from_point (
    FlowsigCurve *curve, FlowsigSecret *scalar, const FlowsigPoint *point);

/* FALSE unless it is on the curve, which the identity is not. */
gboolean flowsig_point_read (FlowsigCurve *curve, FlowsigCursor *cursor,
    FlowsigPoint *point) G_GNUC_WARN_UNUSED_RESULT;
gboolean flowsig_point_is_identity (const FlowsigPoint *point);

void flowsig_point_get_generator (FlowsigCurve *curve, FlowsigPoint *point);
/* `point` is NULL for the generator. */
void flowsig_point_multiply (FlowsigCurve *curve, FlowsigPoint *product,
    const FlowsigSecret *scalar, const FlowsigPoint *point);
void flowsig_point_subtract (FlowsigCurve *curve, FlowsigPoint *difference,
    const FlowsigPoint *a, const FlowsigPoint *b);

/* The plain sum, and the sum with weights from count - 1 down to 0. */
void flowsig_point_sum (FlowsigCurve *curve, FlowsigPoint *plain,
    FlowsigPoint *weighted, const FlowsigPoint *const *points, guint count);
void flowsig_point_add (FlowsigCurve *curve, FlowsigPoint *sum,
    const FlowsigPoint *a, const FlowsigPoint *b);
