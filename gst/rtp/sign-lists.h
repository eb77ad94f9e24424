/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Cuts a block into the buffer lists that an RTP session expects. */
#pragma once

#include <gst/gst.h>

/* Takes the list. What follows a refused part is dropped. */
GstFlowReturn gst_flowsig_sign_push_list (GstPad *pad, GstBufferList *list);
