# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs the tests of media files again, and gives each clip to the file page as well."""

import json
import os
import unittest
from pathlib import Path

import browser

# isort: split
import clips

KINDS = (
    "altered unsigned changed-config foreign unknown-key duplicated reordered"
    " regrouped hidden mistimed missing missing-tracks"
)
COUNTS = ["verified", "intact", *KINDS.split()]
RUN = [
    "fingerprint",
    "name",
    "scheme",
    "from",
    "until",
    "hash-size",
    "run",
    "first-number",
    "last-number",
]
FINDING = ["kind", "count", "first-frame", "last-frame", "key-hint"]
ask_command = clips.verify
compared = set()


def pick(entry, names):
    return {name: entry.get(name) for name in names}


def get_facts(report):
    return pick(
        report, ["outcome", "frames", "cut-off", "container-changes", *COUNTS]
    ) | {
        "streams": [
            pick(stream, ["type", "codec", *COUNTS])
            | {"runs": [pick(run, RUN) for run in stream["runs"]]}
            | {"findings": [pick(each, FINDING) for each in sort(stream["findings"])]}
            for stream in report["streams"]
        ]
    }


def sort(findings):
    return sorted(findings, key=lambda each: (each["kind"], each["first-frame"]))


def get_times(report):
    return [
        each[name]
        for stream in report["streams"]
        for each in stream["runs"] + sort(stream["findings"])
        for name in ("start", "end", "drift")
        if name in each
    ]


def compare(name, context):
    test = unittest.TestCase()
    test.maxDiff = None
    line = f"verify --json --complete --key cam.pub --context={context} {name}"
    theirs = json.loads(clips.flowsig(line, None))
    said = browser.shared().check(name, "cam.pub", context=context)
    test.assertTrue(
        browser.shared().run("return !!document.querySelector('.verdict')"), said
    )
    ours = browser.shared().get_report()
    test.assertEqual(get_facts(ours), get_facts(theirs), name)
    # FFmpeg's versions differ on where a file with an encoder's delay starts.
    for own, other in zip(get_times(ours), get_times(theirs), strict=True):
        test.assertAlmostEqual(own, other, delta=0.05, msg=name)


def verify(line, status=0):
    words = line.split()
    context = words[words.index("--context") + 1] if "--context" in words else ""
    for name in filter(os.path.isfile, words):
        data = Path(name).read_bytes()
        is_readable = data[4:8] == b"ftyp" or data.startswith(b"\x1a\x45\xdf\xa3")
        if is_readable and (hash(data), context) not in compared:
            compared.add((hash(data), context))
            compare(name, context)
    return ask_command(line, status)


def load_tests(loader, *_):
    clips.verify = verify
    return loader.loadTestsFromNames(
        ["test_files", "test_containers", f"{__name__}.Afterwards"]
    )


class Afterwards(unittest.TestCase):
    def test_many_clips_were_compared(self):
        self.assertGreater(len(compared), 150)


if __name__ == "__main__":
    browser.main("gst-launch-1.0")
