# SPDX-License-Identifier: LGPL-2.1-or-later
"""Wall time of flowsig verify beside that of openssl dgst -sha256 on the same file."""

import argparse
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

CPU_INFO = Path("/proc/cpuinfo").read_text()
ROUNDS = 7
# OpenSSL and flowsig both take the SHA extensions to be absent then.
WITHOUT_SHA = {"OPENSSL_ia32cap": ":~0x20000000"}


def parse_arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("flowsig", type=os.path.abspath)
    parser.add_argument(
        "--ratio",
        type=float,
        metavar="GB",
        help="only compare with openssl dgst, on a file of this size",
    )
    return parser.parse_args()


def wall_time(command, mask):
    start = time.perf_counter()
    subprocess.run(
        command, env={**os.environ, **mask}, stdout=subprocess.DEVNULL, check=True
    )
    return time.perf_counter() - start


def processor_name():
    names = ("model name", "cpu family", "model")
    found = [re.search(rf"^{name}\s*: (.*)", CPU_INFO, re.MULTILINE) for name in names]
    if not all(found):
        return os.uname().machine
    return "{} (family {}, model {})".format(*(each[1] for each in found))


def compare(flowsig, path, target, target_without_sha=None):
    """Prints median ratios of runs that take turns; returns whether all are met."""
    print(
        f"{processor_name()}, {len(os.sched_getaffinity(0))} cores; "
        f"{os.path.getsize(path) / 1e9:.2f} GB, read from memory"
    )

    cases = [("With SHA extensions", {}, target)]
    if " sha_ni" in CPU_INFO:
        cases.append(("With them masked", WITHOUT_SHA, target_without_sha))
    elif " sha2" not in CPU_INFO:
        cases = [("Without SHA extensions", {}, target_without_sha)]

    peer = ["openssl", "dgst", "-sha256", path]
    ours = [flowsig, "verify", "--key", "cam.pub", path]
    met = True
    wall_time(peer, {})
    for name, mask, limit in cases:
        pairs = [(wall_time(ours, mask), wall_time(peer, mask)) for _ in range(ROUNDS)]
        own, peers = (statistics.median(times) for times in zip(*pairs, strict=True))
        ratio = statistics.median(a / b for a, b in pairs)
        verdict = ""
        if limit:
            verdict = f", target {limit}: {'met' if ratio <= limit else 'missed'}"
            met &= ratio <= limit
        print(
            f"{name}: flowsig verify {own:.2f} s, openssl dgst {peers:.2f} s, "
            f"ratio {ratio:.2f}{verdict}",
            flush=True,
        )
    return met
