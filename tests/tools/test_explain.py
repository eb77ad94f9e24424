# SPDX-License-Identifier: LGPL-2.1-or-later
"""flowsig inspect on captures."""

import gzip
import subprocess
import unittest
from datetime import datetime

import pcaps
from command import FLOWSIG
from proof_views import (
    ViewTest,
    cases,
    damaged_packets,
    in_rtcp,
    linked,
    rows_of,
    values_of,
    vector,
    with_pieces,
)

SIGNED = bytes.fromhex(vector("tree, index 5 of 16")["packet"])
# The packet is not RTP, so nobody looks for a proof in it.
NOT_RTP = ("empty packet", "RTP ", "CSRCs overrun", "extension overruns")
NOT_RTP += ("RTCP of 2 bytes", "RTCP of 3 bytes")
HEX_ROWS = ("nonce", "preview", "path hash", "signature", "hash", "share", "one-time")


class ExplainTest(ViewTest):
    def test_agrees_with_every_vector(self):
        every = list(cases())
        outputs = self.explain_each(packet for _, packet, _ in every)
        for (name, packet, case), output in zip(every, outputs, strict=True):
            with self.subTest(name):
                if case["verdict"] == "unsigned" or name.startswith(NOT_RTP):
                    self.assertEqual(output, "")
                elif case["verdict"] == "malformed":
                    self.assertRegex(output, r"\nMalformed at byte \d+ of .*\.\n\Z")
                    self.assertNotIn("(null)", output)
                else:
                    self.check_sound(packet, case, output)

    def check_sound(self, packet, case, output):
        rows = rows_of(output)
        spans = sorted({(row.in_proof, row.size) for row in rows})
        ends = [start + size for start, size in spans]
        self.assertEqual([start for start, _ in spans], [0, *ends[:-1]])
        self.assertIn(f": {ends[-1]} of proof", output)
        is_tree = values_of(rows)["mode"] in ("1", "2")
        self.assertEqual(rows[-1].name == "signature", is_tree)
        if case.get("key") in ("ecdsa-p256", "ed25519"):
            self.assertEqual(rows[-1].size, 64)
        for row in rows:
            if row.name in HEX_ROWS:
                self.assertEqual(len(row.hex), 2 * row.size)
                self.assertEqual(packet[row.in_packet], int(row.hex[:2], 16))
        if case["verdict"] == "authentic":
            if is_tree:
                time = datetime.fromisoformat(values_of(rows)["time"])
                self.assertEqual(round(time.timestamp() * 1000), case["time"])
            if "proof" not in case:
                self.assertIn(f"original's {len(case['original']) // 2} bytes", output)

    def test_says_what_each_hash_stands_for(self):
        rows = rows_of(self.succeed("inspect", self.capture([SIGNED])))
        self.assertEqual(
            (values_of(rows)["index"], values_of(rows)["count"]), ("5", "16")
        )
        self.assertEqual(
            [row.value for row in rows if row.name == "path hash"],
            [
                "level 0: stands for index 4",
                "level 1: stands for indexes 6 to 7",
                "level 2: stands for indexes 0 to 3",
                "level 3: stands for indexes 8 to 15",
            ],
        )

    def test_explains_linked_proofs(self):
        riding, carrier, one_time = (
            {row.name: row.value for row in rows_of(output)}
            for output in self.explain_each(
                [
                    linked("EMSS, coded", 6),
                    linked("EMSS, repeated", -1),
                    linked("one-time chain", 1),
                ]
            )
        )
        self.assertEqual(riding["mode"], "4: linked, by EMSS")
        self.assertEqual(riding["hashes"], "2: how many this packet carries")
        self.assertEqual(riding["back"], "1: the share is of block 0's signed record")
        self.assertEqual(riding["share"], "erasure-coded from all parts of the record")
        self.assertFalse(riding.keys() & {"count", "time", "nonce", "preview"})
        self.assertIn("a carrier without media, repeated shares", carrier["flags"])
        self.assertEqual(carrier["share"], "part 1 of the record")
        self.assertEqual(one_time["hash"], "the next packet's one-time key")
        self.assertEqual(list(one_time)[-2:], ["hash", "one-time"])

    def test_shows_pieces_in_rtcp(self):
        output = self.succeed("inspect", self.capture([in_rtcp(with_pieces())]))
        self.assertIn("named FSIG, starts at byte 8.", output)
        self.assertIn(f"next is {b'nextnext'.hex()}", output)
        self.assertEqual(
            [row.value for row in rows_of(output) if row.name == "piece"],
            [
                "the first one, with 32 bytes in use",
                "the last one, with 3 bytes in use",
            ],
        )

    def test_locates_a_fault(self):
        flags = rows_of(self.succeed("inspect", self.capture([SIGNED])))[2].in_packet
        broken = SIGNED[:flags] + b"\1" + SIGNED[flags + 1 :]
        result = self.run_flowsig("inspect", self.capture([pcaps.rtp(0), broken]))
        self.assertEqual(result.returncode, 1)
        self.assertIn("in.pcap, frame 2\n", result.stdout)
        self.assertIn(f"byte {flags} of the packet: a flag is unknown.", result.stdout)

    def test_names_every_fault_that_the_library_finds(self):
        outputs = self.explain_each(damaged_packets(600))
        self.assertGreater(sum("Malformed" in output for output in outputs), 30)
        for output in filter(None, outputs):
            self.assertNotIn("(null)", output)
            self.assertNotEqual("Malformed" in output, "Overhead" in output, output)

    def test_chooses_the_frame(self):
        broken = bytes.fromhex(vector("trailer overruns")["packet"])
        name = self.capture([b"other", pcaps.rtp(0), broken, SIGNED, SIGNED])
        self.assertIn(", frame 4\n", self.succeed("inspect", name))
        self.assertIn(", frame 5\n", self.succeed("inspect", "--frame", "5", name))
        for frame, saying in (
            ("1", "neither RTP nor RTCP"),
            ("2", "carries no proof"),
            ("6", "the last whole one is 5"),
            ("0", "from 1"),
            ("x", "from 1"),
        ):
            self.refuse("inspect", "--frame", frame, name, saying=[saying])

    def test_fragments_and_snap_lengths(self):
        frames = pcaps.timed(pcaps.fragments(pcaps.udp(SIGNED), 160, 1))
        (self.folder / "parts").write_bytes(pcaps.pcapng(frames))
        self.assertIn(", frame 2\n", self.succeed("inspect", "parts"))
        self.refuse("inspect", "--frame=1", "parts", saying=["fragments"])
        (frame,) = pcaps.timed([pcaps.ip_udp(SIGNED)])
        (self.folder / "short").write_bytes(pcaps.pcap([frame.snapped(96)]))
        self.refuse("inspect", "short", saying=["snap length"])
        self.refuse("inspect", "--frame=1", "short", saying=["snap length"])

    def test_the_content_decides(self):
        (self.folder / "stream.pub").write_bytes(pcaps.rfc4571([SIGNED]))
        self.assertIn("Overhead", self.succeed("inspect", "stream.pub"))
        piped = subprocess.check_output(
            [FLOWSIG, "inspect", "-"], input=pcaps.rfc4571([SIGNED])
        )
        self.assertIn(b"Overhead", piped)
        fingerprint = self.keygen("cam")
        for half in ("pub", "key"):
            (self.folder / f"cam.{half}").rename(self.folder / "cam.pcap")
            self.assertIn(fingerprint, self.succeed("inspect", "cam.pcap"))
        self.refuse("inspect", "--frame=1", "cam.pcap", saying=["not a pcap"])
        (self.folder / "in.pcap.gz").write_bytes(gzip.compress(pcaps.pcap([])))
        self.refuse("inspect", "in.pcap.gz", saying=["gzip -d"])


if __name__ == "__main__":
    unittest.main()
