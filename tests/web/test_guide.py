# SPDX-License-Identifier: LGPL-2.1-or-later
"""docs/guides/browser.md does what it says."""

import json
import subprocess
import sys

import browser

sys.path.append(str(browser.ROOT / "tests/examples"))
from guide import GuideTest, as_pattern

# All that a viewer can read in the player.
WORDS = """[...document.querySelector('flowsig-player').shadowRoot.children]
    .map((part) => part.checkVisibility() ? part.innerText : '').join(' ')"""


class Guide(GuideTest):
    def await_state(self, state):
        browser.shared().wait(
            f"document.querySelector('flowsig-player').status?.state === '{state}'"
        )

    def shows(self, state):
        pattern = json.dumps(as_pattern(self.take("text")).pattern)
        browser.shared().wait(f"new RegExp({pattern}, 's').test({WORDS})")
        self.await_state(state)

    def test_the_guide(self):
        self.follow("docs/guides/browser.md")
        server = self.says(self.type("mediamtx.yml"))
        self.type("flowsig keygen cam").finish()
        camera = self.type("key-file=cam.key")
        self.says(server)

        self.type("http.server").expect("Serving HTTP")
        browser.shared().get("http://127.0.0.1:8080/")
        # Until video has come, sound alone counts as verified.
        for kind in "video", "audio":
            browser.shared().wait(
                f"document.querySelector('flowsig-player').stats?.{kind}.passed > 0"
            )
        self.shows("verified")

        impostor = self.type("impostor")
        self.shows("refused")
        impostor.stop()
        camera.stop()
        self.shell(camera.script)
        self.await_state("verified")
        self.done()


if __name__ == "__main__":
    if subprocess.call(["gst-inspect-1.0", "--exists", "rtspclientsink"]):
        print("Skipped: needs rtspclientsink")
        sys.exit(browser.EXIT_SKIPPED)
    browser.main("mediamtx")
