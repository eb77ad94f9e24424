# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs the command with only OpenSSL's FIPS and base providers.

Usage: test_fips.py FLOWSIG PROVIDED
FLOWSIG_TEST_FIPS_MODULE is the path of a fips.so.
"""

import contextlib
import os
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

FLOWSIG, PROVIDED = map(os.path.abspath, sys.argv[1:])
MODULE = os.environ.get("FLOWSIG_TEST_FIPS_MODULE")
CHAININGS = "tree star saida emss augmented-chain piggyback hash-chain"
# From `fipsinstall -pedantic`, which OpenSSL 3.0 lacks.
STRICT_CHECKS = ("signature-digest-check", "rsa-pss-saltlen-check", "dsa-sign-disabled")
CONFIG = """config_diagnostics = 1
openssl_conf = init
.include {folder}/module.cnf
[init]
providers = providers
alg_section = algorithms
[providers]
base = base_sect
{fips}
[base_sect]
activate = 1
[algorithms]
default_properties = fips=yes
"""
# Each is the name of a configuration, or None for the system's.
FIPS, NO_MODULE, USUAL = "fips.cnf", "no-module.cnf", None


def run(config, line):
    """Returns the exit status and all that was printed."""
    program, *arguments = line.split()
    env = dict(os.environ)
    if config:
        env["OPENSSL_CONF"] = os.path.abspath(config)
        env["OPENSSL_MODULES"] = os.path.dirname(MODULE)
    result = subprocess.run(
        [{"flowsig": FLOWSIG, "provided": PROVIDED}.get(program, program), *arguments],
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    return result.returncode, result.stdout + result.stderr


def succeed(config, line):
    status, output = run(config, line)
    assert status == 0, f"{line}: {output}"
    return output


def write_stream():
    packets = (
        struct.pack(">BBHII", 0x80, 96, n, 160 * n, 1) + b"media" * 20
        for n in range(100)
    )
    Path("in.rtp").write_bytes(b"".join(len(p).to_bytes(2) + p for p in packets))


class Fips(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        cls.enterClassContext(contextlib.chdir(folder))
        os.umask(0o077)
        subprocess.run(
            [
                "openssl",
                "fipsinstall",
                "-quiet",
                "-module",
                MODULE,
                "-out",
                "module.cnf",
            ],
            check=True,
        )
        with open("module.cnf", "a", encoding="ascii") as file:
            file.writelines(f"{check} = 1\n" for check in STRICT_CHECKS)
        Path(FIPS).write_text(CONFIG.format(folder=folder, fips="fips = fips_sect"))
        Path(NO_MODULE).write_text(CONFIG.format(folder=folder, fips=""))
        write_stream()
        succeed(FIPS, "flowsig keygen cam")

    def refuse(self, config, line, saying):
        status, output = run(config, line)
        self.assertEqual(status, 2, output)
        self.assertIn(saying, output)

    def sign_and_verify(self, signing, trust, source="in.rtp"):
        """A receiver need not be in the same mode as its sender."""
        out = Path(source).with_stem("out")
        for signer, verifier in ((FIPS, USUAL), (USUAL, FIPS)):
            out.unlink(missing_ok=True)
            succeed(signer, f"flowsig sign {signing} {source} {out}")
            report = succeed(verifier, f"flowsig verify {trust} {out}")
            self.assertIn("AUTHENTIC: all", report)
        return out

    def test_the_provider_hashes_and_groups_are_refused(self):
        succeed(FIPS, "provided")

    def test_every_chaining(self):
        for chaining in CHAININGS.split():
            with self.subTest(chaining):
                self.sign_and_verify(
                    f"--key cam.key --chaining {chaining}", "--key cam.pub"
                )

    def test_an_edit_is_found(self):
        out = self.sign_and_verify("--key cam.key", "--key cam.pub")
        out.write_bytes(out.read_bytes().replace(b"media", b"mediA", 1))
        self.assertEqual(run(FIPS, f"flowsig verify --key cam.pub {out}")[0], 1)

    def test_the_providers_other_schemes(self):
        for name, options in (("ed25519", ""), ("rsa", "--bits 2048")):
            with self.subTest(name):
                succeed(FIPS, f"flowsig keygen --scheme {name} {options} {name}")
                self.sign_and_verify(f"--key {name}.key", f"--key {name}.pub")

    def test_frames(self):
        succeed(USUAL, "ffmpeg -f lavfi -i testsrc=d=0.4:s=64x64 -c:v libx264 in.mp4")
        self.sign_and_verify("--key cam.key", "--key cam.pub", "in.mp4")

    def test_certificates(self):
        succeed(FIPS, "flowsig keygen ca")
        succeed(FIPS, "openssl req -x509 -key ca.key -subj /CN=ca -out ca.crt")
        succeed(
            FIPS,
            "openssl req -x509 -key cam.key -subj /CN=cam -CA ca.crt -CAkey ca.key "
            "-addext basicConstraints=CA:FALSE -out cam.crt",
        )
        self.sign_and_verify("--key cam.key --certificate cam.crt", "--ca ca.crt")

    def test_a_passphrase(self):
        Path("pass").write_text("correct horse")
        succeed(FIPS, "flowsig keygen --passphrase-file pass locked")
        succeed(
            FIPS, "flowsig sign --key locked.key --passphrase-file pass in.rtp l.rtp"
        )

    def test_a_forbidden_key_file_names_its_cure(self):
        Path("word").write_text("correct-horse")
        for name, making in (
            ("old.key", "ec -aes256 -in"),
            ("old.p12", "pkcs12 -export -nocerts -inkey"),
        ):
            succeed(USUAL, f"openssl {making} cam.key -passout file:word -out {name}")
            inspect = "flowsig inspect --passphrase-file word"
            self.refuse(FIPS, f"{inspect} {name}", "openssl pkey -aes256 -in OLD")
            succeed(
                USUAL,
                f"openssl pkey -aes256 -in {name} -out new.key "
                "-passin pass:correct-horse -passout file:word",
            )
            succeed(FIPS, f"{inspect} new.key")

    def test_schemes_on_gmp_are_refused(self):
        for scheme in ("effs", "ffs", "rabin", "elgamal"):
            self.refuse(
                FIPS, f"flowsig keygen --scheme {scheme} no", f"{scheme} keys would go"
            )
        succeed(USUAL, "flowsig keygen --scheme elgamal gmp")
        self.refuse(FIPS, "flowsig sign --key gmp.key in.rtp no.rtp", "FIPS mode")
        self.refuse(FIPS, "flowsig verify --key gmp.pub in.rtp", "FIPS mode")

    def test_dsa_only_verifies(self):
        succeed(USUAL, "flowsig keygen --scheme dsa --bits 2048 dsa")
        succeed(USUAL, "flowsig sign --key dsa.key in.rtp dsa.rtp")
        succeed(FIPS, "flowsig verify --key dsa.pub dsa.rtp")
        self.refuse(FIPS, "flowsig sign --key dsa.key in.rtp no.rtp", "FIPS mode")
        self.refuse(FIPS, "flowsig keygen --scheme dsa no", "FIPS mode")

    def test_a_missing_provider_is_named(self):
        for line in ("keygen no", "inspect cam.key", "verify --key cam.pub in.rtp"):
            self.refuse(NO_MODULE, f"flowsig {line}", "has no FIPS provider")


if __name__ == "__main__":
    if not MODULE:
        print("FLOWSIG_TEST_FIPS_MODULE is not set")
        sys.exit(77)
    unittest.main(argv=sys.argv[:1])
