# SPDX-License-Identifier: LGPL-2.1-or-later
"""flowsig export and extract --key-frame, on real RTP, against ffmpeg's decoding."""

import base64
import functools
import json
import os
import random
import re
import shutil
import struct
import unittest
from pathlib import Path

from clips import FLOWSIG, checksums, ffmpeg, flowsig, has_element, main, run, verify
from senders import (
    GOP,
    SOUND_SSRC,
    VIDEO_SSRC,
    Sent,
    in_sequence,
    later,
    load,
    over_rtsp,
    pcaps,
    record,
    save,
    send,
    source,
    unsigned,
)

CAPTURES = os.environ.get("FLOWSIG_TEST_CAPTURES")
AAC = """m=audio 5002 RTP/AVP 96
a=rtpmap:96 mpeg4-generic/48000/1
a=fmtp:96 streamtype=5; mode=AAC-hbr; config=1188; SizeLength=13; IndexLength=3
"""


def export(options="", out="out.mkv", status=0, captures="call.pcap"):
    """Returns all that it said."""
    Path(out).unlink(missing_ok=True)
    line = f"export --key cam.pub {options} {captures} {out}"
    done = run(FLOWSIG, *line.split(), status=status)
    assert Path(out).exists() == (status < 2)
    assert not list(Path().glob(".flowsig-*"))
    return (done.stdout + done.stderr).decode()


@functools.cache
def pictures(name):
    return checksums(source(name))


def samples(file):
    return ffmpeg(f"-flags2 skip_manual -i {file} -map 0:a -f s16le -")


def times(file, track="v"):
    """Of each packet, in the order of the file."""
    entries = ["-select_streams", track, "-show_entries", "packet=pts_time"]
    found = run("ffprobe", "-v", "error", *entries, "-of", "json", file).stdout
    return [float(packet["pts_time"]) for packet in json.loads(found)["packets"]]


def is_set(packet):
    return packet.data[12] & 0x1F in (7, 8)


@functools.cache
def other_key():
    flowsig("keygen other")
    return "other"


class ExportTest(unittest.TestCase):
    def setUp(self):
        # A line-by-line difference of checksums takes minutes, and says little.
        self.addTypeEqualityFunc(list, self._baseAssertEqual)

    def assert_shows(self, expected, file="out.mkv"):
        line = f"-v error -threads 1 -i {file} -map 0:v -fps_mode passthrough"
        done = run("ffmpeg", *line.split(), "-f", "framemd5", "-")
        self.assertEqual(done.stderr, b"")
        self.assertEqual(
            re.findall(r"(?m)^0,.*, (\w+)$", done.stdout.decode()), expected
        )

    def assert_paced(self, found, count, step=0.04):
        self.assertEqual(len(found), count)
        found = sorted(found)
        for i, time in enumerate(found):
            self.assertAlmostEqual(time - found[0], i * step, delta=0.0015)


class Codings(ExportTest):
    def test_video_decodes_as_the_source_does(self):
        for name in ("h264", "h264-b", "h264-open", "h265", "h265-open", "vp8"):
            record(send(name), send("opus"), options="--carriage trailer")
            for ending in ("mkv", "webm") if name == "vp8" else ("mkv", "mp4", "ts"):
                with self.subTest(name, ending=ending):
                    said = export(out=f"out.{ending}")
                    self.assertIn("packet proofs stay with the capture", said)
                    self.assertNotIn("left out", said)
                    self.assert_shows(pictures(name), f"out.{ending}")
                    self.assert_paced(times(f"out.{ending}"), 100)
                    self.assertEqual(len(times(f"out.{ending}", "a")), 201)

    def test_from_rtsp_over_tcp_in_a_tunnel(self):
        save(over_rtsp(record(send("h264"), send("opus"))))
        export()
        self.assert_shows(pictures("h264"))
        self.assertEqual(len(times("out.mkv", "a")), 201)

    def test_sound_decodes_as_the_source_does(self):
        for name in ("opus", "pcmu", "pcma"):
            with self.subTest(name):
                record(send(name))
                export()
                self.assertEqual(samples("out.mkv"), samples(source(name)))

    def test_aac_needs_the_sdp(self):
        record(send("h264"), send("aac"))
        self.assertRegex(export(), "left out: AAC .* give --sdp")
        self.assertEqual(times("out.mkv", "a"), [])
        Path("sdp").write_text(
            f"v=0\nm=video 0 RTP/AVP 96\na=rtpmap:96 H264/90000\n{AAC}"
        )
        for out in ("out.mkv", "out.mp4", "out.ts"):
            self.assertIn("AAC is from the SDP, which is not", export("--sdp sdp", out))
            self.assertEqual(samples(out), samples(source("aac")))
        Path("sdp").write_text(AAC)
        self.assertRegex(export("--sdp sdp"), "left out: H.264 .* another coding")

    def test_several_aac_frames_in_a_packet(self):
        frames = [p.data[16:] for p in send("aac") if p.data[1] & 0x80][2:102]
        packets = []
        for i in range(0, len(frames), 2):
            header = struct.pack(">BBHIIH", 0x80, 0xE0, i // 2, i * 1024, 1, 32)
            sizes = b"".join(struct.pack(">H", len(f) << 3) for f in frames[i : i + 2])
            data = header + sizes + b"".join(frames[i : i + 2])
            packets.append(Sent(i * 1024 / 48000, data, i, 40002))
        record(packets)
        Path("sdp").write_text(AAC)
        export("--sdp sdp")
        self.assert_paced(times("out.mkv", "a"), 100, 1024 / 48000)

    def test_parameter_sets_that_only_the_sdp_has(self):
        packets = send("h264")
        record(in_sequence(p for p in packets if not is_set(p)))
        self.assertIn("give --sdp", export(status=2))
        sets = [base64.b64encode(p.data[12:]).decode() for p in packets if is_set(p)]
        Path("sdp").write_text(
            "v=0\r\nc=IN IP4 127.0.0.1\r\nm=video 5000 RTP/AVP 96\r\n"
            "a=rtpmap:96 H264/90000\r\n"
            f"a=fmtp:96 packetization-mode=1;sprop-parameter-sets={sets[0]},{sets[1]}\r\n"
        )
        self.assertIn("from the SDP, which is not signed", export("--sdp sdp"))
        self.assert_shows(pictures("h264"))
        record(packets)
        self.assertNotIn("SDP", export("--sdp sdp"))

    def test_escaped_sei_is_not_taken_for_a_recovery_point(self):
        packets = list(send("h264"))
        at = next(i for i, p in enumerate(packets) if p.frame == 60)
        header = b"\x80\x60" + packets[at].data[2:12]
        sei = b"\6\5\x1a" + b"u" * 16 + b"\0\0\3" * 3 + b"\1\6\1\x80\x80"
        packets.insert(at, packets[at]._replace(data=header + sei))
        record(in_sequence(packets))
        export("--from 2.5")
        self.assert_shows(pictures("h264")[2 * GOP :])

    def test_frame_proofs_survive(self):
        Path("sdp").write_text(AAC + "m=video 0 RTP/AVP 96\na=rtpmap:96 H265/90000\n")
        for video, sound, options, endings in (
            ("h264-b", "opus", "", "mkv mp4 ts"),
            ("h265", "aac", "--sdp sdp", "mkv mp4 ts"),
            ("vp8", "opus", "", "webm"),
        ):
            for name in (video, sound):
                flowsig(f"sign --key cam.key {source(name)} signed-{name}.mkv")
            record(*(send(name, f"signed-{name}.mkv") for name in (video, sound)))
            for out in (f"out.{ending}" for ending in endings.split()):
                for cut, count in (("", 100), ("--from 2.5", 50)):
                    with self.subTest(video, out=out, cut=cut):
                        export(f"{options} {cut} --ssrc {VIDEO_SSRC}", out)
                        self.assertEqual(verify(f"--complete {out}")["intact"], count)
                export(f"{options} --ssrc {SOUND_SSRC}", out)
                self.assertGreater(verify(out)["verified"], 180)

    def test_what_a_container_cannot_hold(self):
        record(send("h264"), send("pcmu"))
        said = export(out="out.mp4", status=2)
        self.assertIn("cannot hold PCMU; write .mkv, or choose the video alone", said)
        self.assertIn("cannot hold H.264", export(out="out.webm", status=2))
        export(f"--ssrc {VIDEO_SSRC:#x}", "out.mp4")

    @unittest.skipUnless(has_element("srtpenc"), "needs srtpenc")
    def test_srtp_is_not_taken_for_media(self):
        for name in ("h264", "h265", "vp8", "opus", "aac", "pcmu"):
            with self.subTest(name):
                record(send(name, after=f"! srtpenc key={'5a' * 30}"))
                Path("sdp").write_text(AAC)
                self.assertIn("encrypted, as SRTP is", export("--sdp sdp", status=2))

    @unittest.skipUnless(CAPTURES, "needs FLOWSIG_TEST_CAPTURES")
    def test_real_captures(self):
        for name, status, saying in (
            ("g711a", 0, "236 frames of PCMA"),
            ("h264_audio_2ssrc", 0, "frames of H.264"),
            ("h264_ipv6_really_pcapng", 0, "frames of H.264"),
            ("padding_ssrc0", 2, "left out: payload type 100"),
        ):
            with self.subTest(name):
                flowsig(f"sign --key cam.key {CAPTURES}/{name}.pcap call.pcap")
                self.assertIn(saying, export(status=status))


class Damage(ExportTest):
    def test_only_what_is_authentic_goes_in(self):
        forged = later(send("h264-large"), 0.001)
        foreign = record(forged, key=other_key())
        frames = record(send("h264")) + foreign + unsigned(forged)
        save(sorted(frames, key=lambda frame: frame.time))
        self.assertRegex(
            export(status=1), r"left out: \d+ unsigned, \d+ under an unknown key"
        )
        self.assert_shows(pictures("h264"))
        save(foreign)
        self.assertIn("no packet is authentic", export(status=2))

    def test_order_and_copies(self):
        rng, packets = random.Random(1), send("h264-b")
        shaken = [p._replace(seconds=p.seconds + rng.random() / 5) for p in packets]
        frames = record(shaken + shaken[::7])
        other_path = [
            f._replace(data=f.data[:36] + b"\x17\x70" + f.data[38:]) for f in frames
        ]
        save(
            sorted(
                frames + other_path + frames, key=lambda f: f.time + rng.random() * 3e8
            )
        )
        export(out="out.mp4")
        self.assert_shows(pictures("h264-b"), "out.mp4")
        self.assert_paced(times("out.mp4"), 100)

    def test_a_loss_costs_the_pictures_up_to_the_next_key_frame(self):
        for name in ("h264", "vp8"):
            packets, expected = send(name), pictures(name)
            frames = record(packets)
            for frame in (GOP, GOP + 9, 2 * GOP - 1):
                of_frame = [i for i, p in enumerate(packets) if p.frame == frame]
                for lost in {of_frame[0], of_frame[len(of_frame) // 2], of_frame[-1]}:
                    with self.subTest(name, frame=frame, lost=lost):
                        save(frames[:lost] + frames[lost + 1 :])
                        export()
                        resumed = frame // GOP * GOP + GOP
                        self.assert_shows(expected[:frame] + expected[resumed:])

    def test_no_picture_is_spoiled_by_random_loss(self):
        rng = random.Random(2)
        for name in ("h264-b", "h264-open", "h265", "h265-open"):
            frames = record(send(name))
            for _ in range(3):
                lost = rng.sample(range(len(frames)), 2)
                with self.subTest(name, lost=lost):
                    save([f for i, f in enumerate(frames) if i not in lost])
                    self.assertIn("need one that is missing", export())
                    shown = checksums("out.mkv")
                    self.assertGreater(len(shown), GOP)
                    expected = [p for p in pictures(name) if p in shown]
                    # ffmpeg misplaces a picture where H.264 resumes without an IDR.
                    if name == "h264-open":
                        shown, expected = sorted(shown), sorted(expected)
                    self.assertEqual(shown, expected)

    def test_low_overhead_modes(self):
        for mode in ("saida", "emss", "augmented-chain", "piggyback", "hash-chain"):
            with self.subTest(mode):
                options = f"--chaining {mode} --period 500 --context gate"
                record(send("h264"), send("opus"), options=options)
                export("--context door --context gate")
                self.assert_shows(pictures("h264"))
                self.assertAlmostEqual(times("out.mkv")[0], 0, delta=0.045)
                self.assertAlmostEqual(times("out.mkv", "a")[0], 0, delta=0.045)

    def test_a_false_carrier_moves_no_time(self):
        options = "--chaining emss --period -1 --max-block-size 1024"
        frames = record(send("h264"), options=options)
        signed = (pcaps.START // 10**6).to_bytes(6, "big")[:4]
        false = [
            f._replace(data=f.data.replace(signed, bytes([2]) + signed[1:]))
            for f in frames
            if f.data[43] == 127 and signed in f.data
        ]
        self.assertTrue(false)
        save(false + frames)
        export("--to 2023-11-15T00:00:00Z")
        self.assert_shows(pictures("h264"))


class Times(ExportTest):
    def test_it_starts_at_the_key_frame_before(self):
        record(send("h264"), send("opus"))
        for options, first, end in (
            ("--from 1.5 --to 2.5", GOP, 63),
            ("--from 2", 2 * GOP, 100),
            ("--to 0.5", 0, 13),
        ):
            with self.subTest(options):
                self.assertNotIn("left out", export(options))
                self.assert_shows(pictures("h264")[first:end])
                sound = times("out.mkv", "a")
                self.assertAlmostEqual(sound[0], times("out.mkv")[0], delta=0.021)
                self.assertAlmostEqual(sound[-1], (end - first) / 25, delta=0.061)
        self.assertIn("signed times run from", export("--from 60", status=2))

    def test_pictures_that_lead_an_open_key_frame_are_left_out(self):
        for name in ("h264-open", "h265-open"):
            record(send(name))
            export("--from 2.5")
            self.assertEqual(checksums("out.mkv"), pictures(name)[2 * GOP :])
            self.assertEqual(len(times("out.mkv")), 2 * GOP)

    def test_parameter_sets_that_came_long_before(self):
        record(in_sequence(p for p in send("h264") if p.frame == 0 or not is_set(p)))
        export("--from 2.5")
        self.assert_shows(pictures("h264")[2 * GOP :])
        flowsig("extract --key-frame --from 2.5 call.pcap part.pcap")
        export(captures="part.pcap")
        self.assert_shows(pictures("h264")[2 * GOP :])

    def test_a_capture_that_begins_between_key_frames(self):
        record([p for p in send("h264") if p.frame >= 10], later(send("opus"), 0.4))
        self.assertIn("missing: 15", export())
        self.assert_shows(pictures("h264")[GOP:])
        self.assertAlmostEqual(times("out.mkv")[0], 0.6, delta=0.021)
        record([p for p in send("h264") if 0 < p.frame < GOP])
        self.assertIn("no whole key frame", export(status=2))

    def test_signed_times_place_the_sound(self):
        frames = record(send("h264-b"), later(send("opus"), 1.5, ticks=12345))
        save([frame._replace(time=0) for frame in frames])
        for out in ("out.mkv", "out.mp4", "out.ts"):
            export(out=out)
            lag = times(out, "a")[0] - times(out)[0]
            self.assertAlmostEqual(lag, 1.5, delta=0.13)

    def test_sound_with_a_slow_crystal_stays_in_step(self):
        count = 3000
        record(
            Sent(
                i * 0.2001,
                struct.pack(">BBHII", 0x80, 0, i, i * 1600, 1) + bytes(1600),
                i,
                40002,
            )
            for i in range(count)
        )
        export()
        self.assertAlmostEqual(
            times("out.mkv", "a")[-1], (count - 1) * 0.2001, delta=0.06
        )

    def test_restarts(self):
        first, second = send("h264-b"), send("h264-large")
        expected = pictures("h264-b") + pictures("h264-large")
        for pause, changes, gap in (
            (5, {"seq": 30000, "ticks": 2**31, "ssrc": 7}, 5),
            (5, {}, 5),
            (-3600, {"ssrc": 7}, 4),
            (10**8, {}, 4),
        ):
            again = later(second, pause, **changes)
            for one_run in (False, True) if pause > 0 else (False,):
                with self.subTest(pause=pause, changes=changes, one_run=one_run):
                    save(
                        record(first, again)
                        if one_run
                        else record(first) + record(again)
                    )
                    said = export(out="out.mp4")
                    self.assertEqual("signed times leap" in said, gap != pause)
                    self.assertEqual(checksums("out.mp4"), expected)
                    found = times("out.mp4")
                    self.assertAlmostEqual(found[100] - found[0], gap, delta=0.13)
                    self.assert_paced(found[100:], 100)

    def test_a_new_key_within_a_group_of_pictures_loses_nothing(self):
        packets = send("h264")
        save(record(packets[:150]) + record(packets[150:], key=other_key()))
        export("--key other.pub")
        self.assert_shows(pictures("h264"))
        self.assert_paced(times("out.mkv"), 100)

    def test_a_long_mp4_is_fragmented(self):
        header = struct.Struct(">BBHII")
        record(
            Sent(
                i / 50,
                header.pack(0x80, 96, i % 65536, i * 960, 1) + b"\xf8\xff\xfe",
                i,
                40002,
            )
            for i in range(100_001)
        )
        export(out="out.mp4")
        self.assertIn(b"moof", Path("out.mp4").read_bytes())
        self.assert_paced(times("out.mp4", "a"), 100_001, 0.02)


class Senders(ExportTest):
    def test_several_cameras_need_a_choice(self):
        second = [p._replace(port=40010) for p in later(send("vp8"), 0, ssrc=9)]
        record(send("h264"), second)
        said = export(status=2)
        self.assertIn("H.264 from 192.0.2.1:40000, SSRC 0x00001111", said)
        self.assertIn("VP8 from 192.0.2.1:40010, SSRC 0x00000009", said)
        self.assertIn("several video senders", said)
        for options, name in (
            ("--ssrc 9", "vp8"),
            ("--source 192.0.2.1:40000", "h264"),
        ):
            export(options)
            self.assert_shows(pictures(name))
        self.assertIn("that sender has no", export("--ssrc 10", status=2))
        record(send("h264"), later(send("h264-large"), 1, ssrc=9))
        self.assertIn("several video senders", export(status=2))
        export("--to 0.5")

    def test_another_senders_sound_is_taken_only_by_name(self):
        sound = record(send("opus"), key=other_key())
        moved = [f._replace(data=f.data[:29] + b"\x09" + f.data[30:]) for f in sound]
        save(sorted(record(send("h264")) + moved, key=lambda frame: frame.time))
        self.assertIn("another sender's sound", export("--key other.pub"))
        self.assertEqual(times("out.mkv", "a"), [])
        export(f"--key other.pub --ssrc {VIDEO_SSRC} --ssrc {SOUND_SSRC}")
        self.assertEqual(len(times("out.mkv", "a")), 201)

    def test_dtmf_is_no_second_camera(self):
        headers = (struct.pack(">BBHII", 0x80, 101, i, 0, 9) for i in range(9))
        digits = [Sent(0.1, header + b"\5\x8a\1\0", 0, 40002) for header in headers]
        record(send("h264"), digits)
        self.assertIn("left out: payload type 101", export())

    def test_rotated_captures(self):
        frames = record(send("h264"))
        save(frames[:101], "a.pcap")
        save(frames[101:], "b.pcap")
        export(captures="a.pcap b.pcap")
        self.assert_shows(pictures("h264"))

    def test_refusals(self):
        record(send("h264"))
        for captures, options, saying in (
            ("-", "", "no pipe"),
            ("absent.pcap", "", "absent.pcap"),
            (source("h264"), "", "media file already"),
            ("call.pcap", "--sdp cam.pub", "no SDP file"),
            ("call.pcap", "--sdp /dev/zero", "no SDP file"),
        ):
            self.assertIn(saying, export(options, status=2, captures=captures))
        self.assertIn("ends in .mkv", export(out="out.avi", status=2))
        shutil.copy("cam.key", "key.mkv")
        flowsig("export --key cam.pub call.pcap key.mkv", 2)
        self.assertEqual(Path("key.mkv").read_bytes(), Path("cam.key").read_bytes())


class Limits(ExportTest):
    def test_streams_and_tracks(self):
        def voices(count):
            return [
                Sent(i / 50, pcaps.rtp(i, ssrc=ssrc), i, 40002)
                for i in range(2)
                for ssrc in range(count)
            ]

        for count, status, saying in (
            (8, 0, "SSRC 0x00000007"),
            (9, 2, "at most 8 tracks"),
            (1024, 2, "at most 8 tracks"),
            (1025, 2, "more than 1024 streams"),
        ):
            record(voices(count), options="--port 40002")
            self.assertIn(saying, export(status=status))
        export("--ssrc 1024")

    def test_a_packet_far_from_its_place(self):
        frames = record(
            Sent(
                i,
                pcaps.rtp(i, size=60000)[:4]
                + struct.pack(">II", i * 60000, 1)
                + bytes(60000),
                i,
                40002,
            )
            for i in range(150)
        )
        save(frames[:1] + frames[2:130] + frames[1:2] + frames[130:])
        self.assertNotIn("left out", export())
        save(frames[:1] + frames[2:] + frames[1:2])
        self.assertIn("too far from their place: 1", export())

    def test_a_picture_that_never_ends(self):
        packets = send("h264")
        at = max(i for i, p in enumerate(packets) if p.frame == GOP + 5)
        filler = packets[at]._replace(
            data=b"\x80\x60"
            + packets[at].data[2:12]
            + b"\x0c"
            + b"\xff" * 60000
            + b"\x80"
        )
        at = min(i for i, p in enumerate(packets) if p.frame == GOP + 5)
        record(in_sequence(packets[:at] + [filler] * 141 + packets[at:]))
        self.assertIn("missing: 20", export())
        self.assert_shows(pictures("h264")[: GOP + 5] + pictures("h264")[2 * GOP :])


class KeyFrames(ExportTest):
    def test_extract_goes_back_to_each_videos_key_frame(self):
        for name in ("h264", "h265", "vp8"):
            with self.subTest(name):
                second = [
                    p._replace(port=40010) for p in later(send(name), 0.3, ssrc=9)
                ]
                streams = (send(name), second, send("opus"))
                frames = record(*streams, options="--period 100")
                sent = sorted((p for s in streams for p in s), key=lambda p: p.seconds)
                flowsig("extract --key-frame --from 2.2 call.pcap part.pcap")
                part = set(load("part.pcap"))
                kept = [
                    p for p, frame in zip(sent, frames, strict=True) if frame in part
                ]
                for stream, first in ((send(name), 2 * GOP), (second, GOP)):
                    self.assertEqual(
                        [p for p in kept if p.port == stream[0].port],
                        [p for p in stream if p.frame >= first],
                    )
                sound = min(p.seconds for p in kept if p.port == 40002)
                self.assertAlmostEqual(sound, 1.3, delta=0.1)

    def test_in_a_low_overhead_mode(self):
        record(send("h264"), options="--chaining emss --period 300")
        options = "--authentic --key cam.pub --key-frame --from 2.5"
        flowsig(f"extract {options} call.pcap part.pcap")
        verify("part.pcap")
        export(captures="part.pcap")
        self.assert_shows(pictures("h264")[2 * GOP :])

    def test_it_says_when_it_finds_none(self):
        line = [
            FLOWSIG,
            *["extract", "--key-frame", "--from", "0.1", "call.pcap", "part.pcap"],
        ]
        record([p for p in send("h264") if p.frame > 0])
        self.assertIn(b"no key frame comes at or before", run(*line).stderr)
        record(send("opus"))
        self.assertIn(b"the start stays at --from", run(*line).stderr)

    def test_media_files_take_only_what_applies(self):
        flowsig(f"sign --key cam.key {source('h264')} signed.mkv")
        flowsig("extract --key-frame --from 2.5 signed.mkv clip.mkv")
        self.assert_shows(pictures("h264")[2 * GOP :], "clip.mkv")
        for options in ("--authentic --key cam.pub", "--ssrc 1", "--from 1 signed.mkv"):
            line = f"extract {options} signed.mkv new.mkv"
            self.assertIn(
                b"are for captures", run(FLOWSIG, *line.split(), status=2).stderr
            )


if __name__ == "__main__":
    main()
