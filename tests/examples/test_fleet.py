# SPDX-License-Identifier: LGPL-2.1-or-later
"""fleet.py, with signing cameras on loopback."""

import contextlib
import json
import socket
import time

import harness
from authority import DAY, Authority
from harness import EXAMPLES, HERE, PYTHON

ODD = 'dock "7" \\ east'
SOUND = "audiotestsrc is-live=true samplesperbuffer=960 ! audio/x-raw,rate=48000"
SCRAPE = """
import json, sys, urllib.request
from prometheus_client.parser import text_string_to_metric_families as parse
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
text = opener.open(sys.argv[1]).read().decode()
print(json.dumps([sample[:3] for family in parse(text) for sample in family.samples]))
"""


def free_ports(count, kind):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket(type=kind)) for _ in range(count)]
        for one in sockets:
            one.bind(("127.0.0.1", 0))
        return [one.getsockname()[1] for one in sockets]


def keys(file):
    return f"key-file={file}.key certificate-file={file}.crt"


class FleetTest(harness.ExampleTest):
    def setUp(self):
        super().setUp()
        self.ca = Authority(self.folder)
        self.port, self.rtsp_port = free_ports(2, socket.SOCK_STREAM)

    def watch(self, text, *options, encoding="utf-8"):
        (self.folder / "cameras.txt").write_bytes(text.encode(encoding))
        usual = f"cameras.txt --ca ca.crt --crl crl.pem --port {self.port}"
        return self.start(EXAMPLES / "fleet.py", *usual.split(), *options)

    def scrape(self):
        """Maps each name and its labels' values, the camera first, to a value."""
        url = f"http://127.0.0.1:{self.port}/metrics"
        samples = json.loads(self.start(PYTHON, "-c", SCRAPE, url).finish())
        return {
            (name, labels.pop("camera", None), *labels.values()): value
            for name, labels, value in samples
        }

    def await_states(self, fleet, wanted):
        states = {}
        while any(states.get(name) != state for name, state in wanted.items()):
            name, state = fleet.expect(r"^(.*): ([a-z-]+)$").groups()
            states[name] = state

    def test_each_camera_has_its_state(self):
        expires = self.ca.issue("odd", ODD)
        for name in "stolen", "lapsed":
            self.ca.issue(name, name, days=-1 if name == "lapsed" else 90)
        senders = {ODD: "odd", "stolen": "stolen", "lapsed": "lapsed", "posing": "odd"}
        ports = dict(
            zip([*senders, "absent"], free_ports(5, socket.SOCK_DGRAM), strict=True)
        )
        cameras = self.launch(
            " ".join(
                f"{SOUND} ! opusenc ! rtpopuspay ! flowsign {keys(file)} "
                f"! udpsink host=127.0.0.1 port={ports[name]}"
                for name, file in senders.items()
            )
        )
        cameras.expect("has expired")
        lines = [f"{name}\tudp://127.0.0.1:{port} \r\n" for name, port in ports.items()]
        text = "# The site\r\n\r\n" + "".join(lines)
        fleet = self.watch(text, "--timeout", "2000", encoding="utf-8-sig")
        states = {
            ODD: "up",
            "stolen": "up",
            "lapsed": "expired",
            "posing": "wrong-name",
            "absent": "never-started",
        }
        self.await_states(fleet, states)
        before = self.scrape()
        self.ca.revoke("stolen")
        states["stolen"] = "revoked"
        self.await_states(fleet, {"stolen": "revoked"})

        after = self.scrape()
        self.assertEqual(
            {
                key[1]: key[2]
                for key in after
                if key[0] == "flowsig_state" and after[key]
            },
            states,
        )
        for name, state in states.items():
            self.assertEqual(after["flowsig_up", name], state == "up")
        verified = "flowsig_verified_total", ODD
        self.assertGreater(after[verified], before[verified])
        for name, drops in (ODD, False), ("stolen", True):
            key = "flowsig_dropped_total", name, "unknown-key"
            self.assertEqual(after[key] > before[key], drops)
        self.assertEqual(
            after["flowsig_certificate_expiry_timestamp_seconds", ODD], expires
        )
        self.assertAlmostEqual(
            after["flowsig_crl_expiry_timestamp_seconds", None],
            time.time() + 7 * DAY,
            delta=harness.LIFETIME_SECONDS,
        )
        with self.assertRaises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.2", self.port))

        (self.folder / "crl.pem").write_text("<html>404</html>")
        fleet.expect("Trusting nobody in")
        self.assertEqual(after["flowsig_files_usable", None], 1)
        self.assertEqual(self.scrape()["flowsig_files_usable", None], 0)

    def test_rtsp_cameras_come_and_go(self):
        expires = self.ca.issue("packets", "packets")
        self.ca.issue("frames", "frames")
        self.ca.issue("stolen", "stolen")
        self.ca.revoke("stolen")
        signers = {
            "packets": f"rtpopuspay ! flowsign name=pay0 {keys('packets')}",
            "frames": f"flowframesign {keys('frames')} ! rtpopuspay name=pay0",
            "stolen": f"rtpopuspay ! flowsign name=pay0 {keys('stolen')}",
        }
        url = f"rtsp://127.0.0.1:{self.rtsp_port}"
        fleet = self.watch("".join(f"{name} {url}/{name}\n" for name in signers))
        self.await_states(fleet, dict.fromkeys(signers, "never-started"))

        server = self.start(
            PYTHON,
            HERE / "signing_cameras.py",
            self.rtsp_port,
            *(f"/{name}={SOUND} ! opusenc ! {end}" for name, end in signers.items()),
        )
        self.await_states(fleet, {"packets": "up", "frames": "up", "stolen": "revoked"})
        self.assertGreater(self.scrape()["flowsig_verified_total", "frames"], 0)
        server.stop()
        self.await_states(fleet, {"packets": "lost", "frames": "lost"})
        key = "flowsig_certificate_expiry_timestamp_seconds", "packets"
        self.assertEqual(self.scrape()[key], expires)

    def test_mistakes_are_named(self):
        good = f"gate udp://127.0.0.1:{free_ports(1, socket.SOCK_DGRAM)[0]}\n"
        for text, options, words in (
            ("", (), "it has no camera"),
            (good + "yard\n", (), "line 2 is not NAME"),
            ("gate udp://127.0.0.1\n", (), "line 1 has no port"),
            (good + good, (), "line 2 repeats"),
            (good, ("--crl", "ca.crt"), "no certificate revocation list"),
        ):
            output = self.watch(text, *options, encoding="utf-16").finish(1)
            self.assertIn(words, output)
            self.assertNotIn("Traceback", output)
        with socket.create_server(("127.0.0.1", self.port)):
            self.assertIn("Cannot listen", self.watch(good).finish(1))


if __name__ == "__main__":
    if not harness.succeeds(PYTHON, "-c", "import prometheus_client"):
        harness.skip_all(f"needs prometheus_client for {PYTHON}")
    harness.main(["openssl"], ["opusenc", "rtspsrc"], ["Gst", "GstRtspServer"])
