# SPDX-License-Identifier: LGPL-2.1-or-later
"""multicast-send.sh and multicast-receive.sh, on a network of their own."""

import json
import os
import shlex

import harness
from harness import EXAMPLES, GROUP

PORTS = {"video": 5004, "audio": 5006}
LOSS = "nft add table ip loss && nft 'add chain ip loss in { type filter hook input priority 0; }'"


class MulticastTest(harness.NetworkTest):
    def setUp(self):
        super().setUp()
        self.hosts = 0
        launcher = self.folder / "gst-launch-1.0"
        command = shlex.join([harness.PYTHON, str(harness.HERE / "counting_launch.py")])
        launcher.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        launcher.chmod(0o755)

    def add_host(self, lose_one_in=None):
        self.hosts += 1
        host = self.plug_in(self.hosts)
        if lose_one_in:
            rule = f"numgen inc mod {lose_one_in} == 0 drop"
            rules = [
                f"nft add rule ip loss in udp dport {p} {rule}" for p in PORTS.values()
            ]
            self.configure(host, LOSS, *rules)
        return host

    def send(self):
        script = EXAMPLES / "multicast-send.sh"
        return self.start(*self.add_host(), script, self.folder / "cam.key", GROUP)

    def receive(self, host, sink="fakesink", **environment):
        return self.start(
            *(*host, EXAMPLES / "multicast-receive.sh", self.folder / "cam.pub", GROUP),
            VIDEO_SINK=sink,
            AUDIO_SINK="fakesink",
            **environment,
        )

    def join(self, lose_one_in):
        path = f"{self.folder}:{os.environ['PATH']}"
        receiver = self.receive(self.add_host(lose_one_in), PATH=path)
        receiver.expect("^joined")
        return receiver

    def test_every_receiver_verifies_all_that_it_gets(self):
        late = 11
        receivers = {loss: self.join(loss) for loss in (None, 19, 5)}
        sender = self.send()
        for receiver in receivers.values():
            receiver.expect("^played 2")
        receivers[late] = self.join(late)
        receivers[late].expect("^played 2")

        reports = {}
        for loss, receiver in receivers.items():
            receiver.process.stdin.close()
            reports[loss] = json.loads(receiver.expect("^{.*")[0])
        self.assertNotIn("WARNING", sender.stop())

        for loss, report in reports.items():
            for medium in PORTS:
                with self.subTest(loss=loss, medium=medium):
                    arrived = report[medium]["arrived"]
                    self.assertEqual(report[medium]["verified"], len(arrived))
                    self.assertEqual(report[medium]["dropped"], 0)
                    sent = (arrived[-1] - arrived[0]) % 65536 + 1
                    if loss:
                        self.assertGreaterEqual(sent - len(arrived), sent // loss - 1)
                    if loss == late:
                        self.assertIn(arrived[0], reports[None][medium]["arrived"][50:])

    def test_the_real_gst_launch_plays_it(self):
        self.send()
        receiver = self.receive(self.add_host(), sink="checksumsink")
        for _ in range(10):
            receiver.expect(r"\d [0-9a-f]{40}$")
        self.assertNotIn("WARNING", receiver.stop())


if __name__ == "__main__":
    harness.require_namespaces(LOSS)
    harness.main(
        commands=["nsenter"],
        elements=["x264enc", "avdec_h264", "opusenc", "checksumsink"],
    )
