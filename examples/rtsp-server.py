#!/usr/bin/python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Serves signed H.264 over RTSP: a test picture, or another camera's stream."""

import argparse
import signal
import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtsp", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtsp, GstRtspServer

CAMERA = (
    "videotestsrc is-live=true ! video/x-raw,format=I420 ! timeoverlay ! "
    "x264enc tune=zerolatency speed-preset=ultrafast key-int-max=30"
)
# The camera's own packets may leave no room for a proof, so they are cut anew.
RELAY = "rtspsrc name=camera latency=200 ! rtph264depay ! h264parse"
# With config-interval=-1, ffmpeg would lose slices of each key frame.
SIGNER = "rtph264pay mtu=1000 config-interval=1 ! flowsign name=pay0"


def report(_bus: Gst.Bus, message: Gst.Message) -> None:
    error = message.get_structure().get_value("gerror")
    print(f"{message.src.name}: {error.message}", file=sys.stderr)


def give_rtcp_caps(_pipeline: Gst.Pipeline, element: Gst.Element) -> None:
    """RTCP from TCP clients has no caps, and warns when it meets UDP clients'."""
    if element.get_factory().get_name() == "appsrc":
        element.set_property("caps", Gst.Caps.from_string("application/x-rtcp"))


class SigningFactory(GstRtspServer.RTSPMediaFactory):  # type: ignore[misc]
    def __init__(self, key_file: str, relay: str | None) -> None:
        super().__init__()
        self.key_file = key_file
        self.relay = relay
        # All clients get the same packets, so each block is signed once.
        self.set_shared(True)
        self.set_protocols(GstRtsp.RTSPLowerTrans.UDP | GstRtsp.RTSPLowerTrans.TCP)

    def do_create_element(self, _url: GstRtsp.RTSPUrl) -> Gst.Element:
        source = RELAY if self.relay else CAMERA
        media = Gst.parse_bin_from_description(f"{source} ! {SIGNER}", False)
        media.get_by_name("pay0").set_property("key-file", self.key_file)
        if self.relay:
            media.get_by_name("camera").set_property("location", self.relay)
        return media

    def do_media_constructed(self, media: GstRtspServer.RTSPMedia) -> None:
        pipeline = media.get_element().get_parent()
        pipeline.connect("element-added", give_rtcp_caps)
        # The server would keep these to itself.
        bus = pipeline.get_bus()
        bus.enable_sync_message_emission()
        bus.connect("sync-message::error", report)
        bus.connect("sync-message::warning", report)


def check_key(key_file: str) -> None:
    """Otherwise the first sign of a bad key is a client's "503"."""
    trial = Gst.parse_launch("flowsign name=signer ! fakesink")
    trial.get_by_name("signer").set_property("key-file", key_file)
    trial.set_state(Gst.State.PAUSED)
    failure = trial.get_bus().pop_filtered(Gst.MessageType.ERROR)
    trial.set_state(Gst.State.NULL)
    if failure:
        sys.exit(failure.parse_error().gerror.message)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("key", help="the private key file")
    parser.add_argument("--relay", metavar="URL", help="the RTSP camera to sign")
    parser.add_argument("--address", default="127.0.0.1", help="default: %(default)s")
    parser.add_argument("--port", type=int, default=8554, help="0 picks a free one")
    options = parser.parse_args()

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Gst.init(None)
    check_key(options.key)
    server = GstRtspServer.RTSPServer(
        address=options.address, service=str(options.port)
    )
    factory = SigningFactory(options.key, options.relay)
    server.get_mount_points().add_factory("/camera", factory)
    if not server.attach():
        sys.exit(f"Cannot listen on {options.address}:{options.port}. Is it in use?")
    print(f"rtsp://{options.address}:{server.get_bound_port()}/camera", flush=True)
    GLib.MainLoop().run()


if __name__ == "__main__":
    try:
        main()
    except GLib.Error as error:
        sys.exit(error.message)
