# SPDX-License-Identifier: LGPL-2.1-or-later
"""flowsig extract."""

import os
import subprocess
import sys
import time
import unittest

import pcaps
from command import FLOWSIG, needs_openssl
from pcaps import ip_udp, rtp, timed
from recordings import changed, payload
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

    def test_several_captures_are_one_recording(self):
        self.prepare(pcaps.stream(20), "--chaining=emss", "--period=100", signed=20)
        frames = self.frames("in")
        self.put(frames[:7], "a")
        self.put(frames[7:], "b")
        self.succeed("extract", "--from=0", "a", "b", "out")
        self.assertEqual(self.frames(), frames)
        self.refuse("extract", "--from=0", "a", "b", "in", saying=["it exists"])

    def test_by_sender(self):
        senders = ((1, 40000), (2, 40000), (3, 40002))
        packets = [
            ip_udp(rtp(seq, ssrc=ssrc), ports=(port, 5004))
            for seq in range(10)
            for ssrc, port in senders
        ]
        self.prepare(timed(packets), signed=30)
        frames = self.frames("in")
        for options, chosen in (
            ("--ssrc=2", frames[1::3]),
            ("--ssrc=0x1 --ssrc=3 --source=192.0.2.1:40000", frames[::3]),
            ("--source=192.0.2.1:40002", frames[2::3]),
            ("--source=192.0.2.1", frames),
            ("--ssrc=3 --from=0.3", frames[17::3]),
        ):
            with self.subTest(options):
                self.extract(*options.split(), count=len(chosen))
                self.assertEqual(self.frames(), chosen)
        for option, saying in (
            ("--ssrc=4", "that sender has no"),
            ("--source=192.0.2.2", "that sender has no"),
            ("--ssrc=0x100000000", "--ssrc takes"),
            ("--source=cam", "--source takes"),
        ):
            self.refuse("extract", option, "in", "new", saying=[saying])

    def test_a_sender_in_a_low_overhead_mode_keeps_whole_blocks(self):
        packets = [ip_udp(rtp(seq, ssrc=1 + (seq == 12))) for seq in range(30)]
        self.prepare(timed(packets), "--chaining=emss", "--period=200", signed=30)
        self.extract("--ssrc=2", count=10)


class Authentic(RewritingTest):
    COMMAND = ("extract", "--authentic", "--key=cam.pub")

    def signed(self, frames, *options):
        self.sign(frames, *options, signed=len(frames))
        return self.frames()

    def extract(self, frames, *options):
        self.put(frames)
        result = self.run_flowsig(*self.COMMAND, *options, "in", "out")
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout + result.stderr

    def test_only_what_verifies_is_written(self):
        self.keygen("other")
        plain = pcaps.stream(20)
        foreign = self.signed(plain, "--key=other.key")
        good = self.signed(plain)
        noise = [
            changed(good[9], -1),
            *plain,
            *foreign,
            good[3],
            *timed([ip_udp(b"x")]),
        ]
        said = self.extract(good[:9] + noise + good[9:])
        self.assertEqual(self.frames(), good)
        self.assert_verifies(20, "--strict")
        self.assertIn("Extracted 20 authentic packets", said)
        self.assertIn(
            "1 altered, 20 unsigned, 20 under an unknown key, 1 duplicated", said
        )
        self.assertIn("1 other", said)
        self.extract(foreign + good, "--from=0.1", "--to=0.2")
        self.assertEqual(self.frames(), good[5:11])

        self.put(foreign)
        self.refuse(*self.COMMAND, "in", "new", saying=["no packet is authentic"])
        self.put(noise + good)
        result = self.run_flowsig(*self.COMMAND, "--frame=1", "in", "new")
        self.assertEqual(result.returncode, 2)
        self.assertIn("no whole authentic packet", result.stderr)

    def test_low_overhead_modes_verify_again(self):
        for mode in ("saida", "emss", "augmented-chain", "piggyback", "hash-chain"):
            for carriage in ("extension", "trailer"):
                with self.subTest(mode, carriage=carriage):
                    options = (f"--chaining={mode}", f"--carriage={carriage}")
                    good = self.signed(pcaps.stream(80), *options, "--period=400")
                    stray = self.signed(pcaps.stream(20), *options, "--context=other")
                    # A changed packet's share may still be needed.
                    frames = [
                        changed(f, 5) if i in range(19, 60, 20) else f
                        for i, f in enumerate(good)
                    ]
                    count = int(self.extract(frames[3:] + stray).split()[1])
                    self.assertGreater(count, 19)
                    self.assert_verifies(count, "--strict")
                    self.assertFalse(set(self.frames()) & set(stray))

    def test_a_carrier_brings_no_payload_along(self):
        options = ("--chaining=hash-chain", "--carriage=trailer", "--period=-1")
        frames = self.signed(pcaps.stream(5), *options)
        self.extract(frames[:5] + [changed(f, 1, 127 ^ 8) for f in frames[5:]])
        self.assert_verifies(5)
        self.assertEqual([f for f in self.frames() if payload(f)[1] == 8], frames[:5])

    @needs_openssl
    def test_a_chain_gives_the_key(self):
        self.certify()
        frames = timed((ip_udp(rtp(seq)) for seq in range(50)), start=time.time_ns())
        options = ("--certificate=cam.pem", "--chaining=saida", "--period=200")
        self.put(self.signed(frames, *options))
        self.succeed("extract", "--authentic", "--ca=ca.pem", "in", "out")
        self.assert_verifies(50, trust=["--ca=ca.pem"])

    def test_a_capture_that_changes_is_refused(self):
        self.put(self.signed(pcaps.stream(3000), "--period=1000"))
        with subprocess.Popen(
            [FLOWSIG, *self.COMMAND, "in", "-"], cwd=self.folder, stdout=-1, stderr=-1
        ) as command:
            # The rest does not fit in the pipe, so the command waits.
            command.stdout.read(1)
            os.truncate(self.folder / "in", len(self.get("in")) - 1)
            self.assertIn(b"changed while it was read", command.communicate()[1])
        self.assertEqual(command.returncode, 2)

    def test_refusals(self):
        self.put(self.signed(pcaps.stream(5)))
        os.mkfifo(self.folder / "pipe")
        for options, saying in (
            ("--key=cam.pub --from=0 in", "need --authentic"),
            ("--context=gate --from=0 in", "need --authentic"),
            ("--authentic in", "say whom to trust"),
            ("--authentic --key=cam.pub -", "no pipe"),
            ("--authentic --key=cam.pub pipe", "no pipe"),
            ("--key-frame --from=1 -", "no pipe"),
            ("--key-frame --to=1 in", "give that too"),
        ):
            self.refuse("extract", *options.split(), "new", saying=[saying])
        self.assertNotIn("new", self.files())


if __name__ == "__main__":
    unittest.main()
