# SPDX-License-Identifier: LGPL-2.1-or-later
"""gst-rtsp-server with a launch line. Usage: launch_server.py play|record LINE

When recording, it verifies each stream, and prints its counters after 50 packets.
"""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer


def report(verifier):
    stats = verifier.props.stats
    if stats.get_value("verified") < 50:
        return GLib.SOURCE_CONTINUE
    print("verified", stats.to_string(), flush=True)
    return GLib.SOURCE_REMOVE


def make_verifier(_rtpbin, _session):
    verifier = Gst.parse_launch("flowverify key-file=cam.pub")
    GLib.timeout_add(50, report, verifier)
    return verifier


def hook(_pipeline, element):
    if element.get_factory().get_name() == "rtpbin":
        element.connect("request-rtp-decoder", make_verifier)


def watch(_factory, media):
    media.get_element().get_parent().connect("element-added", hook)


Gst.init(None)
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(f"( {sys.argv[2]} )")
factory.set_transport_mode(
    getattr(GstRtspServer.RTSPTransportMode, sys.argv[1].upper())
)
if sys.argv[1] == "record":
    factory.connect("media-constructed", watch)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0")
server.get_mount_points().add_factory("/cam", factory)
server.attach()
print(f"rtsp://127.0.0.1:{server.get_bound_port()}/cam", flush=True)
GLib.MainLoop().run()
