# SPDX-License-Identifier: LGPL-2.1-or-later
"""Edits that leave every packet authentic, and honest recordings that look alike."""

import random
import resource
import unittest

from pcaps import SECOND, START, ip_udp, rtp, timed
from recordings import RecordingTest, changed, datagrams, located, payload
from wrapping import vxlan

CHAININGS = ("tree", "saida", "emss", "augmented-chain", "piggyback", "hash-chain")


def sent_to(port, frames, source=40000):
    return datagrams(map(payload, frames), (source, port))


def mixed(*lists):
    return [frame for frames in zip(*lists, strict=True) for frame in frames]


class Runs(RecordingTest):
    def run_at(self, seconds, *options, ssrc=1, count=50, **keys):
        packets = (ip_udp(rtp(seq, ssrc=ssrc)) for seq in range(count))
        return self.sign(
            timed(packets, start=START + seconds * SECOND), *options, **keys
        )

    def assert_edited(self, frames, kind, **trust):
        self.assertGreater(self.verify(frames, 0, **trust)[kind], 0)
        return self.verify(frames, 1, "--complete", **trust)

    def test_runs_out_of_order_or_interleaved(self):
        self.keygen("other")
        trust = ("--key", "cam.pub", "--key", "other.pub")
        for chaining in ("tree", "saida"):
            early = self.run_at(0, "--chaining", chaining)
            for changes in ({}, {"ssrc": 2}, {"key": "other.key"}):
                late = self.run_at(3600, "--chaining", chaining, **changes)
                with self.subTest(chaining, **changes):
                    self.verify(early + late, 0, "--complete", trust=trust)
                    self.assert_edited(late + early, "reordered", trust=trust)
                    self.assert_edited(mixed(early, late), "reordered", trust=trust)

    def test_another_source_port_does_not_hide_that(self):
        for ssrc in (1, 2):
            late = sent_to(5004, self.run_at(3600, ssrc=ssrc), 41000)
            self.assert_edited(late + self.run_at(0), "reordered")

    def test_two_runs_of_one_ssrc_at_one_time(self):
        self.assert_edited(mixed(self.run_at(0), self.run_at(0)), "reordered")

    def test_what_is_in_order(self):
        self.keygen("other")
        trust = ("--key", "cam.pub", "--key", "other.pub")
        first, second = self.run_at(0), self.run_at(1)
        for name, frames in {
            "sound beside video": mixed(first, self.run_at(0, ssrc=2)),
            "another clock": mixed(first, self.run_at(99, ssrc=2, key="other.key")),
            "another port": mixed(first, sent_to(6000, self.run_at(99))),
            "a straggler": [*first[:-1], *second[:3], first[-1], *second[3:]],
        }.items():
            with self.subTest(name):
                report = self.verify(frames, 0, "--complete", trust=trust)
                self.assert_counts(report, verified=100)

    def test_a_moved_stretch(self):
        frames = self.run_at(0, count=300)
        wrapped = timed((frame.data[14:] for frame in frames[100:200]), vxlan)
        to_v6 = timed(ip_udp(payload(frame), 6) for frame in frames[100:200])
        for name, edited in {
            "port": frames[:100] + sent_to(6000, frames[100:200]) + frames[200:],
            "address": frames[:100] + to_v6 + frames[200:],
            "tunnel": frames[:100] + wrapped + frames[200:],
            "end": frames[:200] + sent_to(6000, frames[200:]),
            "start": sent_to(6000, frames[:100]) + frames[100:],
            "decoys": frames[:100] + sent_to(6000, frames[90:210]) + frames[200:],
            "two": frames[:100]
            + sent_to(6000, frames[100:150])
            + sent_to(6002, frames[150:200])
            + frames[200:],
        }.items():
            with self.subTest(name):
                report = self.assert_edited(edited, "moved")
                self.assert_counts(report, verified=300, moved=100)
        one = [*frames[:7], *sent_to(6000, frames[7:8]), *frames[8:]]
        report = self.assert_edited(one, "moved")
        self.assertEqual(located(report, "kind", "first-frame"), [("moved", 8)])

    def test_a_nat_that_changes_the_source_port(self):
        frames = self.run_at(0)
        self.verify(frames[:20] + sent_to(5004, frames[20:], 41000), 0, "--complete")

    def test_one_run_feeds_two_ports(self):
        for sound in ({"ssrc": 2}, {"payload_type": 0}):
            plain = mixed(
                *([rtp(i, **kind) for i in range(50)] for kind in ({}, sound))
            )
            frames = self.sign(datagrams(plain))
            split = mixed(frames[::2], sent_to(5006, frames[1::2]))
            self.assert_counts(self.verify(split, 0, "--complete"), verified=100)

    def test_redundant_paths(self):
        for seed, chaining in enumerate(CHAININGS * 2):
            rng = random.Random(seed)
            options = ("--chaining", chaining, "--period=1500")
            frames = self.run_at(0, *options, count=300)
            other = sent_to(*rng.choice(((5006, frames), (5004, frames, 41000))))
            arrivals = []
            for i, pair in enumerate(zip(frames, other, strict=True)):
                copies = rng.choice([(0, 1)] * 8 + [(0,), (1,)])
                arrivals += [(i + path * 9.5, pair[path]) for path in copies]
            capture = [frame for _, frame in sorted(arrivals)]
            with self.subTest(chaining, seed=seed):
                report = self.verify(capture, 0, "--complete")
                self.assert_counts(report, verified=300)
                self.assert_noted(report, "redundant paths")

    def test_a_repeat_is_no_path(self):
        frames = self.run_at(0, count=300)
        other = sent_to(5006, frames)
        both = mixed(frames, other)
        for extra in ([other[-1]], [other[-60]], sent_to(5004, frames[:1], 41000)):
            report = self.verify(both + extra, 1, "--complete")
            self.assert_counts(report, verified=300, duplicated=1)

    def test_nor_is_a_replay_from_another_port(self):
        for chaining in CHAININGS:
            frames = self.run_at(0, "--chaining", chaining, count=300)
            with self.subTest(chaining):
                self.assert_edited(frames + sent_to(5004, frames, 41000), "duplicated")

    def test_contexts(self):
        contexts = ("--context=a", "--context=b", "--context=")
        for chaining in CHAININGS:
            runs = [
                self.run_at(0, "--chaining", chaining, context, ssrc=ssrc)
                for ssrc, context in enumerate(contexts)
            ]
            frames = mixed(*runs)
            with self.subTest(chaining):
                report = self.verify(frames, 0, "--complete", *contexts)
                self.assert_counts(report, verified=150)
                self.assertEqual(self.verify(frames, 1, *contexts[1:])["verified"], 100)
                frames[1] = changed(frames[1], -1)
                self.assertEqual(self.verify(frames, 1, *contexts)["altered"], 1)

    def test_the_number_of_runs_under_a_memory_cap(self):
        """Past 4096 flows at once, each packet starts a run."""

        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (500 * 2**20,) * 2)

        plain = (
            ip_udp(rtp(seq, 1, ssrc=port), ports=(port, 5004))
            for seq in range(13)
            for port in range(10000, 14200)
        )
        frames = self.sign(timed(plain, step=1), "--port=5004")
        command = ("verify", "--key", "cam.pub", "--json", "call.pcap")
        limits = {} if self.is_sanitized() else {"preexec_fn": cap}
        self.save(frames[:50000])
        self.assertIn('"verified" : 50000', self.succeed(*command, **limits))
        self.save(frames[:50001])
        self.refuse(*command, saying=["50000 runs", "--source"], **limits)

    def test_intruders_count_against_the_limit_on_streams(self):
        crowd = timed(ip_udp(rtp(0, 1), ports=(port, 5004)) for port in range(30000))
        command = ("verify", "--key", "cam.pub", "--json", "call.pcap")
        for count in (10000, 30000):
            self.save(self.run_at(0) + crowd[:count])
            self.refuse(*command, saying=["more than 10000"])


if __name__ == "__main__":
    unittest.main()
