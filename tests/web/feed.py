# SPDX-License-Identifier: LGPL-2.1-or-later
"""A live camera, and a server's operator who can send other frames in its place."""

import collections
import os

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstSdp", "1.0")
gi.require_version("GstWebRTC", "1.0")
from gi.repository import Gst, GstSdp, GstWebRTC

Gst.init(None)
Gst.Plugin.load_file(os.environ["FLOWSIG_PLUGIN"])

PICTURE = "video/x-raw,format=I420,width=320,height=240,framerate=30/1"
ENCODERS = {
    "h264": "x264enc tune=zerolatency speed-preset=ultrafast key-int-max=15 threads=1"
    " ! video/x-h264,stream-format=byte-stream,alignment=au,profile=constrained-baseline",
    "vp8": "vp8enc deadline=1 keyframe-max-dist=15 error-resilient=default",
    "opus": "opusenc",
}
PAYLOADERS = {
    "h264": "rtph264pay pt=96",
    "vp8": "rtpvp8pay pt=96 picture-id-mode=15-bit",
    "opus": "rtpopuspay pt=97",
}


def describe_source(codec, is_genuine):
    """The genuine picture is green, and its sound a tone. The forger's is red, and silent."""
    if codec == "opus":
        wave = "sine" if is_genuine else "silence"
        return f"audiotestsrc is-live=true wave={wave} samplesperbuffer=960 ! audio/x-raw,rate=48000,channels=2"
    colour = "0xff00ff00" if is_genuine else "0xffff0000"
    return (
        f"videotestsrc is-live=true pattern=ball background-color={colour} ! {PICTURE}"
    )


class Feed:
    """`mode` says what is sent: genuine, forged, unsigned, altered, replayed or nothing."""

    def __init__(self, codecs, output, rest="", signing=""):
        self.mode = "genuine"
        self.sent = {codec: collections.deque(maxlen=200) for codec in codecs}
        self.pipeline = Gst.parse_launch(
            rest
            + "".join(
                f""" {describe_source(codec, True)} ! {ENCODERS[codec]}
                ! flowframesign key-file=cam.key {signing} ! appsink name=genuine-{codec}
                {describe_source(codec, False)} ! {ENCODERS[codec]} ! tee name={codec}
                ! queue ! flowframesign key-file=forger.key ! appsink name=forged-{codec}
                {codec}. ! queue ! appsink name=unsigned-{codec}
                appsrc name=out-{codec} is-live=true format=time do-timestamp=true
                ! {PAYLOADERS[codec]} name=pay-{codec} ! {output}"""
                for codec in codecs
            )
        )
        for codec in codecs:
            for source in ("genuine", "forged", "unsigned"):
                sink = self.pipeline.get_by_name(f"{source}-{codec}")
                for name, value in (
                    ("emit-signals", True),
                    ("sync", False),
                    ("async", False),
                ):
                    sink.set_property(name, value)
                sink.connect("new-sample", self.take, source, codec)
        self.pipeline.set_state(Gst.State.PLAYING)

    def take(self, sink, source, codec):
        sample = sink.emit("pull-sample")
        data = sample.get_buffer().extract_dup(0, sample.get_buffer().get_size())
        sent, mode = self.sent[codec], self.mode
        if source == "genuine" and mode == "genuine":
            sent.append(data)
        elif source == "genuine" and mode == "replayed":
            sent.rotate(-1)
            data = sent[-1]
        elif source == "genuine" and mode == "altered":
            before_proofs = len(data) - int.from_bytes(data[-8:-4], "big") - 17
            at = {"h264": len(data) - 2, "vp8": before_proofs, "opus": 8}[codec]
            data = data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]
        elif source != mode:
            return Gst.FlowReturn.OK
        out = self.pipeline.get_by_name(f"out-{codec}")
        if not out.get_property("caps"):
            out.set_property("caps", sample.get_caps())
        out.emit("push-buffer", Gst.Buffer.new_wrapped(data))
        return Gst.FlowReturn.OK

    def stop(self):
        self.pipeline.set_state(Gst.State.NULL)


class PeerFeed(Feed):
    """From a webrtcbin, which makes the offer. It can add a forgery under a second SSRC."""

    def __init__(self, codec, extension):
        media = {
            "vp8": "media=video,encoding-name=VP8,clock-rate=90000,payload=96",
            "opus": "media=audio,encoding-name=OPUS,clock-rate=48000,payload=97,encoding-params=(string)2",
        }[codec]
        self.has_second = False
        sink = "sync=false async=false emit-signals=true"
        super().__init__(
            [codec],
            f"application/x-rtp,ssrc=(uint)1 ! appsink name=first {sink}",
            f"""appsrc name=both is-live=true format=time do-timestamp=true
            caps="application/x-rtp,{media},ssrc=(uint)1{extension}"
            ! netsim name=network ! webrtcbin name=peer
            {describe_source(codec, False)} ! {ENCODERS[codec]} ! {PAYLOADERS[codec]}
            ! application/x-rtp,ssrc=(uint)2 ! appsink name=second {sink}""",
        )
        for name in ("first", "second"):
            self.pipeline.get_by_name(name).connect("new-sample", self.forward)
        self.peer = self.pipeline.get_by_name("peer")
        # With GStreamer 1.22, an agent is freed when Python lets go of it.
        self.ice = self.peer.get_property("ice-agent")
        self.ice.get_property("agent").set_property("upnp", False)

    def forward(self, sink):
        buffer = sink.emit("pull-sample").get_buffer()
        if self.has_second or sink.name == "first":
            packet = Gst.Buffer.new_wrapped(buffer.extract_dup(0, buffer.get_size()))
            self.pipeline.get_by_name("both").emit("push-buffer", packet)
        return Gst.FlowReturn.OK

    def call(self, signal, *arguments):
        promise = Gst.Promise.new()
        self.peer.emit(signal, *arguments, promise)
        promise.wait()
        return promise

    def is_ready(self):
        return self.peer.sinkpads[0].get_current_caps() is not None

    def begin_offer(self):
        promise = self.call("create-offer", None)
        reply = promise.get_reply()
        self.call("set-local-description", reply.get_value("offer"))

    def get_offer(self):
        """With its candidates, or None until it has them."""
        if (
            self.peer.get_property("ice-gathering-state")
            == GstWebRTC.WebRTCICEGatheringState.COMPLETE
        ):
            return self.peer.get_property("local-description").sdp.as_text()
        return None

    def take_answer(self, text):
        _, sdp = GstSdp.SDPMessage.new_from_text(text)
        self.call(
            "set-remote-description",
            GstWebRTC.WebRTCSessionDescription.new(GstWebRTC.WebRTCSDPType.ANSWER, sdp),
        )
