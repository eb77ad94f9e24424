# SPDX-License-Identifier: LGPL-2.1-or-later
"""Live streams into Chromium: through a real MediaMTX, and from webrtcbin."""

import shutil
import subprocess
import unittest
from pathlib import Path

import browser
from selenium.webdriver.support.wait import WebDriverWait

# isort: split
from clips import flowsig, run
from feed import Feed, PeerFeed

SETTINGS = """
rtsp: false
rtmp: false
hls: false
srt: false
readTimeout: 100s
webrtcAddress: 127.0.0.1:8889
paths:
  cam:
    source: udp+rtp://127.0.0.1:5004
    rtpSDP: |
      v=0
      o=- 0 0 IN IP4 127.0.0.1
      s=cam
      c=IN IP4 127.0.0.1
      t=0 0
      m=video 5004 RTP/AVP 96
      a=rtpmap:96 H264/90000
      a=fmtp:96 packetization-mode=1
      m=audio 5004 RTP/AVP 97
      a=rtpmap:97 opus/48000/2
"""
WHEP = "http://127.0.0.1:8889/cam/whep"
REFUSALS = [
    "unsigned",
    "malformed",
    "unknown-key",
    "bad-signature",
    "stale",
    "replayed",
]
ATTACKS = {
    "forged": "unknown-key",
    "unsigned": "unsigned",
    "altered": "bad-signature",
    "replayed": "replayed",
}


def setUpModule():
    flowsig("keygen forger")
    shutil.copy(browser.ROOT / "web/tests/watch.js", ".")
    Path("mediamtx.yml").write_text(SETTINGS)


class LiveTest(unittest.TestCase):
    def setUp(self):
        self.page = browser.shared()
        self.page.get(browser.serve())
        self.page.run("await import('/watch.js')")
        self.addCleanup(self.page.get, "about:blank")
        self.key = Path("cam.pub").read_text()

    def await_more(self, expression, count):
        before = self.page.run(f"return {expression} ?? 0")
        self.page.wait(f"{expression} >= {before + count}")

    def assert_only_verified_frames_decode(self):
        decoded = self.page.run("return (await getInbound('video')).framesDecoded ?? 0")
        # The page hears of a frame a moment after its decoder may have.
        self.page.wait(f"gate.stats.video.passed >= {decoded}", 5)
        self.assertEqual(self.page.run("return shown.forged"), 0)

    def assert_every_frame_verifies(self, *kinds):
        self.await_more("shown.genuine", 60)
        stats = self.page.run("return gate.stats")
        for kind in kinds:
            self.assertGreater(stats[kind]["passed"], 50, stats)
            self.assertEqual([stats[kind][name] for name in REFUSALS], [0] * 6, stats)
        self.assert_only_verified_frames_decode()

    def attack(self, mode, *kinds):
        """While it lasts, nothing passes, and so a decoder that goes on shows."""
        self.feed.mode = mode
        for kind in kinds:
            self.await_more(f"gate.stats.{kind}['{ATTACKS[mode]}']", 5)
        passed = self.page.run(
            "return [gate.stats.video.passed, gate.stats.audio.passed]"
        )
        self.await_more(f"gate.stats.video['{ATTACKS[mode]}']", 35)
        self.assert_only_verified_frames_decode()
        self.assertEqual(
            self.page.run("return [gate.stats.video.passed, gate.stats.audio.passed]"),
            passed,
        )

    def recover(self):
        self.feed.mode = "genuine"
        self.await_more("shown.genuine", 20)
        self.assert_only_verified_frames_decode()


@unittest.skipUnless(shutil.which("mediamtx"), "needs mediamtx")
class Player(LiveTest):
    def start_server(self):
        self.server = subprocess.Popen(
            ["timeout", "200", "mediamtx"], stdout=subprocess.DEVNULL
        )
        self.addCleanup(self.server.wait)
        self.addCleanup(self.server.terminate)

    def play(self, signing="", codecs=("h264", "opus"), **attributes):
        self.start_server()
        self.feed = Feed(
            codecs,
            "udpsink host=127.0.0.1 port=5004 sync=false async=false",
            signing=signing,
        )
        self.addCleanup(self.feed.stop)
        self.page.run("await addPlayer(given[0])", {"src": WHEP} | attributes)

    def await_state(self, state, words=""):
        self.page.wait(
            f"player.status.state === '{state}' && player.status.message.includes('{words}')"
        )

    def test_h264_and_opus_verify_and_forgeries_do_not(self):
        self.play(keys=self.key)
        self.assert_every_frame_verifies("video", "audio")
        self.await_state("verified", "Signed by key")
        self.assertNotRegex(
            " ".join(self.page.run("return listExtensions()")), "orientation|color"
        )
        self.assertLess(abs(self.page.run("return player.status.age")), 30000)
        self.page.run("player.shadowRoot.querySelector('button').click()")
        self.page.wait("(await getInbound('audio')).totalAudioEnergy > 0")

        for mode, words in (
            ("forged", "does not trust"),
            ("unsigned", "not signed"),
            ("altered", "changed"),
            ("replayed", "sent before"),
        ):
            with self.subTest(mode):
                self.attack(mode, "video", "audio")
                self.await_state("refused", words)
                self.recover()
                self.await_state("verified")
        self.feed.mode = "nothing"
        self.await_state("frozen")

    def test_a_camera_without_sound_plays(self):
        Path("mediamtx.yml").write_text(SETTINGS[: SETTINGS.index("      m=audio")])
        self.addCleanup(Path("mediamtx.yml").write_text, SETTINGS)
        self.play(codecs=["h264"], keys=self.key)
        self.assert_every_frame_verifies("video")
        self.await_state("verified", "Signed by key")
        self.assertNotIn("sound", self.page.run("return player.status.message"))

    def test_hanging_up_does_not_open_a_replay(self):
        self.play(keys=self.key)
        self.await_more("shown.genuine", 45)
        self.attack("replayed", "video")
        passed = self.page.run("return gate.stats.video.passed")
        self.server.terminate()
        self.server.wait()
        self.await_state("frozen")
        self.start_server()
        self.await_more("gate.stats.video.replayed", 60)
        self.assertEqual(self.page.run("return gate.stats.video.passed"), passed)
        self.recover()

    def test_a_certificate_names_the_camera_as_text(self):
        for line in (
            "req -x509 -newkey ec -pkeyopt group:P-256 -nodes -keyout ca.key -out ca.crt -subj /CN=CA",
            "req -new -key cam.key -subj /CN=<i>gate -out cam.csr",
            "x509 -req -in cam.csr -CA ca.crt -CAkey ca.key -out cam.crt",
        ):
            run("openssl", *line.split())
        self.play(
            "certificate-file=cam.crt",
            ca=Path("ca.crt").read_text(),
            **{"expected-name": "<i>gate"},
        )
        self.await_state("verified", "Signed by <i>gate")
        self.assertIsNone(self.page.run("return player.shadowRoot.querySelector('i')"))
        self.page.run("player.setAttribute('expected-name', 'door')")
        self.await_state("refused", "the expected name")

    def test_a_silent_server_is_asked_again(self):
        self.play(keys=self.key)
        self.await_more("shown.genuine", 10)
        self.feed.mode = "nothing"
        self.await_state("frozen", "sends nothing")
        self.recover()

    def test_an_old_stream_is_refused(self):
        self.play("period=500", keys=self.key, context="other")
        self.await_state("refused", "another context")
        self.page.run(
            "player.removeAttribute('context'); player.setAttribute('max-age', '1')"
        )
        self.await_state("refused", "old recording")

    def test_it_says_why_it_cannot_verify(self):
        self.page.run("await addPlayer({})")
        self.await_state("failed", "WHEP address")
        for name, value, words in (
            ("src", WHEP, "Nobody is trusted"),
            ("keys", Path("cam.key").read_text(), "private key"),
            ("keys", "https://127.0.0.1/cam.pub", "holds no public key"),
        ):
            self.page.run("player.setAttribute(...given)", name, value)
            self.await_state("failed", words)
        self.page.run("player.setAttribute('keys', given[0])", self.key)
        self.await_state("connecting", "cannot be reached")
        self.page.run(
            "delete window.RTCRtpScriptTransform; player.setAttribute('context', '')"
        )
        self.await_state("failed", "This browser cannot verify")


class OwnConnection(LiveTest):
    def connect(self, extension="", codec="vp8", **mistakes):
        self.feed = PeerFeed(codec, extension)
        self.addCleanup(self.feed.stop)
        waiting = WebDriverWait(self.feed, browser.PATIENCE_SECONDS, 0.05)
        waiting.until(PeerFeed.is_ready)
        self.feed.begin_offer()
        offer = waiting.until(PeerFeed.get_offer)
        if answer := self.page.run(
            "return answer(...given)", self.key, offer, mistakes
        ):
            self.feed.take_answer(answer)

    def test_vp8_verifies_and_forgeries_do_not(self):
        self.connect()
        self.assert_every_frame_verifies("video")
        for mode in ATTACKS:
            with self.subTest(mode):
                self.attack(mode, "video")
                self.recover()

    def test_frames_that_overtake_others_are_no_replay(self):
        self.connect()
        self.await_more("shown.genuine", 10)
        network = self.feed.pipeline.get_by_name("network")
        for name, value in (
            ("min-delay", 50),
            ("max-delay", 80),
            ("delay-probability", 0.1),
        ):
            network.set_property(name, value)
        self.await_more("gate.stats.video.authentic", 150)
        stats = self.page.run("return gate.stats.video")
        # Only those that a key frame overtakes are lost.
        self.assertGreater(stats["passed"], 0.9 * stats["authentic"], stats)
        self.assertLess(stats["replayed"], 8, stats)

    def test_a_connection_that_goes_round_the_gate_plays_nothing(self):
        self.connect(isProtectedLate=True)
        self.feed.mode = "unsigned"
        self.page.wait("(await getInbound('video')).framesDecoded > 0")
        self.page.run("protect()")
        self.assertIn("did not pass the verifier", self.page.wait("window.failure"))
        self.assertEqual(
            self.page.run(
                "return [shown.genuine, shown.forged, gate.stream.getTracks().length]"
            ),
            [0, 0, 0],
        )

    def test_a_second_ssrc_is_verified_too(self):
        for codec, kind, count in (
            ("opus", "audio", "jitterBufferEmittedCount / 960"),
            ("vp8", "video", "framesDecoded"),
        ):
            with self.subTest(codec):
                self.connect(codec=codec)
                self.await_more(f"gate.stats.{kind}.passed", 10)
                self.feed.mode, self.feed.has_second = "nothing", True
                stats = f"gate.stats.{kind}"
                self.page.wait(f"{stats}.unsigned > {stats}.passed + 100")
                # Chromium gives genuine sound that is on its way to the newest decoder.
                decoded = f"(await getInbound('{kind}', 2)).{count}"
                self.assertTrue(self.page.run(f"return {decoded} <= {stats}.passed"))
                self.feed.mode, self.feed.has_second = "genuine", False
                self.await_more(f"gate.stats.{kind}.passed", 30)
                self.assertEqual(
                    self.page.run("return [shown.forged, window.failure]"), [0, None]
                )

    def test_only_key_frames_pass_while_the_browser_loses_them(self):
        self.connect()
        self.await_more("shown.genuine", 10)
        self.page.run("hideKeyFrames(true)")
        self.await_more("gate.stats.video.authentic - gate.stats.video.passed", 25)
        self.page.run("hideKeyFrames(false)")
        self.await_more("shown.genuine", 60)

    def test_taking_the_transform_away_closes_the_gate(self):
        self.connect()
        self.await_more("shown.genuine", 10)
        self.page.run("unprotect()")
        self.assertIn("did not pass the verifier", self.page.wait("window.failure"))
        self.assertEqual(self.page.run("return gate.stream.getTracks().length"), 0)

    def test_a_server_cannot_turn_the_picture(self):
        self.connect(",extmap-4=urn:3gpp:video-orientation", isUncleaned=True)
        self.assertIn("Gate.clean()", self.page.wait("window.failure"))
        self.assertEqual(self.page.run("return shown.genuine"), 0)
        self.connect(",extmap-4=urn:3gpp:video-orientation")
        self.await_more("shown.genuine", 10)
        self.assertEqual(self.page.run("return listExtensions()"), [])


if __name__ == "__main__":
    browser.main("openssl")
