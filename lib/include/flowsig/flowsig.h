/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <flowsig/base.h>
#include <flowsig/frame.h>
#include <flowsig/key.h>
#include <flowsig/keyring.h>
#include <flowsig/packet.h>
#include <flowsig/signer.h>
#include <flowsig/validity.h>
#include <flowsig/verifier.h>
