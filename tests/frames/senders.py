# SPDX-License-Identifier: LGPL-2.1-or-later
"""Real encoders' streams as GStreamer's payloaders send them, in signed captures."""

import functools
import struct
import sys
from pathlib import Path
from typing import NamedTuple

from clips import QUIET_X265, ffmpeg, flowsig, launch, pattern

sys.path.insert(0, str(Path(__file__).parents[1] / "tools"))
import pcaps
import wrapping

VIDEO_SSRC, SOUND_SSRC = 0x1111, 0x2222
# Each video is 4 s of 25 frames, with a key frame every second.
GOP = 25
X264 = "-c:v libx264 -g 25 -sc_threshold 0"
X265 = f"-c:v libx265 -x265-params {QUIET_X265}:keyint=25:min-keyint=25:scenecut=0"
SINE = "-f lavfi -i aevalsrc=sin(2000*t*(t+1))/2:d=4:s="
H264 = "rtph264pay config-interval=-1"
H265 = "rtph265pay config-interval=-1"
RECIPES = {
    "h264": (f"{pattern(4)} {X264} -bf 0", H264),
    "h264-b": (f"{pattern(4)} {X264} -bf 3 -b_strategy 0 -slices 2", H264),
    "h264-open": (f"{pattern(4)} {X264} -bf 3 -b_strategy 0 -flags -cgop", H264),
    "h264-large": (f"{pattern(4, '320x192')} {X264} -bf 0", H264),
    "h265": (f"{pattern(4)} {X265}:open-gop=0", f"{H265} aggregate-mode=max"),
    "h265-open": (f"{pattern(4)} {X265}:b-adapt=0", H265),
    "vp8": (
        f"{pattern(4)} -c:v libvpx -g 25 -keyint_min 25",
        "rtpvp8pay picture-id-mode=2",
    ),
    "opus": (f"{SINE}48000 -ac 2 -c:a libopus", "rtpopuspay"),
    "aac": (f"{SINE}48000 -c:a aac", "rtpmp4gpay"),
    "pcmu": (f"{SINE}8000 -c:a pcm_mulaw", "rtppcmupay max-ptime=20000000"),
    "pcma": (f"{SINE}8000 -c:a pcm_alaw", "rtppcmapay max-ptime=20000000"),
}
RATES = {"opus": 48000, "aac": 48000, "pcmu": 8000, "pcma": 8000}


class Sent(NamedTuple):
    """A packet, when it leaves, and the number of its frame in decoding order."""

    seconds: float
    data: bytes
    frame: int
    port: int

    @property
    def timestamp(self):
        return struct.unpack_from(">I", self.data, 4)[0]

    def renumbered(self, seq=0, ticks=0, ssrc=None):
        old = struct.unpack_from(">HII", self.data, 2)
        new = ((old[0] + seq) % 2**16, (old[1] + ticks) % 2**32, ssrc or old[2])
        return self._replace(
            data=self.data[:2] + struct.pack(">HII", *new) + self.data[12:]
        )


@functools.cache
def source(name):
    ffmpeg(f"{RECIPES[name][0]} {name}.mkv")
    return f"{name}.mkv"


@functools.cache
def send(name, file=None, after=""):
    """The sequence numbers and the timestamps soon wrap."""
    ssrc, port = (SOUND_SSRC, 40002) if name in RATES else (VIDEO_SSRC, 40000)
    settings = f"mtu=400 ssrc={ssrc} seqnum-offset=65500 timestamp-offset=4294900000"
    launch(
        f"filesrc location={file or source(name)} ! matroskademux ! "
        f"{RECIPES[name][1]} {settings} {after} ! rtpstreampay ! filesink location=rtp"
    )
    packets, frame = [], -1
    for data in pcaps.read_rfc4571(Path("rtp").read_bytes()):
        frame += not packets or data[4:8] != packets[-1].data[4:8]
        packet = Sent(frame / 25, data, frame, port)
        if name in RATES and packets:
            ticks = (packet.timestamp - packets[0].timestamp) % 2**32
            packet = packet._replace(seconds=ticks / RATES[name])
        packets.append(packet)
    return packets


def later(packets, seconds, **changes):
    return [
        p.renumbered(**changes)._replace(seconds=p.seconds + seconds) for p in packets
    ]


def in_sequence(packets):
    """Closes the holes in the sequence numbers."""
    return [
        p._replace(data=p.data[:2] + struct.pack(">H", i % 2**16) + p.data[4:])
        for i, p in enumerate(packets)
    ]


def unsigned(*streams):
    packets = sorted((p for stream in streams for p in stream), key=lambda p: p.seconds)
    return [
        pcaps.Frame(
            pcaps.START + round(p.seconds * pcaps.SECOND),
            pcaps.ethernet(pcaps.ip_udp(p.data, ports=(p.port, p.port - 35000))),
        )
        for p in packets
    ]


def save(frames, name="call.pcap"):
    Path(name).write_bytes(pcaps.pcap(frames))
    return frames


def over_rtsp(frames):
    """The same packets as the segments of one connection, in a tunnel."""
    data = b"".join(wrapping.interleaved(frame.data[42:]) for frame in frames)
    return pcaps.timed(wrapping.segments(data), wrapping.vxlan)


def load(name):
    return pcaps.read_pcap(Path(name).read_bytes())


def record(*streams, options="", key="cam"):
    """Signs them into call.pcap, and returns its frames."""
    save(unsigned(*streams), "plain.pcap")
    flowsig(f"sign --key {key}.key {options} plain.pcap call.pcap")
    return load("call.pcap")
