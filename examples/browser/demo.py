#!/usr/bin/python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""A signed camera through a private MediaMTX into a browser, and a forger at the server."""

import argparse
import html
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import feed

# The server needs no key, and knows nothing of flowsig.
SETTINGS = """
logLevel: warn
rtsp: false
rtmp: false
hls: false
srt: false
webrtcAddress: 127.0.0.1:{whep}
webrtcLocalUDPAddress: 127.0.0.1:{ice}
webrtcLocalTCPAddress: 127.0.0.1:{ice_tcp}
webrtcIPsFromInterfaces: false
webrtcAdditionalHosts: [127.0.0.1]
paths:
  cam:
    source: udp+rtp://127.0.0.1:{rtp}
    rtpSDP: |
      v=0
      o=- 0 0 IN IP4 127.0.0.1
      s=cam
      c=IN IP4 127.0.0.1
      t=0 0
      m=video {rtp} RTP/AVP 96
      a=rtpmap:96 H264/90000
      a=fmtp:96 packetization-mode=1
      m=audio {rtp} RTP/AVP 97
      a=rtpmap:97 opus/48000/2
"""


def find_ports(**kinds: socket.SocketKind) -> dict[str, int]:
    probes = {name: socket.socket(type=kind) for name, kind in kinds.items()}
    for probe in probes.values():
        probe.bind(("127.0.0.1", 0))
    ports = {name: probe.getsockname()[1] for name, probe in probes.items()}
    for probe in probes.values():
        probe.close()
    return ports


def make_server(
    files: dict[str, tuple[str, bytes]], forge: Callable[[bool], None]
) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path not in files:
                return self.send_error(HTTPStatus.NOT_FOUND)
            kind, data = files[self.path]
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(data)

        def do_PUT(self) -> None:
            forge(self.path == "/feed/forger")
            self.send_response(HTTPStatus.NO_CONTENT)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


def run(build: Path, folder: Path, work: Path) -> None:
    for name in ("cam", "forger"):
        subprocess.run(
            [build / "tools/flowsig", "keygen", work / name],
            check=True,
            stdout=subprocess.DEVNULL,
        )
    feed.load_plugin(build / "gst/libgstflowsig.so")
    folder.mkdir(exist_ok=True)
    shutil.copyfile(work / "cam.pub", folder / "cam.pub")
    feed.record(work, folder / "genuine.mp4", is_tampered=False)
    feed.record(work, folder / "tampered.mp4", is_tampered=True)

    tcp, udp = socket.SOCK_STREAM, socket.SOCK_DGRAM
    ports = find_ports(whep=tcp, ice_tcp=tcp, ice=udp, rtp=udp)
    page = Path(__file__).with_name("index.html").read_text()
    page = page.replace("WHEP", f"http://127.0.0.1:{ports['whep']}/cam/whep")
    page = page.replace("KEY", (work / "cam.pub").read_text())
    page = page.replace("FOLDER", html.escape(str(folder)))
    files = {
        "/": ("text/html", page.encode()),
        "/player.js": ("text/javascript", (build / "web/player.js").read_bytes()),
        "/verify.html": ("text/html", (build / "web/verify.html").read_bytes()),
    }

    (work / "mediamtx.yml").write_text(SETTINGS.format_map(ports))
    with subprocess.Popen(["mediamtx"], cwd=work) as mediamtx:
        try:
            server = make_server(files, feed.publish(work, ports["rtp"]))
            print(f"To check a clip, open {(build / 'web/verify.html').as_uri()}")
            print(
                f"and drop on it cam.pub, with genuine.mp4 or tampered.mp4, from {folder}"
            )
            print(
                f"\nWatch the camera at http://127.0.0.1:{server.server_port}/  (Ctrl-C stops)",
                flush=True,
            )
            server.serve_forever()
        finally:
            mediamtx.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="flowsig's build folder")
    parser.add_argument(
        "--folder", type=Path, help="for the clips (default: BUILD/clips)"
    )
    options = parser.parse_args()
    build = options.build.resolve()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit())
    with tempfile.TemporaryDirectory() as work:
        run(build, (options.folder or build / "clips").resolve(), Path(work))


if __name__ == "__main__":
    main()
