# SPDX-License-Identifier: LGPL-2.1-or-later
"""Honest recordings in the shapes that networks and recorders give them."""

import json
import random
import shutil
import struct
import subprocess
import unittest

import pcaps
from pcaps import LINKS, SECOND, START, fragments, ip_udp, rtp, timed
from recordings import RecordingTest, changed, datagrams, payload
from rewriting import needs_tshark
from wrapping import TUNNELS, channel_data, indication, vxlan

COUNT = 40


def rtpdump(packets, step=20):
    start = b"#!rtpplay1.0 192.0.2.2/5004\n" + struct.pack(">I12x", START // SECOND)
    return start + b"".join(
        struct.pack(">HHI", 8 + len(p), len(p), i * step) + p
        for i, p in enumerate(packets)
    )


def joined(packets, count=5):
    return [b"".join(packets[i : i + count]) for i in range(0, len(packets), count)]


def in_fragments(frame, ident):
    return fragments(frame[34:], 128, ident, protocol=frame[23])


# Each gives a capture of these RTP packets.
SHAPES = {
    **{
        name: lambda packets, wrap=wrap: timed(map(ip_udp, packets), wrap)
        for name, wrap in TUNNELS.items()
    },
    "ipv6-in-pppoe": lambda ps: timed((ip_udp(p, 6) for p in ps), TUNNELS["pppoe"]),
    "ipv6-in-gre": lambda ps: timed((ip_udp(p, 6) for p in ps), TUNNELS["gre"]),
    "fragmented-tunnel": lambda ps: timed(
        f for i, p in enumerate(ps) for f in in_fragments(vxlan(ip_udp(p)), i)
    ),
    "tunnelled-fragments": lambda ps: timed(
        (f for i, p in enumerate(ps) for f in fragments(pcaps.udp(p), 96, i)), vxlan
    ),
    "channel-data": lambda ps: datagrams(map(channel_data, ps)),
    "indications": lambda ps: datagrams(map(indication, ps)),
    "low-port": lambda ps: datagrams(ps, (554, 1000)),
    "rtpdump": rtpdump,
}


class Wrapping(RecordingTest):
    def setUp(self):
        super().setUp()
        self.plain = [rtp(seq) for seq in range(COUNT)]
        self.packets = [payload(f) for f in self.sign(pcaps.stream(COUNT))]

    def assert_whole(self, *files, count=COUNT):
        options = ("--key", "cam.pub", "--complete", "--strict", "--json")
        report = json.loads(self.succeed("verify", *options, *files))
        self.assert_counts(report, verified=count)
        return report

    def rewrite(self, capture, *command):
        self.save(capture)
        self.succeed(*command, "call.pcap", "out")
        return self.assert_whole("out")

    def test_each_is_verified_signed_and_extracted(self):
        altered = [*self.packets[:9], self.packets[9][:-1] + b"?", *self.packets[10:]]
        for name, shape in SHAPES.items():
            with self.subTest(name):
                self.rewrite(shape(self.packets), "extract", "--from", "0")
                self.assert_whole("call.pcap")
                self.rewrite(shape(self.plain), "sign", "--key", "cam.key")
                report = self.verify(shape(altered), 1)
                self.assert_counts(report, verified=COUNT - 1, altered=1, missing=1)

    @needs_tshark
    def test_tshark_reads_the_tunnels_as_we_do(self):
        self.save([pcaps.Frame(START, w(ip_udp(rtp(7)))) for w in TUNNELS.values()])
        rules = ("-d", "udp.port==5004,rtp", "-d", "mpls.label==200,pwethcw")
        found = self.tshark_payloads(*rules)
        self.assertEqual(found, [rtp(7)[12:]] * len(TUNNELS))

    def test_fragments_of_fragments(self):
        def shape(packets):
            inner = (fragments(pcaps.udp(p), 144, i) for i, p in enumerate(packets))
            outer = [vxlan(piece) for pieces in inner for piece in pieces]
            return timed(
                p for i, f in enumerate(outer) for p in in_fragments(f, 99 + i)
            )

        self.rewrite(shape(self.packets), "extract", "--from", "0")
        self.assert_whole("call.pcap")
        self.save(shape(self.plain))
        result = self.run_flowsig("sign", "--key", "cam.key", "call.pcap", "out")
        self.assertEqual(result.returncode, 2)
        self.assertIn("fragments of fragments", result.stderr)

    def test_nine_tunnels_are_too_deep(self):
        frame = pcaps.ethernet(ip_udp(self.packets[0]))
        for _ in range(8):
            frame = vxlan(frame[14:])
        self.verify([pcaps.Frame(START, frame)], 0)
        report = self.verify([pcaps.Frame(START, vxlan(frame[14:]))], 2)
        self.assertEqual(report["unreadable-frames"], 1)

    def test_datagrams_joined_by_offload(self):
        self.rewrite(datagrams(joined(self.plain)), "sign", "--key", "cam.key")
        for carriage in ("extension", "trailer"):
            plain = [rtp(seq, 160 if seq % 4 < 3 else 7, 0) for seq in range(COUNT)]
            options = ("--period=-1", "--max-block-size=8", "--carriage", carriage)
            signed = self.sign(datagrams(plain), *options)
            capture = datagrams(joined([payload(f) for f in signed], 4))
            self.rewrite(capture, "extract", "--from", "0")
            self.assert_whole("call.pcap")
            capture[1] = changed(capture[1], 500)
            report = self.verify(capture, 1)
            self.assert_counts(report, verified=COUNT - 1, altered=1, missing=1)

    def test_sign_keeps_each_piece_once(self):
        report = struct.pack(">BBHI20x", 0x80, 200, 6, 7)
        first = self.packets[0]
        second = rtp(1, len(first) - 12)
        self.save(datagrams([first + second + report]))
        result = self.run_flowsig("sign", "--key", "cam.key", "call.pcap", "out")
        self.assertIn("now plain UDP frames", result.stdout)
        written = pcaps.read_pcap((self.folder / "out").read_bytes())
        self.assertEqual([payload(frame) for frame in written[::2]], [first, report])
        self.assertTrue(written[1].data.endswith(second[12:]))

    def mixed(self, packets):
        kinds = [LINKS[name] for name in ("ethernet", "cooked", "raw", "null-big")]
        frames = [
            pcaps.Frame(START + i * 10**7, kinds[i % 4][1](ip_udp(p)))
            for i, p in enumerate(packets)
        ]
        return frames, [link for link, _ in kinds]

    def test_interfaces_of_several_link_types(self):
        for order in "<>":
            capture = pcaps.pcapng(*self.mixed(self.packets), order)
            self.rewrite(capture, "extract", "--from", "0")
            self.assert_whole("call.pcap")
        capture = pcaps.pcapng(*self.mixed(self.plain))
        self.rewrite(capture, "sign", "--key", "cam.key", "--chaining=saida")

    @needs_tshark
    def test_tshark_reads_the_pcapng_that_we_write(self):
        self.rewrite(pcaps.pcapng(*self.mixed(self.packets)), "extract", "--from=0")
        shutil.copy(self.folder / "out", self.folder / "call.pcap")
        found = self.tshark_payloads("-d", "udp.port==5004,rtp")
        self.assertEqual(found, [packet[12:] for packet in self.plain])

    def test_sections_joined_with_cat(self):
        frames = datagrams(self.packets)
        raw = [f._replace(data=f.data[14:]) for f in frames[20:]]
        self.save(pcaps.pcapng(frames[:20]) + pcaps.pcapng(raw, (101,), ">"))
        self.assert_whole("call.pcap")
        self.refuse("extract", "--from=0", "call.pcap", "out", saying=["mergecap"])

    def test_an_interface_that_cannot_be_read(self):
        frames = datagrams(self.packets)
        wireless = pcaps.pcapng(frames[:1], (105,))
        report = self.verify(pcaps.pcapng(frames) + wireless, 2)
        self.assert_noted(report, "link type that cannot be read: 1, from frame 41")

    @needs_tshark
    def test_the_units_of_time_that_editcap_writes(self):
        times = []
        for nano in (False, True):
            self.save(pcaps.pcap(datagrams(self.plain), nano=nano))
            command = ["editcap", "-F", "pcapng", "call.pcap", "ng"]
            subprocess.run(command, cwd=self.folder, check=True)
            self.succeed("sign", "--key", "cam.key", "ng", "out")
            written = pcaps.read_pcap((self.folder / "out").read_bytes())
            times.append([frame.time for frame in written])
        self.assertEqual(times, [[f.time for f in datagrams(self.plain)]] * 2)

    def test_rtpdump_keeps_its_times(self):
        report = self.rewrite(rtpdump(self.plain, 100), "sign", "--key", "cam.key")
        (run,) = report["streams"][0]["runs"]
        self.assertEqual(run["until"], "2023-11-14T22:13:23.900Z")
        self.assertTrue((self.folder / "out").read_bytes().startswith(b"#!rtpplay"))
        report = self.verify(rtpdump(self.packets)[:-1], 0)
        self.assertTrue(report["cut-off"])

    def test_rotated_files_in_any_order(self):
        frames = timed(
            f
            for i, p in enumerate(self.packets)
            for f in fragments(pcaps.udp(p), 200, i)
        )
        names = [f"cap{i}" for i in range(12)]
        size = len(frames) // 12 + 1 | 1
        for i, name in enumerate(names):
            write = pcaps.pcapng if i % 2 else pcaps.pcap
            (self.folder / name).write_bytes(write(frames[i * size : (i + 1) * size]))
        given = random.Random(1).sample(names, len(names))
        report = self.assert_whole(*given)
        read = [part["file"] for part in report["captures"] if part["frames"]]
        self.assertEqual(read, names[: len(read)])
        self.assert_noted(
            report, f"cap1 has {size} frames, which count from {size + 1}"
        )

        given.remove("cap5")
        result = self.run_flowsig("verify", "--key", "cam.pub", "--complete", *given)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("missing", result.stdout)

    def test_marked_packets_that_start_as_rtcp_does(self):
        report = struct.pack(">BBHI", 0x81, 201, 7, 5) + rtp(0)[8:12] + bytes(20)
        for kind in (64, 72, 77, 95):
            for first, every in ((0, 8), (5000, 1)):
                plain = [
                    rtp(first + i, payload_type=kind | (i % every == 0) << 7)
                    for i in range(COUNT)
                ]
                signed = self.sign(datagrams([*plain, report]))
                self.assertEqual(payload(signed[-1]), report)
                (stream,) = self.verify(signed[1:], 0)["streams"]
                self.assertEqual(
                    stream["ssrcs"], [{"ssrc": 0x11223344, "verified": 39}]
                )
                self.assert_counts(self.verify(signed, 0, "--complete"), verified=COUNT)

    def test_an_ssrc_that_changes_on_every_packet(self):
        rng = random.Random(1)
        plain = datagrams(rtp(seq, ssrc=rng.getrandbits(32)) for seq in range(600))
        self.assert_counts(self.verify(plain, 1), unsigned=600)
        self.assert_counts(self.verify(self.sign(plain), 0, "--complete"), verified=600)

    def test_a_port_is_declared_to_be_rtp(self):
        lone = datagrams([rtp(7, ssrc=9)], (41000, 6000))
        frames = datagrams(self.packets) + lone
        self.verify(frames, 0)
        for port in ("41000", "6000"):
            report = self.verify(frames, 1, "--port", "9", "--port", port)
            self.assert_counts(report, verified=COUNT, unsigned=1)
        self.assert_counts(self.verify(self.sign(lone, "--port=6000"), 0), verified=1)

    def test_one_source_is_judged(self):
        v6 = timed(ip_udp(packet, 6) for packet in self.packets)
        frames = v6 + datagrams(self.plain) + datagrams(self.packets, (42000, 5004))
        self.verify(frames, 1)
        self.verify(frames, 1, "--source", "192.0.2.1")
        self.verify(frames, 2, "--source", "192.0.2.99")
        for source in ("2001:db8::1", "[2001:db8::1]:40000", "192.0.2.1:42000"):
            report = self.verify(frames, 0, "--complete", "--source", source)
            self.assertEqual(report["excluded-frames"], 2 * COUNT)
            self.assertIn(f"only what {source} sent counts", report["summary"])
            self.verify(frames, 1, "--strict", "--source", source)


if __name__ == "__main__":
    unittest.main()
