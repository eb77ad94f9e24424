# SPDX-License-Identifier: LGPL-2.1-or-later
"""What the tests of keys in hardware share."""

import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

from command import EXIT_UNUSABLE, CommandTest, fingerprints

PIN = "right-4711"
WRONG_PIN = "wrong-0815"
EXIT_SKIPPED = 77


def find_library(name):
    """The path of a file under one of the system's library folders, or None."""
    for pattern in ("lib", "lib64", "lib/*-linux-*", "local/lib"):
        for path in Path("/usr").glob(f"{pattern}/{name}"):
            return str(path)
    return None


def main(commands, libraries):
    """Runs the tests, or skips them all and says what is missing."""
    missing = [name for name in commands if not shutil.which(name)]
    missing += [name for name, path in libraries.items() if not path]
    if missing:
        print("skipped: needs", ", ".join(missing))
        sys.exit(EXIT_SKIPPED)
    unittest.main()


def find_module(kind, name):
    """A provider or an engine of the OpenSSL that is on the path, or None."""
    if not shutil.which("openssl"):
        return None
    folder = os.environ.get(f"OPENSSL_{kind.upper()}") or subprocess.getoutput(
        f"openssl info -{kind}dir"
    )
    path = Path(folder, name + ".so")
    return path if path.exists() else None


class HardwareTest(CommandTest):
    def setUp(self):
        super().setUp()
        absent = self.folder / "absent"
        # Nothing here may reach the machine's own hardware or settings.
        self.set_environment(
            OPENSSL_CONF=os.devnull, TPM2OPENSSL_TCTI=f"device:{absent}"
        )
        self.use_driver(absent)
        (self.folder / "trusted").mkdir()

    def set_environment(self, **variables):
        patch = mock.patch.dict(os.environ, {k: str(v) for k, v in variables.items()})
        patch.start()
        self.addCleanup(patch.stop)

    def use_driver(self, path):
        self.set_environment(PKCS11_MODULE_PATH=path, PKCS11_PROVIDER_MODULE=path)

    def run_tool(self, *arguments):
        result = subprocess.run(
            arguments,
            cwd=self.folder,
            input="",
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assert_no_pin(result.stderr)
        return result.stdout

    def assert_no_pin(self, text):
        self.assertNotIn(PIN, text)
        self.assertNotIn(WRONG_PIN, text)

    def inspect(self, *arguments, pin=None):
        """Without `pin`, the right one waits on standard input for any prompt."""
        option = ("--passphrase-file", "-") if pin else ()
        result = self.run_flowsig(
            "inspect",
            *option,
            *arguments,
            stdin=f"{pin or PIN}\n",
            start_new_session=True,
        )
        self.assert_no_pin(result.stdout + result.stderr)
        self.assertNotIn("Enter P", result.stderr)
        return result

    def assert_opens(self, uri, fingerprint, pin=None):
        result = self.inspect(uri, pin=pin)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(fingerprints(result.stdout), [fingerprint])

    def assert_refused(self, uri, *saying, pin=None):
        """A module may print lines of its own before the command's."""
        result = self.inspect(uri, pin=pin)
        self.assertEqual(
            (result.returncode, result.stdout), (EXIT_UNUSABLE, ""), result.stderr
        )
        for text in saying:
            self.assertIn(text, result.stderr.splitlines()[-1])

    def use_keys(self, *uris_and_pins):
        """Signs with each key in one process; returns its fingerprint or error."""
        output = self.run_tool(
            os.environ["FLOWSIG_USE_KEYS"], "trusted", *uris_and_pins
        )
        self.assert_no_pin(output)
        return output.splitlines()

    def check_key(self, uri, name, pin):
        """`name` is the public key as another tool exported it, under trusted/."""
        source = f"-pubin -in trusted/{name}.pub"
        fingerprint = self.openssl_fingerprint(source)
        self.assert_opens(uri, fingerprint, pin=pin)
        self.assertEqual(
            self.inspect("--public", uri, pin=pin).stdout,
            self.openssl(f"pkey {source}").decode(),
        )
        self.assertEqual(self.use_keys(uri, pin or ""), [fingerprint])

    def check_wrong_pin_is_tried_once(self, uri, count_tries):
        first, second, third = self.use_keys(uri, WRONG_PIN, uri, WRONG_PIN, uri, PIN)
        self.assertIn("the PIN is wrong", first)
        self.assertIn("will not risk locking", second)
        self.assertRegex(third, "^[0-9a-f]{64}$")
        self.assertEqual(count_tries(), 1)
