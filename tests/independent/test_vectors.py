# SPDX-License-Identifier: LGPL-2.1-or-later
"""The independent verifier must agree with the library on every vector."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from schemes import SCHEMES, PublicKey
from verifier import (
    Authentic,
    Proof,
    Refused,
    join_chains,
    split_packet,
    verify_detached,
    verify_packet,
)

COMMITTED = Path(__file__).resolve().parents[1] / "vectors" / "proofs.json"
VERDICTS = {"authentic", "unsigned", "malformed", "unknown-key", "bad-signature"}
# Schemes that are slow in Python get every so many bits flipped.
FLIP_STRIDES = {"dsa": 13, "elgamal": 127, "ffs": 7}


def load_cases(path):
    vectors = json.loads(path.read_text(encoding="utf-8"))
    keys = {name: PublicKey(pem) for name, pem in vectors["keys"].items()}
    for case in vectors["cases"]:
        case["key"] = keys[case["key"]]
        for part in case.keys() & {"packet", "proof", "original"}:
            case[part] = bytes.fromhex(case[part])
    return vectors["cases"]


def verify(case):
    keys = [case["key"]]
    if "proof" in case:
        return verify_detached(keys, case["packet"], case["proof"], case["context"])
    return verify_packet(keys, case["packet"], case["context"], case["extension_id"])


def proof_of(case):
    if "proof" in case:
        return Proof(case["proof"])
    return split_packet(case["packet"], case["extension_id"])[0]


def size_of(case):
    return len(case["packet"]) + len(case.get("proof", b""))


class Vectors(unittest.TestCase):
    def check_file(self, path):
        cases = load_cases(path)
        self.assertEqual({case["verdict"] for case in cases}, VERDICTS)
        for case in cases:
            with self.subTest(case["name"]):
                self.check_case(case)
        (three,) = (case for case in cases if case["name"] == "three pieces")
        self.assertEqual(join_chains([proof_of(three)]), [b"c" * 70])

    def check_case(self, case):
        try:
            result = verify(case)
        except Refused as refusal:
            self.assertEqual(refusal.verdict, case["verdict"], refusal)
        else:
            self.assertEqual("authentic", case["verdict"])
            self.assertEqual(result, Authentic(case["original"], case["time"]))


class Committed(Vectors):
    def test_committed_vectors(self):
        self.check_file(COMMITTED)


class Fresh(Vectors):
    def test_fresh_vectors(self):
        generator = os.environ.get("FLOWSIG_VECTOR_GENERATOR")
        if not generator:
            self.skipTest("FLOWSIG_VECTOR_GENERATOR is not set")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "proofs.json"
            subprocess.run([generator, path], check=True)
            self.check_file(path)


class BitFlips(unittest.TestCase):
    def test_every_bit_is_signed(self):
        """Flip the smallest case with a path, of each form and each scheme."""
        by_form, by_scheme, by_pieces = {}, {}, {}
        for case in sorted(load_cases(COMMITTED), key=size_of):
            if case["verdict"] != "authentic":
                continue
            proof = proof_of(case)
            if proof.count > 1 and not proof.mutable_ids:
                by_form.setdefault(proof.form, case)
                by_pieces.setdefault(bool(proof.pieces), case)
                by_scheme.setdefault(case["key"].scheme, case)
        self.assertEqual(set(by_form), set(range(8)))
        self.assertEqual(set(by_scheme), {name for name, _ in SCHEMES.values()})

        chosen = [*by_form.values(), *by_scheme.values(), by_pieces[True]]
        samples = {case["name"]: case for case in chosen}
        for name, case in samples.items():
            with self.subTest(name):
                self.assertEqual(verify(case).original, case["original"])
                for part in case.keys() & {"packet", "proof"}:
                    self.check_flips(case, part)

    def check_flips(self, case, part):
        stride = FLIP_STRIDES.get(case["key"].scheme, 1)
        for bit in range(0, 8 * len(case[part]), stride):
            changed = bytearray(case[part])
            changed[bit // 8] ^= 0x80 >> bit % 8
            with self.assertRaises(Refused, msg=f"bit {bit} of the {part}"):
                verify({**case, part: bytes(changed)})


if __name__ == "__main__":
    unittest.main()
