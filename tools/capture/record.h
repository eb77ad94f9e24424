/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The reader frame by frame, for commands that write captures. */
#pragma once

#include "capture/layers.h"

/* Its pointers are valid until the next read. */
typedef struct
{
  Frame frame;
  /* It only brings a further datagram out of earlier frames. `frame` has their
   * time and link type, and no bytes. */
  gboolean is_extra;
  /* Set for a fragment, and for a datagram that came over IP. */
  IpPacket ip;
  /* Shared by the fragments of one datagram; 0 for any other frame. */
  guint64 fragment_serial;

  gboolean has_datagram;
  Datagram datagram;
  /* The datagram from the end of the IP header on; without IP, all of it. */
  IpPayload ip_payload;
  /* The datagram came in a tunnel, over TCP or TURN, or joined to others, so
   * `ip` and `ip_payload` do not describe it. See record_unwrap(). */
  gboolean is_wrapped;
  /* Its frames cannot all be named, or hold other things too. */
  gboolean is_entangled;
} Record;

/* As capture_reader_next(), but leaves out no frame. */
gboolean capture_reader_next_record (
    CaptureReader *reader, Record *record, GError **error);

/* LINK_MIXED if the frames have several. */
gint capture_reader_get_link_type (CaptureReader *reader);

/* Builds in `scratch` the record of one plain UDP frame with the same datagram.
 * FALSE if that would be too large. */
gboolean record_unwrap (
    const Record *record, Record *plain, GByteArray *scratch);
