# SPDX-License-Identifier: LGPL-2.1-or-later
"""Watches mountpoint 1 of the Janus on this host over WebRTC, and verifies it.

Says "watching" once connected, and the counters of each medium once both have
had enough intact frames. Each picture's checksum is printed as it comes.
"""

import json
import queue
import sys
import urllib.request

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstSdp", "1.0")
gi.require_version("GstWebRTC", "1.0")
from gi.repository import Gst, GstSdp, GstWebRTC

ENOUGH = 45
PIPELINE = """
    webrtcbin name=viewer bundle-policy=max-bundle
    rtph264depay name=video ! flowframeverify name=video-verify key-file=cam.pub
      ! avdec_h264 ! checksumsink hash=md5 async=false sync=false
    rtpopusdepay name=audio ! flowframeverify name=audio-verify key-file=cam.pub
      ! opusdec ! fakesink async=false"""
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def call(path, message=None):
    data = message and json.dumps({"transaction": "t", **message}).encode()
    with OPENER.open(f"http://127.0.0.1:8088/janus{path}", data, timeout=60) as reply:
        return json.load(reply)


def wait_for(session, wanted):
    while not wanted(event := call(session)):
        pass
    return event


def answer(viewer, offer):
    sdp = GstSdp.SDPMessage.new_from_text(offer)[1]
    kind = GstWebRTC.WebRTCSDPType.OFFER
    description = GstWebRTC.WebRTCSessionDescription.new(kind, sdp)
    viewer.emit("set-remote-description", description, None)
    promise = Gst.Promise.new()
    viewer.emit("create-answer", None, promise)
    promise.wait()
    reply = promise.get_reply()
    description = reply.get_value("answer")
    viewer.emit("set-local-description", description, None)
    return description.sdp.as_text()


def main():
    Gst.init(None)
    pipeline = Gst.parse_launch(PIPELINE)
    viewer = pipeline.get_by_name("viewer")
    ice = viewer.get_property("ice-agent")
    ice.get_property("agent").set_property("upnp", False)
    candidates, progress = queue.Queue(), queue.Queue()

    def link(_, pad):
        medium = pad.get_property("transceiver").get_property("kind").value_nick
        pad.link(pipeline.get_by_name(medium).get_static_pad("sink"))

    def note(*_):
        progress.put(None)
        return Gst.PadProbeReturn.OK

    verifiers = {m: pipeline.get_by_name(f"{m}-verify") for m in ("video", "audio")}
    verifiers["video"].get_static_pad("src").add_probe(Gst.PadProbeType.BUFFER, note)
    viewer.connect("pad-added", link)
    viewer.connect(
        "on-ice-candidate", lambda _, line, text: candidates.put((line, text))
    )
    pipeline.set_state(Gst.State.PLAYING)

    session = f"/{call('', {'janus': 'create'})['data']['id']}"
    attach = {"janus": "attach", "plugin": "janus.plugin.streaming"}
    handle = f"{session}/{call(session, attach)['data']['id']}"
    call(handle, {"janus": "message", "body": {"request": "watch", "id": 1}})
    offer = wait_for(session, lambda event: "jsep" in event)["jsep"]["sdp"]
    jsep = {"type": "answer", "sdp": answer(viewer, offer)}
    call(handle, {"janus": "message", "body": {"request": "start"}, "jsep": jsep})
    line, text = candidates.get()
    call(
        handle,
        {"janus": "trickle", "candidate": {"sdpMLineIndex": line, "candidate": text}},
    )
    wait_for(session, lambda event: event["janus"] == "webrtcup")
    print("watching", flush=True)

    def count(name):
        return {
            m: v.get_property("stats").get_value(name) for m, v in verifiers.items()
        }

    while min(count("intact").values()) < ENOUGH:
        progress.get()
    names = ("intact", "unsigned", "bad-signature", "malformed", "replayed")
    counters = {name: count(name) for name in names}
    pipeline.set_state(Gst.State.NULL)
    sys.stdout.write(f"\n{json.dumps(counters)}\n")


if __name__ == "__main__":
    main()
