/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "common/key.h"
#include "common/sequencer.h"
#include "common/timer.h"
#include "rtp/cadence.h"
#include "rtp/sign-settings.h"

#define GST_TYPE_FLOWSIG_SIGN (gst_flowsig_sign_get_type ())
G_DECLARE_FINAL_TYPE (
    GstFlowSign, gst_flowsig_sign, GST, FLOWSIG_SIGN, GstElement)
#define GST_FLOWSIG_SIGN_CAST(object) ((GstFlowSign *) (object))

GST_ELEMENT_REGISTER_DECLARE (flowsign);
GST_DEBUG_CATEGORY_EXTERN (gst_flowsig_sign_debug);

typedef struct
{
  guint64 signed_packets;
  guint64 blocks;
  guint64 dropped;
  guint64 trailers;
  guint64 carriers;
  guint64 oversized;
  guint64 added_bytes;
} GstFlowsigSignStats;

typedef enum
{
  GST_FLOWSIG_SIGN_WARNED_NOT_RTP = 1 << 0,
  GST_FLOWSIG_SIGN_WARNED_TRAILER = 1 << 1,
  GST_FLOWSIG_SIGN_WARNED_SIZE = 1 << 2,
  GST_FLOWSIG_SIGN_WARNED_LIVE = 1 << 3,
  GST_FLOWSIG_SIGN_WARNED_CARRIER = 1 << 4,
} GstFlowsigSignWarned;

struct _GstFlowSign
{
  GstElement parent;

  /* The pad named "sink". */
  GstPad *sinkpad;
  /* Atomic. */
  gint settings_changed;
  guint warned;

  GstFlowsigKeySource key_source;

  /* Guarded by the object lock. Only copies of the settings have a key. */
  GstFlowsigSignSettings settings;
  GstFlowsigSignStats stats;
};

/* A pair of pads, with a signer of its own. The sink pad owns it. */
typedef struct
{
  GstFlowSign *element;
  GstPad *sinkpad;
  GstPad *srcpad;
  GstFlowsigTimer *timer;
  /* Atomic. */
  gint settings_changed;

  /* Guarded by the element's object lock. */
  gsize running_overhead;

  /* Guarded by the sink pad's stream lock, which the timer takes too. */
  GstFlowsigSignSettings active;
  FlowsigSigner *signer;
  GstFlowsigSequencer sequencer;
  GstCaps *caps;
  /* The last caps given to the sequencer. */
  GstCaps *output_caps;
  GstSegment segment;
  GstFlowsigCadence cadence;
  /* The timer's time in microseconds, or -1 if it has to be read again. */
  gint64 clock;
  gboolean block_is_open;
  /* The last input's, for a signature that waits for a packet to ride on. */
  GstClockTime input_pts;
  GstClockTime input_dts;
  /* What the timer was last asked for. */
  GstClockTime timer_due;
  gboolean discont;
  /* After a flush, not even a carrier may leave before the new segment. */
  gboolean awaits_segment;
  /* What a push without a caller returned, for the next buffer to act on. */
  GstFlowReturn deferred_flow;
} GstFlowsigSignLane;

#define GST_FLOWSIG_SIGN_LANE(sinkpad) \
  ((GstFlowsigSignLane *) GST_PAD_ELEMENT_PRIVATE (sinkpad))

void gst_flowsig_sign_install_pads (GstElementClass *element_class);
void gst_flowsig_sign_init_pads (GstFlowSign *self);
/* For gst_element_foreach_sink_pad(). */
gboolean gst_flowsig_sign_stop_lane (
    GstElement *element, GstPad *sinkpad, gpointer unused);

void gst_flowsig_sign_install_properties (GObjectClass *object_class);
void gst_flowsig_sign_init_properties (GstFlowSign *self);
GstFlowsigSignSettings gst_flowsig_sign_copy_settings (GstFlowSign *self);
/* Returns their overhead, or 0 if they cannot work. */
gsize gst_flowsig_sign_try_settings (GstFlowSign *self, GError **error);

/* These four need the sink pad's stream lock. The first takes the buffers. */
GstFlowReturn gst_flowsig_sign_add_buffers (
    GstFlowsigSignLane *self, GstBuffer **buffers, guint n_buffers);

/* Takes a serialized event other than a flush. It keeps its place. */
gboolean gst_flowsig_sign_add_event (GstFlowsigSignLane *self, GstEvent *event);

/* Pushes all that waits, or drops it. */
void gst_flowsig_sign_drain (GstFlowsigSignLane *self);
void gst_flowsig_sign_reset_flow (GstFlowsigSignLane *self);

/* With the same lock. `largest` is the size of the largest packet. */
void gst_flowsig_sign_count (
    GstFlowsigSignLane *self, const GstFlowsigSignStats *block, gsize largest);
void gst_flowsig_sign_count_not_rtp (
    GstFlowsigSignLane *self, const GError *error);

/* These two need no lock. The second is TRUE once for each warning. */
GstClockTime gst_flowsig_sign_on_timer (gpointer user_data);
gboolean gst_flowsig_sign_first_time (
    GstFlowSign *self, GstFlowsigSignWarned warning);

/* Pushes in parts, and takes the list. What follows a refused part is dropped.
 */
GstFlowReturn gst_flowsig_sign_push_list (GstPad *pad, GstBufferList *list);
