# SPDX-License-Identifier: LGPL-2.1-or-later
"""CPU and memory of examples/fleet.py with 50 signing cameras on loopback."""

import contextlib
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples"))
from authority import Authority
from digest import processor_name
from harness import EXAMPLES, HERE, PYTHON
from test_fleet import free_ports, keys

CAMERAS = 50
MEGABITS = 2
SECONDS = 20
# Encoding 50 pictures at once would leave the machine no time to verify them.
ENCODE = (
    "ffmpeg -v error -f lavfi -i testsrc2=s=640x360:r=25:d=10,noise=alls=20:allf=t "
    f"-c:v libx264 -preset ultrafast -g 50 -b:v {MEGABITS}M -maxrate {MEGABITS}M "
    "-bufsize 1M loop.mkv"
)
REPEAT = "ffmpeg -v error -stream_loop 11 -i loop.mkv -c copy clip.mkv"
SOURCE = "filesrc location=clip.mkv ! matroskademux ! clocksync"
SIGNER = "rtph264pay mtu=1200 config-interval=1 ! flowsign"


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(map(str, command), stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def scrape(port):
    """The sum of each metric's samples, and the time."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    text = opener.open(f"http://127.0.0.1:{port}/metrics").read().decode()
    sums = {"time": time.monotonic()}
    for name, value in re.findall(r"^(\w+).* (\S+)$", text, re.MULTILINE):
        sums[name] = sums.get(name, 0) + float(value)
    for verdict, value in re.findall(r'verdict="(.*)"} (\S+)', text):
        sums[f"as {verdict}"] = sums.get(f"as {verdict}", 0) + float(value)
    return sums


def await_cameras(port):
    for _ in range(60):
        time.sleep(1)
        with contextlib.suppress(OSError):
            if scrape(port).get("flowsig_up") == CAMERAS:
                return
    sys.exit("Not every camera came up.")


def measure(title, ca, addresses, cameras):
    lines = [f"cam{i} {address}\n" for i, address in enumerate(addresses)]
    Path("list").write_text("".join(lines))
    (port,) = free_ports(1, socket.SOCK_STREAM)
    options = f"list --ca ca.crt --crl crl.pem --port {port}".split()
    with running(*cameras), running(PYTHON, EXAMPLES / "fleet.py", *options) as fleet:
        await_cameras(port)
        time.sleep(5)
        first = scrape(port)
        time.sleep(SECONDS / 2)
        ca.publish()
        time.sleep(SECONDS / 2)
        last = scrape(port)
        threads = len(os.listdir(f"/proc/{fleet.pid}/task"))

    gain = {name: last[name] - first.get(name, 0) for name in last}
    cpu, packets = gain["process_cpu_seconds_total"], gain["flowsig_verified_total"]
    print(
        f"{title:4} {100 * cpu / gain['time']:5.1f}% of a core, "
        f"{last['process_resident_memory_bytes'] / 1e6:4.0f} MB, {threads} threads, "
        f"{packets / gain['time']:6.0f} packets/s, {1e6 * cpu / packets:5.1f} us each, "
        f"{gain['flowsig_dropped_total']:.0f} dropped, {last['flowsig_up']:.0f} up"
    )
    for name, count in gain.items():
        if name.startswith("as ") and count:
            print(f"     {count:.0f} dropped {name}")
    # The RTSP server's sender reports are unsigned.
    lost = gain["flowsig_dropped_total"] - gain["as unsigned"]
    return lost == 0 and last["flowsig_up"] == CAMERAS


def main():
    ca = Authority(Path.cwd())
    names = [f"cam{i}" for i in range(CAMERAS)]
    for name in names:
        ca.issue(name, name)
    for line in ENCODE, REPEAT:
        subprocess.run(line.split(), check=True)
    rate = os.path.getsize("loop.mkv") * 8 / 10 / 1e6
    print(processor_name())
    print(f"{CAMERAS} cameras, H.264 at {rate:.2f} Mbit/s and 25 frames/s, P-256;")
    print(f"{SECONDS} s, with one new revocation list")

    ports = free_ports(CAMERAS, socket.SOCK_DGRAM)
    launch = " ".join(
        f"{SOURCE} ! {SIGNER} {keys(name)} ! udpsink host=127.0.0.1 port={port} sync=false"
        for name, port in zip(names, ports, strict=True)
    )
    addresses = [f"udp://127.0.0.1:{port}" for port in ports]
    sound = measure("UDP", ca, addresses, ["gst-launch-1.0", *launch.split()])

    (port,) = free_ports(1, socket.SOCK_STREAM)
    mounts = [f"/{name}={SOURCE} ! {SIGNER} name=pay0 {keys(name)}" for name in names]
    addresses = [f"rtsp://127.0.0.1:{port}/{name}" for name in names]
    server = [PYTHON, HERE / "signing_cameras.py", port, *mounts]
    return measure("RTSP", ca, addresses, server) and sound


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    sys.exit(not main())
