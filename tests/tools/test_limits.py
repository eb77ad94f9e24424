# SPDX-License-Identifier: LGPL-2.1-or-later
"""The documented limits of the commands, each from both sides."""

import json
import struct
import time
import unittest

import pcaps
from command import CommandTest, needs_openssl
from pcaps import SECOND, START, fragments, ip, ip_udp, rtp, timed, udp
from recordings import RTP_OFFSET, RecordingTest, changed, datagrams, payload
from rewriting import RewritingTest
from test_linked import COUNTER_AT, HINT_AT, is_carrier

MIB = 2**20
SOURCE_ADDRESS_AT = 26


def numbered(frame, at, count):
    """Copies that differ in four bytes. No command reads checksums."""
    start, end = frame.data[:at], frame.data[at + 4 :]
    return [
        pcaps.Frame(frame.time, start + struct.pack(">I", number) + end)
        for number in range(count)
    ]


def padded(frame, size):
    return frame._replace(data=frame.data.ljust(size, b"\0"))


def filling(frame, room, bookkeeping):
    """Copies, the last one padded, that take exactly `room` in a queue."""
    count, rest = divmod(room, len(frame.data) + bookkeeping)
    return [frame] * (count - 1) + [padded(frame, len(frame.data) + rest)]


def room_taken(frames, bookkeeping):
    return sum(len(frame.data) + bookkeeping for frame in frames)


class Verify(RecordingTest):
    def test_streams(self):
        data = payload(self.sign(pcaps.stream(2))[0])
        frames = timed(ip_udp(data, ports=(p, 5004)) for p in range(10001))
        self.assertEqual(len(self.verify(frames[:-1], 0)["streams"]), 10000)
        self.save(frames)
        self.refuse("verify", "--key", "cam.pub", "call.pcap", saying=["10000"])

    def test_ssrcs_listed(self):
        packets = (rtp(seq, ssrc=ssrc) for ssrc in range(65) for seq in range(2))
        report = self.verify(self.sign(datagrams(packets)), 0)
        self.assert_counts(report, verified=130)
        listed = [entry["ssrc"] for entry in report["streams"][0]["ssrcs"]]
        self.assertEqual(listed, list(range(64)))

    def test_other_flows_watched(self):
        """Nothing marks the intruder's port as RTP until after the crowd."""
        frames = self.sign(pcaps.stream(5))
        intruder = datagrams([rtp(7, ssrc=9)], (41000, 5004))
        crowd = timed(ip_udp(rtp(0, 1, 8), ports=(port, 9)) for port in range(16384))
        report = self.verify(intruder + crowd[:-2] + frames, 1)
        self.assert_counts(report, verified=5, unsigned=1)
        report = self.verify(intruder + crowd[:-1] + frames, 2)
        self.assert_counts(report, verified=5)
        self.assert_noted(report, "too many other flows")
        self.assert_counts(self.verify(crowd + frames, 0), verified=5)

    def test_the_largest_frame(self):
        first, second = self.sign(pcaps.stream(2))
        self.assert_counts(self.verify([first, padded(second, 262144)], 0), verified=2)
        self.save([first, padded(second, 262145)])
        self.refuse("verify", "--key", "cam.pub", "call.pcap", saying=["262144"])

    def test_blocks_whose_carriers_are_remembered(self):
        frames = self.sign(pcaps.stream(2), "--chaining=emss")
        false = [changed(f, 60) if is_carrier(f) else f for f in frames]
        stranger = changed(frames[-1], HINT_AT)
        crowd = numbered(stranger, RTP_OFFSET + COUNTER_AT, 65536)
        report = self.verify(crowd[2:] + false + crowd[:1], 1)
        self.assert_counts(report, unproved=2, altered=len(frames) - 2)
        report = self.verify(crowd[2:] + false + crowd[:2], 2)
        self.assert_counts(report, unproved=2)

    @needs_openssl
    def test_bytes_waiting_for_a_certificate(self):
        """Each packet counts for less than 256 bytes besides its own."""
        self.openssl(
            "req -x509 -newkey ed25519 -noenc -subj /CN=ca -keyout ca.key -out ca.crt"
        )
        self.openssl(
            "req -x509 -key cam.key -CA ca.crt -CAkey ca.key -out cam.crt -subj /CN=cam"
        )
        now = time.time_ns() + 60 * SECOND
        body = rtp(0, 64000)[4:]
        large = (struct.pack(">HH", 0x8008, seq) + body for seq in range(131))
        early = self.sign(timed(map(ip_udp, large), start=now))
        small = timed((ip_udp(rtp(seq)) for seq in range(2)), start=now)
        late = self.sign(small, "--certificate", "cam.crt")

        size = len(payload(early[0]))
        room = 8 * MIB // size
        self.assertEqual((room, 8 * MIB // (size + 256)), (130, 130))
        trust = ("--ca", "ca.crt")
        report = self.verify(early[:room] + late, 0, trust=trust)
        self.assertEqual((report["verified"], report["unknown-key"]), (room + 2, 0))
        report = self.verify(early + late, 1, trust=trust)
        self.assertEqual((report["verified"], report["unknown-key"]), (room + 2, 1))


class Page(RecordingTest):
    def page(self, frames, trusted="cam.pub"):
        self.save(frames)
        return self.succeed("verify", "--key", trusted, "--html=-", "call.pcap")

    def assert_shows(self, limit, page_of, mark, omission):
        for count in (limit, limit + 1):
            page = page_of(count)
            self.assertEqual(page.count(mark), limit)
            self.assertEqual(omission in page, count > limit)

    def streams(self, count):
        frame = self.sign(pcaps.stream(2))[0]
        return self.page(numbered(frame, SOURCE_ADDRESS_AT, count))

    def test_streams_listed(self):
        row = '<tr><td class="number">'
        self.assert_shows(1000, self.streams, row, "streams are listed")

    def test_streams_in_detail(self):
        self.assert_shows(25, self.streams, "<section", "streams are shown in detail")

    def test_findings(self):
        frames = self.sign(pcaps.stream(203), "--max-block-size=1")

        def holes(count):
            return self.page(frames[: 2 * count + 1 : 2])

        self.assert_shows(100, holes, '<tr class="finding', "findings are listed")

    def test_ssrcs(self):
        def sources(count):
            packets = (rtp(seq, ssrc=ssrc) for ssrc in range(count) for seq in range(2))
            return self.page(self.sign(datagrams(packets)))

        self.assert_shows(8, sources, "0x0000000", " and 1 more")

    def test_signers(self):
        frames = []
        for name in map(str, range(9)):
            self.keygen(name)
            frames += self.sign(pcaps.stream(2), key=name + ".key")

        def signers(count):
            return self.page(frames[: 2 * count], trusted=".")

        self.assert_shows(8, signers, 'class="fingerprint"', "Other signers")


class Sign(RewritingTest):
    def test_the_largest_datagram(self):
        """It allows for a proof in one-byte elements: a sixteenth and 4 more."""

        def sign(size, **expected):
            packets = (ip_udp(rtp(seq, size * seq)) for seq in range(2))
            self.sign(timed(packets), "--max-block-size=1", **expected)

        sign(0, signed=2)
        plain = len(ip_udp(rtp(1, 0)))
        added = len(self.frames()[1].data) - 14 - plain
        room = 65535 - plain - (added + added // 16 + 4)
        sign(room, signed=2)
        self.assert_verifies(2)
        sign(room + 1, signed=1, status=1, saying=["past 65535"])

    def test_flows_with_a_signer(self):
        def first_instance_stays(flows):
            packets = [
                ip_udp(rtp(seq, 1), ports=(port, 9000))
                for port in range(10000, 10000 + flows)
                for seq in range(2)
            ]
            packets.append(ip_udp(rtp(2, 1), ports=(10000, 9000)))
            options = ("--carriage=trailer", "--period=-1")
            self.sign(timed(packets, step=1), *options, signed=len(packets))
            frames = self.frames()
            instance = slice(RTP_OFFSET + 13 + 6, RTP_OFFSET + 13 + 10)
            return frames[0].data[instance] == frames[-1].data[instance]

        self.assertTrue(first_instance_stays(4096))
        self.assertFalse(first_instance_stays(4097))

    def test_flows_without_a_signer(self):
        """The first packet outwaits the queue, and is missed if its flow is known."""
        first, *rest = pcaps.stream(3)
        crowd = numbered(datagrams([rtp(0, 0)])[0], SOURCE_ADDRESS_AT, 65536)
        saying = ["65535, from frame 2 on", "1, from frame 1 on: too much other"]
        self.sign([first, *crowd[1:], *rest], signed=2, status=1, saying=saying)
        self.sign([first, *crowd, *rest], signed=2, saying=["65537, from frame 1 on"])

    def test_the_queue(self):
        first, second = pcaps.stream(2)
        (other,) = datagrams([bytes(30000)], (9, 9))
        room = 16 * MIB - room_taken([first], 256)
        self.sign([first, *filling(other, room, 256), second], signed=2)
        frames = [first, *filling(other, room + 1, 256), second]
        self.sign(frames, signed=1, status=1, saying=["too much other traffic"])


class Extract(RewritingTest):
    def test_the_distance_to_a_signature(self):
        self.sign(pcaps.stream(2), signed=2)
        other = padded(self.frames()[0], 1000)
        self.sign(
            pcaps.stream(2),
            "--chaining=emss",
            "--expected-loss=0",
            "--period=-1",
            signed=2,
        )
        *early, last_share = self.frames()
        room = 64 * MIB - room_taken(early, 1024)

        def extract(room):
            between = filling(other, room, 1024)
            self.put([*early, *between, last_share])
            result = self.run_flowsig("extract", "--from=0", "in", "out")
            self.assertEqual(result.returncode, 0, result.stderr)
            return int(result.stdout.split()[1]) - len(between), result.stderr

        self.assertEqual(extract(room), (2, ""))
        count, complaint = extract(room + 1)
        self.assertEqual(count, 1)
        self.assertIn("lacks their signature and so their time: 1", complaint)


class Simulate(CommandTest):
    def test_upper_bounds(self):
        quick = ("simulate", "--chaining=tree", "--packets=10", "--loss=1")
        for option, most, too_much in (
            ("--rate", "1000000", "1000001"),
            ("--packet-size", "9000", "9001"),
            ("--burst", "1000", "1000.001"),
            ("--loss", "50", "50.001"),
            ("--loss", ",".join(map(str, range(16))), ",".join(map(str, range(17)))),
        ):
            with self.subTest(option, most=most):
                result = self.run_flowsig(*quick, option, most)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.refuse(*quick, option, too_much, saying=[option])

    def test_packets(self):
        """So many would take minutes, so a later mistake stops the run."""
        stopped = ("simulate", "--scheme=rot13", "--packets")
        self.refuse(*stopped, "100000000", saying=["rot13"])
        self.refuse(*stopped, "100000001", saying=["--packets", "1 to 100000000"])


class Fragments(RewritingTest):
    def check(self, between, gap, joins):
        """One datagram's two fragments, with other packets and time between."""
        first, second = fragments(udp(rtp(2, 20)), 24, 60000)
        frames = timed([ip_udp(rtp(0)), ip_udp(rtp(1)), first, *between], step=0)
        frames += timed([second], start=START + gap)
        self.put(frames)
        result = self.run_flowsig("verify", "--key", "cam.pub", "--json", "in")
        self.assertEqual(json.loads(result.stdout)["unsigned"], 2 + joins)

    def test_time(self):
        self.check([], 30 * SECOND, True)
        self.check([], 30 * SECOND + 1000, False)

    def test_newer_datagrams(self):
        newer = [fragments(udp(bytes(24)), 24, ident)[0] for ident in range(1024)]
        self.check(newer[:-1], 0, True)
        self.check(newer, 0, False)

    def test_bytes(self):
        """A fragment takes room up to its end, and the one that waits has 24."""

        def ending_at(end, ident):
            return ip(bytes(8), ident=ident, place=1 << 13 | (end - 8) // 8)

        newer = [ending_at(32768, ident) for ident in range(511)]
        self.check([*newer, ending_at(32768 - 24, 511)], 0, True)
        self.check([*newer, ending_at(32768 - 16, 511)], 0, False)


if __name__ == "__main__":
    unittest.main()
