# SPDX-License-Identifier: LGPL-2.1-or-later
"""What both builds are given: the release's keys, certificates and packets."""

import struct
import subprocess
from pathlib import Path

SSRC = 0x11223344
NAME = "gate.cams.example"
PASSPHRASE = "sésame, ouvre-toi"


def make_keys(release):
    """Writes them to the working folder, with certificates as docs/trust.md has it."""
    Path("passphrase.txt").write_text(PASSPHRASE + "\n", encoding="utf-8")
    for name in ("cam", "other"):
        release.succeed("keygen", name)
    release.succeed("keygen", "--scheme=effs", "--bits=2048", "--levels=4", "levels")
    release.succeed("keygen", "--passphrase-file=passphrase.txt", "locked")
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc "
        "-subj '/CN=Camera CA' -keyout ca.key -out ca.crt && "
        f"openssl req -new -key cam.key -subj /CN={NAME} | "
        "openssl x509 -req -CA ca.crt -CAkey ca.key -out cam.crt",
        shell=True,
        capture_output=True,
        check=True,
    )


def rtp(seq, size=100, flags=0, extra=b"", padding=b"", ssrc=SSRC):
    header = struct.pack(">BBHII", 0x80 | flags, 96, seq, seq * 160, ssrc)
    return header + extra + bytes([seq % 251]) * size + padding


def rtp_with_extension(seq, profile, elements):
    extension = struct.pack(">HH", profile, len(elements) // 4) + elements
    return rtp(seq, flags=0x10, extra=extension)


def rtcp(seq):
    report = struct.pack(">BBHIQIII", 0x80, 200, 6, SSRC, seq, seq * 160, seq, seq)
    return report + struct.pack(">BBHI", 0x81, 202, 2, SSRC) + b"\1\1c\0"


SHAPES = (
    rtp,
    lambda seq: rtp(seq, size=1100),
    lambda seq: rtp(seq, size=0),
    lambda seq: rtp(seq, ssrc=SSRC + 2),
    lambda seq: rtp(seq, flags=2, extra=b"csrcCSRC"),
    lambda seq: rtp(seq, flags=0x20, padding=b"\0\0\0\4"),
    lambda seq: rtp_with_extension(seq, 0xBEDE, b"\x31ab\0"),
    lambda seq: rtp_with_extension(seq, 0xBEDE, b"\x31ab\0\0\x51cd"),
    lambda seq: rtp_with_extension(seq, 0xBEDE, b"\x32abc"),
    rtp,
    lambda seq: rtp_with_extension(seq, 0x1000, b"\3\1a\0"),
    lambda seq: rtp_with_extension(seq, 0x1000, b""),
    lambda seq: rtp_with_extension(seq, 0xABAC, b"mine"),
)


def packets(count):
    """Distinct RTP packets of every shape, with some RTCP among them."""
    return [
        rtcp(seq) if seq % 70 == 69 else SHAPES[seq % len(SHAPES)](seq)
        for seq in range(count)
    ]
