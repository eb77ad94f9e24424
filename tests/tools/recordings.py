# SPDX-License-Identifier: LGPL-2.1-or-later
"""Signed recordings, for the tests of flowsig verify."""

import json
import os
import subprocess
import unittest

import pcaps
from command import CommandTest

# Ethernet, IPv4 and UDP.
RTP_OFFSET = 42


def payload(frame):
    return frame.data[RTP_OFFSET:]


def changed(frame, offset, mask=0x01):
    """The frame with bits of one byte of its UDP payload flipped."""
    data = bytearray(frame.data)
    data[RTP_OFFSET + offset % len(payload(frame))] ^= mask
    return frame._replace(data=bytes(data))


def datagrams(payloads, ports=(40000, 5004)):
    return pcaps.timed(pcaps.ip_udp(data, ports=ports) for data in payloads)


def located(report, *members):
    """The named members of every finding."""
    findings = [f for stream in report["streams"] for f in stream["findings"]]
    return [tuple(finding.get(name) for name in members) for finding in findings]


@unittest.skipUnless(os.environ["FLOWSIG_HAS_JSON"] == "true", "needs json-glib")
class RecordingTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.fingerprint = self.keygen("cam")

    def sign(self, frames, *options, key="cam.key"):
        """Blocks are of five packets, at 50 packets a second."""
        (self.folder / "plain.pcap").write_bytes(pcaps.pcap(frames))
        (self.folder / "signed.pcap").unlink(missing_ok=True)
        files = ("plain.pcap", "signed.pcap")
        result = self.run_flowsig(
            "sign", "--key", key, "--period", "100", *options, *files
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        return pcaps.read_pcap((self.folder / "signed.pcap").read_bytes())

    def save(self, capture):
        data = capture if isinstance(capture, bytes) else pcaps.pcap(capture)
        (self.folder / "call.pcap").write_bytes(data)

    def verify(self, capture, status, *options, trust=("--key", "cam.pub")):
        self.save(capture)
        result = self.run_flowsig("verify", *trust, "--json", *options, "call.pcap")
        statuses = status if isinstance(status, tuple) else (status,)
        self.assertEqual(result.stderr, "")
        self.assertIn(result.returncode, statuses, result.stdout[:400])
        report = json.loads(result.stdout)
        classes = ("examined", "other", "unreadable", "excluded")
        self.assertEqual(sum(report[c + "-frames"] for c in classes), report["frames"])
        return report

    def tshark_payloads(self, *options):
        """Of the RTP that tshark finds in what was saved last."""
        command = ["tshark", "-n", "-r", "call.pcap", *options, "-T", "fields"]
        command += ["-Y", "rtp.payload && !icmp && !icmpv6", "-e", "rtp.payload"]
        output = subprocess.check_output(
            command, cwd=self.folder, text=True, stderr=subprocess.DEVNULL
        )
        return [bytes.fromhex(word) for word in output.replace(",", " ").split()]

    def assert_counts(self, report, **expected):
        """Counts that are not named must be 0."""
        kinds = (
            "verified altered unsigned unknown-key truncated duplicated reordered "
            "unproved missing missing-blocks wrong-chaining revoked moved"
        )
        counts = {k.replace("-", "_"): report[k] for k in kinds.split() if report[k]}
        self.assertEqual(counts, expected)

    def assert_noted(self, report, words):
        self.assertIn(words, " ".join(report["notes"]))
