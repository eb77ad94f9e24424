# SPDX-License-Identifier: LGPL-2.1-or-later
"""In Chromium: the time to verify a 1080p frame, and the file page's memory for 1 GB."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import browser

# isort: split
from clips import FLOWSIG, ffmpeg, flowsig, read_samples

MAX_FRAME_MS = 1
MAX_MEMORY_MB = 300
LOOP = (
    "-f lavfi -i testsrc2=s=1920x1080:r=30:d=10 -f lavfi -i sine=d=10:r=48000"
    " -c:v libx264 -preset veryfast -tune zerolatency -b:v 4M -g 30 -c:a aac loop.mp4"
)
# The peer is what no verifier can do without: one hash of the frame, and one signature check.
FRAMES = """
    const { Verifier } = await import("/index.js");
    const [keys, config, samples] = [given[0], Uint8Array.fromHex(given[1]), given[2].map((s) => Uint8Array.fromHex(s))];
    const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
    const pair = await crypto.subtle.generateKey(algorithm, false, ["sign", "verify"]);
    const signatures = await Promise.all(samples.map((s) => crypto.subtle.sign(algorithm, pair.privateKey, s)));
    const rounds = [];
    for (let round = 0; round < 11; round++) {
      const track = (await Verifier.create({ keys, maxAge: 0 })).addTrack("h264", config);
      const start = performance.now();
      for (const sample of samples) if (!(await track.push(sample))[0].isIntact) throw new Error("refused");
      const middle = performance.now();
      for (const [i, sample] of samples.entries()) await crypto.subtle.verify(algorithm, pair.publicKey, signatures[i], sample);
      rounds.push([middle - start, performance.now() - middle].map((ms) => ms / samples.length));
    }
    return rounds;"""


def measure_frames():
    flowsig("sign --key cam.key --period 0 loop.mp4 frames.mp4")
    config, samples = read_samples("frames.mp4")
    page = browser.shared()
    page.get(browser.serve())
    rounds = page.run(
        FRAMES,
        Path("cam.pub").read_text(),
        config.hex(),
        [data.hex() for _, data in samples],
    )
    ours, peer = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"A 1080p frame: {ours:.3f} ms, {ours / peer:.2f} times WebCrypto's check of it alone ({peer:.3f} ms)"
    )
    page.quit()
    return ours < MAX_FRAME_MS


def list_family(pid):
    children = " ".join(
        path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")
    )
    return [pid, *(each for child in children.split() for each in list_family(child))]


def get_megabytes(page):
    """For each of the browser's processes, what it has written to: no code, and no file's cache."""
    rollups = [
        Path(f"/proc/{pid}/smaps_rollup").read_text()
        for pid in list_family(page.service.process.pid)[1:]
    ]
    return [
        sum(map(int, re.findall(r"Pss_(?:Anon|Shmem): *(\d+)", text))) * 1024 / 1e6
        for text in rollups
    ]


def measure_file():
    ffmpeg(
        f"-stream_loop {round(1e9 / os.path.getsize('loop.mp4')) - 1} -i loop.mp4 -c copy plain.mp4"
    )
    flowsig("sign --key cam.key plain.mp4 large.mp4")
    start = time.monotonic()
    subprocess.run(
        [FLOWSIG, "verify", "--key", "cam.pub", "large.mp4"],
        check=True,
        capture_output=True,
    )
    peer = time.monotonic() - start

    with browser.Browser() as page:
        page.get(browser.PAGE)
        samples = [get_megabytes(page)]
        steps = set()
        page.find("#keys").send_keys(os.path.abspath("cam.pub"))
        start = time.monotonic()
        page.find("#clip").send_keys(os.path.abspath("large.mp4"))
        while not page.run("return document.getElementById('progress').hidden"):
            steps.add(page.run("return document.getElementById('progress').value"))
            samples.append(get_megabytes(page))
            time.sleep(0.25)
        seconds = time.monotonic() - start
        assert page.get_report()["outcome"] == "authentic"
    print(
        f"{os.path.getsize('large.mp4') / 1e9:.2f} GB: {seconds:.1f} s, {seconds / peer:.1f} times the command ({peer:.1f} s),"
        f" with {len(steps)} steps of the progress bar seen"
    )
    tab, whole = max(map(max, samples)), max(map(sum, samples))
    print(
        f"Memory at most: {tab:.0f} MB in the page's process, and {whole:.0f} MB in all of Chromium's, which began with {sum(samples[0]):.0f} MB"
    )
    return tab < MAX_MEMORY_MB


def main():
    browser.enter_network()
    with tempfile.TemporaryDirectory(dir=".") as folder:
        back = os.getcwd()
        os.chdir(folder)
        flowsig("keygen cam")
        ffmpeg(LOOP)
        met = all([measure_frames(), measure_file()])
        os.chdir(back)
    print(
        f"Under {MAX_FRAME_MS} ms a frame, and {MAX_MEMORY_MB} MB: {'met' if met else 'missed'}"
    )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
