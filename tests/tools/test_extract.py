# SPDX-License-Identifier: LGPL-2.1-or-later
"""flowsig extract."""

import sys
import time
import unittest

import pcaps
from command import needs_openssl
from pcaps import ip_udp, rtp, timed
from rewriting import RewritingTest, needs_tshark


class Extract(RewritingTest):
    def prepare(self, capture, *options, signed):
        """Leaves the signed capture in "in"."""
        self.sign(capture, *options, signed=signed)
        (self.folder / "out").replace(self.folder / "in")

    def extract(self, *options, count):
        output = self.succeed("extract", *options, "in", "out")
        self.assertIn(f"Extracted {count} signed packet", output)
        self.assert_verifies(count)

    def test_time_ranges_include_both_ends(self):
        self.prepare(pcaps.stream(100), "--extension-id=3", signed=100)
        frames = self.frames("in")
        for options, first, last in (
            ("--from 0.58 --to 1.14", 29, 57),
            ("--from 2023-11-14T22:13:20.580Z --to 2023-11-14T22:13:21.140Z", 29, 57),
            ("--from 2023-11-14T23:13:21+01:00 --to 1", 50, 50),
            ("--from 2023-11-14T22:13:21.901", 96, 99),
            ("--to .039", 0, 1),
        ):
            with self.subTest(options):
                self.extract(*options.split(), count=last - first + 1)
                self.assertEqual(self.frames(), frames[first : last + 1])

    def test_the_signed_time_counts_and_only_signed_packets_leave(self):
        self.prepare(pcaps.stream(4), "--carriage=trailer", signed=4)
        moved = [frame._replace(time=7) for frame in self.frames("in")]
        self.put(pcaps.pcapng(pcaps.stream(2) + moved + timed([ip_udp(b"private")])))
        self.extract("--from=0.04", count=2)
        self.assertEqual(self.frames(), moved[2:])
        self.refuse("extract", "--frame=1", "in", "out", saying=["no whole signed"])

    def test_one_packet_of_a_block_verifies_alone(self):
        for name, (link, wrap) in pcaps.LINKS.items():
            with self.subTest(name):
                capture = pcaps.pcap(pcaps.stream(9, wrap=wrap), link)
                self.prepare(capture, "--period=-1", signed=9)
                self.extract("--frame=5", count=1)
                self.assertEqual(self.frames(), self.frames("in")[4:5])
                native = "<" if sys.byteorder == "little" else ">"
                self.assertEqual(self.get(), pcaps.pcap(self.frames(), link, native))

    def test_rfc_4571_through_pipes(self):
        self.prepare(pcaps.rfc4571(rtp(seq) for seq in range(9)), signed=9)
        result = self.pipe(self.get("in"), "extract", "--frame=9", "-", "-")
        last = pcaps.read_rfc4571(self.get("in"))[-1:]
        self.assertEqual((result.returncode, result.stdout), (0, pcaps.rfc4571(last)))
        self.put(result.stdout, "out")
        self.assert_verifies(1)

    def prepare_fragments(self):
        packets = [
            packet
            for version in (4, 6)
            for seq in range(2)
            for packet in pcaps.fragments(
                pcaps.udp(rtp(seq), version), 96, seq, version
            )
        ]
        self.prepare(timed(packets), signed=4)

    def test_any_fragment_names_its_packet(self):
        self.prepare_fragments()
        for frame in range(1, 9):
            self.extract(f"--frame={frame}", count=1)
            (whole,) = self.frames()
            self.assertTrue(whole.data.endswith(rtp((frame - 1) // 2 % 2)[12:]))

    @needs_tshark
    def test_tshark_reads_joined_fragments(self):
        self.prepare_fragments()
        self.extract("--from=0", count=4)
        rows = self.tshark("udp.checksum.status", "ip.checksum.status")
        self.assertEqual(rows, [("1", "1")] * 2 + [("1", "")] * 2)

    @needs_openssl
    def test_says_when_the_certificate_stays_behind(self):
        self.certify()
        frames = timed((ip_udp(rtp(seq)) for seq in range(50)), start=time.time_ns())
        self.prepare(frames, "--certificate=cam.pem", signed=50)
        self.extract("--from=0.4", count=30)
        self.assert_verifies(30, trust=["--ca=ca.pem"])
        result = self.run_flowsig("extract", "--frame=20", "in", "out")
        self.assertEqual(result.returncode, 0)
        self.assertIn("no whole certificate chain", result.stderr)
        self.assert_verifies(1)

    def test_refusals_write_nothing(self):
        self.prepare(pcaps.stream(5), signed=5)
        for options, saying in (
            ("", "either times or --frame"),
            ("--frame=1 --to=2", "either times or --frame"),
            ("--frame=0", "from 1 up"),
            ("--frame=6", "the last is 5"),
            ("--from=noon", "not 'noon'"),
            ("--from=-1", "not '-1'"),
            ("--to=1e99", "not '1e99'"),
            ("--from=2 --to=1", "later than"),
            ("--from=9", "2023-11-14T22:13:20.000Z to 2023-11-14T22:13:20.080Z"),
        ):
            self.refuse("extract", *options.split(), "in", "out", saying=[saying])
        self.refuse("extract", "--frame=1", "in", "in", saying=["also an input"])
        self.put(pcaps.stream(5))
        self.refuse("extract", "--from=0", "in", "out", saying=["flowsig sign"])
        self.assertEqual(self.files(), ["cam.key", "cam.pub", "in"])


if __name__ == "__main__":
    unittest.main()
