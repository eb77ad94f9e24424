# SPDX-License-Identifier: LGPL-2.1-or-later
"""Time and memory of flowsig sign and verify on MP4 files of 0.5 GB and 2 GB."""

import os
import subprocess
import sys
import tempfile

import digest

ARGUMENTS = digest.parse_arguments(__doc__)
FLOWSIG = ARGUMENTS.flowsig
GB = 10**9
MAX_MEMORY_MB = 100
MAX_SLOWDOWN = 1.25
# Times the wall time of openssl dgst.
TARGET = 3
LOOP = (
    "-f lavfi -i testsrc2=s=1920x1080:r=30:d=10 -f lavfi -i sine=d=10:r=48000"
    " -c:v libx264 -preset veryfast -b:v 4M -g 30 -c:a aac loop.mp4"
)


def measure(line):
    """Returns CPU seconds and peak megabytes."""
    with subprocess.Popen(line.split(), stdout=subprocess.DEVNULL) as command:
        _, status, usage = os.wait4(command.pid, 0)
    assert status == 0, line
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def run(size):
    """Returns, for each command, CPU seconds a gigabyte and peak megabytes."""
    loops = max(round(size / os.path.getsize("loop.mp4")) - 1, 0)
    measure(f"ffmpeg -v error -y -stream_loop {loops} -i loop.mp4 -c copy plain.mp4")
    gigabytes = os.path.getsize("plain.mp4") / GB
    results = {}
    for name, line in {
        "sign": f"{FLOWSIG} sign --key cam.key plain.mp4 signed.mp4",
        "verify": f"{FLOWSIG} verify --key cam.pub signed.mp4",
        "ffmpeg -c copy": "ffmpeg -v error -y -i signed.mp4 -c copy plain.mp4",
    }.items():
        seconds, megabytes = measure(line)
        print(f"{gigabytes:4.2f} GB {name:14} {seconds:6.2f} s CPU {megabytes:5.1f} MB")
        results[name] = seconds / gigabytes, megabytes
    return results


def check_growth(small, large):
    met = True
    for name in ("sign", "verify"):
        slowdown = large[name][0] / small[name][0]
        print(f"{name}: time a byte at 2 GB is {slowdown:.2f} times that at 0.5 GB.")
        met &= slowdown <= MAX_SLOWDOWN and large[name][1] < MAX_MEMORY_MB
    print(f"Linear time, and under {MAX_MEMORY_MB} MB: {'met' if met else 'missed'}")
    return met


def main():
    with tempfile.TemporaryDirectory(dir=".") as folder:
        back = os.getcwd()
        os.chdir(folder)
        measure(f"{FLOWSIG} keygen cam")
        measure(f"ffmpeg -v error {LOOP}")
        small = run((ARGUMENTS.ratio or 0.5) * GB)
        # Or writing the files back would take one of the cores.
        os.sync()
        met = digest.compare(FLOWSIG, "signed.mp4", TARGET)
        if not ARGUMENTS.ratio:
            met &= check_growth(small, run(2 * GB))
        os.chdir(back)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
