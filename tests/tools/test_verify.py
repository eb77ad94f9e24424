# SPDX-License-Identifier: LGPL-2.1-or-later
"""flowsig verify: what it finds in a recording, and where."""

import random
import resource
import struct
import unittest

import pcaps
from proof_views import VECTORS, vector
from recordings import RecordingTest, changed, datagrams, located, payload

RECEIVER_REPORT = struct.pack(">BBHI", 0x81, 201, 7, 5) + bytes(24)


class Findings(RecordingTest):
    def setUp(self):
        super().setUp()
        self.frames = self.sign(pcaps.stream(200))

    def test_a_whole_recording(self):
        report = self.verify(self.frames, 0, "--complete")
        self.assert_counts(report, verified=200)
        (stream,) = report["streams"]
        self.assertEqual(stream["destination"], "192.0.2.2:5004")
        self.assertEqual(stream["ssrcs"], [{"ssrc": 0x11223344, "verified": 200}])
        (run,) = stream["runs"]
        self.assertEqual(run["fingerprint"], self.fingerprint)
        self.assertEqual((run["first-block"], run["last-block"]), (0, 39))
        self.assertRegex(run["from"], r"^2023-11-14T22:13:20\.\d{3}Z$")
        self.assert_noted(report, "A cut at either end")

    def test_any_changed_byte_is_found_and_located(self):
        frames = self.frames[:10]
        size = len(payload(frames[0]))
        # The headers and the proof's start byte by byte, then samples.
        for offset in [*range(40), *range(40, size, 23), size - 1]:
            at = offset % 2 * 7
            with self.subTest(offset=offset):
                bad = changed(frames[at], offset, 0x81)
                report = self.verify([*frames[:at], bad, *frames[at + 1 :]], 1)
                self.assertEqual((report["verified"], report["missing"]), (9, 1))
                self.assertIn(
                    (at + 1, at + 1), located(report, "first-frame", "last-frame")
                )

    def test_a_packet_changed_to_look_like_rtcp_is_found(self):
        self.frames[3] = changed(self.frames[3], 1, 200 ^ 8)
        self.assert_counts(
            self.verify(self.frames, 1), verified=199, altered=1, missing=1
        )

    def test_an_altered_copy_is_no_duplicate(self):
        for late in (11, 200):
            frames = list(self.frames)
            frames.insert(late, changed(frames[10], -1))
            self.assert_counts(self.verify(frames, 1), verified=200, altered=1)

    def test_a_removed_second_is_found_and_timed(self):
        cut = self.frames[:52] + self.frames[102:]
        report = self.verify(cut, 0)
        self.assert_counts(report, verified=150, missing=5, missing_blocks=9)
        self.assertEqual(
            located(report, "kind", "block", "index", "count"),
            [
                ("missing", 10, 2, 3),
                ("missing-blocks", 11, None, 9),
                ("missing", 20, 0, 2),
            ],
        )
        start, end = (float(t[17:-1]) for t in located(report, "from", "until")[1])
        self.assertAlmostEqual(end - start, 1.0, places=3)
        self.assertAlmostEqual(start, 21.1, delta=0.021)
        self.assertEqual(self.verify(cut, 1, "--complete")["outcome"], "incomplete")

        text = self.succeed("verify", "--key", "cam.pub", "call.pcap")
        self.assertIn(
            "blocks 11 to 19, in the 1.000 s between 2023-11-14T22:13:21", text
        )
        self.assertRegex(text, r"\nAUTHENTIC: all 150 .* 9 whole blocks missing\.\n\Z")

    def test_holes_are_exact_for_any_loss_and_order(self):
        for seed in range(12):
            rng = random.Random(seed)
            kept = [i for i in range(200) if rng.random() > (0.05, 0.5, 0.9)[seed % 3]]
            copies = rng.sample(kept, 5)
            order = rng.sample(kept + copies, len(kept) + len(copies))
            report = self.verify([self.frames[i] for i in order], 0)

            holes = set()
            for kind, block, index, count in located(
                report, "kind", "block", "index", "count"
            ):
                if kind == "missing":
                    holes |= {5 * block + index + i for i in range(count)}
                elif kind == "missing-blocks":
                    holes |= set(range(5 * block, 5 * (block + count)))
            span = range(kept[0] // 5 * 5, kept[-1] // 5 * 5 + 5)
            self.assertEqual(holes, set(span) - set(kept))
            self.assertEqual((report["verified"], report["duplicated"]), (len(kept), 5))

    def test_duplicates_fail_only_when_asked(self):
        for frames in (
            self.frames,
            self.sign(pcaps.stream(200), "--max-block-size", "1"),
        ):
            self.assert_counts(self.verify(frames * 2, 0), verified=200, duplicated=200)
            self.verify(frames * 2, 1, "--complete")

    def test_swapped_parts_show(self):
        report = self.verify(self.frames[150:] + self.frames[:150], 0)
        self.assertEqual(located(report, "kind", "first-frame"), [("reordered", 51)])
        self.assertEqual(report["verified"], 200)

    def test_joined_recordings_show_as_runs(self):
        later = pcaps.START + 5 * pcaps.SECOND
        other = self.sign([f._replace(time=later) for f in pcaps.stream(20)])
        report = self.verify(self.frames[100:] + other, 0, "--complete")
        runs = report["streams"][0]["runs"]
        self.assertEqual([run["first-block"] for run in runs], [20, 0])
        self.assert_noted(report, "several runs")

    def test_unsigned_packets_fail_wherever_they_come_from(self):
        intruder = pcaps.rtp(7, ssrc=9)
        for ports in ((40000, 5004), (41000, 5004)):
            report = self.verify(datagrams([intruder], ports) + self.frames, 1)
            self.assert_counts(report, verified=200, unsigned=1)
        elsewhere = datagrams((pcaps.rtp(seq) for seq in range(3)), (41000, 6000))
        self.assert_counts(
            self.verify(self.frames + elsewhere, 1), verified=200, unsigned=3
        )
        self.assert_counts(self.verify(elsewhere, 1), unsigned=3)

    def test_other_traffic_does_not_mislead(self):
        rng = random.Random(1)
        stun = struct.pack(">HHI", 1, 0, 0x2112A442) + bytes(12)
        dtls = b"\x17\xfe\xfd" + bytes(30)
        dns = [struct.pack(">6H", 0x8001, 0x8180 + i, 1, 1, 0, 0) for i in range(4)]
        other = [
            *datagrams([stun, dtls, b"", RECEIVER_REPORT]),
            *datagrams([RECEIVER_REPORT] * 3, (40001, 5005)),
            *datagrams(dns, (53, 33000)),
            *datagrams((rng.randbytes(100) for _ in range(2000)), (51820, 51820)),
            *pcaps.timed([pcaps.icmp_error(self.frames[0].data[14:])]),
        ]
        report = self.verify(other + self.frames + other, 0, "--complete")
        self.assert_counts(report, verified=200)
        self.assertEqual([s["unsigned-rtcp"] for s in report["streams"]], [2])
        self.assertEqual(
            self.verify(other, 2)["summary"], "NOT CHECKED: no RTP was found."
        )

    def test_many_other_flows_do_not_hide_an_intruder(self):
        intruder = datagrams([pcaps.rtp(7, ssrc=9)], (41000, 5004))
        noise = pcaps.timed(
            pcaps.ip_udp(pcaps.rtp(0, 1, 8), ports=(port, 9)) for port in range(20000)
        )
        report = self.verify(self.frames + intruder + noise, 1)
        self.assert_counts(report, verified=200, unsigned=1)

    def test_no_packets_is_never_success(self):
        self.assert_counts(self.verify([], 2))

    def test_a_cut_off_file_is_not_tampering(self):
        cut = pcaps.pcap(self.frames)[:-30]
        report = self.verify(cut, 0)
        self.assert_counts(report, verified=199, missing=1)
        self.assertTrue(report["cut-off"])
        self.assert_noted(report, "no sign of tampering")
        self.verify(cut, 1, "--complete")

    def test_a_short_snap_length_is_not_tampering(self):
        report = self.verify([frame.snapped(96) for frame in self.frames], 2)
        self.assert_counts(report, truncated=200)
        self.assert_noted(report, "snap length")
        self.frames[5] = self.frames[5].snapped(96)
        self.assert_counts(
            self.verify(self.frames, 2), verified=199, truncated=1, missing=1
        )

    def test_frames_cut_within_their_headers_are_not_checked(self):
        # In the Ethernet, the IP and the UDP header.
        for length in (10, 30, 38):
            with self.subTest(length=length):
                cut = [self.frames[0].snapped(length)]
                for frames in (cut, self.frames + cut):
                    report = self.verify(frames, 2)
                    self.assertEqual(report["headless-frames"], 1)
                    self.assertIn("NOT CHECKED: 1 truncated", report["summary"])
                    self.assert_noted(report, "snap length")
                self.verify([*self.frames, *cut, changed(self.frames[0], -1)], 1)

    def test_a_frame_that_was_short_on_the_wire_is_other_traffic(self):
        runt = self.frames[0]._replace(data=self.frames[0].data[:14])
        self.assert_counts(self.verify([*self.frames, runt], 0), verified=200)

    def test_carriage_and_extension_id_need_not_be_told(self):
        for options in (("--carriage", "trailer"), ("--extension-id", "200")):
            frames = self.sign(pcaps.stream(20), *options)
            self.assert_counts(self.verify(frames, 0), verified=20)

    def test_mutable_values_are_said_to_be_unsigned(self):
        (self.folder / "v.pub").write_text(VECTORS["keys"]["ecdsa-p256"])
        for name, count in (("mutable value rewritten", 1), ("id 200", 0)):
            capture = datagrams([bytes.fromhex(vector(name)["packet"])])
            report = self.verify(capture, 0, trust=("--key", "v.pub"))
            self.assertEqual(report["streams"][0]["with-unsigned-values"], count)
            self.assertEqual("mutable" in " ".join(report["notes"]), count > 0)

    def test_rfc4571_from_a_pipe(self):
        self.save(pcaps.rfc4571(map(payload, self.frames)))
        with (self.folder / "call.pcap").open("rb") as file:
            text = self.succeed(
                "verify",
                "--key",
                "cam.pub",
                f"/dev/fd/{file.fileno()}",
                pass_fds=[file.fileno()],
            )
        self.assertIn("all 200 packets", text)

    def test_the_list_of_findings_is_bounded_but_failures_keep_their_place(self):
        frames = self.sign(
            pcaps.stream(20100), "--period", "20000", "--max-block-size", "1000"
        )
        report = self.verify([*frames[::2], changed(frames[1], -1)], 1)
        self.assert_counts(report, verified=10050, altered=1, missing=10050)
        kinds = located(report, "kind")
        self.assertEqual(
            (kinds.count(("missing",)), kinds.count(("altered",))), (10000, 1)
        )
        self.assert_noted(report, "Not every finding")

    def test_too_many_streams_are_refused(self):
        data = payload(self.frames[0])
        frames = pcaps.timed(pcaps.ip_udp(data, ports=(p, 5004)) for p in range(10001))
        self.save(frames)
        self.refuse(
            "verify", "--key", "cam.pub", "call.pcap", saying=["more than 10000"]
        )


class Outputs(RecordingTest):
    def setUp(self):
        super().setUp()
        self.save(self.sign(pcaps.stream(5)))
        self.to_page = ("verify", "--key", "cam.pub", "call.pcap", "--html")
        self.succeed(*self.to_page, "page")

    def contents(self):
        return {name: (self.folder / name).read_bytes() for name in self.files()}

    def test_a_page_appears_whole_or_not_at_all(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

        before = self.contents()
        for name in ("page", "new"):
            result = self.run_flowsig(*self.to_page, name, preexec_fn=limit)
            self.assertEqual(result.returncode, 2)
            self.assertIn(f"cannot write {name}", result.stderr)
        self.refuse(*self.to_page, "page", "absent.pcap", saying=["No such file"])
        self.assertEqual(self.contents(), before)

    def test_none_replaces_a_file_of_another_kind(self):
        self.keygen("other")
        (self.folder / "link").symlink_to("other.key")
        before = self.contents()
        for command, own, other in (
            (self.to_page, "page", "signed.pcap"),
            (("extract", "--from=0", "call.pcap"), "signed.pcap", "page"),
            (("sign", "--key", "cam.key", "plain.pcap"), "signed.pcap", "page"),
        ):
            for name in ("other.key", "other.pub", "link", other):
                self.refuse(*command, name, saying=["exists and is no"])
            self.assertEqual(self.contents(), before)
            self.succeed(*command, own)
            before = self.contents()


class Misuse(RecordingTest):
    def test_each_message_names_the_cure(self):
        self.save(pcaps.stream(3))
        key = ("--key", "cam.pub")
        for arguments, cure in (
            (key, "give one capture"),
            (("call.pcap",), "--key NAME.pub"),
            (("--key", "cam.key", "call.pcap"), "give NAME.pub"),
            ((*key, "absent.pcap"), "No such file"),
            ((*key, "--expected-name", "x", "call.pcap"), "--ca"),
            ((*key, "--json", "--html", "-", "call.pcap"), "give --html a file"),
            ((*key, "--html", "call.pcap", "call.pcap"), "also an input"),
            ((*key, "--html", "cam.key", "call.pcap"), "is no page"),
            ((*key, "--port", "5004-5010", "call.pcap"), "repeat it"),
            ((*key, "--source", "camera", "call.pcap"), "takes an address"),
            ((*key, "call.pcap", "-"), "name the files themselves"),
            ((*key, *["--context=a"] * 65, "call.pcap"), "64 times"),
        ):
            with self.subTest(cure):
                self.refuse("verify", *arguments, saying=[cure])
        self.assertEqual(
            len(pcaps.read_pcap((self.folder / "call.pcap").read_bytes())), 3
        )


if __name__ == "__main__":
    unittest.main()
