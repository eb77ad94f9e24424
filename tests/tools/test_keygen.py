# SPDX-License-Identifier: LGPL-2.1-or-later
"""flowsig keygen."""

import re
import resource
import stat
import subprocess
import unittest

from command import FLOWSIG, SCHEMES, fingerprints, needs_openssl
from every_scheme import PROGRESS, SIZED_SCHEMES, KeyTest

PASSPHRASE = "pässword#1"


class KeygenTest(KeyTest):
    def mode(self, name):
        return stat.S_IMODE((self.folder / name).stat().st_mode)

    def test_makes_a_new_p256_pair_each_time(self):
        self.assertNotEqual(self.keygen("a"), self.keygen("b"))
        self.assertEqual(self.files(), ["a.key", "a.pub", "b.key", "b.pub"])
        self.assertIn("ecdsa-p256", self.succeed("inspect", "a.pub"))

    @needs_openssl
    def test_openssl_agrees_on_both_halves(self):
        for scheme, name in zip(SCHEMES, (b"P-256", b"ED25519"), strict=True):
            with self.subTest(scheme):
                printed = self.keygen("--scheme", scheme, scheme)
                for source in (f"-in {scheme}.key", f"-pubin -in {scheme}.pub"):
                    self.assertEqual(self.openssl_fingerprint(source), printed)
                    self.assertIn(name, self.openssl(f"pkey {source} -text"))

    @needs_openssl
    def test_openssl_finds_rsa_and_dsa_keys_sound(self):
        for scheme in ("rsa", "dsa"):
            with self.subTest(scheme):
                printed = self.small_key(scheme)
                for source in (f"-in {scheme}.key", f"-pubin -in {scheme}.pub"):
                    self.assertEqual(self.openssl_fingerprint(source), printed)
                self.assertIn(
                    b"is valid", self.openssl(f"pkey -in {scheme}.key -check")
                )

    def test_default_and_unusual_sizes(self):
        for scheme, options, bits, signature in (
            ("rabin", [], 3072, 384),
            ("elgamal", [], 3072, 768),
            ("elgamal", ["--bits=4096"], 4096, 1024),
            ("rsa", ["--bits=2056"], 2056, 257),
            ("rabin", ["--bits=2176"], 2176, 272),
            ("ed25519", ["--bits=256"], 256, 64),
        ):
            with self.subTest(scheme=scheme, options=options):
                self.keygen(f"--scheme={scheme}", *options, f"{scheme}{bits}")
                output = self.succeed("inspect", f"{scheme}{bits}.pub")
                self.assertIn(f" {scheme}, {bits} bits\n", output)
                self.assertIn(f" {signature} bytes\n", output)

    def refuse_option(self, scheme, option, saying):
        with self.subTest(scheme=scheme, option=option):
            self.refuse("keygen", f"--scheme={scheme}", option, "cam", saying=saying)
            self.assertEqual(self.files(), [])

    def test_sizes_out_of_range(self):
        for scheme in SIZED_SCHEMES:
            for bits in (1, 1024, 1920, 2047):
                self.refuse_option(scheme, f"--bits={bits}", ["too weak", "2048"])
            for bits in (8193, 8320, 2**31 - 1):
                self.refuse_option(scheme, f"--bits={bits}", [str(bits), "too large"])
            self.refuse_option(scheme, f"--bits={2**32 + 2048}", ["out of range"])

    def test_sizes_between_the_steps(self):
        for scheme, bits, cure in (
            ("rsa", 2049, "multiple of 8"),
            ("dsa", 2560, "2048 or 3072"),
            ("dsa", 4096, "2048 or 3072"),
            ("effs", 2049, "multiple of 128"),
            ("ffs", 2056, "multiple of 128"),
            ("rabin", 2112, "multiple of 128"),
            ("elgamal", 2176, "2048, 3072, 4096, 6144 or 8192"),
            ("ed25519", 2048, "leave the size out"),
        ):
            self.refuse_option(scheme, f"--bits={bits}", [scheme, cure])

    def test_levels(self):
        for scheme, rounds, numbers, shown in (
            ("effs", 1, 1, []),
            ("effs", 2, 3, ["2"]),
            ("effs", 4, 7, ["4"]),
            ("effs", 8, 15, ["8"]),
            ("ffs", 8, 8, []),
        ):
            with self.subTest(scheme=scheme, rounds=rounds):
                name = f"{scheme}{rounds}"
                self.keygen(
                    "--scheme", scheme, "--bits=2048", f"--levels={rounds}", name
                )
                output = self.succeed("inspect", f"{name}.pub")
                self.assertIn(f" {16 + 256 * numbers} bytes\n", output)
                self.assertEqual(re.findall(r"levels: +(\d+)", output), shown)

    def test_bad_levels(self):
        for scheme in ("effs", "ffs"):
            for levels in (3, 6, 16, 128):
                self.refuse_option(scheme, f"--levels={levels}", ["1, 2, 4 or 8"])
            for levels in (0, -1):
                self.refuse_option(scheme, f"--levels={levels}", ["positive"])
            self.refuse_option(scheme, "--levels=all", ["all", "--levels"])
        for scheme in (*SCHEMES, "rsa", "dsa", "rabin", "elgamal"):
            self.refuse_option(scheme, "--levels=2", ["no levels", "effs"])

    def test_a_slow_key_shows_progress_and_can_be_given_up(self):
        with subprocess.Popen(
            [FLOWSIG, "keygen", "--scheme=ffs", "--bits=8192", "cam"],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        ) as process:
            shown = process.stderr.read(len(PROGRESS) + 2)
            process.terminate()
            self.assertEqual(shown, f"{PROGRESS}..")
            self.assertEqual(process.stdout.read(), "")
        self.assertEqual(self.files(), [])

    def test_private_key_has_mode_0600_under_any_umask(self):
        for umask in (0o000, 0o022, 0o077, 0o277, 0o777):
            with self.subTest(umask=oct(umask)):
                self.keygen(str(umask), umask=umask)
                self.assertEqual(self.mode(f"{umask}.key"), 0o600)
                self.assertEqual(self.mode(f"{umask}.pub"), 0o644 & ~umask)

    def test_never_overwrites(self):
        for name in ("cam.key", "cam.pub"):
            with self.subTest(name):
                (self.folder / name).write_text("precious")
                self.refuse("keygen", "cam", saying=[name, "exists", "another name"])
                self.assertEqual(self.files(), [name])
                self.assertEqual((self.folder / name).read_text(), "precious")
                (self.folder / name).unlink()

    def test_never_writes_through_a_dangling_symlink(self):
        for name in ("cam.key", "cam.pub"):
            with self.subTest(name):
                (self.folder / name).symlink_to("elsewhere")
                self.refuse("keygen", "cam", saying=[name, "exists"])
                self.assertEqual(self.files(), [name])
                (self.folder / name).unlink()

    def test_a_failed_write_leaves_nothing(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

        self.refuse("keygen", "cam", preexec_fn=limit, saying=["write cam.key"])
        self.assertEqual(self.files(), [])

    def test_a_name_may_have_either_suffix(self):
        self.keygen("a.key")
        self.keygen("b.pub")
        self.assertEqual(self.files(), ["a.key", "a.pub", "b.key", "b.pub"])

    def test_odd_names(self):
        for name in ("-dash", "two words", "kamera-ü", "red\x1b[31m"):
            with self.subTest(ascii(name)):
                self.assert_plain_text(self.succeed("keygen", "--", name))
                self.assertLessEqual({f"{name}.key", f"{name}.pub"}, {*self.files()})

    def test_bad_options(self):
        for arguments, saying in (
            ([], ["one name", "keygen cam"]),
            ([""], ["one name"]),
            (["a", "b"], ["one name"]),
            (["keys/"], ["one name"]),
            (["missing/cam"], ["missing", "No such file"]),
            (["--colour", "cam"], ["--colour", "--help"]),
            (["cam", "--scheme"], ["--scheme", "--help"]),
            (["--scheme=rot13", "cam"], ["rot13", *SCHEMES, *SIZED_SCHEMES]),
            (["--bits=-1", "cam"], ["--bits", "positive"]),
            (["--bits=many", "cam"], ["many", "--bits"]),
            (["--bits=384", "cam"], ["256"]),
            (["--passphrase-file=missing", "cam"], ["missing", "No such file"]),
            (["--passphrase-file=.", "cam"], ["Is a directory"]),
        ):
            with self.subTest(arguments):
                self.refuse("keygen", *arguments, saying=saying)
                self.assertEqual(self.files(), [])

    @needs_openssl
    def test_passphrase_files_as_editors_save_them(self):
        for name, contents in {
            "bare": PASSPHRASE.encode(),
            "lines": f"{PASSPHRASE}\nsecond line\n".encode(),
            "notepad": f"{PASSPHRASE}\r\n".encode("utf-8-sig"),
            "powershell": f"{PASSPHRASE}\r\n".encode("utf-16"),
        }.items():
            with self.subTest(name):
                (self.folder / name).write_bytes(contents)
                printed = self.keygen("--passphrase-file", name, name)
                source = f"-in {name}.key -passin pass:{PASSPHRASE}"
                self.assertEqual(self.openssl_fingerprint(source), printed)
                self.assertIn("ENCRYPTED", (self.folder / f"{name}.key").read_text())

    def test_passphrase_on_every_sized_scheme(self):
        option = "--passphrase-file=-"
        for scheme in SIZED_SCHEMES:
            with self.subTest(scheme):
                printed = self.small_key(scheme, option, stdin=PASSPHRASE)
                name = f"{scheme}.key"
                self.assertEqual(self.mode(name), 0o600)
                output = self.succeed("inspect", option, name, stdin=PASSPHRASE)
                self.assertEqual(fingerprints(output), [printed])
                self.refuse("inspect", name, saying=["encrypted", "--passphrase-file"])
                self.refuse(
                    "inspect", option, name, stdin="no", saying=["does not open"]
                )

    def test_secrets_that_all_can_read_get_a_warning(self):
        (self.folder / "words").write_text(PASSPHRASE)
        (self.folder / "in.rtp").write_bytes(b"\0\x0c\x80\x60" + bytes(10))
        self.keygen("cam")
        for command in "inspect cam.key", "sign --key=cam.key in.rtp out.rtp":
            for name in "cam.key", "words":
                with self.subTest(command=command, name=name):
                    arguments = *command.split(), "--passphrase-file=words"
                    for mode, warns in (0o644, True), (0o640, False):
                        (self.folder / "out.rtp").unlink(missing_ok=True)
                        (self.folder / name).chmod(mode)
                        result = self.run_flowsig(*arguments)
                        self.assertEqual(result.returncode, 0, result.stderr)
                        warning = f"warning: {name}: every user may read"
                        self.assertEqual(warning in result.stderr, warns)

    def test_longest_passphrase_from_standard_input(self):
        option, longest = "--passphrase-file=-", "x" * 1023
        printed = self.keygen(option, "cam", stdin=longest)
        output = self.succeed("inspect", option, "cam.key", stdin=longest)
        self.assertEqual(fingerprints(output), [printed])

    def test_unusable_passphrases(self):
        for contents in (
            b"",
            b"\nsecond line",
            b"x" * 1024,
            b"x" * 100_000,
            # Cut at the first zero byte, these would be one letter long.
            b"a\0binary secret",
            "secret".encode("utf-16-le"),
            "a\0secret".encode("utf-16"),
        ):
            with self.subTest(contents[:20]):
                (self.folder / "words").write_bytes(contents)
                self.refuse(
                    "keygen", "--passphrase-file=words", "cam", saying=["first line"]
                )
                self.assertEqual(self.files(), ["words"])


if __name__ == "__main__":
    unittest.main()
