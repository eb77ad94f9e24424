# SPDX-License-Identifier: LGPL-2.1-or-later
"""RTP over TCP: reassembly, finding the framing, and what hides between."""

import json
import random
import struct
import unittest

import pcaps
from pcaps import rtp, timed
from recordings import RecordingTest, datagrams, payload
from wrapping import FRAMINGS, interleaved, segment, segments, syn, vxlan

COUNT = 60
OK = b"RTSP/1.0 200 OK\r\nCSeq: 2\r\n\r\n"
DESCRIPTION = b"RTSP/1.0 200 OK\nCSeq: 1\ncontent-length: 9\n\nv=0\r\ns=$\n"
REPORT = struct.pack(">BBHI20x", 0x80, 200, 6, 0x11223344)
MIB = 2**20


class Tcp(RecordingTest):
    def setUp(self):
        super().setUp()
        rng = random.Random(1)
        plain = (rtp(seq, 0) + rng.randbytes(700) for seq in range(COUNT))
        self.packets = [
            payload(f) for f in self.sign(datagrams(plain), "--max-block-size=4")
        ]
        self.rtsp = b"".join(map(interleaved, self.packets))
        self.size = len(self.rtsp) // COUNT

    def with_seeded_ends(self, rng):
        """Part of a packet may pass for a whole one, and signatures have no seed."""
        ends = [rtp(0, 0) + rng.randbytes(self.size - 16) for _ in range(2)]
        return [ends[0], *self.packets[1:-1], ends[1]]

    def test_any_cuts_order_and_repeats(self):
        for seed in range(18):
            rng = random.Random(seed)
            name, frame = list(FRAMINGS.items())[seed % 3]
            data = b"".join(map(frame, self.packets))
            packets = segments(data, rng) + rng.sample(segments(data, rng), 9)
            for _ in range(20):
                i = rng.randrange(len(packets))
                packets.insert(max(i - rng.randrange(9), 0), packets.pop(i))
            wrap = vxlan if seed % 2 else pcaps.ethernet
            with self.subTest(name, seed=seed):
                capture = timed([syn(), syn(), *packets], wrap)
                report = self.verify(capture, 0, "--complete")
                self.assert_counts(report, verified=COUNT)
                self.assertEqual(report["streams"][0]["transport"], "tcp")

    def test_from_the_middle_to_the_middle(self):
        for seed in range(45):
            rng = random.Random(seed)
            name, frame = list(FRAMINGS.items())[seed % 3]
            units = [frame(packet) for packet in self.with_seeded_ends(rng)]
            start, end = (rng.randrange(5, len(units[0])) for _ in range(2))
            data = b"".join(units)[start:-end]
            with self.subTest(name, seed=seed):
                report = self.verify(timed(segments(data, rng)), 0)
                self.assertEqual(report["verified"], COUNT - 2)

    def test_a_session_with_two_tracks_and_messages_between(self):
        sound = self.sign(datagrams(rtp(seq, ssrc=2) for seq in range(COUNT)))
        data = DESCRIPTION + OK + interleaved(REPORT, 1)
        for i, (one, other) in enumerate(zip(self.packets, sound, strict=True)):
            data += interleaved(one) + interleaved(payload(other), 2)
            data += (OK, b"\r\n", interleaved(REPORT, 3), b"")[i % 4]
        request = segment(b"PLAY rtsp://cam RTSP/1.0\r\n\r\n", 0, (50000, 554))
        keep_alive = segment(b"?", len(data) - 1)
        for opening in ([syn()], []):
            packets = [request, *opening, *segments(data, random.Random(2)), keep_alive]
            report = self.verify(timed(packets), 0, "--complete")
            channels = [(s["channel"], s["verified"]) for s in report["streams"]]
            self.assertEqual(channels, [(0, COUNT), (2, COUNT)])
        self.verify(timed(packets), 1, "--strict")

        self.succeed("extract", "--from", "0", "call.pcap", "out")
        options = ("--key", "cam.pub", "--complete", "--strict", "--json")
        report = json.loads(self.succeed("verify", *options, "out"))
        self.assert_counts(report, verified=2 * COUNT)

    def test_an_http_tunnel_and_ice(self):
        http = b"HTTP/1.0 200 OK\r\nContent-Type: application/x-rtsp-tunnelled\r\n\r\n"
        stun = struct.pack(">HHI12x", 1, 0, 0x2112A442)
        ice = [stun, b"\x16\xfe\xfd" + bytes(30), *self.packets[:9], stun, b""]
        for data in (http + OK + self.rtsp, pcaps.rfc4571(ice + self.packets[9:])):
            report = self.verify(timed([syn(), *segments(data)]), 0, "--complete")
            self.assert_counts(report, verified=COUNT)

    def test_a_failure_names_the_frame_that_completed_it(self):
        data = bytearray(self.rtsp)
        data[3 * self.size - 1] ^= 1
        report = self.verify(timed(segments(bytes(data))), 1)
        (finding,) = (f for f in report["streams"][0]["findings"] if "seq" in f)
        self.assertEqual(finding["first-frame"], (3 * self.size - 1) // 1400 + 1)

    def test_a_lost_segment_accuses_nobody(self):
        packets = segments(self.rtsp)
        report = self.verify(timed(packets[:9] + packets[10:]), 2)
        self.assertGreaterEqual(report["verified"], COUNT - 3)
        self.assert_noted(report, "beside a lost segment")

        units = map(interleaved, self.packets)
        packets = [segment(unit, i * self.size) for i, unit in enumerate(units)]
        report = self.verify(timed(packets[:9] + packets[10:]), 0)
        self.assert_counts(report, verified=COUNT - 1, missing=1)

    def test_nothing_hides_in_the_stream(self):
        forged = interleaved(rtp(500, ssrc=9))
        half = COUNT // 2 * self.size
        in_body = (
            b"RTSP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % len(forged) + forged
        )
        for name, extra in {
            "plain": forged,
            "on another channel": interleaved(rtp(500, ssrc=9), 7),
            "among noise": b"\0" + forged + b"\0",
            "in a message": in_body,
            "in a packet that never ends": b"$\0\xff\xff" + forged + b"\0",
        }.items():
            for at in (0, half, len(self.rtsp)):
                data = self.rtsp[:at] + extra + self.rtsp[at:]
                for opening in ([syn()], []):
                    with self.subTest(name, at=at, syn=bool(opening)):
                        self.verify(timed(opening + segments(data)), (1, 2))

    def test_nothing_hides_in_the_sequence_numbers(self):
        packets = segments(self.rtsp)
        forged = interleaved(rtp(500, ssrc=9))
        for name, extra in {
            "sent again": [segment(forged, self.size)],
            "before the start": [segment(forged, -5000)],
            "far ahead": [segment(forged, 2**30)],
            "after a false start": [
                segment(forged[:50], len(self.rtsp)),
                segment(b"", 99, flags=0x12),
                segment(forged[50:], len(self.rtsp) + 50),
            ],
        }.items():
            with self.subTest(name):
                self.verify(timed([syn(), *packets, *extra]), (1, 2))

    def test_unsigned_rtp_on_a_connection_of_its_own(self):
        decoy = segment(b"?", 10**6)
        for name, frame in FRAMINGS.items():
            packets = segments(b"".join(frame(rtp(seq, ssrc=9)) for seq in range(3)))
            for opening in ([syn()], [], [decoy]):
                with self.subTest(name):
                    frames = datagrams(self.packets) + timed(opening + packets)
                    report = self.verify(frames, 1)
                    self.assert_counts(report, verified=COUNT, unsigned=3)

    def test_nothing_hides_among_rfc_4571_noise(self):
        noisy = pcaps.rfc4571(p for i in range(5) for p in (rtp(i), b"noise"))
        signed = pcaps.rfc4571(self.packets)
        self.verify(timed(segments(b"\0\5noise" + noisy + signed)), 2)
        second = segments(b"\0\5noise" + noisy, ports=(555, 50000))
        report = self.verify(timed(second + segments(signed)), 2)
        self.assert_noted(report, "in no framing")

    def test_rtp_without_framing(self):
        packets = [segment(rtp(seq, ssrc=9), seq * 172) for seq in range(3)]
        self.verify(datagrams(self.packets) + timed(packets), 2)

    def test_a_segment_that_is_cut_after_a_packet(self):
        (frame,) = timed([segment(self.rtsp + interleaved(rtp(99)), 0)])
        self.verify([frame.snapped(54 + len(self.rtsp))], 2)

    def test_every_start_within_a_packet(self):
        packets = self.with_seeded_ends(random.Random(1))[:-1]
        data = b"".join(map(interleaved, packets))
        for start in (1, 2, 3, *range(4, self.size, self.size // 60)):
            report = self.verify(timed(segments(data[start:])), 0)
            self.assertEqual(report["verified"], COUNT - 2)

    def test_a_length_at_the_start_counts_only_in_its_own_framing(self):
        part = pcaps.rfc4571([rtp(7, 20, ssrc=9)]) + b"\xff" * 9
        for name, frame in FRAMINGS.items():
            data = part + b"".join(map(frame, self.packets))
            self.verify(timed(segments(data)), 2 if name == "rfc-4571" else 0)

    def test_other_connections_do_not_mislead(self):
        rng = random.Random(3)
        others = []
        for port in range(2000, 2400):
            data = rng.choice((rng.randbytes(9000), bytes(900), b"\x80" * 5000, OK * 9))
            packets = [syn((port, 443)), *segments(data, ports=(port, 443))]
            others += [packet for packet in packets if rng.random() < 0.9]
        report = self.verify(timed(others) + datagrams(self.packets), 0, "--complete")
        self.assertEqual(report["other-frames"], len(others))

    def test_sign_says_that_it_cannot(self):
        data = b"".join(interleaved(rtp(seq)) for seq in range(9))
        frames = timed(segments(data)) + pcaps.stream(2)
        self.save(frames)
        result = self.run_flowsig("sign", "--key", "cam.key", "call.pcap", "out")
        self.assertEqual(result.returncode, 1)
        self.assertIn("9, from frame 1 on: they travel over TCP", result.stderr)
        written = pcaps.read_pcap((self.folder / "out").read_bytes())
        self.assertEqual(written[:-2], frames[:-2])

    def filler(self, size):
        return interleaved(bytes(1396), 9) * (size // 1400)

    def test_how_far_back_a_repeat_is_compared(self):
        for size, status in ((MIB - len(self.rtsp), 0), (2 * MIB, 2)):
            packets = segments(self.rtsp + self.filler(size))
            self.verify(timed([*packets, packets[0]]), status)

    def test_how_long_a_segment_is_waited_for(self):
        room = 4 * MIB // (1400 + 256)
        for count, status in ((room, 0), (room + 2, 2)):
            packets = segments(self.rtsp + self.filler(4 * MIB))
            late = [*packets[:9], *packets[10 : 10 + count], packets[9]]
            self.verify(timed(late, step=1), status)

    def test_a_connection_that_is_crowded_out_within_a_packet(self):
        packets = segments(self.rtsp)
        crowd = [syn((port, 443)) for port in range(16384)]
        self.verify(timed(packets[:9] + crowd[1:] + packets[9:], step=1), 0)
        self.verify(timed(packets[:9] + crowd + packets[9:], step=1), 2)


if __name__ == "__main__":
    unittest.main()
