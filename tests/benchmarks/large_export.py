# SPDX-License-Identifier: LGPL-2.1-or-later
"""Time and memory of flowsig extract and export on 2 GB of H.264."""

import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tools"))
import pcaps

FLOWSIG = os.path.abspath(sys.argv[1])
MAX_MEMORY_MB = 100
SETS = bytes.fromhex("18 0008 6742c00ada0a3640 0004 68ce3c80")
COMMANDS = (
    "extract --authentic --key cam.pub --key-frame --from 10 call.pcap /dev/null",
    "export --key cam.pub call.pcap out.mp4",
)


def record(chaining, n_pictures):
    """25 pictures a second of 32 packets each, with a key frame every two seconds."""
    line = f"sign --key cam.key --chaining {chaining} --period 40 - call.pcap"
    headers, seq = {}, 0
    with subprocess.Popen(
        [FLOWSIG, *line.split()], stdin=-1, stdout=subprocess.DEVNULL
    ) as sign:
        sign.stdin.write(pcaps.pcap([]))
        for i in range(n_pictures):
            kind = 1 if i % 50 else 5
            marks = [0x80, *[0] * 30, 0x40]
            payloads = [bytes([0x7C, m | kind]) + b"\x88" * 1186 for m in marks]
            time = divmod(pcaps.START + i * 40 * pcaps.MILLISECOND, pcaps.SECOND)
            for payload in [SETS] * (kind == 5) + payloads:
                size, last = 12 + len(payload), payload is payloads[-1]
                if size not in headers:
                    headers[size] = pcaps.ethernet(pcaps.ip_udp(bytes(size)))[:42]
                rtp = struct.pack(">BBHII", 0x80, 96 | last << 7, seq, i * 3600, 1)
                sign.stdin.write(struct.pack("<4I", *time, 42 + size, 42 + size))
                sign.stdin.write(headers[size] + rtp + payload)
                seq = (seq + 1) % 65536


def measure(line):
    """Returns peak megabytes."""
    with subprocess.Popen([FLOWSIG, *line.split()], stdout=-1) as command:
        command.stdout.read()
        _, status, usage = os.wait4(command.pid, 0)
    assert status == 0, line
    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
    print(f"  {line.split()[0]:8} {seconds:6.1f} s CPU {megabytes:5.1f} MB", flush=True)
    return megabytes


def main():
    peak = 0
    with tempfile.TemporaryDirectory(dir=".") as folder:
        back = os.getcwd()
        os.chdir(folder)
        subprocess.run(
            [FLOWSIG, "keygen", "cam"], stdout=subprocess.DEVNULL, check=True
        )
        for chaining, n_pictures in (("tree", 42_000), ("emss", 11_500)):
            record(chaining, n_pictures)
            print(f"{chaining}, {os.path.getsize('call.pcap') / 1e9:.2f} GB")
            peak = max(peak, *map(measure, COMMANDS))
        os.chdir(back)
    print(f"Under {MAX_MEMORY_MB} MB: {'met' if peak < MAX_MEMORY_MB else 'missed'}")
    return 0 if peak < MAX_MEMORY_MB else 1


if __name__ == "__main__":
    sys.exit(main())
