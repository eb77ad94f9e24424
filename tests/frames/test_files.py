# SPDX-License-Identifier: LGPL-2.1-or-later
"""What flowsig verify says of edited files, and sign, extract and inspect on media."""

import json
import os
import random
import shutil
import struct
import unittest
from pathlib import Path

import clips
from clips import (
    FLOWSIG,
    checksums,
    ffmpeg,
    flowsig,
    pattern,
    read_samples,
    run,
    verify,
)
from mp4 import edit, with_edit_list, write_mp4

CODING = "-c:v libx264 -g 25 -bf 0 -sc_threshold 0 -c:a aac"
FRAMES = 150


def setUpModule():
    ffmpeg(
        f"-f lavfi -i sine=d=6:r=48000 {pattern(6)} {CODING} -map 1 -map 0 plain.mp4"
    )
    flowsig("sign --key cam.key plain.mp4 good.mp4")
    flowsig("sign --key cam.key plain.mp4 again.mp4")


def findings(report, kind):
    return [f for s in report["streams"] for f in s["findings"] if f["kind"] == kind]


def refusal(line):
    done = run(FLOWSIG, *line.split(), status=2)
    assert not done.stdout and done.stderr.count(b"\n") == 1, done
    return done.stderr.decode()


class Table(unittest.TestCase):
    def assert_found(self, report, kind, start, end=None, within=0.1):
        found = findings(report, kind)
        self.assertTrue(found, report["summary"])
        self.assertAlmostEqual(found[0]["start"], start, delta=within)
        if end is not None:
            self.assertAlmostEqual(found[-1]["end"], end, delta=within)

    def assert_fails(self, name, kind, *place):
        report = verify(name, 1)
        self.assertEqual(report["outcome"], "not-authentic")
        self.assert_found(report, kind, *place)
        return report

    def assert_incomplete(self, name, kind, *place, within=0.1):
        self.assertEqual(verify(f"--complete {name}", 1)["outcome"], "incomplete")
        report = verify(name)
        self.assert_found(report, kind, *place, within=within)
        return report


class Failures(Table):
    def test_a_changed_frame(self):
        frame = read_samples("good.mp4")[1][60][1]
        edit(
            "good.mp4",
            frame,
            frame[:-9] + bytes([frame[-9] ^ 16]) + frame[-8:],
            "e.mp4",
        )
        report = self.assert_fails("e.mp4", "altered", 2.4, 2.4)
        self.assertEqual(report["altered"], 1)
        self.assertEqual(report["streams"][0]["intact"], FRAMES - 15)
        self.assertIn(
            "1 frame at 0:02.400 in e.mp4", flowsig("verify --key cam.pub e.mp4", 1)
        )

    def test_changed_and_added_sei(self):
        edit("good.mp4", b"x264 - core", b"x264 - corn", "e.mp4")
        self.assert_fails("e.mp4", "altered", 0, 0)
        turn = "h264_metadata=display_orientation=insert:rotate=180"
        ffmpeg(f"-i good.mp4 -c copy -bsf:v {turn} e.mp4")
        self.assert_fails("e.mp4", "altered", 0)

    def test_a_cropping_sps(self):
        for name in ("e.mp4", "e.ts"):
            ffmpeg(f"-i good.mp4 -c copy -bsf:v h264_metadata=crop_right=64 {name}")
            report = self.assert_fails(name, "changed-config", 0, 5.96)
            self.assertEqual(report["changed-config"], FRAMES)

    def test_a_gain_that_silences(self):
        ffmpeg("-f lavfi -i sine=d=1:r=48000 -c:a libopus tone.mkv")
        flowsig("sign --key cam.key tone.mkv signed.mkv")
        ffmpeg("-i signed.mkv -c copy -bsf:a opus_metadata=gain=-30000 e.mkv")
        self.assert_fails("e.mkv", "changed-config", 0, 1)

    def test_unsigned_frames(self):
        Path("list").write_text(
            "file good.mp4\noutpoint 2\nfile plain.mp4\noutpoint 1\n"
        )
        ffmpeg("-f concat -i list -c copy e.mp4")
        self.assert_fails("e.mp4", "unsigned", 2, 3)
        self.assertEqual(verify("plain.mp4", 1)["verified"], 0)

    def test_unsigned_tracks(self):
        Path("s.srt").write_text("1\n00:00:02,000 --> 00:00:03,000\nHello\n")
        for source, start in (
            ("s.srt", 2),
            ("plain.mp4 -map 1:a", 0),
            ("plain.mp4 -map 1:v", 0),
        ):
            with self.subTest(source):
                extra = "" if "-map" in source else "-map 1"
                ffmpeg(f"-i good.mp4 -i {source} {extra} -map 0 -c copy e.mkv")
                self.assert_fails("e.mkv", "unsigned", start)

    def test_a_track_of_another_recording(self):
        ffmpeg("-i good.mp4 -i again.mp4 -map 0:v -map 1:a -c copy e.mp4")
        self.assert_fails("e.mp4", "foreign", 0, 6)

    def test_another_key_or_context(self):
        flowsig("keygen other")
        flowsig("sign --key other.key plain.mp4 e.mp4")
        self.assert_fails("e.mp4", "unknown-key", 0, 6)
        flowsig("sign --key cam.key --context door plain.mp4 e.mp4")
        self.assertIn(
            "--context", " ".join(self.assert_fails("e.mp4", "altered", 0)["notes"])
        )
        verify("--context door e.mp4")

    def test_a_forgery_that_the_edit_list_leaves_out(self):
        frame = read_samples("good.mp4")[1][140][1]
        edit(
            "good.mp4",
            frame,
            frame[:-9] + bytes([frame[-9] ^ 16]) + frame[-8:],
            "f.mp4",
        )
        with_edit_list("f.mp4", "e.mp4", (0, 1))
        self.assertEqual(verify("e.mp4", 1)["altered"], 1)


class Tricks(Table):
    """Files in which a player shows something that a careless verifier misses."""

    def test_an_empty_nal_unit(self):
        frame = read_samples("good.mp4")[1][60][1]
        write_mp4("e.mp4", {60: frame + bytes(4)})
        self.assertNotEqual(checksums("e.mp4", status=None), checksums("good.mp4"))
        self.assert_fails("e.mp4", "altered", 2.4, 2.4)

    def test_a_forgery_as_a_cut_off_frame(self):
        forgery = ffmpeg(f"{pattern(0.04, effect='negate')} -f h264 -")
        write_mp4("e.mp4", {149: forgery + b"\0"})
        Path("e.mp4").write_bytes(Path("e.mp4").read_bytes()[:-1])
        self.assert_fails("e.mp4", "altered", 5.96)
        write_mp4("e.mp4", {})
        Path("e.mp4").write_bytes(Path("e.mp4").read_bytes()[:-1])
        self.assertIn("cut short not examined", verify("e.mp4")["summary"])
        verify("--strict e.mp4", 1)

    def test_samples_of_a_second_codec(self):
        write_mp4("e.mp4", {}, second_codec=True)
        self.assertIn("changes its codec", refusal("verify --key cam.pub e.mp4"))

    def test_an_index_that_repeats_its_bytes(self):
        write_mp4("e.mp4", {}, repeats=12)
        self.assertIn("times over", refusal("verify --key cam.pub e.mp4"))

    def test_sets_that_no_key_frame_vouches_for(self):
        ffmpeg(r"-i good.mp4 -c copy -bsf:v noise=drop=eq(n\,0) e.ts")
        self.assertIn("before the first key frame", verify("e.ts")["summary"])
        verify("--strict e.ts", 1)

    def test_fewer_opus_channels(self):
        ffmpeg("-f lavfi -i sine=d=1:r=48000 -ac 6 -c:a libopus six.mkv")
        flowsig("sign --key cam.key six.mkv signed.mkv")
        edit("signed.mkv", b"OpusHead\1\6", b"OpusHead\1\1", "e.mkv")
        self.assert_fails("e.mkv", "changed-config", 0)

    def test_one_frame_does_not_vouch_for_another_recordings_sound(self):
        Path("list").write_text("file good.mp4\nfile again.mp4\noutpoint 0.04\n")
        ffmpeg("-f concat -i list -i again.mp4 -map 0:v -map 1:a -c copy e.mp4")
        self.assert_fails("e.mp4", "foreign", 0)

    def test_sound_that_stops_or_starts_alone(self):
        for dropped, time in ((r"gt(n\,46)", 1), (r"lt(n\,188)", 0)):
            ffmpeg(f"-i good.mp4 -c copy -bsf:a noise=drop={dropped} e.mkv")
            self.assert_incomplete("e.mkv", "missing", time)


class Gaps(Table):
    def test_missing_frames(self):
        ffmpeg(r"-i good.mp4 -c copy -bsf:v noise=drop=between(n\,55\,59) e.mp4")
        report = self.assert_incomplete("e.mp4", "missing", 2.16, 2.4)
        self.assertEqual(report["missing"], 5)
        self.assertIn("15 pictures not intact", report["summary"])

    def test_a_missing_track(self):
        ffmpeg("-i good.mp4 -c copy -an e.mp4")
        self.assert_incomplete("e.mp4", "missing-tracks", 0)

    def test_repeated_and_reordered_frames(self):
        ffmpeg("-i good.mp4 -c copy -f segment -segment_time 2 part%d.mkv")
        for order, kind in (("0 1 1 2", "duplicated"), ("0 2 1", "reordered")):
            Path("list").write_text(
                "".join(f"file part{n}.mkv\n" for n in order.split())
            )
            ffmpeg("-f concat -i list -c copy e.mkv")
            report = verify("--complete e.mkv", 1)
            self.assertEqual((report["outcome"], report["missing"]), ("incomplete", 0))
            self.assertEqual(report["streams"][0][kind], 50)

    def test_runs_out_of_order(self):
        self.assertEqual(verify("--complete again.mp4 good.mp4", 1)["reordered"], 2)

    def test_frames_hidden_by_an_edit_list(self):
        with_edit_list("good.mp4", "e.mp4", (0, 2.2), (2.6, 3.4))
        report = verify("--complete e.mp4", 1)
        self.assertEqual(report["outcome"], "incomplete")
        self.assert_found(report, "hidden", 2.2, within=0.5)

    def test_a_clip_slowed_four_times(self):
        ffmpeg("-itsscale 4 -i good.mp4 -c copy e.mp4")
        self.assert_incomplete("e.mp4", "mistimed", 0.7, within=0.3)
        verify("--complete --max-drift 30000 e.mp4")

    def test_sound_from_another_time(self):
        ffmpeg("-i good.mp4 -ss 3 -i good.mp4 -map 0:v -map 1:a -c copy e.mp4")
        report = self.assert_incomplete("e.mp4", "mistimed", 0, 3)
        self.assertAlmostEqual(findings(report, "mistimed")[0]["drift"], -3, delta=0.1)


class Cuts(Table):
    def test_a_cut_at_both_ends_with_pre_roll(self):
        ffmpeg("-ss 1.5 -i good.mp4 -t 2 -c copy e.mp4")
        notes = " ".join(verify("--complete --strict e.mp4")["notes"])
        for words in ("earlier frames", "later frames", "not played"):
            self.assertIn(words, notes)
        self.assertNotIn("cut:", " ".join(verify("good.mp4")["notes"]))

    def test_a_power_failure(self):
        rng = random.Random(1)
        for name, options in {
            "fragments.mp4": "-movflags frag_keyframe+empty_moov",
            "index-first.mp4": "-movflags faststart",
            "whole.mkv": "",
        }.items():
            ffmpeg(f"-i good.mp4 -c copy {options} {name}")
            data = Path(name).read_bytes()
            for size in rng.sample(range(len(data) // 2, len(data) * 9 // 10), 8):
                with self.subTest(f"{name} at {size}"):
                    Path("cut").write_bytes(data[:size])
                    report = verify("cut")
                    self.assertGreater(report["verified"], 100)
        Path("cut").write_bytes(Path("good.mp4").read_bytes()[:50000])
        self.assertIn("fragmented MP4", refusal("verify --key cam.pub cut"))

    def test_what_the_container_does_to_the_picture(self):
        ffmpeg("-i good.mp4 -c copy -aspect 1 aspect.mp4")
        identity = struct.pack(">9i", 65536, 0, 0, 0, 65536, 0, 0, 0, 1 << 30)
        size = struct.pack(">II", 160 << 16, 96 << 16)
        for name, (a, b, c, d) in {
            "turn": (0, 1, -1, 0),
            "mirror": (-1, 0, 0, 1),
        }.items():
            matrix = struct.pack(
                ">9i", a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30
            )
            edit("good.mp4", identity + size, matrix + size, f"{name}.mp4")
        edit("good.mp4", b"\0\xa0\0\x60\0\x48", b"\0\x96\0\x60\0\x48", "crop.mp4")
        for name, words in {
            "aspect": "aspect ratio",
            "turn": "rotates the picture by 90",
            "mirror": "mirrors",
            "crop": "as 150x96",
        }.items():
            with self.subTest(name):
                self.assertIn(words, verify(f"--complete {name}.mp4")["summary"])
                verify(f"--strict {name}.mp4", 1)


class Folders(Table):
    def setUp(self):
        shutil.rmtree("segments", ignore_errors=True)
        os.mkdir("segments")
        ffmpeg(
            "-i good.mp4 -c copy -f segment -segment_time 1 -segment_start_number 8 segments/%d.ts"
        )

    def test_segments_get_one_verdict(self):
        report = verify("--complete --strict segments")
        self.assertEqual(report["intact"], verify("good.mp4")["verified"])
        self.assertEqual(len(report["files"]), 6)

    def test_a_missing_segment(self):
        os.remove("segments/10.ts")
        report = self.assert_incomplete("segments", "missing", 1)
        self.assertEqual(findings(report, "missing")[0]["file"], "segments/9.ts")

    def test_other_files_are_named(self):
        Path("segments/notes.txt").write_text("hello")
        self.assertIn("1 other file not examined", verify("segments")["summary"])
        verify("--strict segments", 1)


class Clips(unittest.TestCase):
    def test_a_clip_plays_and_verifies_alone(self):
        for ending in ("mp4", "mkv", "ts", "flv", "h264"):
            with self.subTest(ending):
                ffmpeg(f"-i good.mp4 -c copy whole.{ending}")
                flowsig(f"extract --from 2.5 --to 3.5 whole.{ending} clip.{ending}")
                pictures = checksums(f"clip.{ending}")
                self.assertIn(len(pictures), (37, 38))
                self.assertEqual(pictures, checksums("plain.mp4")[50:][: len(pictures)])
                report = verify(f"--strict clip.{ending}")
                self.assertEqual(report["missing"] + report["mistimed"], 0)
                self.assertEqual(report["streams"][0]["intact"], len(pictures))

    def test_signed_times_choose_too(self):
        (whole,) = verify("good.mp4")["streams"][0]["runs"]
        flowsig(f"extract --from {whole['until']} good.mp4 clip.mp4")
        (part,) = verify("clip.mp4")["streams"][0]["runs"]
        self.assertEqual((part["first-number"], part["last-number"]), (125, 149))
        self.assertIn("0:06.0", refusal("extract --from 60 good.mp4 clip.mp4"))

    def test_a_clip_holds_its_certificates(self):
        for line in (
            "req -x509 -newkey ec -pkeyopt group:P-256 -nodes -keyout ca.key -out ca.crt -subj /CN=CA",
            "req -new -key cam.key -subj /CN=<i>gate -out cam.csr",
            "x509 -req -in cam.csr -CA ca.crt -CAkey ca.key -out cam.crt",
        ):
            run("openssl", *line.split())
        flowsig("sign --key cam.key --certificate cam.crt plain.mp4 certified.mp4")
        flowsig("extract --from 3 --to 3.1 certified.mp4 clip.mp4")
        ffmpeg("-ss 2.1 -i certified.mp4 -t 1 -vn -c copy sound.mp4")
        for name in ("clip.mp4", "sound.mp4"):
            report = json.loads(
                flowsig(f"verify --json --ca ca.crt --html p.html {name}")
            )
            names = {run["name"] for s in report["streams"] for run in s["runs"]}
            self.assertEqual(names, {"<i>gate"})
            self.assertNotIn("<i>", Path("p.html").read_text("utf-8"))
            self.assertIn("name:        <i>gate\n", flowsig(f"inspect {name}"))
            (file,) = json.loads(flowsig(f"inspect --json {name}"))["files"]
            self.assertEqual([c["issuer"] for c in file["certificates"]], ["CN=CA"])


class Signing(unittest.TestCase):
    def test_a_relay_countersigns(self):
        flowsig("keygen relay")
        flowsig("sign --key relay.key good.mp4 both.mp4")
        count = verify("good.mp4")["verified"]
        for key in ("cam", "relay"):
            text = flowsig(f"verify --complete --json --key {key}.pub both.mp4")
            self.assertEqual(json.loads(text)["intact"], count)
        self.assertEqual(checksums("both.mp4", "a"), checksums("plain.mp4", "a"))

    def test_blocks_of_any_size(self):
        for options in (
            "--period -1 --max-block-size 1024",
            "--period 500 --chaining star",
        ):
            flowsig(f"sign --key cam.key {options} plain.mp4 blocks.mp4")
            self.assertNotIn("cut:", " ".join(verify("--complete blocks.mp4")["notes"]))

    def test_no_track_is_lost(self):
        Path("s.srt").write_text("1\n00:00:02,000 --> 00:00:03,000\nHello\n")
        ffmpeg(
            "-i plain.mp4 -i s.srt -map 0 -map 1 -map 0:a -c copy -c:a:1 flac all.mkv"
        )
        done = run(
            FLOWSIG, *["sign", "--key", "cam.key", "all.mkv", "out.mkv"], status=1
        )
        self.assertEqual(done.stderr.count(b"stays unsigned"), 2)
        codecs = [stream["codec"] for stream in verify("out.mkv", 1)["streams"]]
        self.assertEqual(codecs, ["h264", "aac", "subrip", "flac"])

    def test_refusals(self):
        ffmpeg(f"{pattern(0.2)} -c:v libvpx-vp9 vp9.webm")
        for line, words in {
            "plain.mp4 plain.mp4": "never overwritten",
            "plain.mp4 -": "regular file",
            "plain.mp4 new.webm": "cannot write these tracks",
            "--chaining saida plain.mp4 new.mp4": "stand alone",
        }.items():
            self.assertIn(words, refusal(f"sign --key cam.key {line}"))
        done = run(
            FLOWSIG, *["sign", "--key", "cam.key", "vp9.webm", "new.webm"], status=2
        )
        self.assertIn(b"only H.264", done.stderr)
        self.assertEqual([*Path().glob("new.*"), *Path().glob(".flowsig*")], [])


class Reading(unittest.TestCase):
    def test_inspect(self):
        text = flowsig("inspect --frame 27 good.mp4")
        self.assertIn("track 1 (video, h264), frame 27 at 0:01.040", text)
        self.assertIn("Follows:    25", text)
        self.assertIn("no signed frame", refusal("inspect plain.mp4"))

    def test_the_page_speaks_of_the_video(self):
        ffmpeg(r"-i good.mp4 -c copy -bsf:v noise=drop=eq(n\,55) a<b>.mp4")
        page = flowsig("verify --key cam.pub --html - a<b>.mp4")
        self.assertIn("between 0:02.160 and 0:02.240 in a&lt;b&gt;.mp4", page)
        self.assertNotIn("packet", page)

    def test_a_playlist_in_disguise_opens_nothing(self):
        for text in (
            "ffconcat version 1.0\nfile good.mp4\n",
            "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\ngood.mp4\n#EXT-X-ENDLIST\n",
        ):
            Path("list.mp4").write_text(text)
            refusal("verify --key cam.pub list.mp4")

    def test_another_container_is_named(self):
        ffmpeg("-i good.mp4 -c copy good.avi")
        self.assertIn("'avi'", refusal("verify --key cam.pub good.avi"))

    def test_damage_gets_a_verdict_or_a_message(self):
        rng = random.Random(2)
        for ending in ("mp4", "mkv", "ts", "flv", "h264"):
            ffmpeg(f"-i good.mp4 -t 1 -c copy small.{ending}")
            for _ in range(4):
                data = bytearray(Path(f"small.{ending}").read_bytes())
                for _ in range(12):
                    data[rng.randrange(-1500, 1500)] = rng.randrange(256)
                Path("bad").write_bytes(data)
                for line in (
                    "verify --key cam.pub bad",
                    "sign --key cam.key bad out",
                    "extract --from 0 bad out",
                    "inspect bad",
                ):
                    done = run(FLOWSIG, *line.split(), status=None)
                    self.assertIn(done.returncode, (0, 1, 2))
                    self.assertRegex(done.stderr.decode(), r"\A(flowsig \w+: .*\n)*\Z")
                self.assertEqual(Path("bad").read_bytes(), data)


if __name__ == "__main__":
    clips.main()
