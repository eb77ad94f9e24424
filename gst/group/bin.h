/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What flowencrypt and flowdecrypt share: pads, properties and a membership. */
#pragma once

#include "common/key.h"
#include "common/pads.h"
#include "group/seat.h"

#define GST_FLOWSIG_PLAIN_CAPS "application/x-rtp; application/x-rtcp"
#define GST_FLOWSIG_ENCRYPTED_CAPS "application/x-srtp; application/x-srtcp"

typedef enum
{
  GST_FLOWSIG_OUTCOME_PASSED,
  GST_FLOWSIG_OUTCOME_MALFORMED,
  GST_FLOWSIG_OUTCOME_NO_KEY,
  GST_FLOWSIG_OUTCOME_TOO_OLD,
  GST_FLOWSIG_OUTCOME_FAILED,
  GST_FLOWSIG_N_OUTCOMES,
} GstFlowsigOutcome;

typedef struct
{
  GstBin parent;

  GstPad *sinkpad;
  GstPad *srcpad;
  /* The streaming thread's own. */
  gboolean pending_discont;
  /* When to warn if packets go on having no key, and when the last had none. */
  GstClockTime no_key_due;
  GstClockTime last_no_key;

  GstFlowsigKeySource key_source;

  /* Guards the settings, and is taken before the runs lock and the key's. */
  GMutex settings_lock;
  gchar *group;
  gchar *trusted_file;
  gchar *trusted_keys;
  FlowsigGroupProtocol protocol;
  GstFlowsigTransportKind transport;
  GstFlowsigWatch watch;

  /* Guards the subclass's runs. */
  GMutex runs_lock;
  /* Set while the pads are active. It changes under both locks. */
  GstFlowsigSeat *seat;

  /* Under the object lock. */
  guint64 outcomes[GST_FLOWSIG_N_OUTCOMES];
  guint64 runs;
  /* An epoch has come since the last packet without a key. */
  gboolean has_new_epoch;
} GstFlowGroupBin;

typedef struct
{
  GstBinClass parent_class;

  const gchar *stats_name;
  /* The counters in `stats`; NULL for an outcome that never occurs. */
  const gchar *outcome_names[GST_FLOWSIG_N_OUTCOMES];
  /* A packet without a key stays as it is, and is tried again. */
  gboolean waits_for_key;

  /* All three are called with the runs lock. */

  /* Replaces the packet. What is left of one that does not pass is dropped. */
  GstFlowsigOutcome (*convert) (GstFlowGroupBin *self, GstBuffer **packet);
  /* Frees the keys of epochs that are no longer of use. */
  void (*prune) (GstFlowGroupBin *self);
  /* Frees all keys. */
  void (*stop) (GstFlowGroupBin *self);
} GstFlowGroupBinClass;

#define GST_TYPE_FLOWSIG_GROUP_BIN (gst_flowsig_group_bin_get_type ())
#define GST_FLOWSIG_GROUP_BIN(object) ((GstFlowGroupBin *) (object))
#define GST_FLOWSIG_GROUP_BIN_GET_CLASS(object) \
  ((GstFlowGroupBinClass *) G_OBJECT_GET_CLASS (object))
GType gst_flowsig_group_bin_get_type (void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstFlowGroupBin, gst_object_unref)

void gst_flowsig_group_bin_count_run (GstFlowGroupBin *self);

/* In bin-props.c. */
void gst_flowsig_group_bin_install_properties (GObjectClass *object_class);
extern const GstFlowsigWatchFuncs gst_flowsig_group_bin_watch_funcs;
/* With the settings lock. */
GstFlowsigSeat *gst_flowsig_group_bin_take_seat (
    GstFlowGroupBin *self, GError **error);

GST_ELEMENT_REGISTER_DECLARE (flowencrypt);
GST_ELEMENT_REGISTER_DECLARE (flowdecrypt);
