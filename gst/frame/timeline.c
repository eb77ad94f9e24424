/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "frame/timeline.h"

#define KEY "flowsig-timeline"

typedef struct
{
  gint64 origin;
  /* GST_CLOCK_TIME_NONE if the first frame came before there was a clock. */
  GstClockTime base_time;
} Origin;

/* Guards every Origin, and the pipelines' references to them. */
G_LOCK_DEFINE_STATIC (timelines);

static Origin
find_origin (GstElement *element)
{
  g_autoptr (GstClock) clock = gst_element_get_clock (element);
  GstClockTime base_time = gst_element_get_base_time (element);

  if (!clock)
    return (Origin){ g_get_real_time (), GST_CLOCK_TIME_NONE };
  return (Origin){ g_get_real_time () -
        GST_CLOCK_DIFF (base_time, gst_clock_get_time (clock)) /
            (gint64) GST_USECOND,
    base_time };
}

static void
weak_ref_free (gpointer ref)
{
  g_weak_ref_clear (ref);
  g_free (ref);
}

static GObject *
join (GstElement *element)
{
  g_autoptr (GstObject) top = gst_object_ref (GST_OBJECT (element));
  Origin own = find_origin (element);

  for (GstObject *parent; (parent = gst_object_get_parent (top)); top = parent)
    gst_object_unref (top);

  G_LOCK (timelines);
  GWeakRef *shared = g_object_get_data (G_OBJECT (top), KEY);
  GObject *timeline = shared ? g_weak_ref_get (shared) : NULL;
  if (!timeline) {
    timeline = g_object_new (G_TYPE_OBJECT, NULL);
    g_object_set_data_full (
        timeline, KEY, g_memdup2 (&own, sizeof own), g_free);
    shared = g_new (GWeakRef, 1);
    g_weak_ref_init (shared, timeline);
    g_object_set_data_full (G_OBJECT (top), KEY, shared, weak_ref_free);
  }
  G_UNLOCK (timelines);
  return timeline;
}

gint64
gst_flowsig_timeline_get_origin (GObject **timeline, GstElement *element)
{
  if (!*timeline)
    *timeline = join (element);

  Origin *shared = g_object_get_data (*timeline, KEY);
  Origin own = find_origin (element);

  /* A live pipeline that was paused has a new base time. */
  G_LOCK (timelines);
  if (GST_CLOCK_TIME_IS_VALID (shared->base_time) &&
      GST_CLOCK_TIME_IS_VALID (own.base_time) &&
      own.base_time > shared->base_time)
    *shared = own;
  gint64 origin = shared->origin;
  G_UNLOCK (timelines);
  return origin;
}
