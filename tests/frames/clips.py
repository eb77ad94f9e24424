# SPDX-License-Identifier: LGPL-2.1-or-later
"""Real encoders' streams, signed by the command, as lists of NAL units."""

import json
import os
import re
import struct
import subprocess
import sys
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

FLOWSIG = os.path.abspath(os.environ["FLOWSIG_COMMAND"])
UUID = bytes.fromhex("F105519C66724D61A5E370726F6F6631")
CODEC_NUMBERS = {"h264": 1, "hevc": 2, "vp8": 3, "opus": 4, "aac": 5}
PASSES, RESETS, INTACT, AFTER_GAP, START = 1, 2, 4, 8, 16
QUIET_X265 = "log-level=none:pools=none:frame-threads=1"
EXIT_SKIPPED = 77


def run(*command, status=0, **options):
    done = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        check=False,
        **options,
    )
    said = (done.stdout[-2000:] + done.stderr[-4000:]).decode(errors="replace")
    assert status in (None, done.returncode), f"{command}: {done.returncode}\n{said}"
    return done


def ffmpeg(line, status=0):
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *line.split()]
    return run(*command, status=status).stdout


def flowsig(line, status=0):
    return run(FLOWSIG, *line.split(), status=status).stdout.decode()


def launch(line):
    """For GStreamer's own elements, since a sanitized plugin cannot load there."""
    environment = os.environ | {"GST_PLUGIN_PATH_1_0": ""}
    run("gst-launch-1.0", "-q", *line.split(), env=environment)


def has_element(name):
    environment = os.environ | {"GST_PLUGIN_PATH_1_0": ""}
    done = run("gst-inspect-1.0", "--exists", name, status=None, env=environment)
    return done.returncode == 0


def verify(line, status=0):
    return json.loads(flowsig(f"verify --json --key cam.pub {line}", status))


def checksums(name, track="v", status=0, options=""):
    """Each decoded picture's or sound frame's MD5, in the order of showing."""
    line = f"{options} -threads 1 -i {name} -map 0:{track} -noautoscale -fps_mode passthrough"
    text = ffmpeg(f"-max_error_rate 1 {line} -f framemd5 -", status).decode()
    return re.findall(r"^0,.*, ([0-9a-f]{32})", text, re.MULTILINE)


def pattern(seconds, size="160x96", effect="null"):
    return f"-f lavfi -i testsrc2=s={size}:r=25:d={seconds},{effect} -pix_fmt yuv420p"


def split_nals(data):
    return [nal.rstrip(b"\0") for nal in data.split(b"\0\0\1")[1:]]


def join_nals(nals):
    return b"".join(b"\0\0\0\1" + nal for nal in nals)


def escape(plain):
    return re.sub(rb"\0\0(?=[\0-\3])", b"\0\0\3", plain)


def nal_type(codec, nal):
    return nal[0] & 0x1F if codec == "h264" else nal[0] >> 1 & 0x3F


def is_slice(codec, nal):
    return nal_type(codec, nal) in ((1, 5) if codec == "h264" else range(32))


def is_set(codec, nal):
    return nal_type(codec, nal) in ((7, 8) if codec == "h264" else (32, 33, 34))


def sei(codec, kind, payload):
    header = b"\x06" if codec == "h264" else b"\x4e\x01"
    return escape(header + bytes([kind, len(payload)]) + payload + b"\x80")


def write_ivf(path, codec, samples):
    """`samples` has pairs of a time and bytes. Demuxers keep IVF's as they are."""
    tag = {"h264": b"H264", "hevc": b"HEVC", "vp8": b"VP80"}[codec]
    head = struct.pack("<4sHH4sHHIIQ", b"DKIF", 0, 32, tag, 0, 0, 25, 1, len(samples))
    frames = (struct.pack("<IQ", len(data), time) + data for time, data in samples)
    Path(path).write_bytes(head + b"".join(frames))


def read_samples(name, track="v"):
    """Returns the configuration, and each sample's time and bytes."""
    entries = "packet=pts,data:stream=extradata"
    command = ["ffprobe", "-v", "error", "-select_streams", track, "-show_data"]
    found = json.loads(
        run(*command, "-show_entries", entries, "-of", "json", name).stdout
    )

    def unhex(dump):
        return bytes.fromhex("".join(line[10:49] for line in dump.splitlines()))

    samples = [
        (packet.get("pts"), unhex(packet["data"])) for packet in found["packets"]
    ]
    return unhex(found["streams"][0].get("extradata", "")), samples


@dataclass(frozen=True)
class Frame:
    """A sample, and the picture that the source decodes it to."""

    time: int
    nals: tuple
    md5: str


def load_frames(codec, name, first_time=0):
    """Signs an MPEG-TS file, and returns its frames in decoding order."""
    flowsig(f"sign --key cam.key {name} signed-{name}")
    md5s = checksums(name)
    samples = read_samples(f"signed-{name}")[1]
    times = sorted(time for time, _ in samples)
    assert len(md5s) == len(samples) == len(set(md5s)), name
    return [
        Frame(
            first_time + times.index(time),
            tuple(split_nals(data)),
            md5s[times.index(time)],
        )
        for time, data in samples
    ]


@dataclass(frozen=True)
class Verdict:
    input: int
    verdict: str
    flags: int
    number: int
    data: bytes


def judge(cases, key="cam.pub"):
    """Each case is a mode, a codec, a configuration and inputs; gives Verdicts."""
    lines = []
    for mode, codec, config, inputs in cases:
        lines += [f"track {mode} {CODEC_NUMBERS[codec]}", f"config {config.hex()}"]
        lines += [f"push {data.hex()}" for data in inputs] + ["end"]
    script = "\n".join([*lines, ""]).encode()
    output = run(os.environ["FLOWSIG_JUDGE"], key, input=script).stdout.decode()
    return [
        [
            Verdict(int(w[1]), w[2], int(w[3]), int(w[4]), bytes.fromhex(w[5]))
            for w in (line.split(" ") for line in part.splitlines())
        ]
        for part in output.split("end\n")[:-1]
    ]


def play(codec, middle, names, loss=0):
    """For each file, the words of each line that tests/frames/play.c prints."""
    caps = {
        "h264": "video/x-h264,stream-format=byte-stream,alignment=au",
        "hevc": "video/x-h265,stream-format=byte-stream,alignment=au",
        "vp8": "video/x-vp8",
    }[codec]
    output = run(os.environ["FLOWSIG_PLAY"], caps, middle, loss, *names).stdout.decode()
    parts = re.findall(r"(.*?^end \d+)\n", output, re.DOTALL | re.MULTILINE)
    assert len(parts) == len(names)
    return [[line.split() for line in part.splitlines()] for part in parts]


def main():
    """Runs the calling file's tests in a new folder that has cam.key and cam.pub."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.umask(0o077)
        flowsig("keygen cam")
        outcome = unittest.main(exit=False).result
        os.chdir("/")
    sys.exit(not outcome.wasSuccessful())
