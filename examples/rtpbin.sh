#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# rtpbin with retransmission and TWCC. Needs `flowsig keygen cam`.
set -eu
port=${PORT:-5004}
twcc=http://www.ietf.org/id/draft-holmer-rmcat-transport-wide-cc-extensions-01

# The arguments are the way from the payloader, through the session, to udpsink.
send() {
  exec gst-launch-1.0 rtpbin name=rtp rtp-profile=avpf \
    videotestsrc is-live=true ! x264enc tune=zerolatency key-int-max=30 \
    ! rtph264pay mtu=1000 config-interval=-1 ! "application/x-rtp,extmap-1=$twcc" \
    ! "$@" ! udpsink host=127.0.0.1 port="$port" \
    rtp.send_rtcp_src_0 ! udpsink host=127.0.0.1 port=$((port + 1)) sync=false async=false \
    udpsrc address=127.0.0.1 port=$((port + 2)) ! rtp.recv_rtcp_sink_0
}

case ${1-} in
send)
  send rtprtxqueue ! rtp.send_rtp_sink_0 \
    rtp.send_rtp_src_0 ! flowsign key-file=cam.key flush-on-marker=true
  ;;
send-signed-first)
  # flowsign sees TWCC in the caps, and leaves its value for the session to set.
  send flowsign key-file=cam.key flush-on-marker=true \
    ! rtprtxqueue ! rtp.send_rtp_sink_0 rtp.send_rtp_src_0
  ;;
receive)
  exec gst-launch-1.0 rtpbin name=rtp rtp-profile=avpf do-retransmission=true \
    udpsrc address=127.0.0.1 port="$port" \
    caps="application/x-rtp,media=video,encoding-name=H264,clock-rate=90000,payload=96,extmap-1=$twcc" \
    ! flowverify key-file=cam.pub ! rtp.recv_rtp_sink_0 \
    rtp. ! rtph264depay ! avdec_h264 ! videoconvert ! "${VIDEO_SINK:-autovideosink}" \
    udpsrc address=127.0.0.1 port=$((port + 1)) ! rtp.recv_rtcp_sink_0 \
    rtp.send_rtcp_src_0 ! udpsink host=127.0.0.1 port=$((port + 2)) sync=false async=false
  ;;
*)
  echo "Usage: $0 send|send-signed-first|receive" >&2
  exit 2
  ;;
esac
