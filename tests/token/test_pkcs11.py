# SPDX-License-Identifier: LGPL-2.1-or-later
"""Keys in SoftHSM, behind OpenSC's spy, which logs each call to the token.

Usage: test_pkcs11.py EngineTest|ProviderTest
"""

import os
import re
import sys

from hardware import PIN, WRONG_PIN, HardwareTest, find_library, find_module, main

SOFTHSM = find_library("softhsm/libsofthsm2.so")
SPY = find_library("pkcs11-spy.so")
P256 = "EC -pkeyopt ec_paramgen_curve:P-256"
RSA = "RSA -pkeyopt rsa_keygen_bits:2048"
URI = "pkcs11:token=cam;object=video"


class Pkcs11Test(HardwareTest):
    """What holds through both modules."""

    def setUp(self):
        super().setUp()
        (self.folder / "tokens").mkdir()
        settings = self.folder / "softhsm2.conf"
        settings.write_text(f"directories.tokendir = {self.folder}/tokens\n")
        self.log = self.folder / "spy.log"
        self.set_environment(
            SOFTHSM2_CONF=settings, PKCS11SPY=SOFTHSM, PKCS11SPY_OUTPUT=self.log
        )
        self.use_driver(SOFTHSM)
        self.add_token("cam", PIN)
        self.fingerprint = self.add_key("video", P256)

    def add_token(self, label, pin):
        self.run_tool(
            *f"softhsm2-util --init-token --free --label {label} --pin {pin} --so-pin 12345678".split()
        )

    def pkcs11_tool(self, line, token="cam", pin=PIN):
        self.run_tool(
            "pkcs11-tool",
            "--module",
            SOFTHSM,
            *f"--token-label {token} --login --pin {pin} {line}".split(),
        )

    def store(self, name, half, options="", **where):
        self.pkcs11_tool(
            f"--write-object {name}.{half} --type {half} --label {name} "
            f"--id {name.encode().hex()} {options}",
            **where,
        )

    def make_key(self, name, algorithm):
        self.openssl(f"genpkey -algorithm {algorithm} -outform DER -out {name}.privkey")
        self.openssl(f"pkey -in {name}.privkey -pubout -outform DER -out {name}.pubkey")
        self.openssl(f"pkey -in {name}.privkey -pubout -out trusted/{name}.pub")
        return self.openssl_fingerprint(f"-in {name}.privkey")

    def add_key(self, name, algorithm, options="", **where):
        fingerprint = self.make_key(name, algorithm)
        self.store(name, "privkey", f"--sensitive --usage-sign {options}", **where)
        self.store(name, "pubkey", **where)
        return fingerprint

    def count_wrong_pins(self):
        return len(re.findall("Returned: +160 CKR_PIN_INCORRECT", self.log.read_text()))

    def test_p256(self):
        self.check_key(URI, "video", PIN)

    def test_rsa(self):
        self.add_key("old", RSA)
        self.check_key("pkcs11:token=cam;object=old;type=private", "old", PIN)

    def test_key_that_wants_its_pin_for_each_signature(self):
        self.add_key("strict", P256, "--always-auth")
        self.check_key("pkcs11:token=cam;object=strict", "strict", PIN)

    def test_pin_in_the_uri(self):
        (self.folder / "pin").write_bytes(f"\ufeff{PIN}\r\n".encode())
        for uri in (
            f"{URI}?pin-value={PIN}",
            f"{URI}?pin-value={PIN.replace('-', '%2D')}",
            f"PKCS11:pin-value={PIN};token=cam;object=video",
            f"{URI}?pin-source=pin",
            f"{URI}?pin-source=file:{self.folder}/pin",
        ):
            with self.subTest(uri):
                self.assert_opens(uri, self.fingerprint)

    def test_missing_pin_neither_prompts_nor_costs_a_try(self):
        self.use_driver(SPY)
        self.assert_refused(URI, "needs a PIN", "--passphrase-file")
        self.assertNotIn("C_Login", self.log.read_text())

    def test_wrong_pin_is_tried_once(self):
        self.use_driver(SPY)
        self.check_wrong_pin_is_tried_once(URI, self.count_wrong_pins)

    def test_wrong_pin_in_the_uri_is_tried_once(self):
        self.use_driver(SPY)
        self.assert_refused(f"{URI}?pin-value={WRONG_PIN}", "the PIN is wrong")
        self.assertEqual(self.count_wrong_pins(), 1)

    def test_pin_goes_to_no_other_token(self):
        self.add_token("spare", "2468")
        spare = self.add_key("audio", P256, token="spare", pin="2468")
        uri = "pkcs11:token=spare;object=audio"
        self.use_driver(SPY)
        first, second, third = self.use_keys(URI, PIN, uri, "", uri, "2468")
        self.assertEqual((first, third), (self.fingerprint, spare))
        self.assertIn("needs a PIN", second)
        self.assertEqual(self.count_wrong_pins(), 0)

    def test_not_found(self):
        for uri in ("pkcs11:token=other;object=video", "pkcs11:token=cam;object=other"):
            with self.subTest(uri):
                self.assert_refused(
                    f"{uri}?pin-value={PIN}",
                    uri,
                    "no such token or private key",
                    "p11tool",
                )

    def test_key_outlives_a_failed_load(self):
        first, second, third = self.use_keys(URI, PIN, URI + "2", PIN, URI, PIN)
        self.assertEqual((first, third), (self.fingerprint, self.fingerprint))
        self.assertIn("no such token or private key", second)

    def test_missing_driver(self):
        self.use_driver(self.folder / "absent.so")
        self.assert_refused(URI, "cannot be reached", "PKCS11_MODULE_PATH", pin=PIN)

    def test_other_curve(self):
        self.add_key("big", P256.replace("256", "384"))
        self.assert_refused("pkcs11:token=cam;object=big", "only P-256", pin=PIN)

    def test_public_half_absent_or_foreign(self):
        uri = "pkcs11:token=cam;object=lone"
        self.make_key("lone", P256)
        self.store("lone", "privkey", "--usage-sign")
        self.assert_refused(uri, "store the public key", pin=PIN)
        self.make_key("lone", P256)
        self.store("lone", "pubkey")
        self.assert_refused(uri, "does not verify", pin=PIN)


class EngineTest(Pkcs11Test):
    def setUp(self):
        super().setUp()
        self.set_environment(OPENSSL_MODULES=self.folder)


class ProviderTest(Pkcs11Test):
    def test_pin_is_not_tried_on_several_tokens(self):
        self.add_token("spare", "2468")
        self.use_driver(SPY)
        self.assert_refused("pkcs11:object=video", "several tokens", pin=PIN)
        self.assertNotIn("C_Login", self.log.read_text())

    def test_several_keys(self):
        self.add_key("audio", P256)
        self.assert_refused("pkcs11:token=cam", "several private keys", pin=PIN)

    def test_provider_that_openssl_cnf_activates(self):
        settings = self.folder / "openssl.cnf"
        settings.write_text(
            "openssl_conf = init\n[init]\nproviders = list\n"
            "[list]\ndefault = on\npkcs11 = on\n[on]\nactivate = 1\n"
            # Or OpenSSL calls SoftHSM at exit, after that has shut down.
            "pkcs11-module-quirks = no-deinit\n"
        )
        self.set_environment(OPENSSL_CONF=settings)
        self.use_driver(SPY)
        self.assert_refused(URI, "needs a PIN")
        self.assert_refused(URI, "the PIN is wrong", pin=WRONG_PIN)
        self.assertEqual(self.count_wrong_pins(), 1)
        self.assert_opens(URI, self.fingerprint, pin=PIN)


if __name__ == "__main__":
    needed = {"SoftHSM": SOFTHSM, "OpenSC's pkcs11-spy": SPY}
    if sys.argv[1].startswith("ProviderTest"):
        if folder := os.environ.get("FLOWSIG_TEST_PROVIDER_FOLDER"):
            os.environ["OPENSSL_MODULES"] = folder
        needed["pkcs11-provider"] = find_module("modules", "pkcs11")
    else:
        needed["libp11's engine"] = find_module("engines", "pkcs11")
    main(("openssl", "softhsm2-util", "pkcs11-tool"), needed)
