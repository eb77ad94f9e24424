# SPDX-License-Identifier: LGPL-2.1-or-later
"""flowsign as gst-rtsp-server's pay0, and both signers ahead of rtspclientsink."""

import json
import os
import shutil
import unittest

import harness

COMMAND = os.path.abspath(os.environ["FLOWSIG_COMMAND"])
VIDEO = (
    "videotestsrc is-live=true pattern=snow ! "
    "video/x-raw,format=I420,width=160,height=120 ! "
    "x264enc tune=zerolatency speed-preset=ultrafast key-int-max=30"
)
SOUND = "audiotestsrc is-live=true ! opusenc"
H264 = "rtph264pay mtu=1100 config-interval=1"
SIGN = "flowsign key-file=cam.key"
VERIFY = "flowverify key-file=cam.pub"


class PublishingTest(harness.NetworkTest):
    def setUp(self):
        super().setUp()
        self.configure(self.switch, "ip link set lo up")

    def run_inside(self, line, *more):
        return self.start(*self.switch, *line.split(), *more)

    def serve(self, mode, line):
        script = harness.HERE / "launch_server.py"
        server = self.start(*self.switch, harness.PYTHON, script, mode, line)
        return server, server.expect("^rtsp://.*")[0]

    def test_the_signer_is_pay0(self):
        server, url = self.serve(
            "play",
            f"{VIDEO} ! {H264} pt=101 ! {SIGN} name=pay0 "
            f"{SOUND} ! rtpopuspay pt=102 ! {SIGN} name=pay1",
        )
        player = self.run_inside(
            f"gst-launch-1.0 -v rtspsrc name=s location={url} protocols=tcp latency=200"
            f" s. ! application/x-rtp,payload=102 ! {VERIFY} ! rtpopusdepay ! fakesink"
            f" s. ! application/x-rtp,payload=101 ! {VERIFY} ! rtph264depay"
            " ! avdec_h264 ! checksumsink"
        )
        for _ in range(10):
            player.expect(r"^\S+ [0-9a-f]{40}$")
        self.assertRegex(player.output, "GstRTPOpusDepay.*src: caps")
        self.assertNotIn("WARNING", player.output)
        self.assertEqual(server.stop(), url + "\n")

    def test_packet_proofs_are_published(self):
        for protocol in "tcp", "udp":
            server, url = self.serve(
                "record",
                "".join(f"queue name=depay{n} ! fakesink async=0 " for n in (0, 1)),
            )
            publisher = self.run_inside(
                f"gst-launch-1.0 -q {VIDEO} ! {H264} ! s.sink_0"
                f" {SOUND} ! rtpopuspay ! s.sink_1"
                f" rtspclientsink name=s location={url} protocols={protocol}",
                *(f"sink_{n}::payloader={SIGN}" for n in (0, 1)),
            )
            for _ in "video", "sound":
                self.assertIn("dropped=(guint64)0,", server.expect("^verified.*")[0])
            self.assertEqual(publisher.stop(), "")

    @unittest.skipUnless(shutil.which("mediamtx"), "needs mediamtx")
    def test_frame_proofs_are_published(self):
        (self.folder / "mediamtx.yml").write_text("paths:\n  cam:\n")
        server = self.run_inside("mediamtx")
        server.expect(r"\[RTSP\] listener opened")
        url = "rtsp://127.0.0.1:8554/cam"
        sign = "flowframesign key-file=cam.key"
        self.run_inside(
            f"gst-launch-1.0 -q {VIDEO} ! {sign} ! s. {SOUND} ! {sign} ! s."
            f" rtspclientsink name=s location={url}"
        )
        server.expect("is publishing")
        self.run_inside(
            f"ffmpeg -nostdin -v error -rtsp_transport tcp -i {url} -t 3 -c copy a.mkv"
        ).finish()

        line = ("verify", "--json", "--key", "cam.pub", "a.mkv")
        report = json.loads(self.start(COMMAND, *line).finish())
        self.assertEqual(len(report["streams"]), 2)
        self.assertGreater(min(track["intact"] for track in report["streams"]), 20)


if __name__ == "__main__":
    harness.require_namespaces("true")
    harness.main(
        commands=["ffmpeg", "nsenter"],
        elements=["rtspclientsink", "x264enc", "avdec_h264", "opusenc", "checksumsink"],
        typelibs=["GstRtspServer"],
    )
