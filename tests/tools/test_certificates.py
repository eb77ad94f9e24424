# SPDX-License-Identifier: LGPL-2.1-or-later
"""What the command says of certificates, in files and in captures."""

import hashlib
import json
import time
import unittest

import pcaps
from command import EXIT_UNUSABLE, needs_openssl
from recordings import RecordingTest, changed

CA = ("--ca", "ca.crt")
P384 = "-newkey ec -pkeyopt ec_paramgen_curve:P-384 -noenc"


@needs_openssl
class Certificates(RecordingTest):
    def setUp(self):
        super().setUp()
        self.openssl(
            f"req -x509 {P384} -subj /O=Site/CN=Root -addext keyUsage=keyCertSign "
            "-keyout ca.key -out ca.crt"
        )
        self.issue("/CN=gate/serialNumber=AC01 -addext subjectAltName=IP:192.0.2.7")

    def issue(self, subject, key="cam"):
        self.openssl(
            f"req -x509 -utf8 -key {key}.key -CA ca.crt -CAkey ca.key -days 30 "
            f"-subj {subject} -out {key}.crt"
        )

    def record(self, *options, key="cam.key", port=5004):
        packets = (pcaps.ip_udp(pcaps.rtp(i), ports=(40000, port)) for i in range(100))
        frames = pcaps.timed(packets, start=time.time_ns())
        return self.sign(frames, *(options or ("--certificate", "cam.crt")), key=key)

    def certificates(self, *arguments):
        (file,) = json.loads(self.succeed("inspect", "--json", *arguments))["files"]
        return file["certificates"]

    def assert_describes_the_camera(self, *arguments):
        end = self.openssl("x509 -in cam.crt -noout -enddate -dateopt iso_8601")
        expires = end.decode().strip().removeprefix("notAfter=").replace(" ", "T")
        text = self.succeed("inspect", *arguments)
        for line in (
            "name:        gate",
            "also named:  192.0.2.7",
            "issuer:      CN=Root,O=Site",
            f"expires:     {expires}",
            f"for key:     {self.fingerprint}",
        ):
            self.assertIn(f"    {line}\n", text)
        (found,) = [c for c in self.certificates(*arguments) if not c["ca"]]
        self.assertEqual(found["names"], ["gate", "192.0.2.7", "serialNumber=AC01"])
        self.assertEqual(
            [found[name] for name in ("name", "issuer", "expires", "expired")],
            ["gate", "CN=Root,O=Site", expires, False],
        )
        self.assertEqual(found["fingerprint"], self.fingerprint)

    def test_in_each_kind_of_file(self):
        (self.folder / "secret").write_text("secret\n")
        export = "pkcs12 -export -in cam.crt -certfile ca.crt -passout pass:secret"
        for line in (
            "x509 -in cam.crt -outform DER",
            "crl2pkcs7 -nocrl -certfile ca.crt -certfile cam.crt",
            "crl2pkcs7 -nocrl -certfile cam.crt -outform DER",
            f"{export} -inkey cam.key",
            f"{export} -nokeys",
        ):
            with self.subTest(line):
                self.openssl(f"{line} -out form")
                self.assert_describes_the_camera("--passphrase-file=secret", "form")
        self.assert_describes_the_camera(".")

    def test_only_a_senders_key_must_be_of_a_known_scheme(self):
        self.assertIn("  CA certificate\n", self.succeed("inspect", "ca.crt"))
        self.openssl(f"req -x509 {P384} -subj /CN=yard -keyout yard.key -out yard.crt")
        result = self.run_flowsig("inspect", "yard.crt")
        self.assertEqual(result.returncode, EXIT_UNUSABLE)
        self.assertIn("name:        yard\n", result.stdout)

    def test_a_large_key_gets_its_fingerprint_unchecked(self):
        self.openssl(
            "req -x509 -newkey rsa:2048 -noenc -subj /CN=r -keyout r -out r.crt"
        )
        (file,) = json.loads(self.succeed("inspect", "--json", "r.crt"))["files"]
        self.assertEqual(
            file["certificates"][0]["fingerprint"], file["keys"][0]["fingerprint"]
        )
        # An even exponent, which any check would refuse.
        der = self.openssl("pkey -in r -pubout -outform DER")[:-1] + b"\x02"
        (self.folder / "even.der").write_bytes(der)
        (self.folder / "ca.ext").write_text("basicConstraints=CA:TRUE,pathlen:0\n")
        self.openssl(
            "x509 -new -key ca.key -force_pubkey even.der -subj /CN=even "
            "-extfile ca.ext -out even.crt"
        )
        (found,) = self.certificates("even.crt")
        self.assertEqual(found["fingerprint"], hashlib.sha256(der).hexdigest())

    def test_an_expired_one_is_marked(self):
        self.openssl("req -new -key cam.key -subj /CN=old -out old.csr")
        (self.folder / "index").touch()
        (self.folder / "ca.cnf").write_text(
            "[c]\ndatabase=index\nserial=serial\ndefault_md=sha256\npolicy=p\n[p]\nCN=supplied\n"
        )
        self.openssl(
            "ca -batch -config ca.cnf -name c -cert ca.crt -keyfile ca.key -outdir . "
            "-create_serial -startdate 20200101000000Z -enddate 20210203040506Z "
            "-in old.csr -out old.crt"
        )
        text = self.succeed("inspect", "old.crt")
        self.assertIn("expires:     2021-02-03T04:05:06Z (expired)\n", text)
        self.assertTrue(self.certificates("old.crt")[0]["expired"])

    def test_in_a_capture_that_joins_late(self):
        for chaining in "tree", "saida":
            with self.subTest(chaining):
                options = ("--certificate=cam.crt", f"--chaining={chaining}")
                self.save(self.record(*options)[5:])
                self.assert_describes_the_camera("call.pcap")

    def test_each_sender_in_a_capture_once(self):
        self.keygen("yard")
        self.issue("/CN=yard", key="yard")
        other = self.record("--certificate=yard.crt", key="yard.key", port=5006)
        self.save(self.record() + other)
        found = self.certificates("call.pcap")
        self.assertEqual([each["name"] for each in found], ["gate", "yard"])
        self.save(self.sign(pcaps.stream(10)))
        self.assertEqual(self.certificates("call.pcap"), [])

    def test_hostile_names_stay_text(self):
        self.issue("/CN=\x1b[2J\u202e<b>\x9b/serialNumber=1")
        self.save(self.record())
        for name in "cam.crt", "call.pcap":
            for options in (), ("--json",):
                self.assert_plain_text(self.succeed("inspect", *options, name))
            self.assertEqual(
                self.certificates(name)[0]["name"], r"\x1b[2J\xe2\x80\xae<b>\xc2\x9b"
            )
        result = self.run_flowsig("verify", *CA, "--expected-name=a", "call.pcap")
        self.assertIn("is named", result.stdout)
        self.assert_plain_text(result.stdout)

    def test_one_pkcs12_file_signs_with_its_chain(self):
        (self.folder / "secret").write_text("secret\n")
        self.openssl(
            "pkcs12 -export -in cam.crt -inkey cam.key -passout pass:secret -out cam.pfx"
        )
        options = ("--certificate=cam.pfx", "--passphrase-file=secret")
        frames = self.record(*options, key="cam.pfx")
        for name in "192.0.2.7", "serialNumber=AC01":
            self.verify(frames, 0, "--expected-name", name, trust=CA)

    def test_the_expected_name_stands_beside_the_one_found(self):
        for trust in CA, (*CA, "--key=cam.crt"):
            report = self.verify(self.record(), 1, "--expected-name=yard", trust=trust)
            self.assert_noted(report, "named 'gate', and --expected-name is 'yard'")

    def test_a_ca_given_as_a_key_is_sent_to_its_option(self):
        frames = self.record()
        self.save(frames)
        self.refuse("verify", "--key=ca.crt", "call.pcap", saying=["ca-file", "--ca"])
        # Without keyCertSign, it looks like a sender's.
        self.openssl(
            "req -x509 -newkey ed25519 -noenc -subj /CN=r -keyout r -out r.crt"
        )
        self.assert_noted(self.verify(frames, 1, trust=("--key=r.crt",)), "with --ca")

    def test_rewritten_packets_are_sent_to_frame_proofs(self):
        frames = self.sign(pcaps.stream(10))
        for relayed in pcaps.stream(10), [changed(frame, 11) for frame in frames]:
            self.assert_noted(self.verify(relayed, 1), "Frame proofs")
        self.assertNotIn("Frame proofs", " ".join(self.verify(frames, 0)["notes"]))


if __name__ == "__main__":
    unittest.main()
