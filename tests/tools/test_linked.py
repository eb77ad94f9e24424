# SPDX-License-Identifier: LGPL-2.1-or-later
"""flowsig sign, verify and extract in the low-overhead modes."""

import csv
import os
import time
import unittest
from pathlib import Path

import pcaps
from command import needs_openssl
from recordings import RecordingTest, changed, located, payload

CAPTURES = os.environ.get("FLOWSIG_TEST_CAPTURES")
STREAMED = ("emss", "augmented-chain")
MODES = ("saida", *STREAMED, "piggyback", "hash-chain")
CARRIER_TYPE = 127
# In two-byte elements of a new extension, the proof starts at byte 18.
HINT_AT, INSTANCE_AT, COUNTER_AT, INDEX_AT = 20, 24, 28, 34
N_HASHES_AT = 35


def is_carrier(frame):
    return payload(frame)[1] == CARRIER_TYPE


def media(frames):
    return [frame for frame in frames if not is_carrier(frame)]


def altered_frames(report):
    found = located(report, "kind", "first-frame", "last-frame")
    return [(first, last) for kind, first, last in found if kind == "altered"]


class LinkedTest(RecordingTest):
    def record(self, mode, *options, frames=None):
        """Three blocks of 20 packets."""
        frames = frames or pcaps.stream(60)
        return self.sign(frames, "--chaining", mode, "--period", "400", *options)

    def change(self, frames, at, offset, mask=1):
        bad = changed(frames[at], offset, mask)
        return self.verify([*frames[:at], bad, *frames[at + 1 :]], 1)


class Verifying(LinkedTest):
    def test_whole_recordings_and_their_duplicates(self):
        for mode in MODES:
            with self.subTest(mode):
                frames = self.record(mode)
                report = self.verify(frames, 0, "--complete")
                self.assert_counts(report, verified=60)
                (stream,) = report["streams"]
                self.assertEqual(stream["carriers"], len(frames) - 60)
                self.assertEqual(stream["runs"][0]["last-block"], 2)
                report = self.verify([*frames[:5], *frames[4:], frames[9]], 0)
                self.assert_counts(report, verified=60, duplicated=2)

    def test_a_changed_byte_is_located_and_blames_no_other_packet(self):
        changes = [(-1, 1), (1, 0xC0), (HINT_AT, 1), (INSTANCE_AT, 1)]
        changes += [(COUNTER_AT, 1), (INDEX_AT, 8)]
        for mode in MODES:
            frames = self.record(mode)
            for offset, mask in changes:
                with self.subTest(mode, offset=offset):
                    report = self.change(frames, 25, offset, mask)
                    self.assertEqual(altered_frames(report), [(26, 26)])
                    self.assertEqual(report["verified"] + report["unproved"], 59)

    def test_a_false_record_is_blamed_on_what_carried_it(self):
        report = self.change(self.record("hash-chain"), 20, 120)
        self.assertEqual(altered_frames(report), [(21, 21)])
        self.assert_counts(report, verified=40, altered=1, unproved=19)

        frames = self.record("emss", frames=pcaps.stream(2))
        frames = [changed(f, 60) if is_carrier(f) else f for f in frames]
        report = self.verify(frames, 1)
        self.assertEqual(altered_frames(report), [(3, len(frames))])
        self.assertEqual(report["unproved"], 2)

    def test_a_lost_packet_is_missing(self):
        for mode in ("saida", *STREAMED):
            with self.subTest(mode):
                frames = self.record(mode)
                del frames[25]
                self.assert_counts(self.verify(frames, 0), verified=59, missing=1)

    def test_what_hung_on_a_lost_packet_is_unproved(self):
        frames = self.record("hash-chain")
        del frames[25]
        report = self.verify(frames, 2, "--html", "page.html")
        self.assert_counts(report, verified=45, unproved=14, missing=1)
        self.assertIn((26, 39), located(report, "first-frame", "last-frame"))
        self.assert_noted(report, "proved by other packets")
        self.assertIn("Unproved", (self.folder / "page.html").read_text("utf-8"))
        text = self.run_flowsig("verify", "--key", "cam.pub", "call.pcap").stdout
        self.assertIn("NOT CHECKED: 14 unproved; 45 authentic.", text)

    def test_a_recording_that_stops_before_the_signature(self):
        for mode in STREAMED:
            report = self.verify(media(self.record(mode)), 2)
            self.assert_counts(report, verified=40, unproved=20)

    def test_a_wrong_key_or_context_fails(self):
        self.keygen("other")
        for mode in MODES:
            with self.subTest(mode):
                frames = self.record(mode)
                report = self.verify(frames, 1, trust=("--key", "other.pub"))
                self.assert_counts(report, unknown_key=60)
                self.assert_noted(self.verify(frames, 1, "--context", "x"), "--context")

    @needs_openssl
    def test_certificates_are_judged_at_the_signed_time(self):
        self.openssl(
            "req -x509 -newkey ed25519 -noenc -days 99 -subj /CN=ca -keyout k -out ca.crt"
        )
        self.openssl("req -x509 -key cam.key -CA ca.crt -CAkey k -subj /CN=cam -out c")
        for mode in MODES:
            for days, count, status in ((1, 200, 0), (1, 3, 0), (31, 60, 1)):
                with self.subTest(mode, days=days, count=count):
                    packets = (pcaps.ip_udp(pcaps.rtp(seq)) for seq in range(count))
                    start = time.time_ns() + days * 86400 * pcaps.SECOND
                    plain = pcaps.timed(packets, start=start)
                    frames = self.record(mode, "--certificate", "c", frames=plain)
                    report = self.verify(frames, status, trust=("--ca", "ca.crt"))
                    kind = "unknown_key" if status else "verified"
                    self.assert_counts(report, **{kind: count})


class AcceptingChainings(LinkedTest):
    def test_each_is_accepted_only_by_its_own_name(self):
        names = ("tree", "star", *MODES, "one-time-chain")
        for mode in names[:-1]:
            with self.subTest(mode):
                frames = self.record(mode)
                report = self.verify(frames, 0, f"--accept-chaining={mode}")
                self.assert_counts(report, verified=60)
                others = ",".join(name for name in names if name != mode)
                report = self.verify(frames, 1, f"--accept-chaining={others}")
                self.assert_counts(report, wrong_chaining=len(frames))
                self.assertEqual(report["streams"][0]["carriers"], 0)

    def test_every_report_locates_what_was_refused(self):
        trees = self.record("tree")
        frames = [*trees[:30], *self.record("emss")[:2], *trees[30:]]
        option = "--accept-chaining=tree,star"
        report = self.verify(frames, 1, option, "--html", "page.html")
        self.assert_counts(report, verified=60, wrong_chaining=2)
        self.assertEqual(report["outcome"], "not-authentic")
        self.assertEqual(
            located(report, "kind", "first-frame", "last-frame"),
            [("wrong-chaining", 31, 32)],
        )
        self.assert_noted(report, "--accept-chaining")
        page = (self.folder / "page.html").read_text("utf-8")
        self.assertIn('id="wrong-chaining">2<', page)
        self.assertIn("Wrong chaining: 2 packets in frames 31 to 32", page)
        text = self.run_flowsig("verify", "--key=cam.pub", option, "call.pcap").stdout
        self.assertIn("wrong-chaining 2 packets in frames 31 to 32", text)
        self.assertIn("NOT AUTHENTIC: 2 with the wrong chaining; 60 authentic.", text)

    def test_a_refused_proof_is_not_read_past_its_header(self):
        frames = [changed(self.record("hash-chain")[1], N_HASHES_AT, 0x80)] * 2
        frames += self.record("tree")
        self.assert_counts(self.verify(frames, 1), verified=60, altered=2)
        report = self.verify(frames, 1, "--accept-chaining=tree")
        self.assert_counts(report, verified=60, wrong_chaining=2)

    def test_a_refused_packet_cannot_pass_for_unsigned_rtcp(self):
        frames = [*self.record("tree"), changed(self.record("emss")[1], 1, 0xC0)]
        report = self.verify(frames, 1, "--accept-chaining=tree")
        self.assert_counts(report, verified=60, altered=1)

    def test_bad_lists(self):
        option = "--accept-chaining"
        for names in ("", "tree,", "tree,bush", "tree star"):
            self.refuse("verify", "--key=cam.pub", option, names, "a", saying=[option])

    def test_sign_has_no_one_time_chain(self):
        option = "--chaining=one-time-chain"
        self.refuse("sign", "--key=cam.key", option, "a", "b", saying=["--chaining"])


class Signing(LinkedTest):
    def test_carriers_follow_a_pause_and_the_end(self):
        plain = pcaps.stream(60)
        del plain[20:40]
        frames = self.record("emss", frames=plain)
        self.assertEqual([f.time for f in media(frames)], [f.time for f in plain])
        self.assertTrue(is_carrier(frames[20]) and is_carrier(frames[-1]))
        self.assertEqual([f.time for f in frames], sorted(f.time for f in frames))
        for frame in frames:
            self.assertEqual(frame.data[14:], pcaps.ip_udp(payload(frame)))

    def test_a_pause_ends_a_block_early_only_if_its_packets_have_left(self):
        plain = pcaps.stream(20)
        del plain[5:15]
        for mode, blocks in (("emss", 2), ("saida", 1)):
            with self.subTest(mode):
                report = self.verify(self.record(mode, frames=plain), 0)
                (run,) = report["streams"][0]["runs"]
                self.assertEqual(run["last-block"] + 1, blocks)

    def test_more_expected_loss_costs_more(self):
        low, high = (self.record("saida", "--expected-loss", n) for n in ("0", "40"))
        self.assertLess(len(pcaps.pcap(low)), len(pcaps.pcap(high)))

    def test_bad_settings(self):
        for option in ("--chaining", "--expected-loss"):
            self.refuse("sign", "--key", "k", option, "51", "a", "b", saying=[option])

    def test_without_addresses(self):
        self.save(pcaps.rfc4571(pcaps.rtp(seq) for seq in range(70)))
        self.succeed("sign", "--key", "cam.key", "--chaining", "emss", "call.pcap", "o")
        report = self.verify((self.folder / "o").read_bytes(), 0)
        self.assert_counts(report, verified=70)

    @unittest.skipUnless(CAPTURES, "needs FLOWSIG_TEST_CAPTURES")
    def test_real_captures(self):
        with open(Path(CAPTURES, "SOURCES.tsv"), encoding="utf-8") as table:
            rows = list(csv.DictReader(table, delimiter="\t"))
        self.assertTrue(rows)
        for row in rows:
            for mode in MODES:
                with self.subTest(mode, file=row["file"]):
                    options = ("--key", "cam.key", "--chaining", mode, "--period=200")
                    self.succeed("sign", *options, Path(CAPTURES, row["file"]), "o")
                    signed = (self.folder / "o").read_bytes()
                    report = self.verify(signed, 0, "--complete")
                    self.assert_counts(report, verified=int(row["rtp_packets"]))
                    self.succeed("extract", "--to", "0.3", "o", "part")
                    self.verify((self.folder / "part").read_bytes(), 0, "--complete")


class Extracting(LinkedTest):
    def extract(self, frames, *options):
        self.save(frames)
        self.assertIn(
            "whole blocks", self.succeed("extract", *options, "call.pcap", "o")
        )
        return (self.folder / "o").read_bytes()

    def test_whole_blocks_verify_alone(self):
        for mode in MODES:
            frames = self.record(mode)
            for options, first, end in (
                (("--frame", "26"), 20, 40),
                (("--to", "0.5"), 0, 40),
                (("--from", "0.5"), 40, 60),
            ):
                with self.subTest(mode, options=options):
                    part = pcaps.read_pcap(self.extract(frames, *options))
                    self.assertEqual(media(part), media(frames)[first:end])
                    report = self.verify(part, 0, "--complete")
                    self.assert_counts(report, verified=end - first)

    def test_fragments_trailers_and_files_without_addresses(self):
        packets = [payload(f) for f in self.record("emss", "--carriage", "trailer")]
        pieces = (
            pcaps.fragments(pcaps.udp(p, 6), 96, i, 6) for i, p in enumerate(packets)
        )
        fragmented = pcaps.timed(piece for each in pieces for piece in each)
        for capture in (fragmented, pcaps.rfc4571(packets)):
            report = self.verify(self.extract(capture, "--frame", "1"), 0)
            self.assert_counts(report, verified=20)

    def test_seconds_count_from_a_block_that_has_packets(self):
        """The first packets hold the signature of a block that is cut away."""
        frames = self.record("emss")[20:]
        part = pcaps.read_pcap(self.extract(frames, "--to", "0"))
        self.assertEqual(media(part), frames[:20])

    def test_a_block_without_its_record_is_left_out(self):
        self.save(media(self.record("emss")))
        result = self.run_flowsig("extract", "--from", "0", "call.pcap", "o")
        self.assertIn("lacks their signature and so their time: 20", result.stderr)
        report = self.verify((self.folder / "o").read_bytes(), 0)
        self.assert_counts(report, verified=40)


if __name__ == "__main__":
    unittest.main()
