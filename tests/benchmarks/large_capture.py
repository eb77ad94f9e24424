# SPDX-License-Identifier: LGPL-2.1-or-later
"""Time and memory of flowsig verify on 0.5 GB and 2 GB, whole, lossy and over TCP."""

import os
import random
import struct
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tools"))
import digest
import pcaps
import wrapping

ARGUMENTS = digest.parse_arguments(__doc__)
FLOWSIG = ARGUMENTS.flowsig
GB = 10**9
MAX_MEMORY_MB = 100
MAX_SLOWDOWN = 1.25
# Times the wall time of openssl dgst, with SHA extensions and without.
TARGETS = 2, 1
SEQ_OFFSET = 44
# With proofs of 32-byte hashes, a frame takes a little more than this.
SIGNED_FRAME_SIZE = 1500


def feed(pipe, count):
    """1,200-byte packets, 800 a second, so that blocks are of 16."""
    frame = bytearray(pcaps.ethernet(pcaps.ip_udp(pcaps.rtp(0, size=1188))))
    with pipe:
        pipe.write(pcaps.pcap([]))
        for i in range(count):
            seconds, fraction = divmod(pcaps.START + i * 1_250_000, pcaps.SECOND)
            struct.pack_into(">H", frame, SEQ_OFFSET, i % 65536)
            pipe.write(struct.pack("<4I", seconds, fraction, len(frame), len(frame)))
            pipe.write(frame)


class Interleaver:
    """Turns UDP frames into the segments of 50 RTSP connections, one after another."""

    def __init__(self, count):
        self.per_connection = count // 50 + 1
        self.number = self.seq = 0

    def convert(self, header, data):
        connection, index = divmod(self.number, self.per_connection)
        self.number += 1
        self.seq *= index > 0
        unit, records = wrapping.interleaved(data[42:]), b""
        for part in (unit[:700], unit[700:]):
            segment = wrapping.segment(part, self.seq, (554, 50000 + connection))
            frame = pcaps.ethernet(segment)
            records += header[:8] + struct.pack("=II", len(frame), len(frame)) + frame
            self.seq += len(part)
        return records


def record(size, loss, tcp):
    """Writes call.pcap, and returns how many packets it has."""
    command = [FLOWSIG, "sign", "--key", "cam.key", "-", "-"]
    count = int(size / SIGNED_FRAME_SIZE / (1 - loss))
    rng, kept = random.Random(1), 0
    convert = Interleaver(count).convert if tcp else bytes.__add__
    with (
        subprocess.Popen(
            command, stdin=-1, stdout=-1, stderr=subprocess.DEVNULL
        ) as sign,
        open("call.pcap", "wb") as file,
    ):
        threading.Thread(target=feed, args=(sign.stdin, count)).start()
        file.write(sign.stdout.read(24))
        while header := sign.stdout.read(16):
            data = sign.stdout.read(struct.unpack_from("=I", header, 8)[0])
            if rng.random() >= loss:
                file.write(convert(header, data))
                kept += 1
        # Otherwise a small file is read from memory and a large one from disk.
        file.flush()
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return kept


def measure(size, loss, tcp):
    """Returns CPU seconds a gigabyte, and peak megabytes."""
    packets = record(size, loss, tcp)
    gigabytes = os.path.getsize("call.pcap") / GB
    command = [FLOWSIG, "verify", "--key", "cam.pub", "call.pcap"]
    with subprocess.Popen(command, stdout=-1, text=True) as verify:
        summary = verify.stdout.read().splitlines()[-1]
        usage = os.wait4(verify.pid, 0)[2]
    assert summary.startswith(f"AUTHENTIC: all {packets} packets"), summary

    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
    print(
        f"{gigabytes:4.2f} GB {'TCP' if tcp else 'UDP'} {loss:4.0%} loss {seconds:6.2f} s CPU "
        f"({usage.ru_stime:.2f} s in the kernel) {megabytes:5.1f} MB",
        flush=True,
    )
    return seconds / gigabytes, megabytes


def check_growth():
    met = True
    for kind in ((0, False), (0.2, False), (0, True)):
        small, large = measure(GB / 2, *kind), measure(2 * GB, *kind)
        slowdown = large[0] / small[0]
        print(f"Time a byte at 2 GB is {slowdown:.2f} times that at 0.5 GB.")
        met &= slowdown <= MAX_SLOWDOWN and large[1] < MAX_MEMORY_MB
    print(f"Linear time, and under {MAX_MEMORY_MB} MB: {'met' if met else 'missed'}")
    return met


def main():
    with tempfile.TemporaryDirectory(dir=".") as folder:
        back = os.getcwd()
        os.chdir(folder)
        subprocess.run(
            [FLOWSIG, "keygen", "cam"], stdout=subprocess.DEVNULL, check=True
        )
        record((ARGUMENTS.ratio or 0.5) * GB, 0, False)
        met = digest.compare(FLOWSIG, "call.pcap", *TARGETS)
        if not ARGUMENTS.ratio:
            met &= check_growth()
        os.chdir(back)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
