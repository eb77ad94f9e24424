/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads pcapng, since libpcap refuses one whose interfaces differ. */
#pragma once

#include "capture/file.h"

#include <stdio.h>

#define PCAPNG_SECTION 0x0a0d0d0a
#define PCAPNG_BYTE_ORDER 0x1a2b3c4d
#define PCAPNG_INTERFACE 1
#define PCAPNG_PACKET 6
#define PCAPNG_TIME_UNIT 9

typedef struct _Pcapng Pcapng;

Pcapng *pcapng_new (FILE *stream);
void pcapng_free (Pcapng *self);

/* FALSE at the end, or with a static `problem`. */
gboolean pcapng_next (Pcapng *self, Frame *frame, const gchar **problem);

/* Of the interfaces so far; LINK_MIXED if they differ. */
gint pcapng_get_link_type (const Pcapng *self);
