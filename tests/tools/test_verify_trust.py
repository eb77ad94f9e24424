# SPDX-License-Identifier: LGPL-2.1-or-later
"""flowsig verify: keys, contexts and certificates."""

import time
import unittest

import pcaps
from command import needs_openssl
from recordings import RecordingTest, changed, located

DAY = 86400 * pcaps.SECOND
CA = ("--ca", "ca.crt")
# In two-byte elements of a new extension, the proof starts at byte 18.
SIGNED_TIME_OFFSET = 18 + 17


class Keys(RecordingTest):
    def test_a_wrong_key_is_named(self):
        other = self.keygen("other")
        frames = self.sign(pcaps.stream(10), key="other.key")
        report = self.verify(frames, 1)
        self.assert_counts(report, unknown_key=10)
        self.assertEqual(located(report, "key-hint", "count"), [(other[:8], 10)])
        self.assert_counts(self.verify(frames, 0, "--key", "other.pub"), verified=10)

    def test_ffs_is_weak_evidence_even_with_long_hashes(self):
        made = self.run_flowsig("keygen", "--scheme=effs", "--bits=2048", "ffs")
        self.assertEqual(made.returncode, 0, made.stderr)
        for name, noted in ("ffs", True), ("cam", False):
            frames = self.sign(pcaps.stream(5), "--hash-size=32", key=f"{name}.key")
            report = self.verify(frames, 0, trust=("--key", f"{name}.pub"))
            self.assertEqual("128-bit challenge" in " ".join(report["notes"]), noted)

    def test_a_wrong_context_is_suggested(self):
        frames = self.sign(pcaps.stream(10), "--context", "Tür")
        self.assert_noted(self.verify(frames, 1), "--context")
        self.assert_counts(self.verify(frames, 0, "--context", "Tür"), verified=10)


@needs_openssl
class Certificates(RecordingTest):
    def setUp(self):
        super().setUp()
        self.make_ca("ca")

    def make_ca(self, name):
        self.openssl(
            f"req -x509 -newkey ed25519 -noenc -days 400 -subj /CN={name} "
            f"-keyout {name}.key -out {name}.crt"
        )

    def record(self, days_from_now, name="gate.example"):
        """The certificate is valid for the next 30 days."""
        self.openssl(
            f"req -x509 -key cam.key -CA ca.crt -CAkey ca.key -days 30 -subj /CN={name} -out cam.crt"
        )
        packets = (pcaps.ip_udp(pcaps.rtp(seq)) for seq in range(100))
        start = time.time_ns() + days_from_now * DAY
        return self.sign(pcaps.timed(packets, start=start), "--certificate", "cam.crt")

    def test_packets_before_the_chain_is_whole_count_too(self):
        frames = self.record(1)[5:]
        self.assert_counts(self.verify(frames[:5], 1, trust=CA), unknown_key=5)
        report = self.verify(frames, 0, "--complete", trust=CA)
        self.assert_counts(report, verified=95)
        self.assertEqual(report["streams"][0]["runs"][0]["name"], "gate.example")
        self.assert_noted(report, "judged at each packet's signed time")

    def test_the_signed_time_decides_and_not_today(self):
        for days, problem in ((31, "has expired"), (-1, "not yet valid")):
            report = self.verify(self.record(days), 1, trust=CA)
            self.assert_counts(report, unknown_key=100)
            self.assert_noted(report, problem)

    def test_one_false_time_does_not_cost_the_others_their_certificate(self):
        frames = self.record(1)
        frames[97] = changed(frames[97], SIGNED_TIME_OFFSET + 1, 0x40)
        report = self.verify(frames, 1, trust=CA)
        self.assert_counts(report, verified=99, unknown_key=1, missing=1)

    def test_another_issuer_or_name_fails(self):
        frames = self.record(1)
        self.make_ca("stranger")
        report = self.verify(frames, 1, trust=("--ca", "stranger.crt"))
        self.assert_noted(report, "trusted issuer")
        self.verify(frames, 1, "--expected-name", "yard.example", trust=CA)
        self.verify(frames, 0, "--expected-name", ".example", trust=CA)

    def test_failed_packets_do_not_name_the_signer(self):
        altered = [changed(frame, -1) for frame in self.record(1, "yard.example")]
        for genuine in self.record(1), self.record(1)[5:]:
            report = self.verify(altered + genuine, 1, trust=CA)
            runs = [run for stream in report["streams"] for run in stream["runs"]]
            self.assertEqual([run["name"] for run in runs], ["gate.example"])

    def test_a_pinned_certificate_needs_the_expected_name(self):
        frames, trust = self.record(1), (*CA, "--key", "cam.crt")
        self.verify(frames, 0, "--expected-name", "gate.example", trust=trust)
        report = self.verify(frames, 1, "--expected-name", "yard", trust=trust)
        self.assert_noted(report, "expected name")

    def test_a_ca_is_no_sender_but_can_be_inspected(self):
        self.openssl(
            "req -x509 -key cam.key -subj /CN=root -addext keyUsage=keyCertSign -out root"
        )
        self.save(self.record(1))
        self.refuse("verify", "--key=root", "call.pcap", saying=["CAs'", "--public"])
        (self.folder / "bare").write_text(self.succeed("inspect", "--public", "root"))
        self.succeed("verify", "--key=bare", "call.pcap")

    def test_a_short_recording_needs_the_certificate_itself(self):
        # The first packet holds the whole chain, and the second none of it.
        frames = self.record(1)[1:2]
        self.assert_noted(self.verify(frames, 1, trust=CA), "no whole certificate")
        self.verify(frames, 0, trust=("--key", "cam.crt"))

    def revoke(self, reason, days_from_now):
        """Writes ca.crl, which revokes cam.crt as of that day."""
        serial = self.openssl("x509 -in cam.crt -noout -serial").decode()[7:].strip()
        date = time.gmtime(time.time() + days_from_now * 86400)
        stamp = time.strftime("%y%m%d%H%M%SZ", date)
        entry = f"R\t491231000000Z\t{stamp},{reason}\t{serial}\tunknown\t/CN=x\n"
        (self.folder / "index").write_text(entry if reason else "")
        (self.folder / "ca.cnf").write_text("[c]\ndatabase=index\ndefault_md=default\n")
        self.openssl(
            "ca -config ca.cnf -name c -gencrl -crldays 9 -cert ca.crt -keyfile ca.key"
            " -out ca.crl"
        )

    def test_a_compromised_key_proves_nothing_and_a_retired_one_its_past(self):
        frames = self.record(2)[5:]
        for reason, day, is_revoked in (
            (None, 0, False),
            ("keyCompromise", 3, True),
            ("superseded", 3, False),
            ("superseded", 1, True),
        ):
            self.revoke(reason, day)
            for trust in (CA, ("--key", "cam.crt")):
                with self.subTest(reason, day=day, trust=trust):
                    options = ("--crl", "ca.crl")
                    report = self.verify(frames, int(is_revoked), *options, trust=trust)
                    kind = "revoked" if is_revoked else "verified"
                    self.assert_counts(report, **{kind: 95})
                    self.assertEqual("revoked" in report["summary"], is_revoked)
                    self.assert_noted(report, "against the lists given")

    def test_a_list_is_of_no_use_with_bare_keys(self):
        self.save(self.record(1))
        self.revoke(None, 0)
        options = ("--key", "cam.pub", "--crl", "ca.crl")
        self.refuse("verify", *options, "call.pcap", saying=["bare keys have none"])

    def test_names_stay_text(self):
        self.save(self.record(1, name="\x1b[2J\x07gate"))
        for options in ((), ("--json",)):
            output = self.succeed("verify", *CA, *options, "call.pcap")
            self.assert_plain_text(output)
            self.assertIn("x1b[2J", output)


if __name__ == "__main__":
    unittest.main()
