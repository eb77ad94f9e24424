#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# Publishes ten seconds of a signed camera, with sound, by RTMP to a private
# MediaMTX on loopback. Views it verified by RTSP, and then verifies what the server
# recorded. PORT names another RTSP port; RTMP takes the next. VIDEO_SINK and
# AUDIO_SINK name other sinks than the screen and the speakers, such as fakesink.
set -eu
usage='usage: mediamtx.sh KEY-FILE PUBLIC-KEY-FILE NEW-FOLDER'
key=${1:?$usage} public_key=${2:?$usage} folder=${3:?$usage}
port=${PORT:-18554}
entrance=rtmp://127.0.0.1:$((port + 1))/live/cam address=rtsp://127.0.0.1:$port/live/cam

fail() {
  printf '%s\n' "mediamtx.sh: $1" >&2
  exit 2
}

command -v mediamtx >/dev/null || fail "mediamtx is not on PATH. Get it with
  micromamba create -p ~/mediamtx -c conda-forge mediamtx
and add ~/mediamtx/bin to PATH."
gst-inspect-1.0 --exists rtmp2sink ||
  fail "rtmp2sink is missing. On Debian, install gstreamer1.0-plugins-bad."
mkdir "$folder" || fail "name a new folder for the recording"

work=$(mktemp -d) server='' camera=''
trap 'kill $server $camera 2>/dev/null || :; rm -r "$work"' EXIT
trap 'exit 1' HUP INT TERM

# await TEXT PROCESS: until the server's log has the text, while the process lives.
await() {
  until grep -qs "$1" "$work/log"; do
    kill -0 "$2" 2>/dev/null || fail "$(cat "$work/log")"
    sleep 0.1
  done
}

# The server needs no key, and knows nothing of flowsig.
cat >"$work/mediamtx.yml" <<END
rtspAddress: 127.0.0.1:$port
rtspTransports: [tcp]
rtmpAddress: 127.0.0.1:$((port + 1))
hls: false
webrtc: false
srt: false
paths:
  live/cam:
    record: true
    recordPath: ./%path/%Y-%m-%d_%H-%M-%S-%f
    recordSegmentDuration: 2s
END
(cd "$folder" && exec mediamtx "$work/mediamtx.yml") >"$work/log" 2>&1 &
server=$!
await 'RTMP. listener opened' "$server"

echo "Publishing to $entrance"
# With the default latency, flvmux gives other times to frames that are encoded late.
gst-launch-1.0 -q flvmux name=server streamable=true latency=2000000000 \
  ! rtmp2sink location="$entrance" \
  videotestsrc is-live=true num-buffers=300 pattern=ball ! video/x-raw,format=I420 \
  ! x264enc tune=zerolatency speed-preset=ultrafast bitrate=300 key-int-max=30 \
  ! flowframesign key-file="$key" ! queue ! server. \
  audiotestsrc is-live=true num-buffers=500 samplesperbuffer=960 wave=ticks \
  ! audio/x-raw,rate=48000 ! avenc_aac ! flowframesign key-file="$key" ! queue ! server. &
camera=$!
await 'is publishing' "$camera"

echo "Viewing $address"
gst-launch-1.0 -q rtspsrc name=server location="$address" protocols=tcp latency=200 \
  server. ! rtph264depay ! flowframeverify key-file="$public_key" \
  ! avdec_h264 ! videoconvert ! "${VIDEO_SINK:-autovideosink}" \
  server. ! rtpmp4gdepay ! flowframeverify key-file="$public_key" \
  ! avdec_aac ! audioconvert ! queue ! "${AUDIO_SINK:-autoaudiosink}"
wait "$camera"
kill -INT "$server"
wait "$server"
server='' camera=''

echo "Verifying $folder/live/cam"
flowsig verify --key "$public_key" --complete --html "$folder/report.html" "$folder/live/cam"
