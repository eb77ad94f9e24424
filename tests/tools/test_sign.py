# SPDX-License-Identifier: LGPL-2.1-or-later
"""flowsig sign."""

import csv
import os
import resource
import struct
import subprocess
import time
import unittest
from pathlib import Path

import pcaps
from command import FLOWSIG, needs_openssl
from pcaps import MILLISECOND, SECOND, START, ip, ip_udp, rtp, timed
from rewriting import SIGN, RewritingTest, needs_tshark

CAPTURES = os.environ.get("FLOWSIG_TEST_CAPTURES")
RTP_AT = 42
# More than the 16 MiB that may wait.
FILLER = [ip(bytes(60000), protocol=6)] * 300


@unittest.skipUnless(CAPTURES, "needs FLOWSIG_TEST_CAPTURES")
class RealCaptures(RewritingTest):
    def sign_each(self):
        with open(Path(CAPTURES, "SOURCES.tsv"), encoding="utf-8") as table:
            rows = list(csv.DictReader(table, delimiter="\t"))
        self.assertTrue(rows)
        for row in rows:
            count = int(row["rtp_packets"])
            self.sign(Path(CAPTURES, row["file"]).read_bytes(), signed=count)
            yield count

    def test_they_verify(self):
        for count in self.sign_each():
            self.assert_verifies(count, "--complete")

    @needs_tshark
    def test_tshark_finds_good_checksums(self):
        for count in self.sign_each():
            self.assertEqual(self.tshark("udp.checksum.status"), [("1",)] * count)


class Signing(RewritingTest):
    def test_other_traffic_is_left_in_its_place(self):
        others = [
            ip_udp(b"\x80\xc9\0\3" + bytes(12)),
            ip_udp(b"\0\1\0\0\x21\x12\xa4\x42" + bytes(12)),
            ip_udp(b""),
            ip(bytes(40), protocol=6),
            pcaps.icmp_error(ip_udp(rtp(1))),
            *pcaps.fragments(pcaps.udp(bytes(30), ports=(7000, 7002)), 24, 1),
        ]
        packets = [p for i, other in enumerate(others) for p in (other, ip_udp(rtp(i)))]
        frames = timed(packets, pcaps.LINKS["ethernet-fcs"][1], step=1234567)
        self.sign(frames, signed=len(others))
        self.assertEqual(self.frames()[::2], frames[::2])
        self.assertEqual([f.time for f in self.frames()], [f.time for f in frames])
        self.assert_verifies(len(others), "--complete")

    def test_lookalikes_are_left(self):
        answers = (struct.pack(">6H", 0x8001, 0x8180 + i, 1, 1, 0, 0) for i in range(3))
        others = [ip_udp(answer, ports=(53, 40000)) for answer in answers]
        frames = pcaps.stream(2) + timed([*others, ip_udp(rtp(0), ports=(7000, 7002))])
        self.sign(frames, signed=2, saying=["1, from frame 6 on: they start as RTP"])
        self.assertEqual(self.frames()[2:], frames[2:])

    def test_each_flow_is_complete_alone(self):
        packets = [
            ip_udp(rtp(seq), ports=(port, 5004))
            for seq in range(9)
            for port in (6000, 6002)
        ]
        self.sign(timed(packets, step=3 * MILLISECOND), signed=18)
        self.put(self.frames()[::2], "one")
        self.assert_verifies(9, "--complete", name="one")

    def test_blocks_bear_the_time_of_their_last_packet(self):
        offsets = [0, 5, 19, 20, 39, 5000, 100, 101]
        frames = [
            frame._replace(time=START + offset * MILLISECOND)
            for frame, offset in zip(pcaps.stream(8), offsets, strict=True)
        ]
        for options, ends in (
            ([], [19, 19, 19, 39, 39, 5000, 101, 101]),
            (["--period=0"], offsets),
            (["--period=-1", "--max-block-size=5"], [39] * 5 + [101] * 3),
        ):
            self.sign(frames, *options, signed=8)
            for frame, end in zip(self.frames(), ends, strict=True):
                self.assertIn(
                    (START // MILLISECOND + end).to_bytes(6, "big"), frame.data
                )

    def test_options_shape_the_proof(self):
        def first_packet(*options, context=()):
            self.sign(pcaps.stream(2), "--period=-1", *options, *context, signed=2)
            self.assert_verifies(2, *context)
            return self.frames()[0].data[RTP_AT:]

        self.assertEqual(first_packet()[16], 14)
        self.assertEqual(first_packet("--extension-id=200")[16], 200)
        self.assertTrue(first_packet("--carriage=trailer").startswith(rtp(0)))
        self.assertEqual(len(first_packet()), len(first_packet("--hash-size=16")) + 16)
        first_packet(context=["--context", "Tür"])
        self.assertEqual(
            self.run_flowsig("verify", "--key=cam.pub", "out").returncode, 1
        )

    def test_a_key_with_a_passphrase(self):
        self.put(b"secret\n", "words")
        self.keygen("locked", "--passphrase-file=words")
        self.sign(
            pcaps.stream(2), "--key=locked.key", "--passphrase-file=words", signed=2
        )
        self.assert_verifies(2, trust=["--key=locked.pub"])
        self.refuse("sign", "--key=locked.key", "in", "out", saying=["passphrase"])

    @needs_openssl
    def test_a_certificate_fits_the_shortest_capture(self):
        self.certify()
        packets = [ip_udp(rtp(seq, 1400)) for seq in range(2)]
        self.sign(
            timed(packets, start=time.time_ns()), "--certificate=cam.pem", signed=2
        )
        self.assert_verifies(2, trust=["--ca=ca.pem"])

    def test_packets_that_cannot_be_signed(self):
        (whole,) = timed([ip_udp(rtp(2))])
        self.sign(pcaps.stream(3), signed=3)
        for frame, saying in (
            (whole.snapped(96), "1, from frame 3 on: the snap length"),
            (whole.snapped(50), "1, from frame 3 on: the snap length"),
            (whole.snapped(38), "1: the snap length"),
            (*timed([ip_udp(rtp(2, 65400))]), "past 65535 bytes"),
            (*timed([ip_udp(b"\x8f" + rtp(2, 4)[1:])]), "headers are incomplete"),
            (self.frames()[2], "signed already"),
        ):
            with self.subTest(saying):
                self.sign(
                    [*pcaps.stream(2), frame], signed=2, status=1, saying=[saying]
                )
                self.assertEqual(self.frames()[2], frame)

    def test_a_full_queue_closes_blocks_and_reports_what_it_lets_go(self):
        late = [ip_udp(rtp(seq), ports=(7000, 7002)) for seq in range(2)]
        first, second, third = (ip_udp(rtp(seq)) for seq in range(3))
        split = pcaps.fragments(pcaps.udp(rtp(3)), 96, 1)
        packets = [first, second, late[0], split[0], *FILLER, late[1], third, split[1]]
        frames = timed(packets, step=1)
        self.sign(frames, signed=4, status=1, saying=["2, from frame 3 on: too much"])
        self.assertEqual(self.frames()[2:-3], frames[2:-3])

    def test_a_crowd_of_flows_displaces_no_stream(self):
        crowd = [ip_udp(rtp(0, 1), ports=(port, 9000)) for port in range(2000, 7000)]
        packets = [ip_udp(rtp(0)), ip_udp(rtp(1)), *crowd, ip_udp(rtp(2))]
        self.sign(timed(packets, step=SECOND), signed=3, saying=["5000, from frame 3"])

    def test_more_streams_than_signers(self):
        packets = [
            ip_udp(rtp(seq, 1), ports=(port, 9000))
            for seq in range(3)
            for port in range(10000, 14200)
        ]
        self.sign(timed(packets, step=1), signed=len(packets))


class Files(RewritingTest):
    def setUp(self):
        super().setUp()
        self.put(pcaps.stream(50))

    def test_bad_settings(self):
        for option in (
            "--period=-2",
            "--max-block-size=0",
            "--max-block-size=1025",
            "--extension-id=0",
            "--extension-id=256",
            "--hash-size=20",
            "--carriage=detached",
        ):
            self.refuse(*SIGN, option, "in", "out", saying=[option.split("=")[0]])
        self.refuse("sign", "in", "out", saying=["--key"])
        self.refuse(*SIGN, "in", saying=["two files"])
        self.refuse("sign", "--key=cam.pub", "in", "out", saying=["public"])
        self.refuse(*SIGN, "--passphrase-file=-", "-", "out", saying=["both"])
        self.refuse(*SIGN, "in", "no/out", saying=["cannot write no/out"])
        self.refuse(*SIGN, "in", ".", saying=["Is a directory"])
        self.assertEqual(self.files(), ["cam.key", "cam.pub", "in"])

    def test_inputs_are_never_overwritten(self):
        before = self.get("in"), self.get("cam.key")
        os.link(self.folder / "in", self.folder / "hard")
        os.symlink("in", self.folder / "soft")
        for out in ("in", "./in", "hard", "soft", "cam.key"):
            self.refuse(*SIGN, "in", out, saying=["also an input"])
        with open(self.folder / "in", "ab") as appended:
            self.refuse(*SIGN, "in", "-", stdout=appended, saying=["also an input"])
        self.assertEqual((self.get("in"), self.get("cam.key")), before)

    def test_a_failed_write_keeps_the_old_file(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        self.put(pcaps.stream(1), "out")
        self.refuse(*SIGN, "in", "out", preexec_fn=limit, saying=["cannot write out"])
        self.assertEqual(self.frames(), pcaps.stream(1))
        self.assertEqual(self.files(), ["cam.key", "cam.pub", "in", "out"])

    def test_a_write_that_fails_midway_is_reported(self):
        self.put(pcaps.stream(3000))
        self.refuse(*SIGN, "in", "/dev/full", saying=["cannot write", "No space"])

    def test_an_interruption_leaves_nothing(self):
        command = [FLOWSIG, *SIGN, "-", "out"]
        with subprocess.Popen(command, cwd=self.folder, stdin=subprocess.PIPE) as run:
            # No pipe holds this much, so the command is at work afterwards.
            run.stdin.write(pcaps.pcap(timed(FILLER[:50])))
            run.stdin.flush()
            self.assertEqual(len(self.files()), 4)
            run.terminate()
            run.wait()
        self.assertEqual(self.files(), ["cam.key", "cam.pub", "in"])

    def test_a_link_is_followed_and_a_private_file_stays_private(self):
        (self.folder / "real").touch(0o600)
        os.symlink("real", self.folder / "out")
        self.succeed(*SIGN, "in", "out")
        self.assert_verifies(50, name="real")
        self.assertEqual((self.folder / "real").stat().st_mode & 0o777, 0o600)


if __name__ == "__main__":
    unittest.main()
