# SPDX-License-Identifier: LGPL-2.1-or-later
"""Unsigned media never passes beside a signed stream, and harmless traffic does."""

import random
import struct
import unittest

import pcaps
from pcaps import ethernet, fragments, ip, ip_udp, rtp, timed, udp
from recordings import RecordingTest, changed, datagrams, payload
from rewriting import needs_tshark
from wrapping import (
    FRAMINGS,
    TUNNELS,
    UNREAD_TUNNELS,
    channel_data,
    indication,
    named,
    segments,
    syn,
)

SSRC = 0x11223344
PORTS = (40000, 5004)
SENDER_REPORT = struct.pack(">BBHI20x", 0x80, 200, 6, SSRC)
HARMLESS = [
    b"",
    b"\0",
    b"\xfe\xed\xfa\xce",
    b"\r\n\r\n",
    b"\0\1\0\0" + bytes(range(16)),
    struct.pack(">HHI12x", 0x11, 0, 0x2112A442),
    struct.pack(">HHI66x", 1, 70, SSRC),
    b"keep-alive from the camera",
    b"\x17\xfe\xfd" + bytes(range(90)),
    rtp(9, 0),
    rtp(9, 0, 7, 20),
    b"\xa0" + rtp(9, 0)[1:] + b"\0\0\0\4",
    SENDER_REPORT,
    SENDER_REPORT[:8] + bytes(range(100, 180)),
    struct.pack(">BBHII", 0x81, 206, 2, 5, SSRC),
]


def reversed_flow(payloads):
    def back(data):
        packet = ip_udp(data, ports=PORTS[::-1])
        return packet[:12] + packet[16:20] + packet[12:16] + packet[20:]

    return timed(map(back, payloads))


def with_number(packet, at, value):
    return packet[:at] + struct.pack(">H", value % 65536) + packet[at + 2 :]


def disguise(packet, rng):
    """Its second byte becomes RTCP's, perhaps with a length that adds up."""
    packet = packet[:1] + bytes([rng.randrange(192, 224)]) + packet[2:]
    return with_number(packet, 2, len(packet) // 4 - 1) if rng.randrange(2) else packet


def misstate(packet, rng):
    """One of its lengths is wrong."""
    is_v4 = packet[0] >> 4 == 4
    at = rng.choice((2, 24) if is_v4 else (4, 44))
    (size,) = struct.unpack_from(">H", packet, at)
    return with_number(packet, at, rng.choice((0, 20, 28, size - 1, size + 1, 65535)))


def shred(body, version, rng):
    pieces = fragments(body, rng.choice((8, 24, 96)), rng.getrandbits(16), version)
    i = rng.randrange(len(pieces))
    other = pieces[i][:-1] + bytes([pieces[i][-1] ^ 1])
    pieces.insert(rng.randrange(len(pieces)), rng.choice((other, pieces[i])))
    if rng.randrange(2):
        rng.shuffle(pieces)
    return pieces


def hide(packets, rng):
    """Ethernet frames that take the packets to a player's port in some odd way."""
    version = 4
    ports = rng.choice((PORTS, PORTS, (53, 5004), (41000, 5004)))
    if packets[0][8:12] == rtp(0)[8:12] and len(packets) > 1 and rng.randrange(3) == 0:
        version, ports = rng.choice((4, 6)), (41000, 1000)
    elif rng.randrange(4) == 0:
        packets = [disguise(packet, rng) for packet in packets]

    way = rng.choice(("plain", "length", "fragments", "tcp", "turn", "joined", "lite"))
    if way == "tcp":
        data = b"".join(map(rng.choice(list(FRAMINGS.values())), packets))
        opening = [syn((554, 5004))] * rng.randrange(2)
        wire = opening + segments(data, rng, ports=(554, 5004))
    elif way == "fragments":
        wire = [p for q in packets for p in shred(udp(q, version, ports), version, rng)]
    elif way == "lite":
        bodies = (with_number(udp(p, version, ports), 4, 8) for p in packets)
        wire = [ip(body, version, 136) for body in bodies]
    else:
        if way == "turn":
            packets = map(rng.choice((channel_data, indication)), packets)
        if way == "joined":
            packets = [b"".join(packets)]
        wire = [ip_udp(packet, version, ports) for packet in packets]
    if way == "length":
        wire = [misstate(packet, rng) for packet in wire]

    tunnels = list(TUNNELS.values()) + [ethernet] * 20
    wrap = rng.choice(tunnels + list(UNREAD_TUNNELS.values()) * (way == "plain"))
    return [wrap(packet) for packet in wire]


class Hiding(RecordingTest):
    def setUp(self):
        super().setUp()
        self.frames = self.sign(pcaps.stream(20))

    def test_harmless_datagrams_in_the_signed_flow(self):
        for extra in datagrams(HARMLESS) + reversed_flow(HARMLESS):
            with self.subTest(payload(extra)):
                frames = [extra, extra, *self.frames[:9], extra, *self.frames[9:]]
                report = self.verify(frames, 0, "--complete")
                self.assert_counts(report, verified=20)
                self.assertIn("; 3 of 23 frames not examined.", report["summary"])

    def test_a_viewer_opens_its_nat(self):
        rng = random.Random(1)
        packets = [rtp(0, 0), rtp(1, 0), *(rng.randbytes(200) for _ in range(20))]
        self.verify(reversed_flow(packets) + self.frames, 0, "--complete")

    def test_name_lookups_beside_a_small_ssrc(self):
        frames = self.sign(
            datagrams(rtp(seq, ssrc=1, payload_type=1) for seq in range(5))
        )
        query = struct.pack(">6H", 0x8001, 0x0100, 1, 0, 0, 1) + b"\3cam\0\0\1\0\1"
        self.verify(frames + datagrams([query] * 3, (33000, 53)), 0, "--complete")
        self.verify(frames + datagrams([query], (53, 5004)), 1)

    def test_only_the_types_that_players_refuse_count_as_rtcp(self):
        for kind in range(192, 224):
            forged = struct.pack(">BBHII", 0x80, kind, 42, 5, 9) + bytes(160)
            report = self.verify(self.frames + datagrams([forged]), (0, 1, 2))
            self.assertEqual(report["unreadable-frames"], 205 <= kind <= 207, kind)
            self.assertEqual(report["unsigned"], not 200 <= kind <= 207, kind)

    def test_feedback_in_a_call_both_ways(self):
        other = self.sign(datagrams(rtp(seq, ssrc=2) for seq in range(5)))
        call = self.frames + reversed_flow(map(payload, other))

        def feedback(ssrc):
            return datagrams([struct.pack(">BBHII", 0x81, 205, 9, 5, ssrc) + bytes(28)])

        for options in ((), ("--source", "192.0.2.1")):
            report = self.verify(feedback(2) + call, 0, "--complete", *options)
            self.assertEqual(sum(s["unsigned-rtcp"] for s in report["streams"]), 1)
        report = self.verify(call + feedback(SSRC), 1)
        self.assert_counts(report, verified=25, unsigned=1)

    def test_a_lone_packet_that_claims_the_signed_source(self):
        for ports in ((41000, 1000), (41000, 6000)):
            report = self.verify(datagrams([rtp(99)], ports) + self.frames, 1)
            self.assert_counts(report, verified=20, unsigned=1)

    def test_unread_tunnels(self):
        for name, wrap in UNREAD_TUNNELS.items():
            for version in (4, 6):
                with self.subTest(name, version=version):
                    hidden = timed([ip_udp(rtp(7, ssrc=9), version)], wrap)
                    report = self.verify(self.frames + hidden, 2)
                    self.assertEqual(report["unreadable-frames"], 1)
                    self.verify(self.frames + timed([ip_udp(bytes(99))], wrap), 0)

    def test_incomplete_datagrams(self):
        media = fragments(udp(rtp(99)), 96, 1)
        log = fragments(udp(b"a line of a log " * 9, ports=(514, 514)), 96, 2)
        elsewhere = fragments(udp(rtp(99), 6), 96, 3, 6)
        for piece, status in (
            (media[0], 2),
            (media[1], 2),
            (log[0], 0),
            (fragments(udp(rtp(99, ssrc=9), ports=(53, 33000)), 96, 4)[0], 0),
            (elsewhere[0], 2),
            (elsewhere[1], 0),
        ):
            report = self.verify(timed([piece]) + self.frames, status)
            self.assertEqual(report["unreadable-frames"], status // 2)

    def test_the_players_port_at_another_address(self):
        for forged in (rtp(7, ssrc=9), struct.pack(">BBHII", 0x80, 223, 3, 5, 9) * 2):
            self.verify(self.frames + timed([ip_udp(forged, 6)]), 1)

    def test_odd_headers(self):
        packet = ip_udp(rtp(99))
        twice = fragments(fragments(udp(rtp(99), 6), 999, 1, 6)[0][40:], 999, 2, 6, 44)
        wrap = UNREAD_TUNNELS["l2tp"]
        for frame in (
            ethernet(b"\x44" + packet[1:]),
            ethernet(twice[0]),
            wrap(ip(udp(rtp(99)), options=b"\1\1\1\0")),
            wrap(fragments(udp(rtp(99)), 96, 1)[0]),
        ):
            self.verify(self.frames + timed([frame], bytes), 2)

    def test_a_second_packet_in_an_indication(self):
        message = indication(payload(self.frames[0])) + indication(rtp(99))[32:]
        self.verify(datagrams([with_number(message, 2, len(message) - 20)]), 2)

    def test_media_cut_up_as_joined_keep_alives(self):
        pieces = (
            b"\x90" + rtp(i, 0)[1:] + b"\0\0\0\4" + b"sound" * 3 + b"!"
            for i in (30, 31)
        )
        report = self.verify(self.frames + datagrams([b"".join(pieces)]), 2)
        self.assert_noted(report, "joined by offload")

    def test_a_carrier_in_a_trailer_holds_nothing_but_its_share(self):
        for chaining in ("emss", "augmented-chain"):
            options = ("--chaining", chaining, "--carriage=trailer")
            frames = self.sign(pcaps.stream(22), *options)
            carrier = frames[-1]
            self.assertEqual(payload(carrier)[1], 127)
            self.verify([carrier, *frames], 0, "--strict")
            report = self.verify([*frames, changed(carrier, -9)], 1)
            self.assert_counts(report, verified=22, altered=1)
            report = self.verify([*self.frames, carrier], 2, "--strict")
            self.assert_counts(report, verified=20, unproved=1)

    def test_carriers_wait_in_bounded_memory(self):
        frames = self.sign(pcaps.stream(2), "--chaining=emss", "--carriage=trailer")
        room = 8 * 2**20 // (len(payload(frames[-1])) + 1024)
        self.verify([frames[-1]] * (room - 99) + frames, 0)
        self.verify([frames[-1]] * (room + 1) + frames, 2)

    def test_a_transport_stream_to_the_players_port(self):
        stream = [(b"\x47" + bytes(187)) * 7]
        self.verify(self.frames + datagrams(stream, (41000, 1234)), 0)
        report = self.verify(self.frames + datagrams(stream, (41000, 5004)), 2)
        self.assert_noted(report, "MPEG-TS")

    def test_too_many_doubtful_flows_fail_closed(self):
        def crowd(count):
            stream = b"\x47" + bytes(187)
            return timed(ip_udp(stream, ports=(port, 9)) for port in range(count))

        self.verify(self.frames + crowd(16384), 0)
        self.verify(self.frames + crowd(16385), 2)

    def test_strict_passes_nothing_else(self):
        self.verify(self.frames[:9] + self.frames[8:], 0, "--strict")
        arp = pcaps.Frame(pcaps.START, named(0x0806, bytes(28)))
        for extra in (arp, *datagrams(HARMLESS)):
            report = self.verify([*self.frames, extra], 1, "--strict")
            self.assertEqual(report["outcome"], "incomplete")
        self.verify(pcaps.pcap(self.frames)[:-1], 1, "--strict")

    @needs_tshark
    def test_what_tshark_finds_unproved_never_passes(self):
        """All trials go through tshark as one file, and their payloads name them."""
        trials = []
        for seed in range(600):
            rng = random.Random(seed)
            ssrc = rng.choice((SSRC, 9))
            mark = b"trial" + struct.pack(">H", seed) + b"."
            seqs = range(100, 100 + rng.choice((1, 2, 5)))
            trials.append(hide([rtp(seq, 0, ssrc) + mark * 20 for seq in seqs], rng))

        def apart(frame, seed):
            """Reassembly must not join the trials."""
            return frame.replace(pcaps.addresses(4)[:4], struct.pack(">HH", 2560, seed))

        everything = [apart(f, seed) for seed, fs in enumerate(trials) for f in fs]
        self.save(timed(everything, bytes))
        decode = [f"udp.port=={port},rtp" for port in (5004, 1000)]
        options = [word for rule in decode for word in ("-d", rule)]
        options += ["--enable-heuristic", "rtp_stun", "--enable-heuristic", "rtp_rtsp"]
        options += ["-o", "tcp.reassemble_out_of_order:TRUE"]
        found = {
            struct.unpack_from(">H", data, 5)[0]
            for data in self.tshark_payloads(*options)
            if data.startswith(b"trial") and len(data) >= 8
        }
        self.assertGreater(len(found), 300)

        for seed in sorted(found):
            at = random.Random(seed).choice((0, 9, 20))
            frames = self.frames[:at] + timed(trials[seed], bytes) + self.frames[at:]
            with self.subTest(seed=seed):
                self.verify(frames, (1, 2))


if __name__ == "__main__":
    unittest.main()
