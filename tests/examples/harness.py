# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs the files in examples/ as a user would, each for a bounded time."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "examples"
# The interpreter whose gi goes with the GStreamer under test.
PYTHON = os.environ.get("FLOWSIG_TEST_PYTHON", "/usr/bin/python3")
LIFETIME_SECONDS = 90
EXIT_SKIPPED = 77

GROUP = "239.255.0.1"
NEW_NETWORK = ("unshare", "--map-root-user", "--net")
# It says its id only once it is inside, and stays until its input is closed.
HOLD = ("sh", "-c", "echo $$; exec cat")
BRIDGE = "ip link add name lan up type bridge mcast_snooping 0"


def succeeds(*command):
    return (
        shutil.which(command[0]) is not None
        and subprocess.run(command, capture_output=True, check=False).returncode == 0
    )


def main(commands=(), elements=(), typelibs=("Gst",)):
    """Runs the calling file's tests, or skips them all and says why."""
    missing = [name for name in ("gst-launch-1.0", *commands) if not shutil.which(name)]
    if os.environ.get("FLOWSIG_SANITIZERS", "none") != "none":
        missing.append("a plugin without sanitizers, for gst-launch and Python to load")
    else:
        for name in elements:
            if not succeeds("gst-inspect-1.0", "--exists", name):
                missing.append(f"the {name} element")
        for name in typelibs:
            if not succeeds(
                PYTHON, "-c", f"import gi; gi.require_version('{name}', '1.0')"
            ):
                missing.append(f"{name} for {PYTHON}")
    if missing:
        skip_all("needs " + ", ".join(missing))
    unittest.main(buffer=True)


def skip_all(reason):
    print("Skipped:", reason)
    sys.exit(EXIT_SKIPPED)


def require_namespaces(trial, *kinds):
    """Skips all tests unless a new network, with these other namespaces, runs that."""
    trial = f"{BRIDGE} && ip link add type veth && {trial}"
    if not succeeds(*NEW_NETWORK, *kinds, "sh", "-c", trial):
        skip_all("needs ip, nft and the right to make namespaces")


def inside(pid):
    return ("nsenter", "--target", pid, "--user", "--net", "--preserve-credentials")


class Program:
    """A running command, with its output and its errors as one stream of lines."""

    def __init__(self, command, **options):
        self.output = ""
        self.process = subprocess.Popen(
            ["timeout", "--kill-after=5", str(LIFETIME_SECONDS), *map(str, command)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            **options,
        )

    def expect(self, pattern):
        """Reads on to the next line that matches."""
        for line in self.process.stdout:
            self.output += line
            if match := re.search(pattern, line):
                return match
        raise AssertionError(
            f"{self.process.args} never said {pattern}:\n{self.output}"
        )

    def finish(self, status=0):
        """Waits for the end, and returns all the output."""
        self.output += self.process.stdout.read()
        if self.process.wait() != status:
            raise AssertionError(
                f"{self.process.args} gave {self.process.returncode}:\n{self.output}"
            )
        return self.output

    def stop(self):
        """Ends it, and returns all the output."""
        if not self.process.stdout.closed:
            with self.process:
                self.process.terminate()
                self.output += self.process.stdout.read()
        return self.output


class ExampleTest(unittest.TestCase):
    """Each test has a new folder that holds cam.key and cam.pub."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="flowsig example ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.fingerprint = self.keygen("cam")

    def start(self, *command, **environment):
        if str(command[0]).endswith(".py") and "FLOWSIG_TEST_PYTHON" in os.environ:
            command = (PYTHON, *command)
        program = Program(command, cwd=self.folder, env=os.environ | environment)
        # One program's failure is often explained by another's output.
        self.addCleanup(lambda: print(*command, "\n", program.stop()))
        return program

    def launch(self, line):
        return self.start("gst-launch-1.0", "--no-position", *line.split())

    def keygen(self, name):
        output = self.start(os.environ["FLOWSIG_COMMAND"], "keygen", name).finish()
        return re.search("[0-9a-f]{64}", output)[0]


class NetworkTest(ExampleTest):
    """Each test also has a switch, on a network of its own.

    The namespaces have no names and no link to the machine's network. Each lasts only
    as long as the processes in it, so none can be left behind.
    """

    def setUp(self):
        super().setUp()
        self.switch = inside(self.hold(*NEW_NETWORK))
        self.configure(self.switch, BRIDGE)

    def hold(self, *unshare):
        """Returns the id of a process that keeps the new namespaces alive."""
        return self.start(*unshare, *HOLD).expect(r"^\d+$")[0]

    def configure(self, enter, *commands):
        self.start(*enter, "sh", "-c", " && ".join(commands)).finish()

    def plug_in(self, number, *kinds):
        """Returns the command that enters a new host, at 192.0.2.NUMBER."""
        pid = self.hold(*self.switch, "unshare", "--net", *kinds)
        self.configure(
            self.switch,
            f"ip link add name port{number} type veth peer name eth0 netns {pid}",
            f"ip link set port{number} master lan up",
        )
        self.configure(
            inside(pid),
            f"ip address add 192.0.2.{number}/24 dev eth0",
            "ip link set eth0 up",
            f"ip route add {GROUP} dev eth0",
        )
        return (*inside(pid), *kinds)
