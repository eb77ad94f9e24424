# SPDX-License-Identifier: LGPL-2.1-or-later
"""If we say intact, ffmpeg's decoder gives the source's picture."""

import os
import random
import unittest
from dataclasses import replace
from pathlib import Path

import clips
from clips import (
    INTACT,
    QUIET_X265,
    START,
    checksums,
    ffmpeg,
    is_slice,
    join_nals,
    judge,
    load_frames,
    pattern,
    play,
    sei,
    write_ivf,
)
from edits import ORIENTATION, Editor

ROUNDS = int(os.environ.get("FLOWSIG_TEST_ROUNDS", "12"))
DECODERS = {"h264": "avdec_h264", "hevc": "avdec_h265"}
X264 = "-c:v libx264 -threads 1 -x264-params keyint=12:min-keyint=12:scenecut=0"
X265 = f"-c:v libx265 -x265-params {QUIET_X265}:ctu=16:keyint=12:min-keyint=12"
SOURCES = ("null", "negate")


def verifier(on_gap):
    return f"flowframeverify name=verify key-file=cam.pub max-age=0 on-gap={on_gap}"


def samples_of(frames):
    return [(frame.time, join_nals(frame.nals)) for frame in frames]


class Cases:
    """For each coding: `codec`, and `options` or encode()."""

    @classmethod
    def encode(cls, source, name):
        ffmpeg(f"{pattern(2.4, effect=source)} {cls.options} {name}")

    @classmethod
    def setUpClass(cls):
        cls.runs = []
        for number, source in enumerate(SOURCES):
            cls.encode(source, f"{source}.ts")
            cls.runs.append(load_frames(cls.codec, f"{source}.ts", 1000 * number))
        cls.frames = cls.runs[0]
        cls.md5s = {frame.time: frame.md5 for run in cls.runs for frame in run}
        # A sample's own time may be another frame's once it is edited.
        cls.by_slice = {
            nal: frame
            for run in cls.runs
            for frame in run
            for nal in frame.nals
            if is_slice(cls.codec, nal)
        }

    def edited(self, seed):
        rng = random.Random(f"{type(self).__name__} {seed}")
        editor = Editor(rng, self.codec, *self.runs)
        edits = rng.choices(Editor.HARMFUL, k=rng.randint(1, 4))
        for edit in edits:
            edit(editor)
        return editor.frames, f"seed {seed}: {[edit.__name__ for edit in edits]}"

    def judge_recordings(self, streams):
        return judge(
            ("recording", self.codec, b"", [data for _, data in samples_of(frames)])
            for frames in streams
        )

    def decode_live(self, streams, on_gap):
        names = [f"live-{i}.ivf" for i in range(len(streams))]
        for name, frames in zip(names, streams, strict=True):
            write_ivf(name, self.codec, samples_of(frames))
        decoder = f"{DECODERS[self.codec]} max-threads=1"
        return play(self.codec, f"{verifier(on_gap)} ! {decoder}", names)

    def test_what_honest_programs_do_changes_nothing(self):
        editor = Editor(random.Random(1), self.codec, *self.runs)
        editor.act_as_honest_programs()
        streams = [self.frames, editor.frames]
        for verdicts in self.judge_recordings(streams):
            found = [(v.verdict, v.flags & INTACT) for v in verdicts]
            self.assertEqual(found, [("authentic", INTACT)] * len(self.frames))
        for lines in self.decode_live(streams, "wait"):
            found = sorted(words[2:] for words in lines if words[0] == "picture")
            self.assertEqual(found, sorted(["1", frame.md5] for frame in self.frames))

    def test_a_viewer_can_join_at_every_start(self):
        (verdicts,) = self.judge_recordings([self.frames])
        starts = [v.input for v in verdicts if v.flags & START]
        self.assertGreater(len(starts), 1)
        streams = [self.frames[i:] for i in starts[1:3]]
        self.check_recordings([(frames, "joined") for frames in streams])
        self.check_live([(frames, "joined") for frames in streams], "wait")
        self.assertTrue(self.judge_recordings(streams)[0][-1].flags & INTACT)

    def check_recordings(self, cases):
        n_intact = 0
        all_verdicts = self.judge_recordings([frames for frames, _ in cases])
        for (frames, name), verdicts in zip(cases, all_verdicts, strict=True):
            write_ivf("edited.ivf", self.codec, samples_of(frames))
            shown = checksums("edited.ivf", status=None, options=f"-c:v {self.codec}")
            for verdict in verdicts:
                # A decoder may throw away its last pictures when damage comes.
                soon = [v for v in verdicts if 0 < v.input - verdict.input <= 4]
                if verdict.flags & INTACT and all(
                    v.verdict == "authentic" for v in soon
                ):
                    nals = frames[verdict.input].nals
                    own = {
                        self.by_slice[nal].md5 for nal in nals if nal in self.by_slice
                    }
                    self.assertTrue(own & set(shown), f"{name}, input {verdict.input}")
                    n_intact += 1
        self.assertGreater(n_intact, 0)

    def check_live(self, cases, on_gap):
        n_intact = 0
        results = self.decode_live([frames for frames, _ in cases], on_gap)
        for (_, name), lines in zip(cases, results, strict=True):
            right = set(self.md5s.values())
            promised = [words for words in lines if words[::2] == ["frame", "1"]]
            shown = [words for words in lines if words[0] == "picture"]
            for _, time, intact, md5 in shown:
                self.assertTrue(intact == "0" or md5 in right, f"{name}, time {time}")
            good = {words[3] for words in shown} & right
            self.assertGreaterEqual(len(good), len(promised), name)
            n_intact += len(promised)
        self.assertGreater(n_intact, 0)

    def test_an_orientation_outlasts_an_idr(self):
        frames = list(self.frames)
        turn = sei(self.codec, ORIENTATION, b"\x60\x00\x14")
        frames[5] = replace(frames[5], nals=(turn, *frames[5].nals))
        (verdicts,) = self.judge_recordings([frames])
        self.assertEqual([v.input for v in verdicts if v.flags & INTACT], [*range(5)])

    def test_edited_recordings(self):
        self.check_recordings([self.edited(seed) for seed in range(ROUNDS)])

    def test_edited_live_streams(self):
        for on_gap in ("wait", "pass"):
            with self.subTest(on_gap):
                cases = [self.edited(f"{on_gap} {seed}") for seed in range(ROUNDS)]
                self.check_live(cases, on_gap)

    def test_packet_loss(self):
        name = "h264" if self.codec == "h264" else "h265"
        # 1.22's rtph265depay leaks its caps when the payloader's change.
        caps = f"application/x-rtp,media=video,clock-rate=90000,encoding-name={name.upper()}"
        middle = (
            f"rtp{name}pay mtu=500 name=network"
            f" ! capssetter replace=true caps={caps} ! rtp{name}depay"
            f" ! video/x-{name},stream-format=byte-stream,alignment=nal"
            f" ! {verifier('pass')} ! {DECODERS[self.codec]} max-threads=1"
        )
        write_ivf("whole.ivf", self.codec, samples_of(self.frames))
        for loss in (1, 5, 20):
            n_lost = 0
            for lines in play(self.codec, middle, ["whole.ivf"] * 3, loss):
                lost = {int(words[1]) for words in lines if words[0] == "lost"}
                passed = {int(words[1]) for words in lines if words[0] == "frame"}
                whole = {frame.time for frame in self.frames} - lost
                self.assertEqual(whole - passed, set(), f"{loss}% loss")
                for words in lines:
                    if words[0] == "picture" and words[2] == "1":
                        self.assertIn(words[3], self.md5s.values())
                n_lost += len(lost)
            self.assertGreater(n_lost, 0)


def coding(codec, options):
    return type("Coding", (Cases,), {"codec": codec, "options": options})


class X264Pyramid(coding("h264", f"{X264}:bframes=3:b-adapt=0"), unittest.TestCase):
    pass


class X264Slices(coding("h264", f"{X264}:bframes=0:slices=3"), unittest.TestCase):
    pass


class X264Interlaced(coding("h264", f"{X264}:tff=1:b-adapt=0"), unittest.TestCase):
    pass


class X264Open(
    coding("h264", f"{X264}:open-gop=1:b-adapt=0:bframes=4"), unittest.TestCase
):
    pass


class X264Refresh(
    coding("h264", f"{X264}:intra-refresh=1:bframes=0"), unittest.TestCase
):
    pass


class X264RefreshWithB(
    coding("h264", f"{X264}:intra-refresh=1:bframes=1:b-adapt=0"), unittest.TestCase
):
    pass


class X265Open(coding("hevc", f"{X265}:b-adapt=0:scenecut=0"), unittest.TestCase):
    pass


class X265Closed(
    coding("hevc", f"{X265}:open-gop=0:hash=1:temporal-layers=1"), unittest.TestCase
):
    pass


class X265Interlaced(
    coding("hevc", f"{X265}:interlace=tff:b-adapt=0"), unittest.TestCase
):
    pass


class X265Refresh(
    coding("hevc", f"{X265}:intra-refresh=1:bframes=0:repeat-headers=1"),
    unittest.TestCase,
):
    def test_a_viewer_can_join_at_every_start(self):
        """x265 promises no recovery point, so only its IDR is a start."""
        (verdicts,) = self.judge_recordings([self.frames])
        self.assertEqual([v.input for v in verdicts if v.flags & START], [0])


class TwoSizes(Cases, unittest.TestCase):
    codec = "h264"

    @classmethod
    def encode(cls, source, name):
        parts = (
            ffmpeg(
                f"{pattern(1.2, size, source)} {X264} -output_ts_offset {start} -f mpegts -"
            )
            for size, start in (("160x96", 1), ("128x72", 2.2))
        )
        Path(name).write_bytes(b"".join(parts))


@unittest.skipUnless(clips.has_element("openh264enc"), "needs openh264enc")
class OpenH264(Cases, unittest.TestCase):
    codec = "h264"

    @classmethod
    def encode(cls, source, name):
        ffmpeg(f"{pattern(2.4, effect=source)} raw.y4m")
        clips.launch(
            "filesrc location=raw.y4m ! y4mdec ! openh264enc gop-size=12 num-slices=2"
            f" slice-mode=n-slices ! h264parse ! mpegtsmux ! filesink location={name}"
        )


if __name__ == "__main__":
    clips.main()
