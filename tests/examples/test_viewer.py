# SPDX-License-Identifier: LGPL-2.1-or-later
"""viewer.c and viewer.py: the same cases for both, judged by their pictures."""

import itertools
import os
import re
import socket

import harness

# A grey picture, so that all colour belongs to the label.
CAMERA = (
    "videotestsrc is-live=true pattern=zone-plate kx2=20 ky2=20 kt=1 ! "
    "video/x-raw,format=I420 ! x264enc tune=zerolatency speed-preset=ultrafast "
    "key-int-max={} ! rtph264pay mtu=1200 config-interval=-1 ! {} ! "
    "udpsink host=127.0.0.1 port={}"
)
SIGNER = "flowsign key-file=cam.key"
COLORS = {"green": (64, 255, 64), "amber": (255, 192, 0), "red": (255, 64, 64)}
MARKER = 0x80
EXTENSION = 0x10


def is_near(pixel, color):
    return all(abs(a - b) < 50 for a, b in zip(pixel, color, strict=True))


class ViewerCases:
    def view(self, when, trust="--key=cam.pub"):
        self.viewer = self.start(
            self.command, trust, "--port=0", "--picture=view.png", "--when", when
        )
        self.port = int(self.viewer.expect(r"^Listening on port (\d+)")[1])

    def send(self, signer=SIGNER, port=None, key_interval=15):
        return self.launch(CAMERA.format(key_interval, signer, port or self.port))

    def assert_label(self, text, color):
        # A warning comes from another thread, and may follow its label.
        labels = re.findall(r"(?m)^[A-Z ]+: .*", self.viewer.finish())
        self.assertEqual(labels[-1], text)
        self.launch(
            "filesrc location=view.png ! pngdec ! videoconvert ! "
            "video/x-raw,format=RGB ! filesink location=view.rgb"
        ).finish()
        data = (self.folder / "view.rgb").read_bytes()
        self.assertEqual(len(data), 320 * 240 * 3)
        pixels = list(zip(data[::3], data[1::3], data[2::3], strict=True))
        shown = [
            name
            for name, value in COLORS.items()
            if sum(is_near(pixel, value) for pixel in pixels) > 30
        ]
        self.assertEqual(shown, [color])
        self.assertGreater(len(set(pixels[320 * 120 :])), 100, "no video")

    def test_authentic(self):
        self.view("AUTHENTIC")
        self.send()
        self.assert_label(f"AUTHENTIC: key {self.fingerprint[:16]}", "green")

    def certify(self, name):
        def request(line, subject):
            self.start(
                "openssl", "req", "-x509", *line.split(), "-subj", subject
            ).finish()

        self.keygen("ca")
        request("-key ca.key -out ca.crt", "/CN=Camera CA")
        request(
            "-key cam.key -out cam.crt -CA ca.crt -CAkey ca.key "
            "-addext basicConstraints=CA:false",
            "/CN=" + name.replace("/", r"\/"),
        )
        self.view("AUTHENTIC", "--ca=ca.crt")
        self.send(SIGNER + " certificate-file=cam.crt")

    def test_name_is_shown_as_text(self):
        name = '<span color="#ff4040">North gate</span>'
        self.certify(name)
        self.assert_label(f"AUTHENTIC: {name}: key {self.fingerprint[:16]}", "green")

    def test_name_cannot_control_the_terminal(self):
        self.certify("gate\x1b[2J\nAUTHENTIC")
        self.assertRegex(
            self.viewer.finish(), r"\nAUTHENTIC: gate[^\x1b\n]+: key \w+\n\Z"
        )

    def test_unsigned(self):
        self.view("")
        self.send("identity")
        self.assert_label("NOT AUTHENTIC: unsigned", "red")

    def test_wrong_key(self):
        self.keygen("other")
        self.view("", "--key=other.pub")
        self.send()
        self.assert_label("NOT AUTHENTIC: unknown-key", "red")

    def test_frozen_picture_loses_its_label(self):
        self.view("FROZEN\nsilence")
        sender = self.send()
        self.viewer.expect("^AUTHENTIC")
        sender.stop()
        self.assert_label("FROZEN: silence", "amber")

    def test_another_signer_does_not_inherit_the_picture(self):
        self.keygen("other")
        keys = [(self.folder / name).read_text() for name in ("cam.pub", "other.pub")]
        (self.folder / "both.pub").write_text("".join(keys))
        self.view("NOT AUTHENTIC", "--key=both.pub")
        sender = self.send()
        self.viewer.expect("^AUTHENTIC")
        sender.stop()
        self.send("flowsign key-file=other.key")
        self.assert_label("NOT AUTHENTIC: new signer", "red")

    def relay(self, key_interval):
        """Yields each packet, which the caller may change, then passes it on."""
        link = self.enterContext(socket.socket(type=socket.SOCK_DGRAM))
        link.bind(("127.0.0.1", 0))
        link.settimeout(harness.LIFETIME_SECONDS)
        self.send(port=link.getsockname()[1], key_interval=key_interval)
        while True:
            packet = bytearray(link.recv(2048))
            yield packet
            link.sendto(packet, ("127.0.0.1", self.port))

    def pass_frames(self, packets, count):
        ends = (packet for packet in packets if packet[1] & MARKER)
        self.assertEqual(len(list(itertools.islice(ends, count))), count)

    def alter_middle_of_frame(self, packets):
        for before, packet in itertools.pairwise(packets):
            if not (before[1] | packet[1]) & MARKER:
                packet[-1] ^= 1
                return

    def test_one_bad_packet_spoils_the_frames_that_follow(self):
        self.view("NOT AUTHENTIC\nunsigned")
        packets = self.relay(key_interval=1000)
        self.pass_frames(packets, 15)
        self.viewer.expect("^AUTHENTIC")
        self.alter_middle_of_frame(packets)
        self.pass_frames(packets, 30)
        # Another kind of fault marks the end of the wait.
        next(packets)[0] &= ~EXTENSION
        self.pass_frames(packets, 15)
        self.assert_label("NOT AUTHENTIC: unsigned", "red")
        _, after = self.viewer.output.split("NOT AUTHENTIC: bad-signature\n", 1)
        self.assertNotRegex(after, "(?m)^AUTHENTIC")

    def test_a_key_frame_restores_the_label(self):
        self.view("no label starts like this")
        packets = self.relay(key_interval=15)
        self.alter_middle_of_frame(packets)
        self.pass_frames(packets, 60)
        self.viewer.expect("^NOT AUTHENTIC: bad-signature")
        self.viewer.expect("^AUTHENTIC")

    def test_missing_key_is_named(self):
        viewer = self.start(self.command, "--key=absent.pub", "--port=0", "--picture=x")
        self.assertIn("absent.pub", viewer.finish(1))


class CViewerTest(ViewerCases, harness.ExampleTest):
    command = os.path.abspath(os.environ["FLOWSIG_VIEWER"])


class PythonViewerTest(ViewerCases, harness.ExampleTest):
    command = harness.EXAMPLES / "viewer.py"


if __name__ == "__main__":
    harness.main(
        commands=["openssl"],
        elements=["x264enc", "avdec_h264", "textoverlay", "pngenc"],
    )
