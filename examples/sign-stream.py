#!/usr/bin/python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Signs what OBS, ffmpeg or a camera sends, without re-encoding, and serves it by RTSP.

Every track gets packet proofs, and frame proofs too where its codec has room. It signs
whatever reaches it, so keep the way from the source private.
"""

import argparse
import atexit
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer

# RTP takes AAC only without ADTS, and only as MPEG-4, which includes MPEG-2's.
AAC = (
    "aacparse ! audio/mpeg,stream-format=raw ! capssetter caps=audio/mpeg,mpegversion=4"
)
# For each codec, what comes between it and its packets, and what makes those.
CODECS = {
    "video/x-h264": ("h264parse ! flowframesign name=signer", "rtph264pay"),
    "video/x-h265": ("h265parse ! flowframesign name=signer", "rtph265pay"),
    "audio/mpeg,mpegversion={2,4}": (
        f"{AAC} ! flowframesign name=signer",
        "rtpmp4gpay",
    ),
    "audio/x-opus": ("flowframesign name=signer", "rtpopuspay"),
    "audio/x-alaw": ("identity", "rtppcmapay"),
    "audio/x-mulaw": ("identity", "rtppcmupay"),
    "image/jpeg": ("identity", "rtpjpegpay"),
}
# GStreamer cannot listen for RTMP.
RTMP_LISTENER = "ffmpeg -nostdin -v error -fpsprobesize 0 -listen 1 -i"


class Signer:
    def __init__(self, uri: str, key: str, server: GstRtspServer.RTSPServer) -> None:
        self.key = key
        self.server = server
        self.payloaders: list[str] = []
        self.outputs: list[Gst.Element] = []
        self.pipeline = Gst.Pipeline()
        self.pipeline.use_clock(Gst.SystemClock.obtain())
        source = Gst.ElementFactory.make("uridecodebin")
        source.set_property("uri", uri)
        source.set_property("caps", Gst.Caps.from_string(";".join(CODECS)))
        source.connect("source-setup", self.set_up_source)
        source.connect("pad-added", self.add_track)
        source.connect("no-more-pads", lambda _: GLib.idle_add(self.serve))
        self.pipeline.add(source)

    def set_up_source(self, _bin: Gst.Element, source: Gst.Element) -> None:
        if source.get_factory().get_name() == "rtspsrc":
            source.set_property("latency", 500)

    def add_track(self, _source: Gst.Element, pad: Gst.Pad) -> None:
        caps = pad.query_caps()
        known = [
            name for name in CODECS if caps.can_intersect(Gst.Caps.from_string(name))
        ]
        if not known:
            print("Leaving out a track in another codec.", file=sys.stderr)
            return
        signer, payloader = CODECS[known[0]]
        track = Gst.parse_bin_from_description(
            f"queue ! {signer} ! appsink name=end emit-signals=true", True
        )
        if element := track.get_by_name("signer"):
            element.set_property("key-file", self.key)
        track.get_by_name("end").connect("new-sample", self.relay, len(self.payloaders))
        self.payloaders.append(payloader)
        self.pipeline.add(track)
        track.sync_state_with_parent()
        pad.link(track.get_static_pad("sink"))

    def relay(self, sink: Gst.Element, number: int) -> Gst.FlowReturn:
        sample = sink.emit("pull-sample")
        if outputs := self.outputs:
            outputs[number].emit("push-sample", sample)
        return Gst.FlowReturn.OK

    def serve(self) -> None:
        tracks = " ".join(
            f"appsrc name=track{n} is-live=true format=time handle-segment-change=true "
            f"min-latency=0 max-bytes=8000000 leaky-type=downstream ! {payloader} "
            f"pt={96 + n} mtu=1000 ! flowsign name=pay{n}"
            for n, payloader in enumerate(self.payloaders)
        )
        factory = GstRtspServer.RTSPMediaFactory(launch=f"( {tracks} )", shared=True)
        factory.connect("media-configure", self.configure)
        self.server.get_mount_points().add_factory("/signed", factory)
        address = f"{self.server.get_address()}:{self.server.get_bound_port()}"
        print(f"Serving rtsp://{address}/signed", flush=True)

    def set_up_server(self, _pipeline: Gst.Pipeline, element: Gst.Element) -> None:
        if element.get_factory().get_name() == "rtpbin":
            element.connect("request-rtcp-encoder", self.make_rtcp_signer)
        elif element.get_factory().get_name() == "appsrc":
            # RTCP from TCP clients has no caps, and warns when it meets UDP clients'.
            element.set_property("caps", Gst.Caps.from_string("application/x-rtcp"))

    def make_rtcp_signer(self, _rtpbin: Gst.Element, _session: int) -> Gst.Element:
        """Receivers need sender reports to keep B-frames in time with the sound."""
        signer = Gst.ElementFactory.make("flowsign")
        signer.set_property("key-file", self.key)
        return signer

    def configure(self, _factory: object, media: GstRtspServer.RTSPMedia) -> None:
        tracks, numbers = media.get_element(), range(len(self.payloaders))
        for n in numbers:
            tracks.get_by_name(f"pay{n}").set_property("key-file", self.key)
        # The frames' times then mean the same in both pipelines.
        pipeline = tracks.get_parent()
        pipeline.use_clock(Gst.SystemClock.obtain())
        pipeline.set_start_time(Gst.CLOCK_TIME_NONE)
        pipeline.set_base_time(self.pipeline.get_base_time())
        pipeline.connect("element-added", self.set_up_server)
        # The server would keep these to itself.
        pipeline.get_bus().enable_sync_message_emission()
        for kind in ("error", "warning"):
            pipeline.get_bus().connect(f"sync-message::{kind}", show)
        self.outputs = [tracks.get_by_name(f"track{n}") for n in numbers]


def show(_bus: Gst.Bus, message: Gst.Message) -> None:
    print(message.get_structure().get_value("gerror").message, file=sys.stderr)


def report(bus: Gst.Bus, message: Gst.Message, pipeline: Gst.Pipeline) -> None:
    if message.type == Gst.MessageType.LATENCY:
        pipeline.recalculate_latency()
    elif message.type == Gst.MessageType.WARNING:
        show(bus, message)
    elif message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error().gerror.message)
    elif message.type == Gst.MessageType.EOS:
        sys.exit()


def check_key(key: str) -> None:
    """Otherwise a bad key would show only once the source had connected."""
    trial = Gst.parse_launch("flowsign name=signer ! fakesink")
    trial.get_by_name("signer").set_property("key-file", key)
    trial.set_state(Gst.State.PAUSED)
    failure = trial.get_bus().pop_filtered(Gst.MessageType.ERROR)
    trial.set_state(Gst.State.NULL)
    if failure:
        sys.exit(failure.parse_error().gerror.message)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("key", help="the private key file")
    parser.add_argument(
        "source",
        nargs="?",
        default="rtmp://127.0.0.1:1935/live",
        help="an rtmp://, srt:// or udp:// address to listen on, or a camera's rtsp://; "
        "default: %(default)s",
    )
    parser.add_argument("--address", default="127.0.0.1", help="default: %(default)s")
    parser.add_argument("--port", type=int, default=8554, help="0 picks a free one")
    options = parser.parse_args()

    for number in (signal.SIGINT, signal.SIGTERM):
        GLib.unix_signal_add(GLib.PRIORITY_DEFAULT, number, sys.exit)
    Gst.init(None)
    check_key(options.key)
    server = GstRtspServer.RTSPServer(
        address=options.address, service=str(options.port)
    )
    if not server.attach():
        sys.exit(f"Cannot listen on {options.address}:{options.port}. Is it in use?")

    uri, parts = options.source, urlsplit(options.source)
    if parts.scheme == "srt" and "mode=" not in parts.query:
        uri += ("&" if parts.query else "?") + "mode=listener"
    if parts.scheme == "rtmp":
        command = [*RTMP_LISTENER.split(), uri, "-c", "copy", "-f", "flv", "-"]
        listener = subprocess.Popen(command, stdout=subprocess.PIPE)
        atexit.register(listener.kill)
        assert listener.stdout
        uri = f"fd://{listener.stdout.fileno()}"

    pipeline = Signer(uri, options.key, server).pipeline
    pipeline.get_bus().add_signal_watch()
    pipeline.get_bus().connect("message", report, pipeline)
    pipeline.set_state(Gst.State.PLAYING)
    print("Waiting for the source", flush=True)
    GLib.MainLoop().run()


if __name__ == "__main__":
    try:
        main()
    except (GLib.Error, OSError) as error:
        sys.exit(str(error))
