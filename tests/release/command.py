# SPDX-License-Identifier: LGPL-2.1-or-later
"""The command: the same lines go to both builds, and their results are compared."""

import itertools
import json
import re
import shutil
import sys
import time
from pathlib import Path

import samples
import wire
from builds import lost

sys.path.append(str(Path(__file__).parent.parent / "tools"))
import pcaps

PACKETS = 200
# Members whose values are sentences, which may be reworded.
PROSE = {"summary", "notes", "certificate-problem"}
# Members of a measurement whose values name something.
NAMES = {"experiment", "part", "unit"}
SHORT_TRIAL = "simulate --json --packets=64 --block-size=16"

# Together they must use every option that the release's help lists.
LINES = f"""
--help
--version
frobnicate
keygen fresh
keygen cam
keygen --scheme=ffs --bits=2048 --levels=2 --passphrase-file=passphrase.txt fresh2
keygen --scheme=rsa --bits=512 weak
inspect cam.key cam.pub cam.crt
inspect --public cam.key
inspect --passphrase-file=passphrase.txt locked.key
inspect locked.key
inspect absent
inspect signed.pcap
inspect --frame=3 signed.pcap
inspect --frame=3 malformed.pcap
sign --key=cam.key plain.pcap a.pcap
sign --key=locked.key --passphrase-file=passphrase.txt plain.pcap b.pcap
sign --key=cam.key --certificate=cam.crt --context=door --period=-1 plain.pcap c.pcap
sign --key=cam.key --max-block-size=8 --carriage=trailer plain.pcap d.pcap
sign --key=cam.key --extension-id=9 --hash-size=16 plain.pcap e.pcap
sign --key=cam.key --chaining=saida --expected-loss=20 plain.pcap f.pcap
sign --key=cam.key snapped-plain.pcap g.pcap
sign --key=cam.pub plain.pcap h.pcap
extract --from=0.1 --to=0.3 signed.pcap i.pcap
extract --frame=17 signed.pcap j.pcap
extract --frame=17 plain.pcap k.pcap
verify --key=cam.pub --html=report.html signed.pcap
verify --json --key=cam.pub signed.pcap
verify --json --key=cam.pub --complete signed.pcap
verify --json --key=cam.pub signed.pcapng
verify --json --key=cam.pub signed.rtp
verify --json --key=other.pub signed.pcap
verify --json --key=cam.pub --context=door signed.pcap
verify --json --ca=ca.crt --expected-name={samples.NAME} certified.pcap
verify --json --ca=ca.crt --expected-name=other.example certified.pcap
verify --json --key=cam.pub plain.pcap
verify --json --key=cam.pub malformed.pcap
verify --json --key=cam.pub altered.pcap
verify --json --key=cam.pub edited.pcap
verify --json --key=cam.pub --complete edited.pcap
verify --json --key=cam.pub snapped.pcap
verify --json --key=cam.pub cut-off.pcap
verify --json --key=cam.pub unproved.pcap
verify --json --key=cam.pub empty.pcap
verify --json --key=cam.pub absent
verify signed.pcap
bench --json --quick --sizes=paper figure5 table2
bench --json --members=2 group
bench figure5
bench absent
{SHORT_TRIAL} --loss=10
{SHORT_TRIAL} --chaining=tree --scheme=ed25519 --hash-size=32 --rate=50 --seed=2
{SHORT_TRIAL} --delivery --loss=5 --burst=2 --packet-size=100
simulate --loss=90
""".strip().splitlines()


def read(name):
    return pcaps.read_pcap(Path(name).read_bytes())


def write(name, frames):
    Path(name).write_bytes(pcaps.pcap(frames))


def flip(frame, offset, bits=1):
    data = bytearray(frame.data)
    data[offset] ^= bits
    return frame._replace(data=bytes(data))


def make_captures(release):
    datagrams = [pcaps.ip_udp(samples.rtp(seq)) for seq in range(PACKETS)]
    plain = pcaps.timed(datagrams, step=15 * pcaps.MILLISECOND, start=time.time_ns())
    write("plain.pcap", plain)
    for name, *options in (
        ("signed.pcap", "--period=50"),
        ("certified.pcap", "--certificate=cam.crt"),
        ("linked.pcap", "--chaining=hash-chain", "--period=200"),
    ):
        release.succeed("sign", "--key=cam.key", *options, "plain.pcap", name)
    signed, linked = read("signed.pcap"), read("linked.pcap")

    rtp_at = len(plain[0].data) - len(samples.rtp(0))
    proof_at = rtp_at + 18
    Path("signed.pcapng").write_bytes(pcaps.pcapng(signed))
    Path("signed.rtp").write_bytes(pcaps.rfc4571(f.data[rtp_at:] for f in signed))
    Path("cut-off.pcap").write_bytes(pcaps.pcap(signed)[:-10])
    write("empty.pcap", [])
    write("malformed.pcap", [*signed[:2], flip(signed[2], proof_at, 0xFF), *signed[3:]])
    write("altered.pcap", [*signed[:9], flip(signed[9], -1), *signed[10:]])
    write("snapped.pcap", [*signed[:9], signed[9].snapped(80), signed[10].snapped(30)])
    write("snapped-plain.pcap", [*plain[:9], plain[9].snapped(80)])
    write("unproved.pcap", linked[:20] + linked[21:])

    # One packet and some whole blocks go, one comes late, and one comes twice.
    others = [pcaps.ip_udp(samples.rtcp(0)), pcaps.ip_udp(b"\0text", ports=(53, 53))]
    edited = signed[:2] + signed[3:9] + signed[10:20] + signed[40:]
    write("edited.pcap", [*edited, signed[2], signed[-1], *pcaps.timed(others)])


def json_facts(value, is_repeatable, path="", name=""):
    kind = {int: "number", float: "number"}.get(type(value), type(value).__name__)
    yield f"{path or '.'} is a {kind}"
    if isinstance(value, dict):
        for key, member in value.items():
            yield from json_facts(member, is_repeatable, f"{path}.{key}", key)
    elif isinstance(value, list):
        for item in value:
            yield from json_facts(item, is_repeatable, f"{path}[]", name)
    elif name not in PROSE if is_repeatable else name in NAMES:
        yield f"{path} is {json.dumps(value)}"


def result_facts(build, line, folder):
    before = set(folder.iterdir())
    result = build.run(*line.split(), folder=folder)
    facts = [f"exits with {result.returncode}"]
    facts += [f"writes {file.name}" for file in set(folder.iterdir()) - before]
    if "--json" in line and result.stdout:
        facts += json_facts(json.loads(result.stdout), line.startswith("verify"))
    if "--public" in line:
        facts.append(f"prints {result.stdout!r}")
    return {f"'{line}' {fact}" for fact in facts}


def listed(text):
    """The commands or experiments in a help text."""
    return re.findall(r"^  ([a-z]\w+)  +\S", text, re.MULTILINE)


def options_of(text):
    """One that takes a value ends in '='."""
    return re.findall(r"(?:^  |^  -\w, )(--?[\w-]+=?)", text, re.MULTILINE)


def help_texts(build):
    names = listed(build.succeed("--help"))
    return {name: build.succeed(name, "--help") for name in names}


def help_facts(texts):
    return {
        f"{name} takes {word}"
        for name, text in texts.items()
        for word in listed(text) + options_of(text)
    }


def untried_options(texts):
    return [
        f"add a line that uses {name} {option}"
        for name, text in texts.items()
        for option in set(options_of(text)) - {"-h", "--help"}
        if not any(line.startswith(name) and f" {option}" in line for line in LINES)
    ]


def cross(sender, receiver, options, trust="--key=cam.pub"):
    """Signs with one build, and requires the other to prove every packet."""
    Path("crossing.pcap").unlink(missing_ok=True)
    sender.succeed("sign", "--key=cam.key", *options, "plain.pcap", "crossing.pcap")
    result = receiver.run("verify", "--json", "--complete", trust, "crossing.pcap")
    report = json.loads(result.stdout or "{}")
    if result.returncode != 0 or report.get("verified") != PACKETS:
        yield f"signed with {options}: {report.get('summary', result.stderr)}"


def check_captures(old, new):
    chainings, _ = old.call(wire.list_choices)
    # The one-time chain exists only in the library.
    for chaining in chainings.keys() - {"ONE_TIME_CHAIN"}:
        mode = "--period=500", f"--chaining={chaining.lower().replace('_', '-')}"
        for carriage in ("--carriage=extension", "--carriage=trailer"):
            for size in ("--hash-size=16", "--hash-size=32"):
                yield from cross(old, new, [*mode, carriage, size])
        yield from cross(old, new, [*mode, "--certificate=cam.crt"], "--ca=ca.crt")


def checks(old, new):
    texts = help_texts(old)
    yield (
        "every command, option and experiment is listed",
        lost(help_facts(texts), help_facts(help_texts(new))),
    )
    yield "every option is tried below", untried_options(texts)

    make_captures(old)
    files = [file for file in Path().iterdir() if file.is_file()]
    folders = Path("old-command"), Path("new-command")
    for folder in folders:
        folder.mkdir()
        for file in files:
            shutil.copy(file, folder)
    for name, lines in itertools.groupby(LINES, key=lambda line: line.split()[0]):
        faults = []
        for line in lines:
            faults += lost(*map(result_facts, (old, new), (line, line), folders))
        yield f"'flowsig {name}' gives the same exit codes, files and JSON", faults

    yield "its signed captures verify", list(check_captures(old, new))
    yield "it verifies our signed captures", list(cross(new, old, []))
