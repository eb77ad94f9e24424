# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs the flowsig command, which FLOWSIG_COMMAND names, in a new folder."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

FLOWSIG = os.path.abspath(os.environ["FLOWSIG_COMMAND"])
SCHEMES = ("ecdsa-p256", "ed25519")
EXIT_UNUSABLE = 2

needs_openssl = unittest.skipUnless(shutil.which("openssl"), "needs openssl")


def fingerprints(output):
    return re.findall(r"[Ff]ingerprint: ([0-9a-f]{64})$", output, re.MULTILINE)


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        # Secrets that others can read get a warning.
        self.addCleanup(os.umask, os.umask(0o077))

    def is_sanitized(self):
        """Then it reserves more memory than any cap allows."""
        return b"__asan_init" in Path(FLOWSIG).read_bytes()

    def files(self):
        return sorted(os.listdir(self.folder))

    def run_flowsig(self, *arguments, stdin="", stdout=subprocess.PIPE, **options):
        return subprocess.run(
            [FLOWSIG, *arguments],
            cwd=self.folder,
            env={**os.environ, "LC_ALL": "C.UTF-8", "LANGUAGE": "C"},
            input=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            check=False,
            **options,
        )

    def succeed(self, *arguments, **options):
        """Returns what the command printed."""
        result = self.run_flowsig(*arguments, **options)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def refuse(self, *arguments, saying, **options):
        """Expects one line of complaint that has each text in `saying`."""
        result = self.run_flowsig(*arguments, **options)
        self.assertEqual(result.returncode, EXIT_UNUSABLE, result.stderr)
        self.assertFalse(result.stdout)
        self.assertRegex(result.stderr, r"\Aflowsig[ a-z]*: .+\n\Z")
        for text in saying:
            self.assertIn(text, result.stderr)
        return result.stderr

    def keygen(self, *arguments, **options):
        """Returns the new key's fingerprint."""
        (fingerprint,) = fingerprints(self.succeed("keygen", *arguments, **options))
        return fingerprint

    def openssl(self, line):
        return subprocess.run(
            ["openssl", *line.split()],
            cwd=self.folder,
            input=b"",
            capture_output=True,
            check=True,
        ).stdout

    def openssl_fingerprint(self, source):
        der = self.openssl(f"pkey {source} -pubout -outform DER")
        return hashlib.sha256(der).hexdigest()

    def assert_plain_text(self, output):
        self.assertTrue(output.replace("\n", "").isprintable(), ascii(output))
