# SPDX-License-Identifier: LGPL-2.1-or-later
"""flowsrc from launch lines, with real RTSP servers."""

import re
import shutil
import socket
import unittest

import harness
from harness import GROUP

FRAMES = 20
ENCODER = "x264enc tune=zerolatency speed-preset=ultrafast threads=1 key-int-max=10"
PICTURE = "videotestsrc is-live=true pattern=ball ! video/x-raw,format=I420"
VIDEO = f"{PICTURE} ! {ENCODER}"
SOUND = "audiotestsrc is-live=true"
FRAME_SIGNER = "flowframesign key-file=cam.key"
PAY = "rtph264pay mtu=300 config-interval=-1"
SIGNER = "flowsign key-file=cam.key"
PACKETS = f"{VIDEO} ! {PAY} ! {SIGNER}"
BOTH = f"{VIDEO} ! {FRAME_SIGNER} ! {PAY} ! {SIGNER}"
PICTURE_SIZE = 320 * 240 * 3 // 2
SCREEN = f"video/x-raw ! identity eos-after={FRAMES + 1} ! RECORDER"
REFUSAL = "WARNING.*GstFlowSrc:\\w+: (.*)"


class SourceTest(harness.ExampleTest):
    enter = ()

    def camera(self, *arguments):
        script = harness.HERE / "any_camera.py"
        camera = self.start(*self.enter, harness.PYTHON, script, *arguments)
        return camera.expect(r"^127\.0\.0\.1:.*")[0]

    def receive(self, uri, rest=f"! decodebin ! {SCREEN}", key="cam.pub", flags="-m"):
        return self.record(flags, "flowsrc", f"uri={uri}", f"key-file={key}", rest=rest)

    def record(self, *words, rest):
        """RECORDER in the rest of the line stands for a sink with a new file."""
        file = self.folder / f"pictures{len(list(self.folder.iterdir()))}"
        file.touch()
        sink = f"filesink location={file.name} buffer-mode=unbuffered"
        player = self.start(
            *(*self.enter, "gst-launch-1.0", "--no-position", *words),
            *rest.replace("RECORDER", sink).split(),
        )
        player.file = file
        return player

    def originals(self):
        if not hasattr(SourceTest, "decoded"):
            source = VIDEO.replace("is-live=true", "num-buffers=300")
            decoder = self.record(rest=f"{source} ! avdec_h264 ! RECORDER")
            decoder.finish()
            SourceTest.decoded = decoder.file.read_bytes()
        return SourceTest.decoded

    def assert_plays(self, player, proofs):
        """A run of the camera's pictures, with none missing."""
        output = player.finish()
        pictures, originals = player.file.read_bytes(), self.originals()
        self.assertEqual(len(pictures), FRAMES * PICTURE_SIZE)
        starts = range(0, len(originals), PICTURE_SIZE)
        self.assertTrue(any(originals.startswith(pictures, at) for at in starts))
        self.assertRegex(
            output, rf"flowsig-authentic, .*{self.fingerprint}.*\(string\){proofs};"
        )
        return output

    def assert_plays_quietly(self, player, proofs):
        self.assertNotIn("WARNING", self.assert_plays(player, proofs))


class CameraTest(SourceTest):
    def test_all_genuine_video_plays_when_a_forger_races_each_packet(self):
        camera = self.camera(PACKETS, "--forger")
        for scheme in ("rtspu", "rtspt"):
            with self.subTest(scheme):
                player = self.receive(f"{scheme}://{camera}")
                output = self.assert_plays(player, "packets")
                self.assertIn("bad signature", output)

    def test_other_extension_ids_trailers_and_low_overhead_modes(self):
        for options in ("extension-id=5", "carriage=trailer", "chaining=saida"):
            with self.subTest(options):
                camera = self.camera(f"{PACKETS} {options}")
                self.assert_plays_quietly(self.receive(f"rtspt://{camera}"), "packets")

    def test_a_certificate_in_the_stream(self):
        issuer = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:false"
        for line in (
            "-x509 -newkey rsa:2048 -nodes -subj /CN=ca -keyout ca.key -out ca.crt",
            f"-key cam.key -subj /CN=door {issuer} -out cam.crt",
        ):
            self.start("openssl", "req", *line.split()).finish()
        certified = "certificate-file=cam.crt"
        for proofs, track in {
            "packets": f"{PACKETS} {certified}",
            "frames": f"{VIDEO} ! {FRAME_SIGNER} {certified} ! {PAY}",
        }.items():
            with self.subTest(proofs):
                player = self.record(
                    *("-m", "flowsrc", f"uri=rtsp://{self.camera(track)}"),
                    rest=f"ca-file=ca.crt expected-name=door ! decodebin ! {SCREEN}",
                )
                self.assert_plays_quietly(player, proofs)

    def test_frame_proofs(self):
        camera = self.camera(f"{VIDEO} ! {FRAME_SIGNER} ! {PAY}")
        self.assert_plays_quietly(self.receive(f"rtsp://{camera}"), "frames")

    def test_with_both_proofs_a_forger_costs_nothing(self):
        camera = self.camera(BOTH, "--forger")
        self.assert_plays(self.receive(f"rtsp://{camera}"), "packets")

    def test_video_and_sound_go_to_depayloaders_or_into_a_muxer(self):
        sound = f"{SOUND} ! avenc_aac ! {FRAME_SIGNER} ! rtpmp4gpay"
        uri = "rtsp://" + self.camera(PACKETS, sound)
        player = self.receive(
            uri,
            f"name=s s. ! rtpmp4gdepay ! avdec_aac ! identity eos-after=20 ! fakesink "
            f"s. ! queue ! rtph264depay ! avdec_h264 ! {SCREEN}",
        )
        self.assertIn("(string)frames;", self.assert_plays(player, "packets"))

        self.receive(
            uri,
            "name=s mp4mux name=m ! filesink location=clip.mp4 "
            "s. ! h264parse ! identity eos-after=21 ! queue ! m.video_0 "
            "s. ! identity eos-after=31 ! queue ! m.audio_0",
        ).finish()
        probe = "-v error -count_packets -show_entries stream=nb_read_packets -of csv"
        counts = self.start(
            "ffprobe", "-ignore_editlist", "1", *probe.split(), "clip.mp4"
        ).finish()
        self.assertCountEqual(re.findall(r"stream,(\d+)", counts), ["20", "30"])

    def test_an_unsigned_track_gets_no_pad_and_a_warning(self):
        tracks = (f"{SOUND} ! alawenc ! rtppcmapay", f"{SOUND} ! opusenc ! rtpopuspay")
        player = self.receive(
            "rtsp://" + self.camera(PACKETS, *tracks),
            "name=s s. ! video/x-h264 ! fakesink "
            "s. ! filesink location=other buffer-mode=unbuffered async=false",
        )
        warnings = sorted(player.expect(REFUSAL)[1] for _ in tracks)
        for number, warning in enumerate(warnings, 1):
            self.assertRegex(warning, f"^Track {number} is unsigned.*flowframesign")
        self.assertEqual(player.stop().count("flowsig-authentic"), 1)
        self.assertEqual((self.folder / "other").read_bytes(), b"")

    def test_the_wrong_key_is_named_for_either_kind_of_proof(self):
        self.keygen("other")
        tracks = {"Packets": PACKETS, "Frames": f"{VIDEO} ! {FRAME_SIGNER} ! {PAY}"}
        players = {
            noun: self.receive("rtsp://" + self.camera(track), key="other.pub")
            for noun, track in tracks.items()
        }
        for noun, player in players.items():
            self.assertRegex(player.expect(REFUSAL)[1], f"^{noun}.*an unknown key")
            if "flowsig-not-started" not in player.output:
                player.expect("flowsig-not-started")
            self.assertIn("not-started, reason=(string)unknown-key", player.stop())
            self.assertEqual(player.file.read_bytes(), b"")

    def test_no_message_shows_a_password(self):
        camera = self.camera(PACKETS, "--login", "admin", "s3cret@/%")
        player = self.receive(
            f"rtsp://admin:s3cret@%2F%25@{camera}?token=s3cret", flags="-mv"
        )
        self.assertNotIn("s3cret", self.assert_plays(player, "packets"))

        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        for uri, cause in {
            f"rtsp://admin:s3cret@{camera}": "Unauthorized",
            f"rtsp://admin:s3cret@127.0.0.1:{closed.getsockname()[1]}/": "connect",
            f"rtsp://admin:s3cret/@{camera}": "%2F",
            f"rtspx://admin:s3cret@{camera}": "rtsp://HOST",
            f"http://admin:s3cret@{camera}": "must start with rtsp://",
            f"admin:s3cret@{camera}": "lacks rtsp://",
        }.items():
            with self.subTest(uri):
                player = self.receive(uri, flags="-mv")
                player.expect(cause)
                self.assertNotIn("s3cret", player.stop())

    def test_srtp_over_tls(self):
        request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=camera -keyout - -out -"
        pem = self.start("openssl", *request.split()).finish()
        (self.folder / "tls.pem").write_text(pem)
        uri = "rtsps://" + self.camera(PACKETS, "--srtp", "--tls", "tls.pem")
        self.receive(uri).expect("ERROR")
        rest = f"source::tls-validation-flags=0 ! decodebin ! {SCREEN}"
        self.assert_plays_quietly(self.receive(uri, rest), "packets")

    def test_a_pad_that_nothing_takes_is_an_error(self):
        player = self.receive("rtsp://" + self.camera(PACKETS), "! alawdec ! fakesink")
        self.assertIn("None of flowsrc's pads is linked", player.finish(1))

    def test_restarts(self):
        script = harness.HERE / "restarting_source.py"
        uris = ["rtsp://" + self.camera(track) for track in (PACKETS, BOTH)]
        output = self.start(harness.PYTHON, script, uris[0], *uris).finish()
        self.assertEqual(output, "stream_0 0\n" * 3)

    def test_a_track_with_two_ssrcs_restarts_and_ends(self):
        # rtspsrc drops any packet whose number lies before the camera's first.
        camera = self.camera(f"{VIDEO} ! {PAY} ssrc=1 seqnum-offset=1 ! {SIGNER}")
        other = f"{VIDEO} ! {PAY} ssrc=2 seqnum-offset=1 ! {SIGNER}"
        script = harness.HERE / "crowded_source.py"
        output = self.start(harness.PYTHON, script, f"rtspu://{camera}", other).finish()
        self.assertEqual(output, "1 2 eos\n" * 2)


@unittest.skipUnless(harness.succeeds(*harness.NEW_NETWORK, "ip", "link"), "no network")
class PrivateNetworkTest(SourceTest, harness.NetworkTest):
    def setUp(self):
        super().setUp()
        self.enter = self.switch
        self.configure(self.switch, "ip link set lo up")

    @unittest.skipUnless(shutil.which("mediamtx"), "needs mediamtx")
    def test_through_mediamtx(self):
        tracks = {
            "frames": f"{VIDEO} ! {FRAME_SIGNER} ! {PAY}",
            "both": BOTH,
            "packets": PACKETS,
        }
        paths = "".join(
            f"  {name}:\n    source: rtsp://{self.camera(track)}\n    sourceOnDemand: yes\n"
            for name, track in tracks.items()
        )
        (self.folder / "mediamtx.yml").write_text(f"webrtc: false\npaths:\n{paths}")
        self.start(*self.enter, "mediamtx").expect(r"\[SRT\] listener opened")

        server = "127.0.0.1:8554"
        refused = self.receive(f"rtsp://{server}/packets")
        self.assert_plays_quietly(self.receive(f"rtspt://{server}/frames"), "frames")
        self.assert_plays_quietly(self.receive(f"rtspu://{server}/both"), "frames")
        self.assertRegex(refused.expect(REFUSAL)[1], "flowframesign|frame proofs")
        self.assertEqual(refused.file.read_bytes(), b"")

    def test_two_receivers_of_a_multicast_sdp_file(self):
        sdp = self.folder / "my stream.sdp"
        sdp.write_text(
            f"v=0\nc=IN IP4 {GROUP}/1\nm=video 5004 RTP/AVP 96\na=rtpmap:96 H264/90000\n"
        )
        sender, self.enter = self.plug_in(1), self.plug_in(2)
        line = f"gst-launch-1.0 {PACKETS} ! udpsink host={GROUP} port=5004"
        players = [self.receive(uri) for uri in (sdp.as_uri(), sdp)]
        for player in players:
            player.expect("New clock")
        self.start(*sender, *line.split())
        for player in players:
            self.assert_plays_quietly(player, "packets")


if __name__ == "__main__":
    harness.main(
        commands=["ffprobe", "openssl"],
        elements=["rtspsrc", "x264enc", "avdec_h264", "srtpdec"],
        typelibs=["GstRtspServer"],
    )
