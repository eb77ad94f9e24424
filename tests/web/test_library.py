# SPDX-License-Identifier: LGPL-2.1-or-later
"""The npm package, and whom its verifier trusts."""

import json
import os
import shutil
import unittest
from pathlib import Path

import browser
from browser import BUILT, ROOT

# isort: split
from clips import FLOWSIG, ffmpeg, flowsig, pattern, read_samples, run

CA = "basicConstraints=critical,CA:TRUE\nkeyUsage=keyCertSign"
DAY_MS = 86_400_000
PUSH = """
    const { Verifier } = await import("/node_modules/flowsig/dist/index.js");
    const [options, config, samples, shift] = given;
    const track = (await Verifier.create(options)).addTrack("h264", Uint8Array.fromHex(config));
    const pushes = samples.map((sample) => track.push(Uint8Array.fromHex(sample), Date.now() + shift));
    return (await Promise.all(pushes)).flat().map((frame) => ({ ...frame, data: frame.data?.length }));"""


def setUpModule():
    """Packs the source, and installs the tarball as an application would."""
    shutil.copytree(
        ROOT / "web", "source", ignore=shutil.ignore_patterns("node_modules", "dist")
    )
    os.symlink(BUILT / "copy/node_modules", "source/node_modules")
    npm = [
        "npm",
        "--offline",
        "--no-audit",
        "--no-update-notifier",
        "--cache",
        os.path.abspath("cache"),
    ]
    run(*npm, "pack", "--pack-destination", "..", cwd="source")
    Path("package.json").write_text('{"type": "module"}')
    run(*npm, "install", *Path().glob("flowsig-*.tgz"))
    ffmpeg(f"{pattern(0.4)} -c:v libx264 -g 5 plain.mp4")
    issue("root", None, CA)
    browser.shared().get(browser.serve())


def issue(
    name,
    issuer,
    extensions="",
    subject=None,
    key=None,
    kind="ec -pkeyopt group:P-256",
    options="",
):
    """Makes NAME.crt, and NAME.key unless it is for another key."""
    holder = f"-key {key}" if key else f"-newkey {kind} -nodes -keyout {name}.key"
    signer = (
        f"-CA {issuer}.crt -CAkey {issuer}.key"
        if issuer
        else f"-key {key or name + '.key'}"
    )
    Path("extensions").write_text(extensions)
    run(
        "openssl",
        *f"req -new {holder} -out request -utf8 -subj".split(),
        f"/CN={subject or name}",
    )
    run(
        "openssl",
        *f"x509 -req -in request {signer} -extfile extensions -out {name}.crt {options}".split(),
    )


def sign(*chain, key="cam.key", options=""):
    Path("chain.crt").write_text(
        "".join(Path(f"{name}.crt").read_text() for name in chain)
    )
    certificate = "--certificate chain.crt" if chain else ""
    flowsig(f"sign --key {key} {certificate} {options} plain.mp4 signed.mp4")
    config, samples = read_samples("signed.mp4")
    return config, [data for _, data in samples]


def push(options, config, samples, shift=0):
    options = {
        name: Path(value).read_text() if name in ("keys", "ca") else value
        for name, value in options.items()
    }
    return browser.shared().run(
        PUSH, options, config.hex(), [each.hex() for each in samples], shift
    )


def get_verdicts(*given):
    return [frame["verdict"] for frame in push(*given)]


class Package(unittest.TestCase):
    def test_its_types_serve_an_application(self):
        Path("app.ts").write_text("""
            import { Gate, Verifier, type Frame } from "flowsig";
            import "flowsig/player";
            const frames: Frame[] = await (await Verifier.create({})).addTrack("vp8").push(new Uint8Array());
            const passed: number = (await Gate.create({ keys: "" })).stats.video.passed;
            const age: number | undefined = document.createElement("flowsig-player").status.age;
            // @ts-expect-error
            (await Verifier.create({})).addTrack("av1");""")
        run(
            "source/node_modules/.bin/tsc",
            *[
                "--noEmit",
                "--strict",
                "--target",
                "es2023",
                "--module",
                "nodenext",
                "app.ts",
            ],
        )
        self.assertNotIn(
            "dependencies",
            json.loads(Path("node_modules/flowsig/package.json").read_text()),
        )

    def test_both_schemes_in_blocks_of_any_size(self):
        flowsig("keygen --scheme ed25519 edwards")
        for name in ("cam", "edwards"):
            for options in (
                "--period 0",
                "--period -1",
                "--period -1 --chaining star --hash-size 32",
            ):
                frames = push(
                    {"keys": f"{name}.pub"}, *sign(key=f"{name}.key", options=options)
                )
                self.assertEqual(
                    [
                        (f["verdict"], f["isIntact"], f["signed"]["number"])
                        for f in frames
                    ],
                    [("authentic", True, n) for n in range(10)],
                )
                self.assertEqual(frames[0]["config"]["codedWidth"], 160)

    def test_age_either_way(self):
        signed = sign()
        for options, shift, verdict in (
            ({}, DAY_MS, "stale"),
            ({}, -DAY_MS, "stale"),
            ({"maxAge": 0}, DAY_MS, "authentic"),
            ({"maxAge": 2 * DAY_MS}, DAY_MS, "authentic"),
        ):
            self.assertEqual(
                set(get_verdicts({"keys": "cam.pub"} | options, *signed, shift)),
                {verdict},
            )

    def test_a_run_cannot_be_replayed_by_making_a_track_forget_it(self):
        runs = [sign() for _ in range(18)]
        samples = [data for _, each in [*runs, runs[0]] for data in each[:2]]
        verdicts = get_verdicts({"keys": "cam.pub", "maxAge": 0}, runs[0][0], samples)
        self.assertEqual(verdicts, ["authentic"] * 36 + ["replayed"] * 2)

    def test_bad_options_are_named(self):
        weak = (
            "-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA{}\n-----END PUBLIC KEY-----"
        )
        key, root = Path("cam.pub").read_text(), Path("root.crt").read_text()
        script = """const { Verifier } = await import("/index.js");
            return Verifier.create(given[0]).then(() => "taken", (error) => error.message);"""
        for options, words in (
            ({}, "Nobody is trusted"),
            ({"keys": root}, "Give that in ca"),
            ({"ca": key}, "Give that in keys"),
            ({"keys": key, "expectedName": "gate"}, "has no name"),
            ({"keys": key, "maxAge": -1}, "whole number"),
            ({"keys": key * 300}, "more than 256"),
            (
                {"keys": weak.format("AQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=")},
                "weak",
            ),
            (
                {"keys": weak.format("AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=")},
                "weak",
            ),
            (
                {"keys": weak.format("JuiVj8KyJ7BFw/SJ8u+Y8NXfrAXTxjM5sTgCiG1T/AU=")},
                "weak",
            ),
        ):
            self.assertIn(words, browser.shared().run(script, options))


class Certificates(unittest.TestCase):
    """Each case also goes to the command, which must decide the same."""

    def decide(self, chain, problem=None, name=None, ca="root"):
        frames = push(
            {"ca": f"{ca}.crt", "maxAge": 0} | ({"expectedName": name} if name else {}),
            *sign(*chain),
        )
        expecting = ["--expected-name", name] if name else []
        run(
            FLOWSIG,
            "verify",
            "--ca",
            f"{ca}.crt",
            *expecting,
            "signed.mp4",
            status=int(problem is not None),
        )
        self.assertEqual(
            {frame["verdict"] for frame in frames},
            {"unknown-key" if problem else "authentic"},
            frames[0],
        )
        if problem:
            self.assertIn(problem, frames[0]["problem"])
        return frames[0]

    def test_names(self):
        issue(
            "cam",
            "root",
            "subjectAltName=DNS:Gate.example.org,DNS:k.example",
            "ignored",
            "cam.key",
        )
        self.assertEqual(
            self.decide(["cam"])["signed"]["signer"]["name"], "Gate.example.org"
        )
        for name in ("gate.example.org", ".example.org", "k.example"):
            self.decide(["cam"], name=name)
        for name in ("ignored", "example.org", ".ample.org", "\u212a.example"):
            self.decide(["cam"], "expected name", name)

    def test_names_of_devices(self):
        """test_verifier.py has the rules."""
        subject = "-subj /serialNumber=AC01"
        issue(
            "cam",
            "root",
            "subjectAltName=IP:2001:db8::7",
            key="cam.key",
            options=subject,
        )
        for name in "2001:DB8:0::7", "AC01":
            frame = self.decide(["cam"], name=name)
            self.assertEqual(frame["signed"]["signer"]["name"], "2001:db8::7")
        self.decide(["cam"], "expected name", "AC02")

    def test_issuers_in_a_pkcs7_bundle(self):
        issue("other", None, CA)
        issue("cam", "root", key="cam.key")
        line = "crl2pkcs7 -nocrl -certfile other.crt -certfile root.crt -out bundle.crt"
        run("openssl", *line.split())
        self.decide(["cam"], ca="bundle")

    def test_a_signed_message_is_no_bundle(self):
        issue("other", None, CA)
        issue("cam", "root", key="cam.key")
        line = "cms -sign -in other.crt -signer root.crt -inkey root.key -outform PEM"
        run("openssl", *line.split(), "-out", "message.pem")
        text = Path("other.crt").read_text() + Path("message.pem").read_text()
        Path("both.crt").write_text(text)
        self.decide(["cam"], "trusted issuer", ca="both")

    def test_kinds_of_issuer(self):
        for kind in ("rsa:2048", "ed25519", "ec -pkeyopt group:P-384"):
            issue("middle", "root", CA, kind=kind)
            issue("cam", "middle", key="cam.key")
            self.decide(["cam", "middle"])
            self.decide(["cam"], ca="middle")
        self.decide(["cam"], "trusted issuer")

    def test_an_issuer_with_only_the_right_name(self):
        issue("twin", None, CA, "root")
        issue("cam", "twin", key="cam.key")
        self.decide(["cam", "twin"], "trusted issuer")

    def test_what_an_issuer_may_not_do(self):
        issue("short", "root", "basicConstraints=CA:TRUE,pathlen:0")
        for problem, chain, issuer in (
            ("no CA", [], ("root", "")),
            ("no CA", [], ("root", "basicConstraints=CA:FALSE")),
            ("longer than", ["short"], ("short", CA)),
            ("extended key usage", [], ("root", f"{CA}\nextendedKeyUsage=codeSigning")),
            ("critical extension", [], ("root", f"{CA}\n1.2.3.4=critical,ASN1:NULL")),
            (
                "name constraints forbid",
                [],
                ("root", f"{CA}\nnameConstraints=permitted;DNS:example.org"),
            ),
            (
                "name constraints forbid",
                [],
                ("root", f"{CA}\nnameConstraints=excluded;DNS:cam"),
            ),
            ("weak", [], ("root", CA, None, None, "rsa:1024")),
        ):
            with self.subTest(issuer):
                issue("middle", *issuer)
                issue("cam", "middle", key="cam.key")
                self.decide(["cam", "middle", *chain], problem)

    def test_a_trusted_issuer_that_may_not_sign_certificates(self):
        issue("middle", "root", "basicConstraints=CA:TRUE\nkeyUsage=digitalSignature")
        issue("cam", "middle", key="cam.key")
        self.decide(["cam"], "no CA", ca="middle")

    def test_a_name_within_the_constraints(self):
        issue(
            "middle",
            "root",
            f"{CA}\nnameConstraints=critical,permitted;DNS:example.org,excluded;IP:0.0.0.0/0.0.0.0",
        )
        issue("cam", "middle", "subjectAltName=DNS:gate.example.org", key="cam.key")
        self.decide(["cam", "middle"])
        issue(
            "cam",
            "middle",
            "subjectAltName=DNS:gate.example.org,IP:192.0.2.1",
            key="cam.key",
        )
        self.decide(["cam", "middle"], "name constraint")

    def test_what_a_sender_may_not_be(self):
        issue("cam", "root", key="cam.key", options="-sha1")
        self.decide(["cam"], "weak")
        issue("cam", "root", "1.2.3.4=critical,ASN1:NULL", key="cam.key")
        self.decide(["cam"], "critical extension")

    def test_dates(self):
        issue("cam", "root", key="cam.key", options="-days 2")
        signed = sign("cam")
        for days, words in (3, "expired"), (-1, "not yet valid"):
            self.assertIn(
                words,
                push({"ca": "root.crt", "maxAge": 0}, *signed, days * DAY_MS)[0][
                    "problem"
                ],
            )

    def test_an_expired_path_gives_no_name(self):
        limited = f"{CA}\nnameConstraints=permitted;DNS:.a.example"
        issue("old", "root", CA, "middle", options="-days 1")
        issue("new", "root", limited, "middle", "old.key")
        issue("cam", "old", key="cam.key", options="-subj /serialNumber=AC01")
        Path("both.crt").write_text(
            Path("old.crt").read_text() + Path("new.crt").read_text()
        )
        signed = sign("cam")
        for days, name in (0, "AC01"), (3, None):
            frame = push({"ca": "both.crt", "maxAge": 0}, *signed, days * DAY_MS)[0]
            self.assertEqual(frame["signed"]["signer"].get("name"), name)

    def test_a_failed_frame_cannot_rename_the_camera(self):
        issue("cam", "root", subject="door", key="cam.key")
        other = sign("cam")[1][0]
        issue("cam", "root", subject="gate", key="cam.key")
        config, samples = sign("cam")
        samples.insert(2, other[:-5] + bytes([other[-5] ^ 16]) + other[-4:])
        frames = push({"ca": "root.crt", "maxAge": 0}, config, samples)
        self.assertEqual(frames.pop(2)["verdict"], "bad-signature")
        self.assertEqual(
            {frame["signed"]["signer"]["name"] for frame in frames}, {"gate"}
        )

    def test_a_pinned_chain_does_not_trust_its_ca(self):
        run(
            "openssl",
            *[
                "req",
                "-x509",
                "-newkey",
                "ed25519",
                "-nodes",
                "-keyout",
                "plain.key",
                "-out",
                "plain.crt",
                "-subj",
                "/CN=CA",
            ],
        )
        issue("cam", "plain", key="cam.key")
        signed = sign("cam", "plain")
        shutil.copy("chain.crt", "pinned.crt")
        self.assertEqual(
            set(get_verdicts({"keys": "pinned.crt"}, *signed)), {"authentic"}
        )
        self.assertEqual(
            set(get_verdicts({"keys": "pinned.crt", "expectedName": "door"}, *signed)),
            {"unknown-key"},
        )
        self.assertEqual(
            set(get_verdicts({"keys": "pinned.crt"}, *sign(key="plain.key"))),
            {"unknown-key"},
        )

    def test_a_bare_key_does_not_undo_its_certificates_refusal(self):
        issue("cam", "root", key="cam.key")
        Path("both.pem").write_text(
            Path("cam.pub").read_text() + Path("cam.crt").read_text()
        )
        self.assertEqual(
            set(get_verdicts({"keys": "both.pem", "expectedName": "door"}, *sign())),
            {"unknown-key"},
        )

    def test_the_page_takes_no_sender_for_a_ca_unless_told(self):
        self.addCleanup(browser.shared().get, browser.serve())
        issue("gate", None, "basicConstraints=CA:TRUE")
        issue("cam", "gate", subject="vault", key="cam.key")
        sign("cam")
        self.assertIn(
            "Signed with another key", browser.shared().check("signed.mp4", "gate.crt")
        )
        self.assertRegex(
            browser.shared().check("signed.mp4", "gate.crt", ca=True),
            r"^Authentic\s+All.*“vault”",
        )

    def test_chains_that_add_nobody_are_rationed(self):
        """On a clock that takes two seconds for each reading, one uses up the ration."""
        issue("twin", None, CA, "root")
        samples = []
        for issuer in ("twin", "root"):
            issue("cam", issuer, key="cam.key")
            config, own = sign("cam")
            samples += own
        self.addCleanup(browser.shared().get, browser.serve())
        browser.shared().run("let time = 0; performance.now = () => (time += 2000)")
        verdicts = get_verdicts(
            {"ca": "root.crt", "maxAge": 0}, config, samples + own * 9
        )
        self.assertEqual(verdicts[10], "unknown-key")
        self.assertIn("authentic", verdicts)

    def test_the_page_finds_a_name_for_sound_alone(self):
        self.addCleanup(browser.shared().get, browser.serve())
        issue("cam", "root", subject="gate", key="cam.key")
        ffmpeg("-f lavfi -i sine=d=3 -c:a libopus tone.webm")
        flowsig("sign --key cam.key --certificate cam.crt tone.webm whole.webm")
        ffmpeg("-i whole.webm -ss 0.05 -c copy sound.webm")
        self.assertRegex(
            browser.shared().check("sound.webm", "root.crt"),
            r"^Authentic\s+All .* by “gate”",
        )
        self.assertIn(
            "expected name",
            browser.shared().check("sound.webm", "root.crt", name="door"),
        )


if __name__ == "__main__":
    browser.main("npm", "openssl")
