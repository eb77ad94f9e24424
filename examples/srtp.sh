#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# SRTP, then a signature over the encrypted packet.
# Needs `flowsig keygen cam` and `openssl rand -hex 30 >srtp.hex`.
set -eu
port=${PORT:-5004}
key=$(cat srtp.hex)

# The arguments are a test pattern, and the way from the payloader to udpsink.
send() {
  pattern=$1
  shift
  exec gst-launch-1.0 videotestsrc is-live=true pattern="$pattern" \
    ! x264enc tune=zerolatency key-int-max=30 \
    ! rtph264pay mtu=1000 config-interval=-1 ssrc=1 \
    ! "$@" ! udpsink host=127.0.0.1 port="$port"
}

case ${1-} in
send)
  send smpte srtpenc key="$key" ! flowsign key-file=cam.key flush-on-marker=true
  ;;
forge)
  # What any receiver can do, because it has the SRTP key too.
  send red srtpenc key="$key"
  ;;
receive)
  caps=application/x-srtp,media=video,encoding-name=H264,clock-rate=90000
  caps="$caps,ssrc=(uint)1,srtp-key=(buffer)$key"
  caps=$caps,srtp-cipher=aes-128-icm,srtp-auth=hmac-sha1-80
  caps=$caps,srtcp-cipher=aes-128-icm,srtcp-auth=hmac-sha1-80
  exec gst-launch-1.0 udpsrc address=127.0.0.1 port="$port" caps="$caps" \
    ! flowverify key-file=cam.pub ! srtpdec ! rtpjitterbuffer \
    ! rtph264depay ! avdec_h264 ! videoconvert ! "${VIDEO_SINK:-autovideosink}"
  ;;
*)
  echo "Usage: $0 send|forge|receive" >&2
  exit 2
  ;;
esac
