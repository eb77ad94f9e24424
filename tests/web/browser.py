# SPDX-License-Identifier: LGPL-2.1-or-later
"""Real Chromium, on a network of its own that has no way out."""

import functools
import http.server
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

from selenium import webdriver
from selenium.common import TimeoutException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.wait import WebDriverWait

ROOT = Path(__file__).resolve().parent.parent.parent
sys.path += [str(ROOT / "tests" / name) for name in ("frames", "independent")]

BUILT = Path(os.environ["FLOWSIG_WEB"]).resolve()
PAGE = (BUILT / "verify.html").as_uri()
PATIENCE_SECONDS = int(os.environ.get("FLOWSIG_TEST_PATIENCE", "60"))
EXIT_SKIPPED = 77
NEW_NETWORK = ("unshare", "--map-root-user", "--net")
# Browsers offer no candidates on loopback, and then do not connect.
NETWORK = (
    "ip link set lo up && ip link add eth0 type veth peer name eth1"
    " && ip address add 192.0.2.1/24 dev eth0 && ip link set eth0 up"
    " && ip link set eth1 up && ip route add default dev eth0"
)
FLAGS = (
    "--headless --disable-gpu --disable-dev-shm-usage --no-first-run"
    " --disable-background-networking --disable-component-update --disable-sync"
    " --no-proxy-server --autoplay-policy=no-user-gesture-required --window-size=900,1100"
)


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.add_experimental_option(
            "prefs", {"download.default_directory": os.getcwd()}
        )
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        super().__init__(service=Service(shutil.which("chromedriver")), options=options)
        self.set_script_timeout(10 * PATIENCE_SECONDS)

    def run(self, body, *arguments):
        """Runs the body of an async function, which has `given`."""
        return self.execute_script(
            f"return (async (given) => {{ {body} }})([...arguments])", *arguments
        )

    def wait(self, expression, seconds=PATIENCE_SECONDS):
        """Returns its first true value."""
        try:
            return WebDriverWait(self, seconds, 0.05).until(
                lambda _: self.run(f"return {expression}")
            )
        except TimeoutException:
            shown = self.run("return [document.body.innerText, window.describe?.()]")
            raise AssertionError(
                f"never {expression}: {shown} {self.get_log('browser')}"
            ) from None

    def find(self, selector):
        return self.find_element("css selector", selector)

    def check(self, clip, *keys, **settings):
        """Gives the file page its inputs, and returns the verdict's text or the message."""
        if self.current_url != PAGE:
            self.get(PAGE)
        self.run(
            "for (const input of document.querySelectorAll('#inputs input')) input.value = input.checked = ''"
        )
        for name, value in settings.items():
            self.run(
                "document.getElementById(given[0])[given[1] === true ? 'checked' : 'value'] = given[1]",
                name,
                value,
            )
        self.find("#keys").send_keys("\n".join(map(os.path.abspath, keys)))
        self.find("#clip").send_keys(os.path.abspath(clip))
        return self.wait(
            "document.querySelector('.verdict, #status.trouble')?.innerText"
        )

    def press(self, label):
        self.find_element("xpath", f"//button[.='{label}']").click()

    def get_report(self):
        """What the page would save as JSON."""
        return self.run("""
            const { createObjectURL } = URL, { click } = HTMLAnchorElement.prototype;
            let saved;
            URL.createObjectURL = (blob) => (saved = blob, "");
            HTMLAnchorElement.prototype.click = () => {};
            document.querySelectorAll(".actions button")[1].click();
            [URL.createObjectURL, HTMLAnchorElement.prototype.click] = [createObjectURL, click];
            return JSON.parse(await saved.text());""")


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@functools.cache
def serve():
    """Serves the present folder, with the library and an empty page, and returns its address."""
    for name in ("index.js", "player.js"):
        shutil.copy(BUILT / name, name)
    Path("index.html").write_text("<!doctype html><title>Test</title><body>")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), QuietHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/"


@functools.cache
def shared():
    return Browser()


def enter_network(*commands):
    """Runs the calling file again, in a new network."""
    if "FLOWSIG_TEST_NETWORK" in os.environ:
        return
    needed = ("chromium", "chromedriver", "unshare", "ip", "ffmpeg", *commands)
    missing = [name for name in needed if not shutil.which(name)]
    if (
        missing
        or subprocess.run([*NEW_NETWORK, "sh", "-c", NETWORK], check=False).returncode
    ):
        print("Skipped: needs", ", ".join(missing) or "the right to make namespaces")
        sys.exit(EXIT_SKIPPED)
    environment = {
        k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")
    }
    again = (
        "sh",
        "-c",
        f'{NETWORK} && exec "$@"',
        "sh",
        sys.executable,
        "-B",
        *sys.argv,
    )
    os.execvpe(
        "unshare", [*NEW_NETWORK, *again], environment | {"FLOWSIG_TEST_NETWORK": ""}
    )


def main(*commands):
    """Runs the calling file's tests in a new folder that has cam.key and cam.pub."""
    enter_network(*commands)
    command = os.path.abspath(os.environ["FLOWSIG_COMMAND"])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.umask(0o077)
        subprocess.run([command, "keygen", "cam"], check=True, capture_output=True)
        try:
            outcome = unittest.main(exit=False).result
        finally:
            if shared.cache_info().currsize:
                shared().quit()
        os.chdir("/")
    sys.exit(not outcome.wasSuccessful())
