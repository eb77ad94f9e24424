# SPDX-License-Identifier: LGPL-2.1-or-later
"""What the tests of the commands that write captures share."""

import json
import shutil
import subprocess
import unittest

import pcaps
from command import FLOWSIG, CommandTest

needs_tshark = unittest.skipUnless(shutil.which("tshark"), "needs tshark")

SIGN = ("sign", "--key", "cam.key")


class RewritingTest(CommandTest):
    """Works on the files "in" and "out"."""

    def setUp(self):
        super().setUp()
        self.keygen("cam")

    def put(self, capture, name="in"):
        """Takes a file's bytes, or Ethernet frames."""
        data = capture if isinstance(capture, bytes) else pcaps.pcap(capture)
        (self.folder / name).write_bytes(data)

    def get(self, name="out"):
        return (self.folder / name).read_bytes()

    def frames(self, name="out"):
        return pcaps.read_pcap(self.get(name))

    def sign(self, capture, *options, signed, status=0, saying=()):
        """Expects a line on standard error for each text in `saying`."""
        self.put(capture)
        result = self.run_flowsig(*SIGN, *options, "in", "out")
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertIn(f"Signed {signed} RTP packet", result.stdout)
        self.assertEqual(len(result.stderr.splitlines()), len(saying), result.stderr)
        for text in saying:
            self.assertIn(text, result.stderr)

    def refuse_to_sign(self, capture, *saying):
        self.put(capture)
        before = self.files()
        self.refuse(*SIGN, "in", "out", saying=saying)
        self.assertEqual(self.files(), before)

    def pipe(self, data, *arguments):
        return subprocess.run(
            [FLOWSIG, *arguments],
            cwd=self.folder,
            input=data,
            capture_output=True,
            check=False,
        )

    def assert_verifies(self, count, *options, name="out", trust=("--key", "cam.pub")):
        result = self.run_flowsig("verify", *trust, "--json", *options, name)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertEqual(json.loads(result.stdout)["verified"], count)

    def tshark(self, *fields):
        """The fields of each frame of "out" that shows UDP, checksums checked."""
        command = ["tshark", "-n", "-r", "out", "-Y", "udp", "-T", "fields"]
        command += ["-o", "ip.check_checksum:TRUE", "-o", "udp.check_checksum:TRUE"]
        command += [word for field in fields for word in ("-e", field)]
        output = subprocess.check_output(
            command, cwd=self.folder, text=True, stderr=subprocess.DEVNULL
        )
        return [tuple(line.split("\t")) for line in output.splitlines()]

    def certify(self):
        """Makes ca.pem, and cam.pem under it."""
        self.openssl(
            "req -x509 -newkey ed25519 -nodes -keyout ca.key -subj /CN=ca -out ca.pem"
        )
        self.openssl(
            "req -x509 -key cam.key -CA ca.pem -CAkey ca.key -subj /CN=cam -out cam.pem"
            " -addext basicConstraints=CA:FALSE"
        )
