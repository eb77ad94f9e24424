# SPDX-License-Identifier: LGPL-2.1-or-later
"""Frame proofs through a real MediaMTX, and examples/mediamtx.sh."""

import json
import os
import re

import harness
from harness import EXAMPLES, NetworkTest

COMMAND = os.path.abspath(os.environ["FLOWSIG_COMMAND"])
SETTINGS = """
rtspTransports: [tcp]
webrtc: false
hlsAlwaysRemux: true
hlsVariant: fmp4
pathDefaults:
  record: true
  recordPath: ./%path/%s-%f
  recordSegmentDuration: 2s
paths:
  mp4:
  ts:
    recordFormat: mpegts
"""
READERS = {
    "rtsp.mkv": "-rtsp_transport tcp -i rtsp://127.0.0.1:8554/{}",
    "srt.ts": "-i srt://127.0.0.1:8890?streamid=read:{}",
    "rtmp.flv": "-i rtmp://127.0.0.1/{}",
    "hls.mp4": "-i http://127.0.0.1:8888/{}/index.m3u8",
}
FFMPEG = ("ffmpeg", "-nostdin", "-v", "error")


class MediaMtxTest(NetworkTest):
    def setUp(self):
        super().setUp()
        self.configure(self.switch, "ip link set lo up")

    def ffmpeg(self, line):
        return self.start(*self.switch, *FFMPEG, *line.split())

    def pictures(self, name):
        text = self.ffmpeg(
            f"-i {name} -an -fps_mode passthrough -f framemd5 -"
        ).finish()
        return re.findall(r"^0,.*, ([0-9a-f]{32})", text, re.MULTILINE)

    def assert_whole(self, name, source):
        line = f"verify --json --complete --key cam.pub {name}"
        report = json.loads(self.start(COMMAND, *line.split()).finish())
        self.assertEqual(report["verified"], report["frames"])
        counts = {track["type"]: track["intact"] for track in report["streams"]}
        self.assertGreater(min(counts["video"], counts["sound"]), 20)
        for file in report["files"]:
            self.assertLessEqual(set(self.pictures(file)), source, file)

    def serve(self, path, coding, readers):
        self.ffmpeg(
            "-f lavfi -i testsrc2=s=320x240:r=25:d=9 -f lavfi -i sine=d=9:r=48000"
            f" -pix_fmt yuv420p -g 25 {coding} plain.mp4"
        ).finish()
        self.start(
            COMMAND, *["sign", "--key", "cam.key", "plain.mp4", "signed.mp4"]
        ).finish()
        (self.folder / "mediamtx.yml").write_text(SETTINGS)
        server = self.start(*self.switch, "mediamtx")
        server.expect(r"\[SRT\] listener opened")

        publisher = self.ffmpeg(
            f"-re -i signed.mp4 -c copy -f rtsp -rtsp_transport tcp rtsp://127.0.0.1:8554/{path}"
        )
        server.expect("is publishing")
        for reader in [
            self.ffmpeg(f"{READERS[name].format(path)} -t 3 -c copy -strict -2 {name}")
            for name in readers
        ]:
            reader.finish()
        publisher.finish()
        server.expect("recording stopped")

        source = set(self.pictures("plain.mp4"))
        for name in (*readers, path):
            with self.subTest(name):
                self.assert_whole(name, source)

    def test_h264_and_aac(self):
        self.serve("ts", "-c:v libx264 -preset veryfast -c:a aac", READERS)

    def test_h265_and_opus(self):
        coding = "-c:v libx265 -preset ultrafast -x265-params log-level=none:open-gop=0"
        readers = [name for name in READERS if name != "rtmp.flv"]
        self.serve("mp4", f"{coding} -c:a libopus -ac 2 -strict -2", readers)

    def example(self, **environment):
        command = (EXAMPLES / "mediamtx.sh", "cam.key", "cam.pub", "my recording")
        path = os.path.dirname(COMMAND) + os.pathsep + os.environ["PATH"]
        sinks = {"VIDEO_SINK": "checksumsink", "AUDIO_SINK": "fakesink"}
        return self.start(
            *self.switch, *command, **{"PATH": path} | sinks | environment
        )

    def test_the_example(self):
        output = self.example().finish()
        self.assertGreater(len(set(re.findall(r"\d ([0-9a-f]{40})\n", output))), 30)
        self.assertRegex(output, r"\nAUTHENTIC: all \d{3} frames")

    def test_the_example_says_where_to_get_the_server(self):
        self.assertIn("conda-forge", self.example(PATH="/usr/bin:/bin").finish(2))


if __name__ == "__main__":
    harness.require_namespaces("true")
    harness.main(
        commands=["mediamtx", "ffmpeg", "nsenter"],
        elements=["rtmp2sink", "x264enc", "avenc_aac", "checksumsink"],
    )
