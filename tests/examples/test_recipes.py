# SPDX-License-Identifier: LGPL-2.1-or-later
"""sign-stream.py and verify-for-player.py, between ffmpeg or a camera and a player."""

import json
import os
import re
import shutil
import time
import unittest

import harness
from harness import EXAMPLES

FFMPEG = "ffmpeg -nostdin -y -v error"
# As OBS encodes by default, with B-frames, but small and with more key frames.
CLIP = (
    "-f lavfi -i testsrc2=s=320x240:r=25:d=2 -f lavfi -i anoisesrc=d=2:r=48000 "
    "-pix_fmt yuv420p -c:v libx264 -preset veryfast -g 10 -c:a aac -ac 2 clip.mp4"
)
# By TCP, since a busy machine loses UDP packets even on loopback.
URL = "rtspt://127.0.0.1:8554/signed"
LUMA_SIZE = 320 * 240


class RecipeTest(harness.NetworkTest):
    """On a network of their own, the recipes can have their default ports."""

    def setUp(self):
        super().setUp()
        self.configure(self.switch, "ip link set lo up")

    def run_line(self, line):
        return self.start(*self.switch, *line.split())

    def recipe(self, name, *arguments):
        return self.start(*self.switch, harness.PYTHON, EXAMPLES / name, *arguments)

    def await_listener(self, port):
        wait = f"until ss -Hlntu sport = :{port} | grep 127.0.0.1; do sleep 0.1; done"
        self.configure(self.switch, wait)

    def hashes(self, source, options):
        """Of each track, by its number."""
        ffmpeg = FFMPEG + (" -rtsp_transport tcp" if "rtsp:" in source else "")
        text = self.run_line(f"{ffmpeg} -i {source} {options} -f framemd5 -").finish()
        tracks = {}
        for track, digest in re.findall(
            r"^(\d),.*?, ([0-9a-f]{32})", text, re.MULTILINE
        ):
            tracks.setdefault(int(track), []).append(digest)
        return tracks

    def publish(self, port, form, address, *source):
        self.run_line(f"{FFMPEG} {CLIP}").finish()
        self.signer = self.recipe("sign-stream.py", "cam.key", *source)
        self.await_listener(port)
        self.publisher = self.run_line(
            f"{FFMPEG} -re -stream_loop -1 -i clip.mp4 -c copy -f {form} {address}"
        )
        self.signer.expect("^Serving rtsp://127.0.0.1:8554/signed")

    def serve_player(self, key="cam.pub"):
        verifier = self.recipe("verify-for-player.py", key, URL)
        verifier.expect(r"^Play tcp://127\.0\.0\.1:9000")
        return verifier

    def assert_arrives_signed_and_unchanged(self):
        # Two seconds of each, since by TCP the first track to end stops both.
        self.run_line(
            f"gst-launch-1.0 flowsrc name=s uri={URL} key-file=cam.pub "
            "mpegtsmux name=m ! filesink location=out.ts "
            "s. ! h264parse ! identity eos-after=51 ! queue ! m. "
            "s. ! aacparse ! identity eos-after=95 ! queue ! m."
        ).finish()
        # The signer's own frame proofs are still there, and only they were added.
        command = os.path.abspath(os.environ["FLOWSIG_COMMAND"])
        report = self.start(command, "verify", "--json", "--key=cam.pub", "out.ts")
        report = json.loads(report.process.stdout.read())
        self.assertEqual(report["verified"], report["frames"])
        counts = {track["type"]: track["intact"] for track in report["streams"]}
        # Up to nine pictures come before the first key frame.
        self.assertGreater(min(counts["video"], counts["sound"]), 30)

        pictures = "-an -fps_mode passthrough"
        received = self.hashes("out.ts", pictures)[0]
        self.assertGreater(len(set(received)), 20)
        self.assertLessEqual(set(received), set(self.hashes("clip.mp4", pictures)[0]))

    def read(self, name):
        file = self.folder / name
        return file.read_bytes() if file.exists() else b""

    def shown(self):
        """The brightness of each picture that VLC has written in full."""
        pictures = self.read("pictures").split(b"FRAME\n")[1:-1]
        return {picture[:LUMA_SIZE] for picture in pictures}

    def test_rtmp_as_from_obs(self):
        self.publish(1935, "flv", "rtmp://127.0.0.1/live/key")
        self.assert_arrives_signed_and_unchanged()
        self.publisher.stop()
        self.signer.finish()

    def test_srt_as_from_obs(self):
        address = "srt://127.0.0.1:9710"
        self.publish(9710, "mpegts", address, address)
        self.assert_arrives_signed_and_unchanged()

    def test_sender_reports_verify(self):
        """Only one that flowsrc has let through can give frames a wall-clock time."""
        self.publish(1935, "flv", "rtmp://127.0.0.1/live/key")
        self.run_line(
            f"gst-launch-1.0 -v flowsrc uri={URL} key-file=cam.pub "
            "source::add-reference-timestamp-meta=true ! fakesink silent=false"
        ).expect("GstReferenceTimestampMeta")

    def test_a_camera_with_g711_reaches_ffmpeg(self):
        camera = self.start(
            *self.switch, harness.PYTHON, harness.HERE / "plain_camera.py"
        ).expect("^rtsp://.*")[0]
        by_tcp = camera.replace("rtsp:", "rtspt:")
        self.recipe("sign-stream.py", "cam.key", by_tcp).expect("^Serving")
        verifier = self.serve_player()
        for _ in ("video", "sound"):
            verifier.expect(f"^flowsig-authentic, .*{self.fingerprint}")

        # By count and apart, since either track may start well after the other.
        pictures = "-an -frames:v 10"
        played = self.hashes("tcp://127.0.0.1:9000", pictures)[0]
        self.assertEqual(set(played), set(self.hashes(camera, pictures)[0]))
        sound = self.hashes("tcp://127.0.0.1:9000", "-vn -frames:a 5")[0]
        self.assertGreater(len(set(sound)), 2)

    @unittest.skipUnless(shutil.which("vlc"), "needs vlc")
    def test_vlc_plays_video_and_sound(self):
        self.publish(1935, "flv", "rtmp://127.0.0.1/live/key")
        self.serve_player()
        # VLC refuses to run as root, which this network's user is.
        vlc = self.run_line(
            "unshare --map-user=1 vlc --intf=dummy --ignore-config --no-dbus --no-osd "
            "--quiet --avcodec-hw=none --no-drop-late-frames --no-skip-frames "
            "--vout=yuv --yuv-file=pictures --yuv-chroma=I420 --aout=afile "
            "--audiofile-file=sound --no-audiofile-wav tcp://127.0.0.1:9000"
        )
        # It shows its first picture again and again while it buffers.
        while len(self.shown()) < 10 or len(set(self.read("sound"))) < 200:
            self.assertIsNone(vlc.process.poll())
            time.sleep(0.1)
        shown = self.shown()
        vlc.stop()

        self.run_line(f"{FFMPEG} -i clip.mp4 -f rawvideo originals").finish()
        originals = self.read("originals")
        starts = range(0, len(originals), LUMA_SIZE * 3 // 2)
        self.assertFalse(shown - {originals[at : at + LUMA_SIZE] for at in starts})

    def test_with_the_wrong_key_the_player_gets_nothing(self):
        self.keygen("other")
        self.publish(1935, "flv", "rtmp://127.0.0.1/live/key")
        verifier = self.serve_player("other.pub")
        player = self.run_line(
            "gst-launch-1.0 tcpclientsrc host=127.0.0.1 port=9000 ! "
            "filesink location=played buffer-mode=unbuffered async=false"
        )
        player.expect("^New clock")
        verifier.expect("an unknown key")
        self.assertEqual((self.folder / "played").read_bytes(), b"")

    def test_bad_key_files_are_named(self):
        signer = self.recipe("sign-stream.py", "absent.key")
        self.assertIn("absent.key", signer.finish(1))
        verifier = self.recipe("verify-for-player.py", "absent.pub", URL)
        self.assertIn("absent.pub", verifier.finish(1))


if __name__ == "__main__":
    harness.require_namespaces("true")
    harness.main(
        commands=["ffmpeg", "nsenter", "ss"],
        elements=["rtspsrc", "x264enc", "avenc_aac", "srtsrc", "mpegtsmux"],
        typelibs=["GstRtspServer"],
    )
