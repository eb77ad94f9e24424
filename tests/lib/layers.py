# SPDX-License-Identifier: LGPL-2.1-or-later
"""Holds the source to docs/architecture.md."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIB = ROOT / "lib"
PAGE = (ROOT / "docs/architecture.md").read_text("utf-8")
# These need nothing that the library does not export.
INLINE_HELPERS = {"base/bytes.h", "base/error.h", "base/printable.h"}
MAY_LOOK_INSIDE = ("bench", "explain", "inspect.c", "network", "simulate")


def sources(folder):
    files = sorted(folder.rglob("*.[ch]"))
    assert files, folder
    return {file.relative_to(folder): file.read_text("utf-8") for file in files}


def private_includes(text):
    names = re.findall(r'^#include "(.*)"', text, re.MULTILINE)
    return [name for name in names if (LIB / name).exists() or "lib/" in name]


def section(title):
    return PAGE.split(f"\n## {title}")[1].split("\n## ")[0]


class Layers(unittest.TestCase):
    def test_includes_point_one_way(self):
        order = re.findall(r"^\| `(\w+)` \|", section("Layers"), re.MULTILINE)
        for file, text in sources(LIB).items():
            allowed = order[: order.index(file.parts[0]) + 1]
            for name in re.findall(r'^#include "(.*)"', text, re.MULTILINE):
                self.assertIn(Path(name).parts[0], allowed, f"{file} includes {name}")

    def test_the_plugin_uses_the_public_api(self):
        for file, text in sources(ROOT / "gst").items():
            self.assertEqual(private_includes(text), [], file)

    def test_the_capture_commands_use_the_public_api(self):
        for file, text in sources(ROOT / "tools").items():
            if file.parts[0] not in MAY_LOOK_INSIDE:
                self.assertLessEqual(set(private_includes(text)), INLINE_HELPERS, file)

    def test_one_function_grants(self):
        passing = r"FLOWSIG_VERDICT_(?:AUTHENTIC|PROVISIONAL)\b(?!\] =)"
        found = [
            (str(file), word)
            for file, text in sources(LIB).items()
            # A group's verdicts are of its own messages, and only for statistics.
            if file.parts[0] not in ("include", "group")
            for word in re.findall(rf"{passing}|\(FlowsigGrant \*\)", text)
        ]
        self.assertEqual(
            found,
            [
                ("verify/accept.c", "FLOWSIG_VERDICT_AUTHENTIC"),
                ("verify/accept.c", "FLOWSIG_VERDICT_PROVISIONAL"),
                ("verify/accept.c", "(FlowsigGrant *)"),
            ],
        )

    def test_few_callers_are_taken_at_their_word(self):
        for name, folder in (("block_vouch", "linked"), ("accept_own", "sign")):
            callers = {
                file.parts[0]
                for file, text in sources(LIB).items()
                if file.suffix == ".c" and f" flowsig_{name} (" in text
            }
            self.assertEqual(callers, {folder})

    def test_the_page_names_real_files(self):
        for name in re.findall(r"`([\w-]+/[\w./-]*)`", section("Auditing")):
            self.assertTrue((LIB / name).exists() or (ROOT / name).exists(), name)

    def test_the_page_states_the_size_of_an_audit(self):
        text = section("Auditing").split("They lean on")[0]
        files = re.findall(r"`(\w+/[\w-]+\.[ch])`", text)
        lines = sum((LIB / file).read_text("utf-8").count("\n") for file in files)
        stated = re.search(r"about ([\d,]+) lines", text)[1]
        self.assertAlmostEqual(int(stated.replace(",", "")), lines, delta=100)


if __name__ == "__main__":
    unittest.main()
