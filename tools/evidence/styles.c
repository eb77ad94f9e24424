/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which kinds captures and media have, and how the page shows them. */
#include "evidence/report.h"

#define TICK "M-6 0L-2 4 6-4 4-6-2 0-4-2Z"
#define CROSS "M-6-4L-4-6 0-2 4-6 6-4 2 0 6 4 4 6 0 2-4 6-6 4-2 0Z"
#define TRIANGLE "M0-6L6 5H-6Z"
#define DASH "M-6-2H6V2H-6Z"
#define DIAMOND "M0-7L6 0 0 7-6 0Z"
#define CORNER "M-5-5H5L-5 5Z"
#define WEDGE "M-6-5H6L0 6Z"
#define BARS "M-6-5H-1V5H-6ZM1-5H6V5H1Z"
#define ARROW "M5-6V6L-6 0Z"
#define STEP "M-6-6H0V0H6V6H-6Z"
#define FORWARD "M-5-6V6L6 0Z"
#define RING \
  "M-6 0A6 6 0 0 0 6 0A6 6 0 0 0-6 0M-3 0A3 3 0 0 1 3 0A3 3 0 0 1-3 0"
#define FRAME "M-6-6H6V6H-6ZM-3-3V3H3V-3Z"

static const KindStyle capture_styles[N_KINDS] = {
  [KIND_AUTHENTIC] = { "Authentic",
      "A trusted key signed exactly these packets.", "good", TICK },
  [KIND_ALTERED] = { "Altered",
      "Changed, forged, or signed for another context.", "bad", CROSS },
  [KIND_UNSIGNED] = { "Unsigned", "These packets carry no proof.", "bad",
      TRIANGLE },
  [KIND_WRONG_CHAINING] = { "Wrong chaining",
      "Their chaining is not accepted, so they were not checked.", "bad",
      DASH },
  [KIND_REVOKED] = { "Revoked",
      "The proof names a key whose certificate is revoked.", "bad", STEP },
  [KIND_UNKNOWN_KEY] = { "Unknown key",
      "The proof names a key that is not trusted.", "bad", DIAMOND },
  [KIND_TRUNCATED] = { "Truncated",
      "The capture kept too little of them to check.", "warn", CORNER },
  [KIND_UNPROVED] = { "Unproved",
      "Present, but what would prove them is not in the recording.", "warn",
      WEDGE },
  [KIND_DUPLICATED] = { "Duplicated", "Authentic, but seen before.", "note",
      BARS },
  [KIND_REORDERED] = { "Reordered", "Authentic, but out of signed order.",
      "note", ARROW },
  [KIND_MOVED] = { "Moved",
      "Authentic, but sent elsewhere than the rest of their stream.", "warn",
      FORWARD },
  [KIND_MISSING] = { "Missing packets",
      "Signed, but absent from a block that is partly here.", "warn", RING },
  [KIND_MISSING_BLOCKS] = { "Missing blocks",
      "Whole blocks are absent, each of one or more packets.", "warn", FRAME },
};

static const KindStyle media_styles[N_KINDS] = {
  [KIND_AUTHENTIC] = { "Authentic",
      "A trusted key signed exactly these frames.", "good", TICK },
  [KIND_ALTERED] = { "Altered",
      "Changed, damaged, forged, or signed for another context.", "bad",
      CROSS },
  [KIND_UNSIGNED] = { "Unsigned", "These frames carry no proof.", "bad",
      TRIANGLE },
  [KIND_CHANGED_CONFIG] = { "Changed config",
      "The file has them decoded with other settings than were signed.", "bad",
      CORNER },
  [KIND_FOREIGN] = { "Foreign", "Signed, but as part of another recording.",
      "bad", WEDGE },
  [KIND_WRONG_CHAINING] = { "Wrong chaining",
      "Their chaining is not accepted, so they were not checked.", "bad",
      DASH },
  [KIND_REVOKED] = { "Revoked",
      "The proof names a key whose certificate is revoked.", "bad", STEP },
  [KIND_UNKNOWN_KEY] = { "Unknown key",
      "The proof names a key that is not trusted.", "bad", DIAMOND },
  [KIND_DUPLICATED] = { "Duplicated", "Authentic, but seen before.", "note",
      BARS },
  [KIND_REORDERED] = { "Reordered", "Authentic, but out of signed order.",
      "note", ARROW },
  [KIND_REGROUPED] = { "Regrouped",
      "Authentic, but split over samples, or packed with others.", "note",
      CORNER },
  [KIND_HIDDEN] = { "Hidden",
      "Authentic, but the container keeps them from being played.", "warn",
      DASH },
  [KIND_MISTIMED] = { "Mistimed",
      "Authentic, but played earlier or later than was signed.", "warn",
      WEDGE },
  [KIND_MISSING] = { "Missing frames",
      "Signed, but absent between two that are here.", "warn", RING },
  [KIND_MISSING_TRACKS] = { "Missing tracks",
      "The signed recording had more tracks.", "warn", FRAME },
};

const KindStyle *
kind_get_styles (gboolean is_media)
{
  return is_media ? media_styles : capture_styles;
}
