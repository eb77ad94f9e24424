/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Explaining one packet's proof. The library's parser only accepts or refuses,
 * so this reads the format again, to say where each thing is or breaks. */
#pragma once

#include "capture/reader.h"
#include "format/carriage.h"

typedef struct
{
  const guint8 *packet;
  /* The proof, and for each of its bytes a gsize: its offset in the packet. */
  GByteArray *bytes;
  GArray *offsets;
  /* A bit for each form that fits the way that it came. */
  guint forms;
  /* Whether the original has bytes after its RTP header. */
  gboolean has_payload;
} Carried;

/* Prints that the proof is malformed at an offset in the packet. FALSE. */
gboolean explain_fault (gsize offset, const gchar *format, ...)
    G_GNUC_PRINTF (2, 3);

/* Each prints what it reads, and returns FALSE after a fault. */
gboolean explain_carriage (
    const FlowsigMessage *message, guint id, Carried *carried);
gboolean explain_fields (const Carried *carried);

/* Both return the exit status. Frame 0 is the first signed packet. */
gint explain_datagram (const gchar *path, const Datagram *datagram);
gint explain_capture (const gchar *path, CaptureReader *reader, guint64 frame);
