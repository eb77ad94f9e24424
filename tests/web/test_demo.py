# SPDX-License-Identifier: LGPL-2.1-or-later
"""What scripts/demo --browser runs."""

import subprocess
import sys
import unittest

import browser
from browser import BUILT, ROOT


class Demo(unittest.TestCase):
    def await_state(self, state):
        browser.shared().wait(
            f"document.querySelector('flowsig-player').status?.state === '{state}'"
        )

    def test_the_switch_and_the_clips(self):
        page = browser.shared()
        command = [
            "timeout",
            "200",
            sys.executable,
            "-B",
            ROOT / "examples/browser/demo.py",
            BUILT.parent,
            "--folder",
            "my clips",
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
            try:
                page.get(
                    next(line for line in demo.stdout if "Watch" in line).split()[4]
                )
                for state in ("verified", "refused", "verified"):
                    self.await_state(state)
                    page.find("input").click()
            finally:
                demo.terminate()

        self.assertRegex(
            page.check("my clips/genuine.mp4", "my clips/cam.pub"), r"^Authentic\n"
        )
        self.assertRegex(
            page.check("my clips/tampered.mp4", "my clips/cam.pub"),
            r"^Not authentic(.|\n)*60 frames .*from 0:03.000 to 0:04.967",
        )


if __name__ == "__main__":
    browser.main("mediamtx")
