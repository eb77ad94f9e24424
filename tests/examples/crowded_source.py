# SPDX-License-Identifier: LGPL-2.1-or-later
"""Twice plays a URI, adds a second sender to its track, and ends the stream."""

import queue
import sys

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst

Gst.init(None)
uri, line = sys.argv[1:]
pipeline = Gst.parse_launch(
    f"flowsrc name=in uri={uri} key-file=cam.pub latency=20  "
    "fakesink name=out async=false"
)
source, sink = pipeline.get_by_name("in"), pipeline.get_by_name("out")
rtspsrc = source.get_by_name("source")
ssrcs, pads = queue.Queue(), queue.Queue()
rtspsrc.connect("pad-added", lambda _, pad: ssrcs.put(pad.name.split("_")[4]))
source.connect("pad-added", lambda *_: pads.put(source.link(sink)))
for _ in range(2):
    pipeline.set_state(Gst.State.PLAYING)
    pads.get()
    sockets = []
    rtspsrc.iterate_all_by_element_factory_name("udpsrc").foreach(sockets.append)
    port = min(socket.get_property("port") for socket in sockets)
    sender = Gst.parse_launch(f"{line} ! udpsink host=127.0.0.1 port={port}")
    sender.set_state(Gst.State.PLAYING)
    print(ssrcs.get(), ssrcs.get(), end=" ")
    sender.set_state(Gst.State.NULL)
    pipeline.send_event(Gst.Event.new_eos())
    message = pipeline.get_bus().timed_pop_filtered(
        Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS | Gst.MessageType.ERROR
    )
    print(Gst.MessageType.get_name(message.type), flush=True)
    pipeline.set_state(Gst.State.READY)
pipeline.set_state(Gst.State.NULL)
