# SPDX-License-Identifier: LGPL-2.1-or-later
"""Checks a build against the builds of the releases, and prints TAP."""

import argparse
import contextlib
import sys
import tempfile
import traceback
from pathlib import Path

import abi
import command
import elements
import group
import samples
import wire
from builds import Build, Failure

# Each has checks(old, new), which yields a title and a list of faults for each check.
PARTS = {part.__name__: part for part in (abi, elements, command, wire, group)}
MAX_FAULTS_SHOWN = 40


def outcomes(part, old, new):
    try:
        yield from part.checks(old, new)
    except Failure as failure:
        yield "the checks run to their end", str(failure).splitlines()
    except Exception:  # noqa: BLE001
        yield "the checks run to their end", traceback.format_exc().splitlines()


def check_release(release, current, parts):
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
        Build("the release", release) as old,
        Build("this build", current) as new,
    ):
        samples.make_keys(old)
        for name in parts:
            for title, faults in outcomes(PARTS[name], old, new):
                yield f"{release.parent.name[:7]} {name}: {title}", faults


def main():
    def folder(text):
        return Path(text).resolve()

    parser = argparse.ArgumentParser(prog="tests/release/run")
    parser.add_argument("--release", type=folder, action="append", required=True)
    parser.add_argument("build", type=folder)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    options = parser.parse_args()
    if not set(options.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")

    count = failed = 0
    for release in options.release:
        for title, faults in check_release(release, options.build, options.parts):
            count += 1
            failed += bool(faults)
            lines = [f"{'not ok' if faults else 'ok'} {count} - {title}"]
            lines += faults[:MAX_FAULTS_SHOWN]
            if len(faults) > MAX_FAULTS_SHOWN:
                lines.append(f"and {len(faults) - MAX_FAULTS_SHOWN} more")
            print(*lines, sep="\n#   ", flush=True)
    print(f"1..{count}")
    return failed > 0


try:
    sys.exit(main())
except Failure as failure:
    print("Bail out!", failure)
    sys.exit(1)
