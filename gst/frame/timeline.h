/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The UTC of running time 0, which all the signers of a pipeline share, so that
 * their tracks are on one timeline. */
#pragma once

#include <gst/gst.h>

/* In microseconds. `*timeline` starts as NULL; the caller unrefs it on
 * stopping.
 */
gint64 gst_flowsig_timeline_get_origin (
    GObject **timeline, GstElement *element);
