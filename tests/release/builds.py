# SPDX-License-Identifier: LGPL-2.1-or-later
"""Running code on one build or the other, and comparing what it finds.

Two versions of the library cannot share a process, so each build has a worker:
this file, run as a program.
"""

import faulthandler
import json
import os
import pickle
import subprocess
import sys
import traceback
from pathlib import Path

import gi

# Only a check that has already failed waits this long.
PATIENCE_SECONDS = 120


class Failure(Exception):
    """Ends the checks of one part."""


class Build:
    """Knows only the files that a build would install, wherever they lie."""

    def __init__(self, name, folder):
        self.name = name
        self.folder = folder
        listing = json.loads((folder / "meson-info/intro-installed.json").read_text())
        self.installed = {Path(file): Path(to) for file, to in listing.items()}
        self.library = self.find("libflowsig-*.so.*.*.*")
        self.plugin = self.find("libgstflowsig.so")
        self.command = self.find("bin/flowsig")
        self.gir = self.find("Flowsig-*.gir")
        self.environment = os.environ | {
            "LC_ALL": "C.UTF-8",
            "LD_LIBRARY_PATH": str(self.library.parent),
            "GI_TYPELIB_PATH": str(self.find("Flowsig-*.typelib").parent),
            "G_DEBUG": "fatal-criticals",
            "GST_PLUGIN_PATH_1_0": "",
            "GST_REGISTRY_1_0": os.path.abspath("registry.bin"),
        }
        self.worker = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop_worker()

    def find(self, pattern):
        for file, to in self.installed.items():
            if to.match(pattern) and file.exists():
                return file
        raise Failure(
            f"{self.folder} has no {pattern}. Compile it, with every feature enabled "
            "and without sanitizers."
        )

    def run(self, *arguments, folder=None):
        """Runs the flowsig command."""
        return subprocess.run(
            [self.command, *arguments],
            cwd=folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
            check=False,
        )

    def succeed(self, *arguments):
        result = self.run(*arguments)
        if result.returncode != 0:
            raise Failure(f"In {self.name}, {arguments} failed: {result.stderr}")
        return result.stdout

    def call(self, function, *arguments):
        """Calls a module's function in the worker."""
        self.worker = self.worker or subprocess.Popen(
            [sys.executable, "-B", __file__, self.library],
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        try:
            pickle.dump((function, arguments), self.worker.stdin)
            self.worker.stdin.flush()
            result, error = pickle.load(self.worker.stdout)
        except (BrokenPipeError, EOFError):
            result, error = None, f"the process ended with {self.stop_worker()}"
        if error:
            raise Failure(f"In {self.name}, {function.__name__} failed: {error}")
        return result

    def stop_worker(self):
        worker, self.worker = self.worker, None
        if worker:
            worker.communicate()
        return worker and worker.returncode


def load(namespace):
    """Introspected libraries are loaded late, as only a worker has them."""
    gi.require_version(namespace, "1.0")
    return getattr(__import__("gi.repository", fromlist=[namespace]), namespace)


def members_of(enum):
    """An introspected enumeration, as values by name."""
    return {name: int(getattr(enum, name)) for name in dir(enum) if name.isupper()}


def lost(old, new):
    """Compares two sets of facts. The new one may have more."""
    if not old:
        return ["nothing was found in the release"]
    return [f"no longer true: {fact}" for fact in sorted(old - new)]


def serve(library):
    load("Flowsig").error_quark()
    maps = Path("/proc/self/maps").read_text().splitlines()
    loaded = {line.split(maxsplit=5)[5] for line in maps if "/libflowsig-" in line}
    if loaded != {os.path.realpath(library)}:
        sys.exit(f"Wanted {library}, but loaded {loaded}.")

    # Whatever else is printed must not land among the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek(1):
        function, arguments = pickle.load(sys.stdin.buffer)
        faulthandler.dump_traceback_later(PATIENCE_SECONDS, exit=True)
        try:
            answer = function(*arguments), None
        except Exception:  # noqa: BLE001
            answer = None, traceback.format_exc()
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
