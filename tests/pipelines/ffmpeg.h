/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "formats.h"

/* The file that holds the last run's warnings. */
#define TEST_FFMPEG_LOG "ffmpeg.log"

/* Sends the packets to the ffmpeg command over loopback UDP, and returns what
 * it decoded, as I420 or 16-bit samples. Needs Linux's /proc. */
GBytes *test_ffmpeg_decode (const TestFormat *format, GPtrArray *packets);
