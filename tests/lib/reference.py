# SPDX-License-Identifier: LGPL-2.1-or-later
"""Checks that the API reference explains all that the headers declare.

Usage: reference.py FOLDER GIR HEADER...
"""

import re
import sys
import unittest
from pathlib import Path
from xml.etree import ElementTree

FOLDER, GIR, *HEADERS = map(Path, sys.argv[1:])
CORE = "{http://www.gtk.org/introspection/core/1.0}"
C = "{http://www.gtk.org/introspection/c/1.0}"
KINDS = (
    "bitfield callback class constant constructor enumeration function "
    "function-macro member method record"
)

TEXT = "".join(header.read_text("utf-8") for header in HEADERS)
CODE = re.sub(r"/\*.*?\*/", "", TEXT, flags=re.DOTALL)
PAGES = {page.name: page.read_text("utf-8") for page in FOLDER.glob("*.html")}
ENTRIES = {
    entry.get(C + "identifier") or entry.get(C + "type"): entry
    for entry in ElementTree.parse(GIR).iter()
    if entry.tag.removeprefix(CORE) in KINDS.split()
}


def declared():
    """exports.py holds the library to these functions."""
    names = set(re.findall(r"\bflowsig_\w+(?= \()|\bFlowsig\w+", CODE))
    return names | set(re.findall(r"\bFLOWSIG_\w+", CODE))


def has_text(entry):
    return bool(entry.findtext(CORE + "doc", "").strip())


def words(text):
    return set(re.findall(r"\w+", text))


class Reference(unittest.TestCase):
    def test_every_name_is_shown(self):
        self.assertIn("flowsig_verifier_push_slices", declared())
        shown = words(" ".join(PAGES.values()))
        self.assertEqual(declared() - shown, set())

    def test_every_name_has_text(self):
        """gi-docgen has no page for a GType or a macro, so overview.md has those."""
        plumbing = {
            name
            for name in words(PAGES["overview.html"])
            if re.fullmatch(r"\w+_get_type|FLOWSIG_(TYPE_\w+|ERROR|API)", name)
        }
        explained = {name for name, entry in ENTRIES.items() if has_text(entry)}
        self.assertEqual(declared() - explained - plumbing, set())

    def test_every_function_has_a_page(self):
        titles = words(" ".join(PAGES).replace(".", "_").lower())
        for name in declared() & ENTRIES.keys():
            if name.startswith("flowsig_"):
                ending = name.removeprefix("flowsig") + "_html"
                self.assertTrue(any(title.endswith(ending) for title in titles), name)

    def test_every_argument_and_result_has_text(self):
        bare = {
            f"{name}: {part.get('name', 'Returns')}"
            for name, entry in ENTRIES.items()
            for path in (f"{CORE}parameters/*", f"{CORE}return-value")
            for part in entry.findall(path)
            if not has_text(part) and part.find(f"{CORE}type[@name='none']") is None
        }
        self.assertEqual(bare, set())

    def test_no_name_is_misspelt(self):
        """gi-docgen gives the first word of a text a capital."""
        for name, page in PAGES.items():
            self.assertEqual(re.findall(r"\bFlowsig_\w+", page), [], name)

    def test_the_pages_load_nothing_from_elsewhere(self):
        loading = r"""(?:src=|<link[^>]*href=|url\(|@import )["']?(?:\w+:)?//"""
        for file in FOLDER.iterdir():
            if file.suffix in (".html", ".css"):
                self.assertNotRegex(file.read_text("utf-8"), loading, file)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
