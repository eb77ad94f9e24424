# SPDX-License-Identifier: LGPL-2.1-or-later
"""Follows a page of the manual: types its `sh` blocks, and awaits its `text` blocks.

In a `text` block, "…" stands for anything, and lines may break anywhere. A test fails
unless it has used every block of its page, in order.
"""

import os
import re
from pathlib import Path

from harness import EXAMPLES, ExampleTest

COMMAND = Path(os.environ["FLOWSIG_COMMAND"]).resolve()
SUBSTITUTES = {
    # It prints a line for each picture.
    "autovideosink": "checksumsink",
    "autoaudiosink": "fakesink",
    # A test is root in its own network.
    "sudo ": "",
}
PICTURE = r"\d ([0-9a-f]{40})$"


def read_blocks(page):
    text = (EXAMPLES.parent / page).read_text("utf-8")
    return re.findall(r"^```(sh|text)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def as_pattern(text):
    parts = (r"\s+".join(map(re.escape, part.split())) for part in text.split("…"))
    return re.compile(".*?".join(parts), re.DOTALL)


class GuideTest(ExampleTest):
    """Each test has a folder as docs/install.md makes it. `switch` enters its network."""

    switch = ()

    def setUp(self):
        super().setUp()
        for key in self.folder.iterdir():
            key.unlink()
        (self.folder / "build").symlink_to(COMMAND.parents[1])
        (self.folder / "examples").symlink_to(EXAMPLES)

    def follow(self, page):
        self.blocks = read_blocks(page)
        self.assertTrue(self.blocks)

    def done(self):
        self.assertEqual(self.blocks, [], "These blocks were never used.")

    def take(self, kind):
        self.assertEqual(self.blocks[0][0], kind, self.blocks[0][1])
        return self.blocks.pop(0)[1]

    def shell(self, script):
        for typed, substitute in SUBSTITUTES.items():
            script = script.replace(typed, substitute)
        path = f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"
        program = self.start(
            *self.switch,
            "sh",
            "-ec",
            script,
            PATH=path,
            PYTHONUNBUFFERED="1",
            no_proxy="*",
        )
        program.script = script
        program.seen = 0
        return program

    def type(self, phrase):
        """Starts the next block. The phrase keeps the test in step with the page."""
        script = self.take("sh")
        self.assertIn(phrase, script)
        return self.shell(script)

    def says(self, program):
        """Awaits the next block, in what the program has said since the last."""
        pattern = as_pattern(self.take("text"))
        while not (match := pattern.search(program.output, program.seen)):
            line = program.process.stdout.readline()
            self.assertTrue(line, f"Never {pattern.pattern} in:\n{program.output}")
            program.output += line
        program.seen = match.end()
        return program

    def plays(self, program, count=30):
        """Awaits that many different pictures."""
        pictures = set()
        while len(pictures) < count:
            pictures.add(program.expect(PICTURE)[1])
        return program

    def pictures(self, output):
        return re.findall(PICTURE, output, re.MULTILINE)
