# SPDX-License-Identifier: LGPL-2.1-or-later
"""Uses an installed flowsig: test_installed.py LIBRARY.MD PREFIX"""

import contextlib
import gc
import io
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import gi

gi.require_version("Flowsig", "1.0")
from gi.repository import Flowsig, GLib

PAGE, PREFIX = map(Path, sys.argv[1:])
NOW = 1_800_000_000_000_000
SSRC = 0xDEADBEEF
RTP = bytes.fromhex(f"80e00001 00000000 {SSRC:08x}") + b"payload"


def example(language):
    return re.search(f"```{language}\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]


class InstalledTest(unittest.TestCase):
    def setUp(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.enterContext(contextlib.chdir(folder))
        self.output("flowsig keygen cam")

    def output(self, line):
        """The command must succeed without a warning."""
        result = subprocess.run(
            shlex.split(line), capture_output=True, text=True, timeout=300, check=False
        )
        self.assertEqual((result.returncode, result.stderr), (0, ""), result.stdout)
        return result.stdout

    def assert_installed(self, path):
        self.assertIn(PREFIX.resolve(), list(Path(path.strip()).resolve().parents))


class Programs(InstalledTest):
    def test_plugin(self):
        text = self.output("gst-inspect-1.0 flowsig")
        self.assert_installed(re.search(r"Filename +(.*)", text)[1])
        self.assertRegex(text, r"Origin URL +.*flowsig")
        self.assertIn("flowsign:", text)
        self.assertIn("flowverify:", text)

    def test_pipeline(self):
        def play(elements):
            self.output(
                "gst-launch-1.0 audiotestsrc num-buffers=20 ! mulawenc ! rtppcmupay "
                f"mtu=1200 ! {elements} ! rtppcmudepay ! filesink location=sound"
            )
            return Path("sound").read_bytes()

        sound = play("flowsign key-file=cam.key ! flowverify key-file=cam.pub")
        self.assertEqual(len(sound), 20 * 1024)
        self.assertEqual(sound, play("identity"))

    def test_the_page_is_where_the_help_says(self):
        page = re.search(r"/.*/verify.html", self.output("flowsig verify --help"))[0]
        self.assert_installed(page)
        self.assertIn("Check a signed clip", Path(page).read_text())

    def test_reference(self):
        page = PREFIX / "share/doc/flowsig-1.0/method.Verifier.push_slices.html"
        self.assertIn("scattered memory", page.read_text())
        self.assertTrue(page.with_name("index.json").exists())

    def test_frames(self):
        self.output(
            "gst-launch-1.0 -q audiotestsrc num-buffers=20 ! opusenc"
            " ! flowframesign key-file=cam.key ! oggmux ! filesink location=tone.ogg"
        )
        self.assertIn(
            "AUTHENTIC: all", self.output("flowsig verify --key cam.pub tone.ogg")
        )

    def test_command(self):
        self.assert_installed(self.output("sh -c 'command -v flowsig'"))
        self.assertEqual(
            self.output("flowsig inspect --public cam.key"), Path("cam.pub").read_text()
        )

    def test_versions_agree(self):
        version = self.output("pkg-config --modversion flowsig-1.0")
        self.assertEqual(self.output("flowsig --version"), f"flowsig {version}")
        if Path("/usr") == PREFIX:
            package = self.output("dpkg-query --show flowsig")
            self.assertEqual(package, f"flowsig\t{version}")

    def test_man_page_has_every_command_and_option(self):
        path = self.output("man --where flowsig").strip()
        self.assert_installed(path)
        # By its name, man could show what it cached of an earlier build.
        page = self.output(f"man --warnings --local-file {shlex.quote(path)}")
        sections = dict(
            re.findall(r"^   flowsig (\w+)\n((?: {4}.*\n|\n)*)", page, re.MULTILINE)
        )
        commands = re.findall(r"^  (\w+)", self.output("flowsig --help"), re.MULTILINE)
        self.assertIn("keygen", commands)
        self.assertCountEqual(sections, commands)
        for command in commands:
            usage = self.output(f"flowsig {command} --help")
            for option in set(re.findall(r"--[a-z-]+", usage)) - {"--help"}:
                self.assertIn(option, sections[command])

    def test_c_example(self):
        self.assert_installed(self.output("pkg-config --variable=libdir flowsig-1.0"))
        flags = self.output("pkg-config --cflags --libs flowsig-1.0")
        Path("example.c").write_text(example("c"))
        self.output(f"cc -Wall -Wextra -Werror example.c -o example {flags}")
        self.assertEqual(self.output("./example"), "authentic\nauthentic\n")

    def test_python_example(self):
        Path("example.py").write_text(example("python"))
        self.assertEqual(
            self.output(f"{sys.executable} example.py"), "bad-signature\nauthentic\n"
        )


class Bindings(InstalledTest):
    def setUp(self):
        super().setUp()
        self.key = Flowsig.Key.load_private("cam.key", None)
        self.keyring = Flowsig.Keyring.new()
        self.verifier = Flowsig.Verifier.new(self.keyring, None)

    def sign_and_verify(self):
        signer = Flowsig.Signer.new(self.key, None)
        signer.set_chaining(Flowsig.Chaining.STAR)
        signer.set_mutable_extensions([3, 5])
        signer.push(GLib.Bytes(RTP), NOW)
        signer.flush(NOW)
        self.verifier.push(signer.pop().dup_data(), NOW)
        self.assertIsNone(signer.pop())
        return self.verifier.pop()

    def test_files(self):
        self.assert_installed(Flowsig.__path__[0])
        gir = (PREFIX / "share/gir-1.0/Flowsig-1.0.gir").read_text()
        hidden = re.findall(r'c:identifier="(\w+)"[^>]*introspectable="0"', gir)
        # Only the calls that lend raw memory are for C alone.
        self.assertCountEqual(
            hidden,
            [
                "flowsig_packet_get_parts",
                "flowsig_packet_get_user_data",
                "flowsig_signer_push_slices",
                "flowsig_verifier_push_slices",
                "flowsig_verifier_queue_slices",
            ],
        )

    def test_error(self):
        with self.assertRaises(GLib.Error) as caught:
            Flowsig.Key.load_private("cam.pub", None)
        for code, expected in (
            (Flowsig.Error.WRONG_HALF, True),
            (Flowsig.Error.FILE, False),
        ):
            self.assertEqual(
                caught.exception.matches(Flowsig.error_quark(), code), expected
            )

    def test_progress_callback(self):
        steps = []
        key = Flowsig.Key.generate_full("rabin", 2048, 1, steps.append, "step")
        self.assertEqual(key.get_bits(), 2048)
        self.assertEqual(set(steps), {"step"})

    def test_key_callback(self):
        fingerprint = self.key.get_fingerprint()
        requests = []

        def find_key(ssrc, hint):
            requests.append((ssrc, hint))
            return self.key

        self.verifier.set_key_func(find_key)
        packet = self.sign_and_verify()
        self.assertEqual(requests, [(SSRC, int(fingerprint[:8], 16))])
        self.assertEqual(packet.get_verdict(), Flowsig.Verdict.AUTHENTIC)
        self.assertEqual(packet.get_signer().get_fingerprint(), fingerprint)
        # The verifier got a reference of its own.
        del packet, self.verifier
        gc.collect()
        self.assertEqual(self.key.get_fingerprint(), fingerprint)

    def test_key_callback_that_has_no_key(self):
        self.verifier.set_key_func(lambda ssrc, hint: None)
        packet = self.sign_and_verify()
        self.assertEqual(packet.get_verdict(), Flowsig.Verdict.UNKNOWN_KEY)
        self.assertIsNone(packet.get_signer())

    def test_key_callback_that_raises(self):
        self.verifier.set_key_func(lambda ssrc, hint: {}[ssrc])
        with contextlib.redirect_stderr(io.StringIO()) as log:
            packet = self.sign_and_verify()
        self.assertIn("KeyError", log.getvalue())
        self.assertEqual(packet.get_verdict(), Flowsig.Verdict.UNKNOWN_KEY)

    def test_boxed_values_outlive_their_owners(self):
        fingerprint = self.key.get_fingerprint()
        self.keyring.load("cam.pub")
        self.verifier.set_keyring(self.keyring)
        packet = self.sign_and_verify()
        keys = [packet.get_signer(), self.keyring.get_key(0)]
        del self.key, self.keyring, self.verifier
        gc.collect()
        self.assertEqual(packet.dup_data().get_data(), RTP)
        self.assertEqual(packet.get_carriage(), Flowsig.Carriage.EXTENSION)
        del packet
        self.assertEqual([key.get_fingerprint() for key in keys], [fingerprint] * 2)


if __name__ == "__main__":
    GLib.log_set_always_fatal(
        GLib.LogLevelFlags.LEVEL_CRITICAL | GLib.LogLevelFlags.LEVEL_WARNING
    )
    unittest.main(argv=sys.argv[:1], verbosity=2)
