# SPDX-License-Identifier: LGPL-2.1-or-later
"""An RTSP server on loopback. Usage: signing_cameras.py PORT PATH=LAUNCH-LINE..."""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer

Gst.init(None)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[1], backlog=64)
for argument in sys.argv[2:]:
    path, line = argument.split("=", 1)
    factory = GstRtspServer.RTSPMediaFactory()
    factory.set_launch(f"( {line} )")
    server.get_mount_points().add_factory(path, factory)
assert server.attach()
print("Ready", flush=True)
GLib.MainLoop().run()
