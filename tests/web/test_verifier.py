# SPDX-License-Identifier: LGPL-2.1-or-later
"""The TypeScript verifier and the library must agree."""

import json
import os
import subprocess
import unittest
from pathlib import Path

import browser
from browser import BUILT, ROOT

# isort: split
import clips
from frame_units import make_codec
from frames import MODES
from test_frames import SEQUENCES, VECTORS, edited_tracks, track

EDITS = int(os.environ.get("FLOWSIG_FRAME_EDITS", "3000"))
KEYS = "".join(VECTORS["keys"].values())
FLAGS = {
    "data": 1,
    "resetsDecoder": 2,
    "isIntact": 4,
    "isAfterGap": 8,
    "isRegrouped": 64,
    "hasChangedConfig": 128,
}


def setUpModule():
    esbuild = BUILT / "copy/node_modules/.bin/esbuild"
    command = [
        esbuild,
        ROOT / "web/tests/judge.js",
        "--bundle",
        "--outfile=judge.js",
        "--log-level=error",
    ]
    subprocess.run(
        command, check=True, env=os.environ | {"NODE_PATH": str(esbuild.parent.parent)}
    )
    Path("keys.pem").write_text(KEYS)
    browser.shared().get(browser.serve())
    browser.shared().run("await import('/judge.js')")


def ask_browser(cases):
    cases = [
        (mode, codec, config.hex(), [i.hex() for i in inputs])
        for mode, codec, config, inputs in cases
    ]
    script = "return JSON.stringify(await judgeTracks(given[0], JSON.parse(given[1])))"
    return json.loads(browser.shared().run(script, KEYS, json.dumps(cases)))


def in_every_mode(tracks):
    return [(mode, *each) for each in tracks for mode in MODES]


class Agreement(unittest.TestCase):
    maxDiff = None

    def test_the_vectors_of_frames(self):
        answers = iter(ask_browser(in_every_mode(map(track, SEQUENCES))))
        for sequence in SEQUENCES:
            for mode in MODES:
                found = [
                    [o["verdict"], o.get("isIntact", False)] for o in next(answers)
                ]
                self.assertEqual(found, sequence[mode], (sequence["name"], mode))

    def test_the_vectors_of_proofs(self):
        """Those that travel outside RTP. Other schemes are refused by name."""
        vectors = json.loads((ROOT / "tests/vectors/proofs.json").read_text())
        script = "return judgeDetached(...given).catch((error) => error.message)"
        cases = [case for case in vectors["cases"] if "proof" in case]
        self.assertGreater(len(cases), 10)
        for case in cases:
            key = vectors["keys"][case["key"]]
            found = browser.shared().run(
                script, key, case["context"], case["packet"], case["proof"]
            )
            if case["key"].startswith(("ecdsa-p256", "ed25519")):
                self.assertEqual(found, case["verdict"], case["name"])
            else:
                self.assertIn("not supported here", found, case["name"])

    def test_the_vectors_of_names(self):
        def certify(line):
            command = f"openssl req -x509 -key cam.key {line}".split()
            return subprocess.check_output(command, text=True)

        rows = (ROOT / "tests/vectors/names.tsv").read_text().splitlines()
        self.assertGreater(len(rows), 10)
        for row in (row for row in rows if not row.startswith("#")):
            cells = [None if cell == "-" else cell for cell in row.split("\t")]
            common, alternative, serial, constraints, expected, outcome = cells
            limits = f"-addext nameConstraints={constraints}" if constraints else ""
            ca = certify(f"-subj /CN=CA {limits}")
            Path("ca.crt").write_text(ca)
            subject = "/O=Cameras" + (f"/CN={common}" if common else "")
            subject += f"/serialNumber={serial}" if serial else ""
            names = f"-addext subjectAltName={alternative}" if alternative else ""
            sender = certify(f"-CA ca.crt -CAkey cam.key -subj {subject} {names}")
            problem, name = browser.shared().run(
                "return judgeName(...given)", ca, sender, expected
            )
            if outcome and outcome.startswith("!"):
                self.assertIn(outcome[1:] or "constraints", problem or "", row)
            else:
                self.assertEqual((problem, name), (None, outcome), row)

    def assert_same_units(self, codec, config, own, library):
        """The library keeps the framing, the proofs and a delimiter. We give start codes."""
        # Its lengths have 4 bytes, whatever the configuration said.
        at = {"h264": 4, "h265": 21}.get(codec)
        if at and getattr(make_codec(codec, config), "length_size", 0):
            config = config[:at] + bytes([config[at] | 3]) + config[at + 1 :]
        units = make_codec(codec, config).split(library)
        if at:
            self.assertEqual(
                [(unit.kind, unit.data) for unit in make_codec(codec, b"").split(own)],
                [
                    (u.kind, u.data)
                    for u in units
                    if u.role not in ("proof", "delimiter")
                ],
            )
        else:
            self.assertEqual(own, units[-1].data)

    def test_edits(self):
        cases = in_every_mode([*map(track, SEQUENCES), *edited_tracks(EDITS)])
        library = clips.judge(
            [
                (mode, codec.replace("h265", "hevc"), *rest)
                for mode, codec, *rest in cases
            ],
            "keys.pem",
        )
        for (mode, codec, config, inputs), ours, theirs in zip(
            cases, ask_browser(cases), library, strict=True
        ):
            shown = f"{mode} {codec} [{config.hex()}] {' '.join(data.hex() for data in inputs)}"
            self.assertEqual(
                [
                    (
                        o["input"],
                        o["verdict"],
                        sum(bit for name, bit in FLAGS.items() if o.get(name)),
                    )
                    for o in ours
                ],
                [(v.input, v.verdict, v.flags & sum(FLAGS.values())) for v in theirs],
                shown,
            )
            for own, other in zip(ours, theirs, strict=True):
                if "data" in own:
                    self.assert_same_units(
                        codec, config, bytes.fromhex(own["data"]), other.data
                    )


if __name__ == "__main__":
    browser.main()
