/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "frame/elements.h"
#include "rtp/sign.h"
#include "rtp/verify.h"
#include "src/src.h"

#if HAVE_GROUP_ELEMENTS
#include "group/bin.h"
#endif

#define PACKAGE "flowsig"

static gboolean
plugin_init (GstPlugin *plugin)
{
#if HAVE_GROUP_ELEMENTS
  if (!GST_ELEMENT_REGISTER (flowencrypt, plugin) ||
      !GST_ELEMENT_REGISTER (flowdecrypt, plugin))
    return FALSE;
#endif
  return GST_ELEMENT_REGISTER (flowsign, plugin) &&
      GST_ELEMENT_REGISTER (flowverify, plugin) &&
      GST_ELEMENT_REGISTER (flowframesign, plugin) &&
      GST_ELEMENT_REGISTER (flowframeverify, plugin) &&
      GST_ELEMENT_REGISTER (flowsrc, plugin);
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, flowsig,
    "Proves who sent each RTP packet or coded frame", plugin_init,
    FLOWSIG_VERSION, "LGPL", PACKAGE, PACKAGE_ORIGIN)
