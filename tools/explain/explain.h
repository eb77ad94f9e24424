/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Explaining one packet's proof, as the library has parsed it. */
#pragma once

#include "capture/reader.h"
#include "explain/certificates.h"
#include "linked/link.h"

/* A datagram as a verifier without keys reads it. */
typedef struct
{
  FlowsigPacket *packet;
  /* None, unsigned or malformed. */
  FlowsigRefusal refusal;
  FlowsigLink link;

  /* The proof's first byte in the datagram; and for one in extension elements,
   * their id and the bytes that come before each one's value. */
  gsize start;
  guint id;
  gsize element_header;
} Sighting;

/* Where this byte of the proof lies in the datagram. */
gsize explain_locate (const Sighting *sighting, gsize at);

/* Prints the proof as a table, up to its fault if it has one. */
void explain_fields (const Sighting *sighting);

/* Both return the exit status. Frame 0 is the first signed packet. */
gint explain_datagram (const gchar *path, const Datagram *datagram);
gint explain_capture (const gchar *path, CaptureReader *reader, guint64 frame);
/* Frame 0 is the first signed one of each track. */
gint explain_media (const gchar *path, guint64 frame);

/* These only collect certificate chains. */
gboolean explain_search_capture (
    CaptureReader *reader, Chains *chains, GError **error);
gboolean explain_search_media (
    const gchar *path, Chains *chains, GError **error);
