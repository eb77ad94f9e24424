/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* gst-rtsp-server takes the element named "pay0" for a payloader. These let
 * flowsign answer for the one upstream of `sinkpad`. */
#pragma once

#include <gst/gst.h>

void gst_flowsig_payloader_set (
    GstPad *sinkpad, GParamSpec *pspec, const GValue *value);
void gst_flowsig_payloader_get (
    GstPad *sinkpad, GParamSpec *pspec, GValue *value);
/* Only under such a name, since others expect nothing but counters. */
void gst_flowsig_payloader_add_stats (GstPad *sinkpad, GstStructure *stats);
