/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Takes from a session description the little that payloads cannot say. */
#pragma once

#include "payload/payload.h"

#define MAX_SDP_SIZE 65536

typedef struct
{
  guint rate;
  /* For AAC: its channels, and the ticks of a frame. */
  guint channels;
  guint duration;
  /* Parameter sets with start codes, AAC's configuration, or NULL. */
  GBytes *config;
} Description;

gchar *sdp_load (const gchar *path, GError **error);

/* FALSE if the payload type is given only to other codings. Otherwise it sets
 * what it finds. */
gboolean sdp_describe (const gchar *sdp, guint payload_type, Coding coding,
    Description *description);
