# SPDX-License-Identifier: LGPL-2.1-or-later
"""What can be read, seen through flowsig sign, which writes back every frame."""

import bz2
import gzip
import lzma
import random
import struct
import unittest

import pcaps
from pcaps import LINKS, SECOND, UDP, fragments, ip, ip_udp, rtp, timed, udp
from rewriting import SIGN, RewritingTest, needs_tshark

UNFINISHED = "datagrams left as they were: 1: their fragments"


def pieces(seq, version=4, ident=None):
    """Three fragments."""
    body = udp(rtp(seq, 2500), version)
    return fragments(body, 1000, seq if ident is None else ident, version)


def extension(protocol):
    return bytes([protocol, 0, 1, 4, 0, 0, 0, 0])


def odd_packets():
    """Eight RTP packets under unusual headers, over IPv4 and IPv6."""
    bodies = [udp(rtp(seq, 161), 4 if seq < 4 else 6) for seq in range(8)]
    route = bytes([UDP, 2, 4, 1, 0, 0, 0, 0]) + pcaps.addresses(6)[16:]
    routed = bytearray(ip(route + bodies[7], 6, 43))
    routed[39] = 9
    return [
        ip(bodies[0], options=b"\1\1\1\0"),
        ip(bodies[1], place=0x4000),
        ip(bodies[2][:6] + b"\xba\xad" + bodies[2][8:]),
        ip(bodies[3] + b"surplus"),
        ip(extension(60) + extension(UDP) + bodies[4], 6, 0),
        *fragments(bodies[5], 1000, 5, 6),
        *fragments(extension(UDP) + bodies[6], 64, 6, 6, protocol=60),
        bytes(routed),
    ]


class Formats(RewritingTest):
    def test_every_link_type(self):
        packets = [ip_udp(rtp(seq, 1), v) for seq in range(3) for v in (4, 6)]
        for name, (link, wrap) in LINKS.items():
            with self.subTest(name):
                self.sign(pcaps.pcap(timed(packets, wrap), link), signed=6)
                self.assert_verifies(6, "--complete")

    def test_every_container_keeps_its_times(self):
        frames = pcaps.stream(4)
        fine = [f._replace(time=f.time + 123) for f in frames]
        late = [f._replace(time=f.time + 2**31 * SECOND) for f in fine]
        for order in "<>":
            for capture, expected in (
                (pcaps.pcap(frames, order=order, nano=False), frames),
                (pcaps.pcap(late, order=order), late),
                (pcaps.pcapng(fine, (1, 1), order), fine),
            ):
                self.sign(capture, signed=4)
                times = [frame.time for frame in self.frames()]
                self.assertEqual(times, [frame.time for frame in expected])

    def test_unusual_headers(self):
        self.sign(timed(odd_packets()), signed=8)
        self.assert_verifies(8, "--complete")
        self.assertTrue(self.frames()[3].data.endswith(b"surplus"))

    @needs_tshark
    def test_tshark_agrees_with_lengths_and_checksums(self):
        packets = odd_packets() + pieces(4) + pieces(8, 6)[::-1]
        self.sign(timed(packets), signed=10)
        rows = self.tshark("udp.checksum.status", "ip.checksum.status", "_ws.malformed")
        self.assertEqual(sorted(rows), [("1", "", "")] * 5 + [("1", "1", "")] * 5)

    def test_icmp_errors_hold_no_datagram(self):
        for version in (4, 6):
            packets = [ip_udp(rtp(seq), version) for seq in range(4)]
            errors = [pcaps.icmp_error(packet) for packet in packets]
            self.refuse_to_sign(timed(errors), "no RTP")

    def test_rfc_4571(self):
        rtcp = b"\x80\xc9\0\1abcd"
        for packets in ([rtp(0)], [rtcp, b"", rtp(0), rtp(1, 60000), rtcp, rtp(2)]):
            count = sum(len(packet) > 12 for packet in packets)
            self.sign(pcaps.rfc4571(packets), signed=count)
            self.assert_verifies(count)
            written = pcaps.read_rfc4571(self.get())
            kept = [a for a, b in zip(packets, written, strict=True) if a == b]
            self.assertEqual(kept, [p for p in packets if len(p) < 12])

    def test_pipes_and_cuts(self):
        frames = pcaps.stream(5)
        for capture in (
            pcaps.pcap(frames),
            pcaps.pcapng(frames),
            pcaps.rfc4571(rtp(seq) for seq in range(5)),
        ):
            for cut, count in ((0, 5), (1, 4), (173, 4)):
                result = self.pipe(capture[: len(capture) - cut], *SIGN, "-", "-")
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertEqual(b"cut off" in result.stderr, cut > 0)
                self.put(result.stdout, "out")
                self.assert_verifies(count, "--complete")


class Fragments(RewritingTest):
    def check(self, packets, signed, **expected):
        self.sign(timed(packets), signed=signed, **expected)
        self.assertEqual(len(self.frames()), len(packets))
        self.assert_verifies(signed)

    def test_any_order_with_copies(self):
        for version in (4, 6):
            packets = [p for seq in range(12) for p in pieces(seq, version)]
            packets += packets[::3]
            random.Random(version).shuffle(packets)
            self.check(packets, 12)

    def test_an_id_used_again_after_a_late_copy(self):
        first, second = pieces(0, ident=7), pieces(1, ident=7)
        self.check(first + first[-1:] + second, 2)

    def test_overlaps_that_agree(self):
        other_cut = fragments(udp(rtp(1, 2500)), 1504, 1)
        self.check(pieces(0) + pieces(1)[:2] + other_cut[1:], 2)

    def test_overlaps_that_disagree(self):
        good, forged = pieces(2), pieces(9, ident=2)
        longer = fragments(udp(rtp(2, 2600)), 1000, 2)
        for mixed in (
            [forged[1], *good],
            [good[0], forged[0], *good],
            longer[2:] + good[::-1],
        ):
            packets = pieces(0) + pieces(1) + mixed
            self.sign(timed(packets), signed=2, status=1, saying=[UNFINISHED])
            self.assertEqual(self.frames()[6:], timed(packets)[6:])

    def test_a_stale_fragment_joins_no_later_datagram(self):
        stale = timed(pieces(9, ident=1)[1:], start=pcaps.START - 31 * SECOND)
        frames = stale + timed(pieces(0) + pieces(1))
        self.sign(frames, signed=2, status=1, saying=[UNFINISHED])
        self.assertEqual(self.frames()[:2], stale)

    def test_nor_does_one_that_a_fast_sender_left(self):
        def small(seq, ident):
            return fragments(udp(rtp(seq, 20)), 24, ident)

        packets = small(9999, 1100)[1:]
        packets += [p for seq in range(1101) for p in small(seq, seq)]
        self.sign(timed(packets, step=1000), signed=1101, status=1, saying=[UNFINISHED])

    def test_a_short_snap_length(self):
        cut = [frame.snapped(600) for frame in timed(pieces(2))]
        frames = timed(pieces(0) + pieces(1)) + cut
        self.sign(frames, signed=2, status=1, saying=["1, from frame 9 on: the snap"])


class Unusable(RewritingTest):
    def test_files_that_are_no_captures(self):
        capture = pcaps.pcap(pcaps.stream(3))
        text = "Some text.\n" * 20000
        for content, saying in (
            (b"", "is empty"),
            (gzip.compress(capture), "gzip -d"),
            (bz2.compress(capture), "bzip2 -d"),
            (lzma.compress(capture), "xz -d"),
            (capture[:10], "ends before its first packet"),
            (capture[:24], "no RTP to sign in 0 frames"),
            (b"x", "not a pcap"),
            (bytes(5000), "not a pcap"),
            (text.encode("utf-8-sig"), "not a pcap"),
            (text.encode("utf-16"), "not a pcap"),
            (random.Random(1).randbytes(2**21), "not a pcap"),
            (pcaps.pcap(pcaps.stream(3), 105), "link type 802.11"),
            (pcaps.pcap(pcaps.stream(3), 999), "link type DLT 999"),
            (pcaps.pcapng(pcaps.stream(3), (105,)), "link type 802.11"),
            (pcaps.pcapng(pcaps.stream(3))[:40], "ends before its first packet"),
            (b"#!rtpplay1.0 192.0.2.2/5004\n", "ends before its first packet"),
        ):
            with self.subTest(saying):
                self.refuse_to_sign(content, saying)

    def test_paths_that_cannot_be_read(self):
        self.refuse(*SIGN, "nothing", "out", saying=["nothing: No such file"])
        self.refuse(*SIGN, ".", "out", saying=["Is a directory"])

    def test_damage_in_the_middle(self):
        frames = pcaps.stream(9)
        capture = bytearray(pcaps.pcap(frames))
        struct.pack_into("<I", capture, len(pcaps.pcap(frames[:4])) + 8, 2**30)
        self.refuse_to_sign(bytes(capture), "damaged after frame 4")

    def test_mutations_never_crash(self):
        generator = random.Random(5)

        def mutate(data, reach):
            data = bytearray(data)
            for _ in range(generator.randrange(4)):
                value = generator.choice((0, 1, 255, generator.randrange(256)))
                data[generator.randrange(min(reach, len(data)))] = value
            return bytes(data)

        def survive(capture):
            for command in (SIGN, ("extract", "--from", "0")):
                result = self.pipe(capture, *command, "-", "-")
                self.assertIn(result.returncode, (0, 1, 2), result.stderr)
                self.assertRegex(result.stderr, rb"\A(flowsig [a-z]+: .*\n)+\Z")

        self.sign(timed(odd_packets()), signed=8)
        packets = [frame.data[14:] for frame in self.frames()]
        packets += odd_packets() + pieces(4) + pieces(8, 6)
        for link, wrap in LINKS.values():
            frames = [
                frame._replace(data=mutate(frame.data, 100)).snapped(
                    generator.choice((9999, 9999, generator.randrange(120)))
                )
                for frame in timed(packets * 60, wrap, step=SECOND // 4)
            ]
            survive(pcaps.pcap(frames, link))

        frames = pcaps.stream(4)
        framed = pcaps.rfc4571(rtp(seq, 4) for seq in range(9))
        for capture in (pcaps.pcap(frames), pcaps.pcapng(frames), framed):
            for _ in range(20):
                survive(mutate(capture, 120))


if __name__ == "__main__":
    unittest.main()
