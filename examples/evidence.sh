#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# Records three seconds of a live signed stream over loopback, verifies the
# recording and plays it back. The report goes to RECORDING.html.
# VIDEO_SINK names another sink than the screen, such as fakesink.
set -eu
usage='usage: evidence.sh KEY-FILE PUBLIC-KEY-FILE RECORDING'
key=${1:?$usage} public_key=${2:?$usage} recording=${3:?$usage}
format=media=video,encoding-name=H264,clock-rate=90000
if [ -e "$recording" ]; then
  echo "evidence.sh: $recording exists; choose another name" >&2
  exit 2
fi

log=$(mktemp) recorder=
trap 'rm -f "$log"; [ -z "$recorder" ] || kill "$recorder"' EXIT
trap 'exit 1' HUP INT TERM

# The recorder needs no key. It keeps each packet as it came, proof included.
gst-launch-1.0 -e -v \
  udpsrc address=127.0.0.1 port=0 reuse=false caps="application/x-rtp,$format" \
  ! rtpstreampay ! filesink location="$recording" >"$log" &
recorder=$!
until port=$(sed -n 's/.*udpsrc0: port = //p' "$log") && [ "$port" ]; do
  kill -0 "$recorder" 2>/dev/null || { recorder= && exit 1; }
  sleep 0.1
done

echo "Recording to $recording"
gst-launch-1.0 -q \
  videotestsrc is-live=true num-buffers=90 pattern=ball ! video/x-raw,format=I420 \
  ! x264enc tune=zerolatency speed-preset=ultrafast bitrate=300 key-int-max=30 \
  ! rtph264pay mtu=1000 config-interval=-1 \
  ! flowsign key-file="$key" ! udpsink host=127.0.0.1 port="$port"
kill -INT "$recorder"
wait "$recorder"
recorder=

flowsig verify --key "$public_key" --html "$recording.html" "$recording"

# A recording is old by nature, so max-age=0 lifts the limit on age.
echo "Playing $recording"
gst-launch-1.0 -q \
  filesrc location="$recording" ! "application/x-rtp-stream,$format" \
  ! rtpstreamdepay ! flowverify key-file="$public_key" max-age=0 \
  ! rtpjitterbuffer mode=none ! rtph264depay ! avdec_h264 \
  ! videoconvert ! "${VIDEO_SINK:-autovideosink}"
