#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# Sends signed video and audio to a multicast group, on ports 5004 and 5006.
# Each has its own context, so that neither can be passed off as the other.
set -eu
usage='usage: multicast-send.sh KEY-FILE GROUP'
key=${1:?$usage} group=${2:?$usage}

exec gst-launch-1.0 \
  videotestsrc is-live=true ! video/x-raw,format=I420 \
  ! x264enc tune=zerolatency speed-preset=ultrafast bitrate=500 key-int-max=30 \
  ! rtph264pay mtu=1000 config-interval=1 \
  ! flowsign key-file="$key" context=video flush-on-marker=true \
  ! udpsink host="$group" port=5004 ttl-mc=1 \
  audiotestsrc is-live=true ! opusenc ! rtpopuspay \
  ! flowsign key-file="$key" context=audio \
  ! udpsink host="$group" port=5006 ttl-mc=1
