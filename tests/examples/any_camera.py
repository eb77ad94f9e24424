# SPDX-License-Identifier: LGPL-2.1-or-later
"""An RTSP server for the tracks that its arguments describe, from source to packets."""

import argparse

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtsp", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import Gio, GLib, Gst, GstRtsp, GstRtspServer

parser = argparse.ArgumentParser()
parser.add_argument("tracks", nargs="+")
parser.add_argument("--login", nargs=2)
parser.add_argument("--tls", help="a PEM file with a key and its certificate")
parser.add_argument("--srtp", action="store_true")
parser.add_argument("--forger", action="store_true")
options = parser.parse_args()


def forge(pad, info):
    """Sends an altered copy ahead of each packet."""
    data = bytearray(info.get_buffer().extract_dup(0, 65536))
    data[-1] ^= 1
    forgery = Gst.Buffer.new_wrapped(data)
    forgery.pts, forgery.dts = info.get_buffer().pts, info.get_buffer().dts
    pad.get_peer().chain(forgery)
    return Gst.PadProbeReturn.OK


class Factory(GstRtspServer.RTSPMediaFactory):
    def do_create_element(self, _url):
        media = Gst.Bin()
        for number, line in enumerate(options.tracks):
            # identity takes lists apart.
            track = Gst.parse_bin_from_description(
                f"{line} ! identity name=end ! queue", True
            )
            track.set_name(f"pay{number}")
            media.add(track)
            if options.forger:
                pad = track.get_by_name("end").get_static_pad("src")
                pad.add_probe(Gst.PadProbeType.BUFFER, forge)
        return media


Gst.init(None)
factory = Factory()
server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0")
if options.srtp:
    factory.set_profiles(GstRtsp.RTSPProfile.SAVP)
if options.login or options.tls:
    auth = GstRtspServer.RTSPAuth()
    token = GstRtspServer.RTSPToken()
    token.set_string("media.factory.role", "user")
    if options.login:
        auth.add_basic(GstRtspServer.RTSPAuth.make_basic(*options.login), token)
    else:
        auth.set_default_token(token)
    if options.tls:
        auth.set_tls_certificate(Gio.TlsCertificate.new_from_file(options.tls))
    permissions = GstRtspServer.RTSPPermissions()
    for right in ("access", "construct"):
        permissions.add_permission_for_role("user", f"media.factory.{right}", True)
    factory.set_permissions(permissions)
    server.set_auth(auth)
server.get_mount_points().add_factory("/camera", factory)
server.attach()
print(f"127.0.0.1:{server.get_bound_port()}/camera", flush=True)
GLib.MainLoop().run()
