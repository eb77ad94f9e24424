#!/usr/bin/python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""rtpbin's hooks, with retransmission, ULPFEC, TWCC and signed sender reports.

Needs `flowsig keygen cam`. Usage: rtpbin.py send|receive
"""

import os
import signal
import sys

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst

PORT = int(os.environ.get("PORT", "5004"))
VIDEO_SINK = os.environ.get("VIDEO_SINK", "autovideosink")
TWCC = "http://www.ietf.org/id/draft-holmer-rmcat-transport-wide-cc-extensions-01"
CAPS = f"application/x-rtp,media=video,clock-rate=90000,extmap-1={TWCC}"
ENCODINGS = {96: "H264", 97: "RTX", 122: "ULPFEC"}
RTX_MAP = 'payload-type-map="map,96=(uint)97"'


def hook(rtp: Gst.Element, element: Gst.Element, *requests: str) -> None:
    for request in requests:
        rtp.connect(f"request-{request}", lambda _rtp, _session: element)


def retransmitter(factory: str) -> Gst.Bin:
    """Unlike flowsig's elements, these need a bin to have rtpbin's pad names."""
    element = Gst.parse_launch(f"{factory} {RTX_MAP}")
    wrapper = Gst.Bin()
    wrapper.add(element)
    for name in "sink", "src":
        wrapper.add_pad(Gst.GhostPad.new(f"{name}_0", element.get_static_pad(name)))
    return wrapper


def sender() -> Gst.Pipeline:
    pipeline = Gst.parse_launch(f"""
        rtpbin name=rtp rtp-profile=avpf
        videotestsrc is-live=true ! x264enc tune=zerolatency key-int-max=30
          ! rtph264pay mtu=1000 config-interval=-1 ! {CAPS}
          ! rtpulpfecenc name=in pt=122 percentage=20
        udpsink name=out host=127.0.0.1 port={PORT}
        udpsink name=rtcp-out host=127.0.0.1 port={PORT + 1} sync=false async=false
        udpsrc name=rtcp-in address=127.0.0.1 port={PORT + 2}""")
    rtp = pipeline.get_by_name("rtp")
    signer = Gst.parse_launch("flowsign key-file=cam.key")
    hook(rtp, signer, "rtp-encoder", "rtcp-encoder")
    hook(rtp, retransmitter("rtprtxsend"), "aux-sender")

    # rtpbin makes its requests when these pads are linked, so hooks come first.
    pipeline.get_by_name("in").link_pads("src", rtp, "send_rtp_sink_0")
    rtp.link_pads("send_rtp_src_0", pipeline.get_by_name("out"), "sink")
    return pipeline


def keep_packets(_rtp: Gst.Element, storage: Gst.Element, _session: int) -> None:
    storage.set_property("size-time", Gst.SECOND)


def fec_decoder(rtp: Gst.Element, session: int) -> Gst.Element:
    decoder = Gst.parse_launch("rtpulpfecdec pt=122")
    decoder.set_property("storage", rtp.emit("get-internal-storage", session))
    return decoder


def hide_fec_packets(_rtp: Gst.Element, element: Gst.Element) -> None:
    if element.find_property("ignored-payload-types"):
        Gst.util_set_object_arg(element, "ignored-payload-types", "<122>")


def caps_of(_rtp: Gst.Element, _session: int, pt: int) -> Gst.Caps | None:
    if pt not in ENCODINGS:
        return None
    return Gst.Caps.from_string(f"{CAPS},payload={pt},encoding-name={ENCODINGS[pt]}")


def receiver() -> Gst.Pipeline:
    pipeline = Gst.parse_launch(f"""
        rtpbin name=rtp rtp-profile=avpf do-retransmission=true do-lost=true
        rtp. ! rtph264depay ! avdec_h264 ! videoconvert ! {VIDEO_SINK}
        udpsrc name=in address=127.0.0.1 port={PORT} caps="{CAPS}"
        udpsrc name=rtcp-in address=127.0.0.1 port={PORT + 1} caps=application/x-rtcp
        udpsink name=rtcp-out host=127.0.0.1 port={PORT + 2} sync=false async=false""")
    rtp = pipeline.get_by_name("rtp")
    verifier = Gst.parse_launch("flowverify key-file=cam.pub")
    hook(rtp, verifier, "rtp-decoder", "rtcp-decoder")
    hook(rtp, retransmitter("rtprtxreceive"), "aux-receiver")
    rtp.connect("new-storage", keep_packets)
    rtp.connect("request-fec-decoder", fec_decoder)
    rtp.connect("element-added", hide_fec_packets)
    rtp.connect("request-pt-map", caps_of)

    pipeline.get_by_name("in").link_pads("src", rtp, "recv_rtp_sink_0")
    return pipeline


def main() -> None:
    roles = {"send": sender, "receive": receiver}
    if len(sys.argv) != 2 or sys.argv[1] not in roles:
        sys.exit(__doc__)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Gst.init(None)
    pipeline = roles[sys.argv[1]]()
    rtp = pipeline.get_by_name("rtp")
    pipeline.get_by_name("rtcp-in").link_pads("src", rtp, "recv_rtcp_sink_0")
    rtp.link_pads("send_rtcp_src_0", pipeline.get_by_name("rtcp-out"), "sink")

    pipeline.set_state(Gst.State.PLAYING)
    while True:
        message = pipeline.get_bus().timed_pop(Gst.CLOCK_TIME_NONE)
        if message.type == Gst.MessageType.WARNING:
            print(message.parse_warning().gerror.message, file=sys.stderr)
        elif message.type == Gst.MessageType.ERROR:
            pipeline.set_state(Gst.State.NULL)
            sys.exit(message.parse_error().gerror.message)


if __name__ == "__main__":
    main()
