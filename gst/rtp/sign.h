/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "common/sequencer.h"
#include "rtp/sign-settings.h"
#include "common/timer.h"

#define GST_TYPE_FLOWSIG_SIGN (gst_flowsig_sign_get_type ())
G_DECLARE_FINAL_TYPE (
    GstFlowSign, gst_flowsig_sign, GST, FLOWSIG_SIGN, GstElement)
#define GST_FLOWSIG_SIGN_CAST(object) ((GstFlowSign *) (object))

GST_ELEMENT_REGISTER_DECLARE (flowsign);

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

  GstPad *sinkpad;
  GstPad *srcpad;
  GstFlowsigTimer *timer;
  /* Atomic. */
  gint settings_changed;
  guint warned;

  /* Guards where the key comes from, and is held while it loads. Taken before
   * the object lock. */
  GMutex key_lock;
  gchar *key_file;
  gchar *key_text;
  gchar *passphrase;
  gchar *passphrase_file;
  gchar *certificate_file;
  /* Without its certificate. */
  FlowsigKey *loaded_key;
  gboolean started;
  gboolean key_refused;

  /* Guarded by the object lock. */
  GstFlowsigSignSettings settings;
  GstFlowsigSignStats stats;
  gsize running_overhead;
  GError *mismatch;

  /* Guarded by the sink pad's stream lock, which the timer takes too. */
  GstFlowsigSignSettings active;
  FlowsigSigner *signer;
  GstFlowsigSequencer sequencer;
  GstCaps *caps;
  /* The last caps given to the sequencer. */
  GstCaps *output_caps;
  GstSegment segment;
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
};

void gst_flowsig_sign_install_properties (GObjectClass *object_class);
void gst_flowsig_sign_init_properties (GstFlowSign *self);
void gst_flowsig_sign_free_properties (GstFlowSign *self);

/* Loads the key and checks the settings; posts an error if they cannot work. */
gboolean gst_flowsig_sign_open (GstFlowSign *self);
void gst_flowsig_sign_close (GstFlowSign *self);

/* Warns if the newest key and certificate do not go together. Left until the
 * next buffer, because an application can only set them one after the other. */
void gst_flowsig_sign_report_mismatch (GstFlowSign *self);

/* Replaces `copy` with the present settings. */
void gst_flowsig_sign_copy_settings (
    GstFlowSign *self, GstFlowsigSignSettings *copy);
