# SPDX-License-Identifier: LGPL-2.1-or-later
"""Frame proofs through a real Janus: plain RTP in, WebRTC out."""

import json
import os
import re
from pathlib import Path

import harness
from harness import HERE, PYTHON, NetworkTest

# Where Janus was unpacked, if it is not installed.
ROOT = Path(os.environ.get("FLOWSIG_TEST_JANUS_ROOT", "/"))
SETTINGS = {
    "janus.plugin.streaming": """camera: {
        type = "rtp"; id = 1; audio = true; video = true
        audioport = 5002; audiopt = 111; audiocodec = "opus"
        videoport = 5004; videopt = 96; videocodec = "h264"
        videofmtp = "profile-level-id=42e01f;packetization-mode=1"
    }""",
    "janus.transport.http": 'general: { http = true; port = 8088; ip = "127.0.0.1" }',
}


class JanusTest(NetworkTest):
    def start_janus(self, host):
        (modules,) = ROOT.glob("usr/lib/*/janus")
        folders = ""
        for kind, name in (("plugins", "streaming"), ("transports", "http")):
            module = f"libjanus_{name}.so"
            (self.folder / kind).mkdir()
            (self.folder / kind / module).symlink_to(modules / kind / module)
            folders += f'{kind}_folder = "{kind}"; '
        for name, text in (SETTINGS | {"janus": f"general: {{ {folders} }}"}).items():
            (self.folder / f"{name}.jcfg").write_text(text)
        janus = self.start(*host, ROOT / "usr/bin/janus", "-F", ".", "-o")
        janus.expect("HTTP webserver started")

    def test_every_frame_verifies_and_decodes_as_sent(self):
        host = self.plug_in(1)
        self.configure(host, "ip link set lo up")
        self.start_janus(host)
        viewer = self.start(*host, PYTHON, HERE / "janus_viewer.py")
        viewer.expect("^watching")
        camera = """videotestsrc is-live=true pattern=ball ! video/x-raw,format=I420
            ! x264enc tune=zerolatency speed-preset=ultrafast key-int-max=15
            ! video/x-h264,profile=constrained-baseline
            ! tee name=plain ! queue ! flowframesign key-file=cam.key
            ! rtph264pay mtu=1200 ! udpsink host=127.0.0.1 port=5004
            plain. ! queue ! avdec_h264 ! checksumsink hash=md5 sync=false
            audiotestsrc is-live=true ! opusenc ! flowframesign key-file=cam.key
            ! rtpopuspay pt=111 ! udpsink host=127.0.0.1 port=5002"""
        sender = self.start(*host, "gst-launch-1.0", "-q", *camera.split())

        seen = viewer.finish()
        counters = json.loads(re.search(r"^\{.*", seen, re.MULTILINE)[0])
        self.assertGreaterEqual(min(counters.pop("intact").values()), 45)
        self.assertEqual(
            {n for media in counters.values() for n in media.values()}, {0}
        )
        pictures = set(re.findall(r" ([0-9a-f]{32})\n", seen))
        self.assertGreater(len(pictures), 40)
        self.assertLessEqual(
            pictures, set(re.findall(r" ([0-9a-f]{32})\n", sender.stop()))
        )


if __name__ == "__main__":
    harness.require_namespaces("true")
    harness.main(
        commands=["nsenter", str(ROOT / "usr/bin/janus")],
        elements=["webrtcbin", "x264enc", "opusenc", "checksumsink"],
        typelibs=["Gst", "GstWebRTC"],
    )
