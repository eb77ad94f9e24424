# SPDX-License-Identifier: LGPL-2.1-or-later
"""What flowsig does before and after any subcommand."""

import re
import unittest
from pathlib import Path

from command import EXIT_UNUSABLE, CommandTest


class MainTest(CommandTest):
    def test_help_lists_commands_that_have_their_own(self):
        for name in ("keygen", "inspect"):
            self.assertIn(name, self.succeed("--help"))
            self.assertIn(f"flowsig {name}", self.succeed(name, "--help"))

    def test_version(self):
        self.assertRegex(self.succeed("--version"), r"\Aflowsig \d+\.\d+\.\d+\n\Z")

    def test_no_command(self):
        result = self.run_flowsig()
        self.assertEqual(result.returncode, EXIT_UNUSABLE)
        self.assertIn("Usage:", result.stdout)

    def test_unknown_command(self):
        self.assert_plain_text(self.refuse("key\x1b[2J", saying=["key", "--help"]))

    def test_output_that_cannot_be_written(self):
        self.keygen("cam")
        with open("/dev/full", "wb") as full:
            for arguments in (["--version"], ["inspect", "cam.pub"]):
                self.refuse(*arguments, stdout=full, saying=["cannot write"])

    def test_sign_verify_and_extract_include_no_private_header(self):
        root = Path(__file__).parents[2]
        parts = "capture/* choice/* evidence/* export/* payload/*"
        parts += " sign.c verify.c extract.c"
        parts += " command.* json.* progress.*"
        included = {
            name
            for part in parts.split()
            for file in (root / "tools").glob(part)
            for name in re.findall(r'#include "(.*)"', file.read_text("utf-8"))
            if (root / "lib" / name).exists()
        }
        self.assertEqual(included, {"base/bytes.h", "base/error.h", "base/printable.h"})


if __name__ == "__main__":
    unittest.main()
