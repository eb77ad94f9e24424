# SPDX-License-Identifier: LGPL-2.1-or-later
"""flowsig verify reads and checks ahead of its verdicts, and no report shows that."""

import os
import random
import unittest

import pcaps
from pcaps import fragments, ip_udp, rtp, timed, udp
from recordings import RecordingTest, changed, datagrams, payload

# Several times what is read ahead.
COUNT = 3000


def on_one_processor():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


class Lag(RecordingTest):
    def disturbed(self):
        rng, frames = random.Random(1), self.sign(pcaps.stream(COUNT))
        for _ in range(60):
            at = rng.randrange(len(frames) - 20)
            frames[at + 1] = changed(frames[at + 1], -1)
            frames.insert(at + 9, frames[at + 3])
            frames.insert(at + 15, frames.pop(at + 5))
            frames[at + 7] = datagrams([rng.choice([b"\0", rtp(at)])])[0]
        return frames

    def test_the_report_is_that_of_checking_in_turn(self):
        """With a second context, nothing is checked ahead."""
        frames = self.disturbed()
        report = self.verify(frames, 1)
        self.assertTrue(all(report[k] for k in ("altered", "duplicated", "unsigned")))
        in_turn = self.verify(frames, 1, "--context", "", "--context", "other")
        self.assertEqual(report["streams"], in_turn["streams"])

    def test_the_report_is_the_same_on_one_processor(self):
        self.save(self.disturbed())
        line = ("verify", "--key", "cam.pub", "call.pcap")
        alone = self.run_flowsig(*line, preexec_fn=on_one_processor)
        self.assertEqual((alone.returncode, alone.stderr), (1, ""))
        self.assertEqual(self.run_flowsig(*line).stdout, alone.stdout)

    def test_the_last_packet_counts(self):
        frames = self.sign(pcaps.stream(COUNT))
        report = self.verify([*frames[:-1], changed(frames[-1], -1)], 1)
        self.assert_counts(report, verified=COUNT - 1, altered=1, missing=1)

    def test_a_flow_is_doubted_for_its_first_cause(self):
        """The reader finds the second, while the first is still waiting."""
        ports = (41000, 5004)
        stream = datagrams([b"\x47" + bytes(187)], ports)
        start = timed(fragments(udp(rtp(0), ports=ports), 80, 1)[:1])
        report = self.verify(self.sign(pcaps.stream(5)) + stream + start, 2)
        self.assert_noted(report, "MPEG-TS")

    def test_a_limit_comes_before_later_damage(self):
        data = payload(self.sign(pcaps.stream(2))[0])
        frames = timed(ip_udp(data, ports=(port, 5004)) for port in range(10001))
        line = ("verify", "--key", "cam.pub", "call.pcap")
        self.save(pcaps.pcap(frames[:-1]) + b"\xff" * 2**19)
        self.refuse(*line, saying=["damaged"])
        self.save(pcaps.pcap(frames) + b"\xff" * 2**19)
        self.assertNotIn("damaged", self.refuse(*line, saying=["10000"]))


if __name__ == "__main__":
    unittest.main()
