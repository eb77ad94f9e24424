/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Builds frames and capture files for the fuzz targets. */
#pragma once

#include "capture/file.h"
#include "fuzz.h"

typedef enum
{
  FORMAT_RFC_4571,
  FORMAT_PCAP,
  FORMAT_PCAPNG,
  FORMAT_RTPDUMP,
  N_FORMATS,
} Format;

void frames_start_file (GByteArray *file, Format format, gint link_type);
void frames_add_to_file (GByteArray *file, Format format, const Frame *frame);

typedef struct
{
  gint link_type;
  gboolean is_ipv6;
  /* In hex: the link's header, then IPv4's options or an IPv6 routing header.
   */
  const gchar *link;
  const gchar *options;
} Route;

#define N_ROUTES 9
extern const Route frames_routes[N_ROUTES];

/* Appends the frames that carry `packet` over UDP, as GBytes: one, or with a
 * `fragment_id` other than 0, two fragments. */
void frames_wrap (
    GPtrArray *frames, const Route *route, GBytes *packet, guint fragment_id);

/* Appends one TCP segment, and advances `seq`. The low bit of `twist` is SYN,
 * and the rest moves the segment back or forth. */
void frames_add_segment (GPtrArray *frames, const Route *route, GBytes *bytes,
    guint twist, guint32 *seq);
