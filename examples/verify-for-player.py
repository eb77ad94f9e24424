#!/usr/bin/python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Verifies a stream, and serves what is authentic as MPEG-TS, for VLC or any player.

The player trusts whatever answers at that address, so run both on one machine.
"""

import argparse
import signal
import sys

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst

# A player may join at any key frame. MPEG-TS has no place for G.711.
TRACKS = {
    "video/x-h264": "h264parse config-interval=-1",
    "video/x-h265": "h265parse config-interval=-1",
    "audio/mpeg": "aacparse",
    "audio/x-opus": "opusparse",
    "audio/x-alaw": "alawdec ! audioconvert ! avenc_aac ! aacparse",
    "audio/x-mulaw": "mulawdec ! audioconvert ! avenc_aac ! aacparse",
}


def join(pad: Gst.Pad, _info: object, pipeline: Gst.Pipeline) -> Gst.PadProbeReturn:
    """Not sooner, because the muxer fails on a pad that has no caps yet."""
    pad.link(pipeline.get_by_name("mux").request_pad_simple("sink_%d"))
    return Gst.PadProbeReturn.REMOVE


def add_track(_source: Gst.Element, pad: Gst.Pad, pipeline: Gst.Pipeline) -> None:
    codec = pad.get_current_caps().get_structure(0).get_name()
    if codec not in TRACKS:
        print(f"Leaving out a track of {codec}.", file=sys.stderr)
        return
    track = Gst.parse_bin_from_description(f"{TRACKS[codec]} ! queue", True)
    pipeline.add(track)
    first_frame = Gst.PadProbeType.BLOCK | Gst.PadProbeType.BUFFER
    track.get_static_pad("src").add_probe(first_frame, join, pipeline)
    track.sync_state_with_parent()
    pad.link(track.get_static_pad("sink"))


def run(pipeline: Gst.Pipeline) -> None:
    while True:
        message = pipeline.get_bus().timed_pop(Gst.CLOCK_TIME_NONE)
        if message.type == Gst.MessageType.EOS:
            return
        if message.type == Gst.MessageType.ERROR:
            sys.exit(message.parse_error().gerror.message)
        if message.type == Gst.MessageType.WARNING:
            print(message.parse_warning().gerror.message, file=sys.stderr)
        elif message.type == Gst.MessageType.LATENCY:
            pipeline.recalculate_latency()
        elif message.has_name("flowsig-authentic") or message.has_name("flowsig-lost"):
            print(message.get_structure().to_string(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("key", help="the trusted public key file")
    parser.add_argument("uri", help="an rtsp:// URI or an SDP file")
    parser.add_argument("--port", type=int, default=9000, help="0 picks a free one")
    options = parser.parse_args()

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Gst.init(None)
    pipeline = Gst.parse_launch(
        "flowsrc name=source  mpegtsmux name=mux ! tcpserversink name=server "
        f"host=127.0.0.1 port={options.port} sync=false async=false "
        # A player that pauses is sent on to the present.
        "unit-format=time units-soft-max=3000000000 recover-policy=latest"
    )
    source = pipeline.get_by_name("source")
    source.set_property("uri", options.uri)
    source.set_property("key-file", options.key)
    source.connect("pad-added", add_track, pipeline)
    try:
        if pipeline.set_state(Gst.State.PLAYING) != Gst.StateChangeReturn.FAILURE:
            port = pipeline.get_by_name("server").get_property("current-port")
            print(f"Play tcp://127.0.0.1:{port}", flush=True)
        run(pipeline)
    finally:
        pipeline.set_state(Gst.State.NULL)


if __name__ == "__main__":
    try:
        main()
    except GLib.Error as error:
        sys.exit(error.message)
