# SPDX-License-Identifier: LGPL-2.1-or-later
"""Every link in the Markdown files leads somewhere, as does every page in a comment."""

import os
import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCED = re.compile(r"^ *```.*?^ *```", re.DOTALL | re.MULTILINE)


def files():
    """Without git, which a source package lacks."""
    for folder, folders, names in os.walk(ROOT):
        folders[:] = [
            name
            for name in folders
            if name not in (".git", "node_modules")
            and not name.startswith("build")
            and not Path(folder, name, "meson-private").exists()
            and not Path(folder, name, "DEBIAN").exists()
        ]
        yield from (Path(folder, name) for name in names)


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them."""
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", prose(page))
    return [target for target in targets if "://" not in target]


def resolve(link, folder, page=None):
    """Returns the file, or None if it or the anchor is missing."""
    name, _, anchor = link.partition("#")
    file = (folder / name).resolve() if name else page
    return file if file.exists() and (not anchor or anchor in anchors(file)) else None


FILES = [file for file in files() if file.is_file()]
PAGES = [file for file in FILES if file.suffix == ".md"]


class Links(unittest.TestCase):
    maxDiff = None

    def test_links_resolve(self):
        found = [(page, link) for page in PAGES for link in links(page)]
        self.assertGreater(len(found), 100)
        broken = [
            f"{page.relative_to(ROOT)}: {link}"
            for page, link in found
            if not resolve(link, page.parent, page)
        ]
        self.assertEqual(broken, [])

    def test_the_source_names_real_pages(self):
        found = [
            (file, name.decode())
            for file in FILES
            for name in re.findall(
                rb"\bdocs/[\w/-]+\.(?:md|png)(?:#[\w-]+)?", file.read_bytes()
            )
        ]
        self.assertGreater(len(found), 20)
        broken = [
            f"{file.relative_to(ROOT)}: {name}"
            for file, name in found
            if not resolve(name, ROOT)
        ]
        self.assertEqual(broken, [])

    def test_commands_name_real_files(self):
        for page in PAGES:
            text = page.read_text("utf-8")
            for name in re.findall(r"(?<![\w/])(?:examples|scripts)/[\w./-]*\w", text):
                self.assertTrue((ROOT / name).exists(), f"{page}: {name}")

    def test_an_anchor_names_one_heading(self):
        for page in PAGES:
            names = anchors(page)
            self.assertCountEqual(names, set(names), page)

    def test_the_readme_leads_to_every_page(self):
        listed = {
            resolve(link, ROOT, ROOT / "README.md")
            for link in links(ROOT / "README.md")
        }
        self.assertEqual(set((ROOT / "docs").rglob("*.md")) - listed, set())


if __name__ == "__main__":
    unittest.main()
