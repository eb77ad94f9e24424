# SPDX-License-Identifier: LGPL-2.1-or-later
"""The file page, opened from disk, as a person uses it."""

import base64
import json
import random
import shutil
import struct
import unittest
from pathlib import Path

import browser
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

# isort: split
from clips import FLOWSIG, QUIET_X265, ffmpeg, flowsig, read_samples, run
from mp4 import edit, write_mp4

TONE = "-f lavfi -i sine=d=3:r=48000"
CODING = "-pix_fmt yuv420p -c:v libx264 -g 25 -sc_threshold 0 -c:a aac"


def picture(colour):
    return f"-f lavfi -i color={colour}:s=160x96:r=25:d=3,noise=alls=9:allf=t"


def setUpModule():
    ffmpeg(f"{picture('green')} {TONE} {CODING} plain.mp4")
    ffmpeg(f"{picture('red')} {TONE} {CODING} forged.mp4")
    flowsig("sign --key cam.key plain.mp4 good.mp4")
    Path("list").write_text(
        "file good.mp4\noutpoint 0.9\nfile forged.mp4\noutpoint 0.9\nfile good.mp4\ninpoint 2\n"
    )
    ffmpeg("-f concat -i list -c copy spliced.mp4")


class PageTest(unittest.TestCase):
    def setUp(self):
        self.page = browser.shared()
        self.page.get(browser.PAGE)
        self.page.get_log("browser")
        self.page.run((browser.ROOT / "web/tests/page.js").read_text())

    def tearDown(self):
        # A request for anything would break the page's policy, and be logged.
        self.assertEqual(
            [
                entry
                for entry in self.page.get_log("browser")
                if entry["level"] == "SEVERE"
            ],
            [],
        )

    def get_text(self, selector):
        return self.page.find(selector).text

    def play(self):
        self.page.run("drawn.length = 0")
        self.page.press("Play")
        self.page.wait(
            "document.querySelector('.controls button').innerText === 'Play'"
        )
        return self.page.run("return [drawn, played]")


class Verdicts(PageTest):
    def test_the_sentence_says_who_and_when(self):
        said = self.page.check("good.mp4", "cam.pub")
        (run_,) = self.page.get_report()["streams"][0]["runs"]
        self.assertRegex(
            said,
            rf"^Authentic\s+All 21\d frames of “good.mp4” are exactly as signed by the holder of key {run_['fingerprint'][:32]},"
            rf" from \d+ \w+ {run_['from'][:4]} at \d\d:\d\d:\d\d UTC to .* and no signed frame between them is missing\.$",
        )

    def test_the_sentence_says_what_is_changed_and_missing(self):
        frame = read_samples("good.mp4")[1][25][1]
        edit(
            "good.mp4",
            frame,
            frame[:-9] + bytes([frame[-9] ^ 16]) + frame[-8:],
            "e.mp4",
        )
        self.assertIn(
            "is not authentic: 1 frame is changed or damaged (at 0:01.000)",
            self.page.check("e.mp4", "cam.pub"),
        )
        ffmpeg(r"-i good.mp4 -c copy -bsf:v noise=drop=between(n\,25\,49) e.mp4")
        self.assertRegex(
            self.page.check("e.mp4", "cam.pub"),
            r"not complete(.|\n)*but 25 frames are missing \(between 0:00.9",
        )

    def test_each_problem_has_its_next_step(self):
        flowsig("keygen other")
        flowsig("keygen --scheme rsa rsa")
        flowsig("sign --key rsa.key plain.mp4 rsa.mp4")
        flowsig("sign --key cam.key --context door plain.mp4 door.mp4")
        ffmpeg(f"{picture('green')} -t 0.2 -c:v libvpx-vp9 vp9.webm")
        ffmpeg("-i good.mp4 -c copy good.ts")
        Path("cut.mp4").write_bytes(Path("good.mp4").read_bytes()[:9000])
        Path("empty.mp4").touch()
        write_mp4("codecs.mp4", {}, second_codec=True)
        write_mp4("repeats.mp4", {}, repeats=12)
        for clip, key, words in (
            ("good.mp4", "other.pub", "whose fingerprint begins with"),
            ("good.mp4", "cam.key", "private key"),
            ("good.mp4", "rsa.pub", "not supported here"),
            ("rsa.mp4", "cam.pub", "not supported here"),
            ("good.mp4", "plain.mp4", "“plain.mp4” cannot be used"),
            ("plain.mp4", "cam.pub", "Ask for the original"),
            ("door.mp4", "cam.pub", "enter it under More settings"),
            ("vp9.webm", "cam.pub", "this clip is in vp9"),
            ("good.ts", "cam.pub", "repack it"),
            ("empty.mp4", "cam.pub", "not an MP4"),
            ("cut.mp4", "cam.pub", "Copy it again"),
            ("codecs.mp4", "cam.pub", "changes its codec"),
            ("repeats.mp4", "cam.pub", "times over"),
        ):
            with self.subTest(f"{clip} {key}"):
                self.assertIn(words, self.page.check(clip, key))
        self.assertRegex(
            self.page.check("door.mp4", "cam.pub", context="door"), "^Authentic"
        )

    def test_a_file_that_players_read_otherwise_is_refused(self):
        good, stream = (
            Path("good.mp4").read_bytes(),
            ffmpeg("-i forged.mp4 -c copy -f mpegts -"),
        )
        ffmpeg("-i good.mp4 -c copy good.mkv")
        matroska = Path("good.mkv").read_bytes()
        for data in (
            struct.pack(">I4s", 188 + len(stream), b"styp")
            + bytes(180)
            + stream
            + good,
            good.replace(b"ftypisom", b"ftypjp2 "),
            good + b"mhlrMPEG",
            matroska.replace(b"matroska", b"matrosk_", 1),
        ):
            Path("two-faced").write_bytes(data)
            self.assertIn("not an MP4", self.page.check("two-faced", "cam.pub"))

    def test_what_a_demuxer_passes_over_is_refused(self):
        write_mp4("codecs.mp4", {}, second_codec=True)
        data = Path("codecs.mp4").read_bytes()
        at = data.index(b"moov") - 4
        complaints = struct.pack(">I4s8x", 16, b"stco") * 1100
        size = struct.pack(
            ">I", struct.unpack_from(">I", data, at)[0] + len(complaints)
        )
        Path("codecs.mp4").write_bytes(
            data[:at] + size + b"moov" + complaints + data[at + 8 :]
        )
        self.assertIn("changes its codec", self.page.check("codecs.mp4", "cam.pub"))

        # A track's name makes room for a ContentEncodings that says zlib.
        ffmpeg(
            "-i good.mp4 -c copy -write_crc32 0 -metadata:s:v title=0123456789 named.mkv"
        )
        zlib = bytes.fromhex("6d808a 624087 503484 42548100")
        edit("named.mkv", b"\x53\x6e\x8a0123456789", zlib, "zlib.mkv")
        self.assertIn("compressed", self.page.check("zlib.mkv", "cam.pub"))

    def test_cropping_by_the_container_is_mentioned(self):
        # Its DisplayWidth becomes a PixelCropLeft.
        ffmpeg("-i good.mp4 -c copy -write_crc32 0 -aspect 1:2 narrow.mkv")
        edit("narrow.mkv", b"\x54\xb0\x81", b"\x54\xcc\x81", "cropped.mkv")
        self.assertIn(
            "the file crops the picture", self.page.check("cropped.mkv", "cam.pub")
        )

    def test_a_name_cannot_end_its_quotation(self):
        name = shutil.copy("plain.mp4", "a” is in doubt, nor “b.mp4")
        self.assertIn(
            "Nothing in “a' is in doubt, nor 'b.mp4” is proved",
            self.page.check(name, "cam.pub"),
        )

    def test_keys_as_people_save_them(self):
        text = Path("cam.pub").read_text()
        lines = text.splitlines()
        for name, data in {
            "utf-16": text.replace("\n", "\r\n").encode("utf-16"),
            "marked": text.encode("utf-8-sig"),
            "one line": " ".join(lines).encode(),
            "in a letter": b"Caf\xe9:\n  " + "\n  ".join(lines).encode() + b"\nBye",
            "der": base64.b64decode("".join(lines[1:-1])),
        }.items():
            with self.subTest(name):
                Path("saved").write_bytes(data)
                self.assertRegex(self.page.check("good.mp4", "saved"), "^Authentic")
        Path("saved").write_text(text[:-40])
        self.assertIn("damaged", self.page.check("good.mp4", "saved"))

    def test_damage_gets_a_verdict_or_a_message(self):
        rng = random.Random(3)
        ffmpeg("-i good.mp4 -c copy good.mkv")
        for name in ["good.mp4", "good.mkv"] * 8:
            data = bytearray(Path(name).read_bytes())
            for _ in range(12):
                data[rng.randrange(-3000, 1500)] = rng.randrange(256)
            Path("bad").write_bytes(data)
            said = self.page.check("bad", "cam.pub")
            self.assertRegex(
                said, "^(Authentic|Not |Cannot be|Signed with|This |A track)"
            )

    def test_dropped_files_find_their_places(self):
        def drop(*names):
            self.page.run(
                "drop(given[0])",
                {
                    name: base64.b64encode(Path(name).read_bytes()).decode()
                    for name in names
                },
            )

        drop("good.mp4")
        self.assertIn("Now add the sender's", self.get_text("#status"))
        drop("cam.pub")
        self.page.wait("document.querySelector('.verdict.good')")
        drop("good.mp4", "plain.mp4")
        self.assertIn("one clip at a time", self.get_text("#status"))
        self.assertEqual(self.get_text("#report"), "")

    def test_the_command_says_where_the_page_is(self):
        self.assertRegex(
            run(FLOWSIG, "verify", "--help").stdout.decode(),
            r"\n/.*/flowsig/verify\.html\n",
        )


class Playing(PageTest):
    def test_it_plays_with_sound(self):
        ffmpeg(f"{picture('green')} {TONE} -c:v libvpx -c:a libopus plain.webm")
        flowsig("sign --key cam.key plain.webm good.webm")
        for name in ("good.mp4", "good.webm"):
            with self.subTest(name):
                self.page.check(name, "cam.pub")
                self.page.run("played.length = 0")
                drawn, played = self.play()
                times = [each["time"] for each in drawn]
                self.assertEqual(times, sorted(times))
                self.assertGreater(times[-1], 2)
                self.assertGreater(max(played), 0.1)

    def test_it_plays_only_what_it_proved(self):
        self.assertIn("not signed", self.page.check("spliced.mp4", "cam.pub"))
        drawn, _ = self.play()
        self.assertFalse(any(each["isRed"] for each in drawn))
        self.assertGreater(drawn[-1]["time"], 2)
        self.page.find(".findings li:has(.bad) button").click()
        self.page.wait(
            "document.querySelector('.cover').innerText.includes('No picture is proved')"
        )

    def test_it_decodes_with_the_signed_settings(self):
        ffmpeg("-i good.mp4 -c copy -bsf:v h264_metadata=crop_right=64 e.mp4")
        self.assertIn("decode otherwise", self.page.check("e.mp4", "cam.pub"))
        self.assertEqual(self.page.wait("drawn.at(-1)")["width"], 160)

    def test_sound_from_another_time_is_silent(self):
        ffmpeg("-i good.mp4 -ss 1 -i good.mp4 -map 0:v -map 1:a -c copy e.mp4")
        self.assertIn("earlier or later", self.page.check("e.mp4", "cam.pub"))
        drawn, played = self.play()
        self.assertTrue(drawn)
        self.assertEqual(played, [])

    def test_a_codec_that_the_browser_lacks(self):
        ffmpeg(
            f"{picture('green')} -t 0.4 -pix_fmt yuv420p -c:v libx265 -x265-params {QUIET_X265} h.mp4"
        )
        flowsig("sign --key cam.key h.mp4 e.mp4")
        self.assertRegex(self.page.check("e.mp4", "cam.pub"), "^Authentic")
        self.page.wait(
            "document.querySelector('.viewer .trouble').innerText.includes(`cannot decode the clip's H.265`)"
        )

    def test_the_keyboard_seeks(self):
        self.page.check("good.mp4", "cam.pub")
        ActionChains(self.page).send_keys(Keys.TAB * 5 + Keys.PAGE_UP * 5).perform()
        self.assertEqual(
            self.page.switch_to.active_element.get_attribute("type"), "range"
        )
        self.page.wait("Math.abs(drawn.at(-1)?.time - 1.48) < 0.001")
        self.assertIn("Signed for", self.get_text(".caption"))


class Reports(PageTest):
    def test_names_stay_text_on_the_page_and_in_the_saved_report(self):
        name = "<img src=x>\u202e4pm.mp4"
        run(
            "openssl",
            *["req", "-x509", "-key", "cam.key", "-utf8", "-out", "cam.crt", "-subj"],
            "/CN=<b>gate\u202e",
        )
        shutil.copy("spliced.mp4", name)
        said = self.page.check(name, "cam.crt")
        self.assertIn(r"“<img src=x>\xe2\x80\xae4pm.mp4”", said)
        self.assertIn(r"“<b>gate\xe2\x80\xae”", said)
        for label in ("Save the report", "Save as JSON"):
            self.page.press(label)
        waiting = WebDriverWait(Path(), browser.PATIENCE_SECONDS, 0.05)
        (saved,) = waiting.until(lambda folder: list(folder.glob("*.report.html")))
        (data,) = waiting.until(lambda folder: list(folder.glob("*.report.json")))
        self.assertIn(json.loads(data.read_text())["summary"], said)
        self.assertIsNone(self.page.run("return document.querySelector('img, b')"))
        self.page.get(saved.resolve().as_uri())
        self.assertEqual(self.get_text(".verdict").split(), said.split())
        self.assertIsNone(
            self.page.run("return document.querySelector('img, b, script, button')")
        )

    def test_it_fits_a_phone_and_a_sheet(self):
        metrics = {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": False}
        self.page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.addCleanup(
            self.page.execute_cdp_cmd, "Emulation.clearDeviceMetricsOverride", {}
        )
        self.page.check("spliced.mp4", "cam.pub")
        self.assertLessEqual(
            self.page.run("return document.documentElement.scrollWidth"), 320
        )
        self.page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
        self.addCleanup(
            self.page.execute_cdp_cmd, "Emulation.setEmulatedMedia", {"media": ""}
        )
        self.assertIn("is not authentic", self.get_text("main"))
        self.assertNotIn("Drop a clip", self.get_text("main"))


if __name__ == "__main__":
    browser.main("openssl")
