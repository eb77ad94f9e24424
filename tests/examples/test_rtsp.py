# SPDX-License-Identifier: LGPL-2.1-or-later
"""rtsp-server.py, with flowsrc and with other players."""

import contextlib
import socket
import threading
from urllib.parse import urlsplit

import harness
from harness import EXAMPLES

FRAMES = 20
FRAME_SIZE = 320 * 240 * 3 // 2
BARS = (235, 210, 170, 145, 106, 81, 41)
RECORDER = (
    f"video/x-raw,format=I420 ! identity eos-after={FRAMES + 1} "
    "! filesink location=frames buffer-mode=unbuffered"
)


def copy_requests(client, server):
    with contextlib.suppress(OSError):
        while data := client.recv(4096):
            server.sendall(data)


def forge_packets(listener, port):
    """Relays RTSP over TCP, and sends an altered copy ahead of each RTP packet."""
    with (
        contextlib.suppress(OSError),
        listener.accept()[0] as client,
        socket.create_connection(("127.0.0.1", port)) as server,
        server.makefile("rb") as replies,
    ):
        threading.Thread(
            target=copy_requests, args=(client, server), daemon=True
        ).start()
        while data := replies.read(1):
            if data == b"$":
                data += replies.read(3)
                data += replies.read(int.from_bytes(data[2:], "big"))
                if data[1] == 0:
                    client.sendall(data[:-1] + bytes([data[-1] ^ 1]))
            else:
                data += replies.readline()
            client.sendall(data)


class RtspTest(harness.ExampleTest):
    def serve(self, *options):
        self.server = self.start(
            EXAMPLES / "rtsp-server.py", self.folder / "cam.key", "--port=0", *options
        )
        self.url = self.server.expect(r"^rtsp://127\.0\.0\.1:.*")[0]
        return self.url

    def plain_camera(self):
        camera = self.start(harness.PYTHON, harness.HERE / "plain_camera.py")
        return camera.expect("^rtsp://.*")[0]

    def forger(self, url):
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        threading.Thread(
            target=forge_packets, args=(listener, urlsplit(url).port), daemon=True
        ).start()
        return f"rtsp://127.0.0.1:{listener.getsockname()[1]}/camera"

    def play(self, url, protocols="tcp", key="cam.pub"):
        return self.launch(
            f"-m flowsrc uri={url} source::protocols={protocols} key-file={key} "
            f"! avdec_h264 ! {RECORDER}"
        )

    def launch_line(self, url):
        return self.launch(
            f"rtspsrc location={url} latency=200 protocols=tcp ! flowverify "
            f"key-file=cam.pub ! rtph264depay ! avdec_h264 ! {RECORDER}"
        )

    def ffmpeg(self, url, protocol="tcp"):
        line = (
            f"ffmpeg -nostdin -y -v error -rtsp_transport {protocol} -i {url} "
            f"-analyzeduration 0 -an -vsync passthrough -frames:v {FRAMES} "
            "-f rawvideo -pix_fmt yuv420p frames"
        )
        self.assertEqual(self.start(*line.split()).finish(), "")
        return self.take_frames()

    def take_frames(self):
        """Returns the different frames that were recorded."""
        data = (self.folder / "frames").read_bytes()
        (self.folder / "frames").unlink()
        return {data[at : at + FRAME_SIZE] for at in range(0, len(data), FRAME_SIZE)}

    def assert_moving_picture(self, frames):
        self.assertEqual([len(frame) for frame in frames], [FRAME_SIZE] * FRAMES)
        for frame in frames:
            for bar, luma in enumerate(BARS):
                left, right = bar * 320 // 7 + 3, (bar + 1) * 320 // 7 - 3
                for pixel in frame[320 * 90 + left : 320 * 90 + right]:
                    self.assertAlmostEqual(pixel, luma, delta=10)

    def assert_only_authentic(self, player):
        self.assertRegex(player.finish(), rf"flowsig-authentic, .*{self.fingerprint}")
        self.assertNotIn("WARNING", player.output)

    def assert_server_was_quiet(self):
        self.assertEqual(self.server.stop(), self.url + "\n")

    def assert_play_nothing(self, players, warning):
        for player in players:
            # The second warning comes after 10 s of packets.
            player.expect(warning)
            player.expect(warning)
            self.assertNotIn("flowsig-authentic", player.stop())
        self.assertEqual(self.take_frames(), set())

    def test_sdp_announces_the_extension(self):
        address = urlsplit(self.serve())
        with socket.create_connection((address.hostname, address.port), 60) as client:
            client.sendall(f"DESCRIBE {self.url} RTSP/1.0\r\nCSeq: 1\r\n\r\n".encode())
            with client.makefile() as reply:
                self.assertEqual(reply.readline(), "RTSP/1.0 200 OK\n")
                extmap = next(line for line in reply if line.startswith("a=extmap"))
        self.assertRegex(extmap, r"^a=extmap:14 \S*flowsig")
        self.assert_server_was_quiet()

    def test_player_verifies(self):
        self.serve()
        for protocols in ("udp", "tcp"):
            with self.subTest(protocols):
                self.assert_only_authentic(self.play(self.url, protocols))
                self.assert_moving_picture(self.take_frames())
        self.assert_server_was_quiet()

    def test_ffmpeg_plays_without_verifying(self):
        self.serve()
        for protocol in ("udp", "tcp"):
            with self.subTest(protocol):
                self.assert_moving_picture(self.ffmpeg(self.url, protocol))
        self.assert_server_was_quiet()

    def test_wrong_key_or_no_signature_plays_nothing(self):
        self.keygen("other")
        self.serve()
        players = [self.play(self.url, way, "other.pub") for way in ("udp", "tcp")]
        players.append(self.play(self.plain_camera()))
        self.assert_play_nothing(players, "WARNING.*(an unknown key|is unsigned)")
        self.assert_server_was_quiet()

    def test_forgeries_do_not_displace_the_players_packets(self):
        player = self.play(self.forger(self.serve()))
        self.assertIn("bad signature", player.finish())
        self.assert_moving_picture(self.take_frames())

    def test_launch_line_verifies(self):
        self.launch_line(self.serve()).finish()
        self.assert_moving_picture(self.take_frames())

    def test_forgeries_displace_the_launch_lines_packets(self):
        player = self.launch_line(self.forger(self.serve()))
        self.assert_play_nothing([player], "^WARNING.*bad signature")

    def test_relay_signs_without_changing_the_video(self):
        camera = self.plain_camera()
        original = self.ffmpeg(camera)
        self.assertEqual([len(frame) for frame in original], [FRAME_SIZE])
        self.assert_only_authentic(self.play(self.serve("--relay", camera), "udp"))
        self.assertTrue(self.take_frames() == original)
        self.assert_server_was_quiet()

    def test_relay_reports_a_camera_that_is_down(self):
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        self.serve("--relay", f"rtsp://127.0.0.1:{closed.getsockname()[1]}/")
        self.assertIn("503", self.play(self.url).finish(1))
        self.server.expect("^camera: Could not open")

    def test_bad_key_files_are_named(self):
        server = self.start(EXAMPLES / "rtsp-server.py", "absent.key", "--port=0")
        self.assertIn("absent.key", server.finish(1))
        self.play(self.serve(), key="absent.pub").expect("ERROR.*absent.pub")


if __name__ == "__main__":
    harness.main(
        commands=["ffmpeg"],
        elements=["rtspsrc", "x264enc", "avdec_h264", "h264parse", "timeoverlay"],
        typelibs=["GstRtspServer"],
    )
