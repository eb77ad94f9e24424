# SPDX-License-Identifier: LGPL-2.1-or-later
"""Plays each URI in turn with one flowsrc. Prints its pad, and how many READY leaves."""

import sys

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst

Gst.init(None)
pipeline = Gst.parse_launch(
    "flowsrc name=source key-file=cam.pub  avdec_h264 name=decoder ! "
    "fakesink num-buffers=5"
)
source, decoder = pipeline.get_by_name("source"), pipeline.get_by_name("decoder")
source.connect("pad-added", lambda *_: source.link(decoder))
for uri in sys.argv[1:]:
    if source.get_property("uri") != uri:
        source.set_property("uri", uri)
    pipeline.set_state(Gst.State.PLAYING)
    message = pipeline.get_bus().timed_pop_filtered(
        Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS | Gst.MessageType.ERROR
    )
    if message.type == Gst.MessageType.ERROR:
        sys.exit(str(message.parse_error()))
    name = source.srcpads[0].name
    pipeline.set_state(Gst.State.READY)
    print(name, source.numsrcpads)
pipeline.set_state(Gst.State.NULL)
