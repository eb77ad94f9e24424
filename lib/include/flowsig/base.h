/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib-object.h>

G_BEGIN_DECLS

#define FLOWSIG_API __attribute__ ((visibility ("default")))

/**
 * FLOWSIG_EXTENSION_URI:
 *
 * Names the proof's RTP header extension in SDP and in caps.
 */
#define FLOWSIG_EXTENSION_URI "urn:x-flowsig:rtp-hdrext:proof"

/**
 * FLOWSIG_DEFAULT_EXTENSION_ID:
 *
 * The id of the proof's RTP header extension, unless another is set.
 */
#define FLOWSIG_DEFAULT_EXTENSION_ID 14

/**
 * FLOWSIG_MAX_BLOCK_SIZE:
 *
 * The most packets under one signature.
 */
#define FLOWSIG_MAX_BLOCK_SIZE 1024

#define FLOWSIG_ERROR (flowsig_error_quark ())

/**
 * FlowsigError:
 * @FLOWSIG_ERROR_FILE: a file cannot be read
 * @FLOWSIG_ERROR_NO_KEY: there is no key where one is needed
 * @FLOWSIG_ERROR_BAD_KEY: a key is damaged, too weak or of an unknown scheme
 * @FLOWSIG_ERROR_WRONG_HALF: a private key stands for a public one, or the
 *   reverse
 * @FLOWSIG_ERROR_PASSPHRASE: the passphrase is missing or wrong
 * @FLOWSIG_ERROR_SETTING: a setting cannot work
 * @FLOWSIG_ERROR_LIMIT: the input is past a documented limit
 * @FLOWSIG_ERROR_NOT_RTP: the packet is neither RTP nor RTCP
 * @FLOWSIG_ERROR_CRYPTO: a cryptographic operation failed
 * @FLOWSIG_ERROR_BAD_FRAME: a frame or its configuration cannot be read
 *
 * The codes of errors in the domain `FLOWSIG_ERROR`. Later versions may add
 * some.
 */
typedef enum
{
  FLOWSIG_ERROR_FILE,
  FLOWSIG_ERROR_NO_KEY,
  FLOWSIG_ERROR_BAD_KEY,
  FLOWSIG_ERROR_WRONG_HALF,
  FLOWSIG_ERROR_PASSPHRASE,
  FLOWSIG_ERROR_SETTING,
  FLOWSIG_ERROR_LIMIT,
  FLOWSIG_ERROR_NOT_RTP,
  FLOWSIG_ERROR_CRYPTO,
  FLOWSIG_ERROR_BAD_FRAME,
} FlowsigError;

FLOWSIG_API GQuark flowsig_error_quark (void);

G_END_DECLS
