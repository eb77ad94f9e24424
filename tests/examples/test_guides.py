# SPDX-License-Identifier: LGPL-2.1-or-later
"""The README and the guides do what they say. The browser's is in tests/web."""

import re
import shutil
import unittest

import harness
from guide import GuideTest
from harness import EXAMPLES, NetworkTest

ROOT = EXAMPLES.parent
SOUND = "audiotestsrc is-live=true ! opusenc"
SNOW = (
    "pattern=snow ! video/x-raw,format=I420,width=320,height=240"
    " ! x264enc tune=zerolatency speed-preset=ultrafast key-int-max=30"
)
SIGN = "flowsign key-file=cam.key"
VERIFY = "flowverify key-file=cam.pub"
TWCC = "http://www.ietf.org/id/draft-holmer-rmcat-transport-wide-cc-extensions-01"
NTP_64 = "urn:ietf:params:rtp-hdrext:ntp-64"
# A payloader's mtu leaves these two out.
EXTENSION_BYTES = 4 + 3 + 9


class LocalTest(GuideTest, NetworkTest):
    def setUp(self):
        super().setUp()
        self.configure(self.switch, "ip link set lo up")

    def launch(self, line):
        return self.shell(f"gst-launch-1.0 {line}")

    def make_certificate(self):
        self.shell(
            "flowsig keygen cam; flowsig keygen ca\n"
            "openssl req -x509 -key ca.key -subj /CN=CA -out ca.crt\n"
            "openssl req -new -key cam.key -subj /CN=gate.cams.example"
            " | openssl x509 -req -CA ca.crt -CAkey ca.key -out cam.crt"
        ).finish()


class Guides(LocalTest):
    def test_readme(self):
        self.follow("README.md")
        # .ci/run has stages for these.
        self.assertIn("scripts/demo", self.take("sh"))
        self.says(self.type("clip.mp4")).finish()
        self.done()

    def test_camera(self):
        self.follow("docs/guides/camera.md")
        self.says(self.type("flowsig keygen cam")).finish()
        camera = self.type("key-file=cam.key")
        player = self.plays(self.type("cam.sdp"))
        impostor = self.type("impostor")
        self.plays(self.says(player)).stop()
        self.plays(self.type("udpsrc")).stop()
        self.assertNotIn("WARNING", camera.stop())
        impostor.stop()

        signer = self.type("sign-stream.py")
        self.shell("until ss -Hltn | grep -q :1935; do sleep 0.1; done").finish()
        self.type("ffmpeg")
        self.says(signer)
        self.assertNotIn("WARNING", self.plays(self.type("flowsrc")).stop())
        self.says(self.type("verify-for-player.py"))
        player = "ffmpeg -v error -i tcp://127.0.0.1:9000 -an -frames:v 5 -f framemd5 -"
        self.shell(player).expect(r"^0,.* [0-9a-f]{32}$")
        self.done()

    def test_clip(self):
        self.follow("docs/guides/clip.md")
        self.says(self.type("location=recording.mp4")).finish()
        self.says(self.type("flowsig extract")).finish()
        self.says(self.type("--html")).finish()
        self.assertRegex((self.folder / "report.html").read_text(), "(?i)all 91 frames")
        self.assertEqual(len(self.pictures(self.type("qtdemux").finish())), 91)
        self.says(self.type("edited.mp4")).finish(1)

        self.type("udpsink").expect("PLAYING")
        self.says(self.type("dumpcap")).finish()
        line = "filesrc location=call.mp4 ! qtdemux ! avdec_h264 ! checksumsink"
        self.plays(self.launch(line), 10)
        self.done()

    def test_fleet(self):
        def fingerprint(output):
            return re.search("Fingerprint: (.*)", output)[1]

        self.follow("docs/guides/fleet.md")
        self.type("ca.cnf").finish()
        first = fingerprint(self.says(self.type("keygen gate")).finish())
        camera = self.type("udpsink")
        receiver = self.says(self.type("udpsrc"))
        self.assertIn(first, receiver.output)

        second = fingerprint(self.type("keygen next").finish())
        self.assertIn(second, self.says(receiver).output)
        self.assertNotRegex(receiver.output.split(first)[1], "WARNING|flowsig-lost")

        self.type("-revoke").finish()
        self.says(receiver).stop()

        self.says(self.type("fleet.py"))
        self.says(self.type("curl")).finish()
        self.assertNotIn("WARNING", camera.stop())
        self.done()


class Symptoms(LocalTest):
    def provoke(self, line):
        self.says(self.launch(f"{line} ! fakesink async=false")).stop()

    @unittest.skipUnless(shutil.which("mediamtx"), "needs mediamtx")
    def test_each_symptom(self):
        self.follow("docs/guides/troubleshooting.md")
        self.make_certificate()
        packets = f"{SOUND} ! rtpopuspay"
        sender = self.launch(f"{packets} ! {SIGN} ! udpsink host=127.0.0.1 port=5004")
        probe = self.says(self.type("udpsrc"))
        sender.stop()
        probe.stop()

        unset = (
            "env -u GST_PLUGIN_PATH -u GST_PLUGIN_PATH_1_0 GST_REGISTRY_1_0=registry"
        )
        line = "GST_PLUGIN_SYSTEM_PATH_1_0= gst-launch-1.0 flowverify"
        self.says(self.shell(f"{unset} {line}")).finish(1)
        self.says(self.shell(probe.script)).stop()
        self.provoke(f"{packets} ! flowsign key-file=ca.key ! {VERIFY}")
        self.provoke(
            f"{packets} ! {SIGN} certificate-file=cam.crt"
            " ! flowverify ca-file=ca.crt expected-name=yard.cams.example"
        )
        self.provoke(
            f"{packets} ! {SIGN} ! identity sleep-time=50000 ! {VERIFY} max-age=10"
        )
        self.provoke(f"{packets} ! {VERIFY}")
        self.provoke(f"{packets} ! {SIGN} context=gate ! {VERIFY}")
        self.provoke(f"{SOUND} ! flowframeverify key-file=cam.pub")
        self.check_mediamtx()
        self.done()

    def check_mediamtx(self):
        (self.folder / "mediamtx.yml").write_text("paths:\n  all_others:\n")
        server = self.shell("mediamtx")
        server.expect(r"\[RTSP\] listener opened")

        def publish(path, settings):
            sender = self.launch(
                f"videotestsrc is-live=true {SNOW} ! flowframesign key-file=cam.key"
                f" ! rtph264pay config-interval=1 {settings} ! rtspclientsink"
                f" location=rtsp://127.0.0.1:8554/{path} sink_0::payloader='{SIGN}'"
            )
            server.expect(f"is publishing to path '{path}'")
            return sender, self.launch(
                f"flowsrc uri=rtsp://127.0.0.1:8554/{path} key-file=cam.pub"
                " ! decodebin ! checksumsink"
            )

        sender, starved = publish("large", "")
        self.says(sender)
        self.says(server)
        server.expect("is reading from path 'large'")
        self.plays(publish("small", "mtu=1000")[1])
        self.assertEqual(self.pictures(starved.stop()), [])

    def test_the_player_has_those_words(self):
        page = (ROOT / "docs/guides/troubleshooting.md").read_text("utf-8")
        rows = re.findall(r"^\| (.*?)\. \|", page.split("| It says |")[1], re.MULTILINE)
        source = "".join(f.read_text("utf-8") for f in ROOT.glob("web/src/live/*.ts"))
        self.assertTrue(rows)
        for words in rows:
            self.assertIn(words.lower(), source.replace("${status}", "400").lower())

    def test_every_mtu_holds_for_the_largest_proofs(self):
        def sign(settings):
            return self.launch(
                f"videotestsrc num-buffers=30 {SNOW} pass=quant quantizer=1"
                f" ! rtph264pay {settings}"
                f" ! application/x-rtp,extmap-1={TWCC},extmap-2={NTP_64}"
                f" ! {SIGN} hash-size=32 certificate-file=cam.crt ! fakesink"
            ).finish()

        self.make_certificate()
        # That is max-packet-size less max-overhead.
        most = int(re.search(r"Set mtu=(\d+)", sign(""))[1])
        pages = [ROOT / "README.md", *ROOT.glob("docs/guides/*.md")]
        text = "".join(page.read_text("utf-8") for page in pages)
        sizes = set(re.findall(r"(?<!default to `)mtu=(\d+)", text))
        self.assertTrue(sizes)
        for size in sizes:
            self.assertLessEqual(int(size) + EXTENSION_BYTES, most)
            self.assertNotIn("WARNING", sign(f"mtu={size}"))


if __name__ == "__main__":
    harness.require_namespaces("true")
    if not harness.succeeds("/usr/bin/python3", "-c", "import prometheus_client"):
        harness.skip_all("needs prometheus_client for /usr/bin/python3")
    harness.main(
        commands=["curl", "dumpcap", "ffmpeg", "nsenter", "openssl", "ss"],
        elements=["avdec_h264", "checksumsink", "rtspclientsink", "x264enc"],
        typelibs=["GstRtspServer"],
    )
