# SPDX-License-Identifier: LGPL-2.1-or-later
"""The demo's camera and forger. Each signs with its own key from the folder `keys`."""

import sys
from collections.abc import Callable
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst

SECONDS = 8
FORGED_SECONDS = range(3, 5)
LOOKS = {
    "cam": ("The camera", 0xFF1D4A66, "ticks"),
    "forger": ("The forger", 0xFF8A1C1C, "silence"),
}


def load_plugin(path: Path) -> None:
    Gst.init(None)
    Gst.Plugin.load_file(str(path))


def describe_video(who: str, keys: Path, options: str) -> str:
    """WebRTC takes no B-frames, which zerolatency leaves out."""
    text, colour, _ = LOOKS[who]
    return f"""videotestsrc pattern=ball background-color={colour} {options}
        ! video/x-raw,format=I420,width=640,height=360,framerate=30/1
        ! timeoverlay text="{text}" font-desc="Sans 20"
        ! x264enc tune=zerolatency speed-preset=ultrafast bitrate=800 key-int-max=30
          option-string=scenecut=0
        ! flowframesign key-file="{keys / who}.key" """


def describe_sound(who: str, keys: Path, options: str) -> str:
    return f"""audiotestsrc wave={LOOKS[who][2]} samplesperbuffer=960 {options}
        ! audio/x-raw,rate=48000,channels=2 ! opusenc
        ! flowframesign key-file="{keys / who}.key" """


def publish(keys: Path, port: int) -> Callable[[bool], None]:
    """Returns the switch that puts the forger's feed in the camera's place."""
    send = f"udpsink host=127.0.0.1 port={port} sync=false async=false"
    pipeline = Gst.parse_launch(
        f"""input-selector name=video sync-streams=false ! rtph264pay pt=96 ! {send}
        input-selector name=sound sync-streams=false ! rtpopuspay pt=97 ! {send} """
        + "".join(
            f"""{describe_video(who, keys, "is-live=true")} ! video.
            {describe_sound(who, keys, "is-live=true")} ! sound. """
            for who in LOOKS
        )
    )

    def forge(is_on: bool) -> None:
        for selector in map(pipeline.get_by_name, ("video", "sound")):
            selector.set_property("active-pad", selector.sinkpads[is_on])

    forge(False)
    pipeline.set_state(Gst.State.PLAYING)
    return forge


def record(keys: Path, path: Path, is_tampered: bool) -> None:
    """A tampered clip has the forger's pictures in place of two of the camera's seconds."""
    frames = f"num-buffers={30 * SECONDS}"
    pipeline = Gst.parse_launch(
        f"""{describe_video("cam", keys, frames)} ! video/x-h264,stream-format=avc ! appsink name=cam sync=false
        {describe_video("forger", keys, frames)} ! video/x-h264,stream-format=avc ! appsink name=forger sync=false
        appsrc name=edited format=time handle-segment-change=true ! mux.video_0
        mp4mux name=mux ! filesink name=file async=false
        {describe_sound("cam", keys, f"num-buffers={50 * SECONDS}")} ! queue ! mux."""
    )
    camera, forger, edited, file = map(
        pipeline.get_by_name, ("cam", "forger", "edited", "file")
    )
    file.set_property("location", str(path))
    pipeline.set_state(Gst.State.PLAYING)
    for number in range(30 * SECONDS):
        genuine, forged = camera.emit("pull-sample"), forger.emit("pull-sample")
        is_forged = is_tampered and number // 30 in FORGED_SECONDS
        edited.emit("push-sample", forged if is_forged else genuine)
    edited.emit("end-of-stream")

    ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
    message = pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, ends)
    pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error().gerror.message)
