#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# Signed RTP, and signed RTCP on the next port. Needs `flowsig keygen cam`.
set -eu
port=${PORT:-5004}

case ${1-} in
send)
  exec gst-launch-1.0 rtpbin name=rtp \
    videotestsrc is-live=true ! x264enc tune=zerolatency key-int-max=30 \
    ! rtph264pay mtu=1000 config-interval=-1 ! rtp.send_rtp_sink_0 \
    rtp.send_rtp_src_0 ! flowsign key-file=cam.key flush-on-marker=true \
    ! udpsink host=127.0.0.1 port="$port" \
    rtp.send_rtcp_src_0 ! flowsign key-file=cam.key \
    ! udpsink host=127.0.0.1 port=$((port + 1)) sync=false async=false
  ;;
receive)
  exec gst-launch-1.0 rtpbin name=rtp \
    udpsrc address=127.0.0.1 port="$port" \
    caps=application/x-rtp,media=video,encoding-name=H264,clock-rate=90000 \
    ! flowverify key-file=cam.pub ! rtp.recv_rtp_sink_0 \
    udpsrc address=127.0.0.1 port=$((port + 1)) caps=application/x-rtcp \
    ! flowverify key-file=cam.pub ! rtp.recv_rtcp_sink_0 \
    rtp. ! rtph264depay ! avdec_h264 ! videoconvert ! "${VIDEO_SINK:-autovideosink}"
  ;;
*)
  echo "Usage: $0 send|receive" >&2
  exit 2
  ;;
esac
