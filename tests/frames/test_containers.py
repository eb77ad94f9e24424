# SPDX-License-Identifier: LGPL-2.1-or-later
"""Proofs survive every muxer and demuxer, and change no picture or sound."""

import itertools
import unittest
from pathlib import Path

import clips
from clips import QUIET_X265, checksums, ffmpeg, flowsig, launch, pattern, verify

TONE = "-f lavfi -i sine=d=1:r=48000"
# The encoder, GStreamer's caps and parser, and the containers that carry it.
CODECS = {
    "h264": (
        f"{pattern(1)} -c:v libx264 -g 10",
        "h264parse ! h264timestamper ! h264parse",
        ("mp4", "frag.mp4", "mkv", "ts", "flv", "h264"),
    ),
    "hevc": (
        f"{pattern(1)} -c:v libx265 -x265-params {QUIET_X265}:keyint=10",
        "h265parse ! h265timestamper ! h265parse",
        ("mp4", "frag.mp4", "mkv", "ts", "hevc"),
    ),
    "vp8": (f"{pattern(1)} -c:v libvpx -g 10", "video/x-vp8", ("mkv", "webm", "ivf")),
    "opus": (
        f"{TONE} -c:a libopus",
        "audio/x-opus",
        ("mp4", "frag.mp4", "mkv", "webm", "ts", "ogg"),
    ),
    "aac": (
        f"{TONE} -c:a aac",
        "aacparse",
        ("mp4", "frag.mp4", "mkv", "ts", "flv", "aac"),
    ),
}
RAW = ("h264", "hevc")
GSTREAMER = {
    "mp4": ("qtdemux", "mp4mux"),
    "frag.mp4": ("qtdemux", "mp4mux fragment-duration=200"),
    "mkv": ("matroskademux", "matroskamux"),
    "webm": ("matroskademux", "webmmux"),
    "ts": ("tsdemux", "mpegtsmux"),
    "flv": ("flvdemux", "flvmux"),
}


def remux(source, name):
    options = "-movflags frag_keyframe+delay_moov" if "frag" in name else ""
    if name.endswith(".mp4") and source.endswith((".ts", ".aac")) and "aac" in name:
        options += " -bsf:a aac_adtstoasc"
    ffmpeg(f"-i {source} -c copy -strict -2 {options} {name}")


class Codec:
    @classmethod
    def setUpClass(cls):
        encoding, cls.parser, cls.containers = CODECS[cls.codec]
        cls.track = "a" if cls.codec in ("opus", "aac") else "v"
        ffmpeg(f"{encoding} {cls.codec}-plain.mkv")
        flowsig(f"sign --key cam.key {cls.codec}-plain.mkv {cls.codec}-signed.mkv")
        cls.count = verify(f"{cls.codec}-signed.mkv")["verified"]
        for container in cls.containers:
            remux(f"{cls.codec}-signed.mkv", f"{cls.codec}.{container}")

    def assert_whole(self, name, options="--complete --strict", may_skip=False):
        report = verify(f"{options} {name}", status=None)
        self.assertEqual(report["outcome"], "authentic", report["summary"])
        skipped = report["streams"][0]["runs"][0]["first-number"]
        self.assertIn(skipped, (0, may_skip))
        self.assertEqual(report["verified"], report["frames"])
        self.assertEqual(report["intact"], report["frames"] - skipped)
        # MP4 muxers can end their edit list before Opus's last, padded, frame.
        spare = self.codec == "opus" and name.endswith("mp4")
        self.assertIn(self.count - skipped - report["frames"], (0, spare))

    def pairs(self, containers):
        return itertools.product(containers, repeat=2)

    def test_signing_changes_nothing_that_is_decoded(self):
        for container in self.containers:
            with self.subTest(container):
                plain, signed = (f"{n}-{self.codec}.{container}" for n in ("p", "s"))
                remux(f"{self.codec}-plain.mkv", plain)
                before = Path(plain).read_bytes()
                flowsig(f"sign --key cam.key {plain} {signed}")
                self.assertEqual(Path(plain).read_bytes(), before)
                expected = checksums(plain, self.track)
                self.assertGreaterEqual(len(expected), 25)
                self.assertEqual(checksums(signed, self.track), expected)
                self.assert_whole(signed)

    def test_ffmpeg_between_every_pair(self):
        for first, second in self.pairs(self.containers):
            # ffmpeg gives B-frames from a raw stream no times, which these need.
            if first in RAW and second in ("mkv", "ts", "flv"):
                continue
            with self.subTest(f"{first} to {second}"):
                remux(f"{self.codec}.{first}", f"copy-{self.codec}.{second}")
                options = "" if first in RAW else "--complete --strict"
                self.assert_whole(f"copy-{self.codec}.{second}", options)

    def test_gstreamer_between_every_pair(self):
        for first, second in self.pairs(c for c in self.containers if c in GSTREAMER):
            # Only opusparse times each frame of a PES packet, and it drops padding.
            if (self.codec, first) == ("opus", "ts") and second != "ts":
                continue
            with self.subTest(f"{first} to {second}"):
                launch(
                    f"filesrc location={self.codec}.{first} ! {GSTREAMER[first][0]}"
                    f" ! {self.parser} ! {GSTREAMER[second][1]}"
                    f" ! filesink location=copy.{second}"
                )
                # A newer qtdemux leaves out the frame that only primes the decoder.
                may_skip = self.track == "a" and first.endswith("mp4")
                self.assert_whole(f"copy.{second}", may_skip=may_skip)


class H264(Codec, unittest.TestCase):
    codec = "h264"

    def test_merged_sei_units(self):
        ffmpeg("-i h264.mp4 -c copy -bsf:v h264_metadata=aud=insert merged.mp4")
        self.assert_whole("merged.mp4")


class H265(Codec, unittest.TestCase):
    codec = "hevc"


class VP8(Codec, unittest.TestCase):
    codec = "vp8"


class Opus(Codec, unittest.TestCase):
    codec = "opus"

    def test_packet_shapes(self):
        for options in ("-ac 6", "-frame_duration 60", "-vbr off -frame_duration 40"):
            with self.subTest(options):
                ffmpeg(f"{TONE} -c:a libopus {options} shape.ogg")
                flowsig("sign --key cam.key shape.ogg signed.ogg")
                self.assertGreater(verify("--complete signed.ogg")["intact"], 15)
                for decoder in ("-c:a opus", "-c:a libopus"):
                    self.assertEqual(
                        checksums("signed.ogg", "a", options=decoder),
                        checksums("shape.ogg", "a", options=decoder),
                    )


class AAC(Codec, unittest.TestCase):
    codec = "aac"

    def test_a_proof_in_several_elements(self):
        flowsig("keygen --scheme rsa --bits 4096 large")
        flowsig("sign --key large.key aac-plain.mkv large.mkv")
        self.assert_whole("--key large.pub large.mkv")
        self.assertEqual(checksums("large.mkv", "a"), checksums("aac-plain.mkv", "a"))


if __name__ == "__main__":
    clips.main()
