# SPDX-License-Identifier: LGPL-2.1-or-later
"""Prints tests/vectors/frames.json, from docs/wire-format.md alone.

Frames are built and signed here, so that a description can break a rule under a
valid signature. Each result is stated here too, and is not taken from a verifier.
"""

import base64
import hashlib
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from frame_units import (
    CODECS,
    DEFAULT_OPUS_SET,
    FIELD,
    FORM_FRAME,
    GRADUAL,
    HAS_FIELDS,
    HAS_SETUP,
    IDR,
    LAST,
    LEADING,
    NO_START,
    OPEN,
    RECOVERING,
    REFERENCE,
    RESERVED,
    UUID,
    data_stream_elements,
)
from frames import MODES
from schemes import Ed25519, affine, little, multiply
from verifier import MAGIC, Proof, sha256, uint

COMMITTED = Path(__file__).resolve().parents[1] / "vectors" / "frames.json"
TIME = 1_700_000_000_000
RESULTS = {
    "I": ("authentic", True),
    "a": ("authentic", False),
    "u": ("unsigned", False),
    "m": ("malformed", False),
    "k": ("unknown-key", False),
    "b": ("bad-signature", False),
    "r": ("replayed", False),
}
unhex = bytes.fromhex


def pem(label, data):
    text = base64.b64encode(data).decode()
    return f"-----BEGIN {label}-----\n{text}\n-----END {label}-----\n"


def times_base(scalar):
    point = multiply(Ed25519, scalar, Ed25519.decode(Ed25519.BASE_Y))
    return Ed25519.encode(affine(Ed25519, point))


class Key:
    """Ed25519 from a name, so that every run gives the same vectors."""

    def __init__(self, name):
        seed = sha256(name.encode())
        digest = hashlib.sha512(seed).digest()
        self.scalar = little(digest[:32]) & (1 << 254) - 8 | 1 << 254
        self.prefix, self.point = digest[32:], times_base(self.scalar)
        info = unhex("302a300506032b6570032100") + self.point
        self.fingerprint, self.public = sha256(info), pem("PUBLIC KEY", info)
        self.private = pem(
            "PRIVATE KEY", unhex("302e020100300506032b657004220420") + seed
        )

    def sign(self, statement):
        r = little(hashlib.sha512(self.prefix + statement).digest()) % Ed25519.ORDER
        commitment = times_base(r)
        k = little(hashlib.sha512(commitment + self.point + statement).digest())
        s = (r + k * self.scalar) % Ed25519.ORDER
        return commitment + s.to_bytes(32, "little")


CAMERA, SECOND, STRANGER = Key("camera"), Key("second"), Key("stranger")


def varint(value):
    if isinstance(value, bytes):  # Spelled out, to break a rule.
        return value
    if value < 0x80:
        return bytes([value])
    return bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def sized(data):
    return varint(len(data)) + data


def field(field_type, value):
    return bytes([field_type, len(value)]) + value


def with_lengths(nals, size=2):
    return b"".join(uint(len(nal), size) + nal for nal in nals)


def flip(data, place=-1):
    changed = bytearray(data)
    changed[place] ^= 1
    return bytes(changed)


class Run:
    """Signs each frame as a block of its own."""

    def __init__(self, key=CAMERA, name=b"first run"):
        self.key, self.run = key, sha256(name)[:8]
        self.counter, self.number = 0, -1

    def prove(self, units, start=NO_START, traits=REFERENCE, setup=b"", **given):
        """`units` has pairs of kind and bytes. `given` replaces members."""
        self.number = given.get("number", self.number + 1)
        fields, before = given.get("fields", b""), given.get("before", 0)
        traits |= bool(setup) * HAS_SETUP | bool(fields) * HAS_FIELDS
        back = given.get("back", int(self.number > 0 and start != IDR))
        after = given.get("after", len(units) - before)
        numbers = self.number, back, given.get("time", 0), before, after
        description = bytes(
            [given.get("codec", CODECS[self.codec]) << 4 | start, traits]
        )
        description += self.run + b"".join(map(varint, numbers))
        description += sized(setup) if traits & HAS_SETUP else b""
        description += sized(fields) if traits & HAS_FIELDS else b""
        content = b"".join(uint(k, 1) + uint(len(data), 4) + data for k, data in units)
        return description + self._sign(
            description + content, given.get("form", FORM_FRAME)
        )

    def _sign(self, message, form):
        name = self.run[:4] + uint(self.counter, 4)
        self.counter += 1
        header = b"\x11\0" + self.key.fingerprint[:4] + name + uint(form << 20, 3)
        header += uint(TIME, 6) + sha256(name)[:18]
        statement = Proof(header).statement(self.key.fingerprint, "", 0, message)
        return header + self.key.sign(statement)


def sei_message(message_type, payload):
    numbers = (
        b"\xff" * (n // 255) + bytes([n % 255]) for n in (message_type, len(payload))
    )
    return b"".join(numbers) + payload


class NalRun(Run):
    """A frame is a list of NAL units."""

    @classmethod
    def sei(cls, *messages):
        return re.sub(
            rb"\0\0(?=[\0-\3])", b"\0\0\3", cls.SEI + b"".join(messages) + b"\x80"
        )

    def proof(self, units, start=NO_START, setup=None, **given):
        setup = (self.SETS if start else []) if setup is None else setup
        units = [unit if isinstance(unit, tuple) else (0, unit) for unit in units]
        proof = self.prove(units, start, setup=with_lengths(setup), **given)
        return self.sei(sei_message(5, UUID + proof))

    def frame(self, start=NO_START, **given):
        slices = [self.KEY_SLICE if start == IDR else self.SLICE]
        return [self.proof(slices, start, **given), *slices]

    def idr(self, **given):
        return [*self.SETS, *self.frame(IDR, **given)]


class H264Run(NalRun):
    codec, SEI = "h264", b"\x06"
    SPS, PPS = unhex("6742000af841a2"), unhex("68ce3880")
    SETS = (SPS, PPS)
    KEY_SLICE, SLICE, LATER_SLICE = unhex("658884a0"), unhex("419a21"), unhex("414688")
    DELIMITER, END, FILLER = unhex("09f0"), unhex("0a"), unhex("0cffff80")
    SUFFIX = unhex("13aa")

    @classmethod
    def record(cls, length_size=4, extra=()):
        head = bytes([1, *cls.SPS[1:4], 0xFB + length_size, 0xE1])
        rest = [cls.PPS, *extra]
        return head + with_lengths([cls.SPS]) + uint(len(rest), 1) + with_lengths(rest)


class H265Run(NalRun):
    codec, SEI = "h265", b"\x4e\x01"
    VPS = unhex("40010c01ffff01600000030090000003000003001e959809")
    SPS = unhex("42010101600000030090000003000003001ea0884596566924caf0168080")
    PPS = unhex("4401c172b46240")
    SETS = (VPS, SPS, PPS)
    KEY_SLICE, SLICE = unhex("2601af78"), unhex("0201d009")
    LATER_SLICE = unhex("02016009")
    DELIMITER, END, FILLER = unhex("460150"), unhex("4801"), unhex("4c01ff80")
    SUFFIX = unhex("5a01aa")

    @classmethod
    def record(cls, length_size=4, extra=()):
        nals = [*cls.SETS, *extra]
        head = unhex("0101600000009000000000001ef000fcfdf8f80000")
        arrays = (bytes([nal[0] >> 1, 0, 1]) + with_lengths([nal]) for nal in nals)
        return head + bytes([0x0B + length_size, len(nals)]) + b"".join(arrays)


def proof_list(proofs):
    return b"".join(map(sized, proofs))


class Vp8Run(Run):
    codec = "vp8"
    KEY_SLICE, SLICE = unhex("1002009d012a10001000aa"), unhex("310100bb")

    @staticmethod
    def carry(frame, listed):
        return frame + bytes(8) + listed + uint(len(listed), 4) + MAGIC

    def proof(self, start=NO_START, **given):
        return self.prove(
            [(0, self.KEY_SLICE if start else self.SLICE)], start, **given
        )

    def frame(self, start=NO_START, **given):
        listed = sized(self.proof(start, **given))
        return self.carry(self.KEY_SLICE if start else self.SLICE, listed)


class OpusRun(Run):
    codec = "opus"

    @staticmethod
    def head(channels=2, pre_skip=312, gain=0, mapping=b"\0"):
        numbers = (1, 1), (channels, 1), (pre_skip, 2), (48000, 4), (gain, 2)
        return (
            b"OpusHead"
            + b"".join(n.to_bytes(s, "little") for n, s in numbers)
            + mapping
        )

    @staticmethod
    def pad(padding, count=1, data=b"opus", earlier=b""):
        size = b"\xff" * (len(padding) // 254) + bytes([len(padding) % 254])
        return earlier + bytes([0xFF, count | 0x40]) + size + data + padding

    def frame(self, count=1, data=b"opus", earlier=b"", head=None, **given):
        given.setdefault("setup", head[9:12] + head[16:] if head else DEFAULT_OPUS_SET)
        units = [(0, earlier + bytes([0xFF, count]) + data)]
        proof = self.prove(units, given.pop("start", OPEN), **given)
        return self.pad(b"\xf0" + sized(proof), count, data, earlier)


class AacRun(Run):
    codec, CONFIG, SLICE = "aac", unhex("1190"), unhex("211004608c1c")

    @staticmethod
    def adts(raw, rate=3, channels=2, layer=0, blocks=0, crc=b""):
        size = 7 + len(crc) + len(raw)
        first = 0xFFF0 | layer << 1 | (not crc)
        rest = 1 << 38 | rate << 34 | channels << 30 | size << 13 | 0x7FF << 2 | blocks
        return uint(first, 2) + uint(rest, 5) + crc + raw

    def marked(self, setup=CONFIG, **given):
        listed = sized(self.prove([(0, self.SLICE)], OPEN, setup=setup, **given))
        return MAGIC + uint(len(listed), 2) + listed

    def frame(self, **given):
        return data_stream_elements(self.marked(**given)) + self.SLICE


def sequence(name, codec, inputs, results, config=b"", length_size=4):
    """`results` has a letter of RESULTS for each frame: one word, or one for each mode."""

    def join(nals):
        if config:
            return with_lengths(nals, length_size)
        return b"".join(b"\0\0\1" + nal for nal in nals)

    words = results.split() if " " in results else [results] * len(MODES)
    return {
        "name": f"{codec}: {name}",
        "codec": codec,
        "config": config.hex(),
        "inputs": [(join(i) if isinstance(i, list) else i).hex() for i in inputs],
    } | {
        mode: [list(RESULTS[letter]) for letter in word]
        for mode, word in zip(MODES, words, strict=True)
    }


def description_cases():
    """In VP8, whose carriage is the shortest."""
    recording = field(1, b"tape one\1\2")
    well_formed = {
        "recording field": {"fields": recording},
        "unknown fields": {"fields": field(0, b"") + recording + field(0x7F, b"new")},
        "varint of 7 bytes": {"number": 2**49 - 1},
        "earliest time": {"time": 2 * TIME - 1},
        "latest time": {"time": 2 * (2**48 - 1 - TIME)},
        "last of its run": {"traits": REFERENCE | LAST},
    }
    for name, given in well_formed.items():
        yield name, [Vp8Run().frame(IDR, **given)], "I"
    no_proof = {
        "another codec": {"codec": 1},
        "unknown start": {"start": 4},
        "reserved trait": {"traits": REFERENCE | RESERVED},
        "varint that ends in 0": {"time": b"\x80\0"},
        "varint of 8 bytes": {"number": 2**49},
        "back above number": {"back": 1},
        "time below 0": {"time": 2 * TIME + 1},
        "time of 2^48": {"time": 2 * (2**48 - TIME)},
        "empty setup": {"traits": REFERENCE | HAS_SETUP},
        "empty fields": {"traits": REFERENCE | HAS_FIELDS},
        "field cut short": {"fields": b"\x05\x02x"},
        "repeated field": {"fields": 2 * field(5, b"")},
        "fields out of order": {"fields": field(5, b"") + recording},
        "unknown critical field": {"fields": field(0x80, b"")},
        "short recording field": {"fields": field(1, b"tape one\1")},
        "track not below the count": {"fields": field(1, b"tape one\2\2")},
        "short previous key": {"fields": field(2, bytes(31))},
        "form 0": {"form": 0},
    }
    for name, given in no_proof.items():
        yield name, [Vp8Run().frame(**{"start": IDR} | given)], "u"


def vp8_cases():
    yield from description_cases()

    def carrying(*proofs):
        return [Vp8Run.carry(Vp8Run.KEY_SLICE, proof_list(proofs))]

    run = Vp8Run()
    key, one, two, again = run.frame(IDR), run.frame(), run.frame(), run.frame(IDR)
    yield "in order", [key, one, two], "III"
    yield "gap", [key, two, again], "IaI"
    yield "swapped", [key, two, one], "Iaa Iar Iar"
    yield "repeated", [key, key, one], "III IrI IrI"
    yield "unsigned frame between", [key, run.SLICE, one], "Iua IuI IuI"
    yield "changed frame", [flip(key, 4), one], "ba"
    yield "damaged", [b"", b"\x31\x01"], "mm"
    yield "no zeros before the list", [flip(key, len(run.KEY_SLICE))], "u"
    yield "frame of two bytes", [key[len(run.KEY_SLICE) - 2 :]], "u"
    yield "empty list", carrying(), "u"
    yield "setup", [Vp8Run().frame(IDR, setup=b"x")], "m"
    run = Vp8Run()
    yield "number used twice", [run.frame(IDR), run.frame(IDR, number=0)], "II Ir Ir"

    good, stranger = Vp8Run().proof(IDR), Vp8Run(STRANGER, b"other").proof(IDR)
    yield "header cut short", carrying(good[:-65]), "u"
    yield "short signature", carrying(good[:-1]), "m"
    yield "byte after the list", [run.carry(run.KEY_SLICE, sized(good) + b"\0")], "u"
    yield "unknown key", carrying(stranger), "k"
    yield "unknown key, then a good proof", carrying(stranger, good), "I"
    yield "unknown key, then a bad proof", carrying(stranger, flip(good)), "b"
    yield "four proofs", carrying(*[stranger[:-64]] * 3, good), "I"
    yield "five proofs", carrying(*[stranger[:-64]] * 4, good), "m"

    named = field(2, CAMERA.fingerprint)
    for name, fields, results in ("named", named, "III"), ("not named", b"", "Iaa"):
        run = Vp8Run()
        first = run.frame(IDR)
        run.key = SECOND
        yield (
            f"previous key {name}",
            [first, run.frame(fields=fields), run.frame()],
            results,
        )
    yield "replayed and changed", [key, flip(key, 4)], "Ib Ir Ir"
    yield "another run", [key, Vp8Run(name=b"other").frame(number=1)], "Ia"
    yield "names no frame", [key, Vp8Run().frame(number=1, back=0)], "Ia Ir Ir"


def nal_cases(kind):
    """Those that H.264 and H.265 share."""
    run = kind()
    key, one = run.idr(), run.frame()
    bare, record = key[-2:], kind.record()
    yield "start codes", [key, one], "II"
    yield "configuration record", [bare, one], "II", record
    yield "lengths of two bytes", [bare], "I", kind.record(2), 2
    yield "no sets", [bare], "a I I"
    yield "changed PPS", [[flip(kind.PPS), *bare], one], "bb II II", record

    filler = kind.sei(sei_message(3, b"\xff"), sei_message(3, b""))
    unsigned = [kind.DELIMITER, kind.END, filler, *bare, kind.FILLER + b"\0\0"]
    yield "units that are not signed", [unsigned], "I", record
    odd = kind.DELIMITER + b"\1", kind.END + b"\1", kind.FILLER + b"\1", b"\x89\x10"
    odd += kind.PPS[:-3][: len(kind.SEI)] + b"\0\x40\x80", kind.SEI + b"\1\5a\x80"
    proof = kind().proof([*odd, kind.KEY_SLICE], IDR, before=len(odd))
    yield "odd units are prefixes", [[*odd, proof, kind.KEY_SLICE]], "I", record

    messages = sei_message(5, b"a" * 16 + bytes(3)), sei_message(300, b"b")
    rest = [kind.KEY_SLICE, kind.LATER_SLICE, kind.SUFFIX]
    proof = kind().proof([*((1, kind.SEI + m) for m in messages), *rest], IDR, before=2)
    apart = [*map(kind.sei, messages), proof, *rest]
    yield "SEI messages together", [[kind.sei(*messages), proof, *rest]], "I", record
    yield "a unit in each input", [[nal] for nal in apart], "a I I", record

    note = sei_message(5, b"n" * 16)
    noted = kind().frame(IDR, setup=[*kind.SETS, kind.sei(note)])
    extended = kind.record(extra=[kind.sei(note)])
    yield "prefix in the setup", [[kind.sei(note), *noted]], "I", extended
    yield "prefix only in the record", [bare], "b I I", extended

    for name, sei, results in (
        ("timing SEI", kind.sei(sei_message(1, b"a")), "uI"),
        ("frame packing SEI", kind.sei(sei_message(45, b"a")), "ua uI uI"),
        ("SEI cut short", kind.SEI + b"\1\5a\x80", "ua uI uI"),
    ):
        yield f"unsigned {name}", [[sei, kind.SLICE], bare], results, record

    recovering = REFERENCE | RECOVERING
    gradual = [
        run.frame(GRADUAL, traits=recovering),
        run.frame(traits=recovering),
        run.frame(),
    ]
    yield "gradual start reached", [bare, one, *gradual], "IIIII", record
    first, later = ("aaa", "Iaaa") if kind is H264Run else ("aaI", "Iaaa IaaI IaaI")
    yield "gradual start first", gradual, first, record
    yield "gradual start after a gap", [bare, *gradual], later, record


def h264_cases():
    kind = H264Run
    yield from nal_cases(kind)
    run, record = kind(), kind.record()
    key, one, two = run.idr(), run.frame(), run.frame()
    bare, note = key[-2:], kind.sei(sei_message(5, b"n" * 16))
    damaged = [b"", b"\1\0\0\1\x41\x9a", b"\0\0\1\0", b"\x41\x9a"]
    yield "damaged start codes", damaged, "mmmm"
    damaged = [unhex("00000003419a"), [kind.SLICE + b"\0\0\1\x41"], [b""], b"\0\0"]
    yield "damaged lengths", damaged, "mmmm", record
    yield (
        "damage between frames",
        [key, b"junk", one, kind(name=b"other").idr()],
        "Imaa ImII ImII",
    )
    yield "prefix at the end", [key, [note]], "Im"
    yield "end and set at the end", [key, [kind.END, kind.PPS]], "I"
    yield "added prefix", [[note, *key]], "b"
    yield "added slice", [[*key, kind.LATER_SLICE]], "b"
    yield "slice in a later input", [key, [kind.LATER_SLICE]], "Iu"
    yield "end before a frame that is no IDR", [key, [kind.END, *one]], "Ib"
    yield "two frames in an input", [key + one], "aa II II"
    yield "proof of a lost frame", [key, [note, one[0]], two], "Ib Ia Ia"
    yield "joined after a lost frame's prefix", [[note, *two]], "b a a"
    yield "unreadable slice starts a picture", [[kind.SLICE, b"\x41\1"]], "uu"
    yield "no proof, so a prefix", [[kind().frame(IDR, form=0)[0], *key]], "b"

    run = kind()
    fields = run.idr(traits=REFERENCE | FIELD) + run.frame(traits=REFERENCE | FIELD)
    yield "two fields in an input", [fields], "II"
    yield "after of 0", [kind().idr(after=0)], "I"
    other = kind(SECOND, b"other")
    yield "two proofs", [[other.frame(IDR)[0], *key], [other.frame()[0], *one]], "II"
    proof = kind(SECOND, b"other").frame(IDR, setup=[*kind.SETS, note])[0]
    yield "two proofs of other content", [[note, proof, *key]], "b"

    notes = [
        kind.sei(*(sei_message(9, bytes([n + 1])) for n in range(c))) for c in (16, 17)
    ]
    for name, setup, results in (
        ("16 prefixes", [*kind.SETS, notes[0]], "I"),
        ("17 prefixes", [*kind.SETS, notes[1]], "m"),
        ("a set after a prefix", [kind.SPS, note, kind.PPS], "m"),
        ("a slice", [*kind.SETS, kind.SLICE], "m"),
    ):
        yield f"setup with {name}", [kind().idr(setup=setup)], results

    new_pps, unused_pps = flip(kind.PPS), unhex("685338")
    run = kind()
    first, changing = run.idr(), run.frame(setup=[new_pps])
    yield "signed change of a set", [first, [new_pps, *changing]], "II"
    yield "signed change left out", [first, changing], "Ib II II"
    yield "added set", [[unused_pps, *key]], "b I I"
    yield "added set in the record", [bare], "b I I", kind.record(extra=[unused_pps])
    restored = [flip(kind.SPS), kind.PPS, kind.SPS, *bare]
    yield "SPS changed since its PPS", [restored], "b I I"

    run = kind()
    flipped = [run.idr(), [flip(kind.SPS), kind.SPS, kind.PPS, *run.frame()]]
    yield "SPS changed and changed back", flipped, "Ib II II"

    for name, results in (
        ("x264 - core 150", "ua uI uI"),
        ("x264-core100", "ua uI uI"),
        ("x264 - core 151", "uI"),
    ):
        text = kind.sei(sei_message(5, b"x" * 16 + name.encode()))
        yield f"unsigned {name}", [[text, kind.SLICE], key], results

    run = kind()
    first, spare, then = run.idr(), run.frame(traits=0), run.frame(back=2)
    yield "frame that is no reference", [first, spare, then], "III"
    yield "lost frame that is no reference", [first, then], "II"

    run = kind()
    first = run.idr()
    opened = [run.frame(OPEN, number=2), run.frame()]
    yield "open start first", opened, "II aa aa", record
    again = [run.frame(OPEN), run.frame(traits=REFERENCE | RECOVERING), run.frame()]
    yield "open start after a doubted one", opened + again, "IIIII aaIaI aaIaI", record
    yield "open start after a gap", [first, *opened], "Iaa"


def h265_cases():
    kind = H265Run
    yield from nal_cases(kind)
    run, record = kind(), kind.record()
    key, one = run.frame(IDR), run.frame()
    start, leading = run.frame(OPEN), run.frame(traits=REFERENCE | LEADING)
    spare, trailing = run.frame(traits=LEADING), run.frame(back=3)
    yield (
        "open start reached",
        [key, one, start, leading, spare, trailing],
        "IIIIII",
        record,
    )
    yield "open start first", [start, leading, trailing], "IaI", record
    yield "open start after a gap", [key, start, trailing], "Iaa III III", record
    yield "lost leading frame", [key, one, start, spare, trailing], "IIIaI", record
    yield "changed VPS", [[flip(kind.VPS), *key]], "b I I", record

    layered = [unhex("4409c172"), kind.KEY_SLICE, unhex("0209d009"), unhex("0200d009")]
    hashed = unhex("5001") + sei_message(132, b"hash")
    proof = kind().proof([*layered, (1, hashed)], IDR, before=1)
    yield (
        "other layers, and a suffix SEI",
        [[proof, *layered, hashed + b"\x80"]],
        "I",
        record,
    )
    in_suffix = unhex("5001") + key[0][2:]
    yield "proof in a suffix SEI", [[in_suffix, kind.KEY_SLICE]], "u", record


def opus_cases():
    run, head = OpusRun(), OpusRun.head()
    frames = [
        run.frame(),
        run.frame(2),
        run.frame(0x82, b"\1opus"),
        run.frame(3, b"abc"),
    ]
    yield "each count", frames, "IIII"
    yield "gap", [frames[0], *frames[2:]], "IaI"
    yield "joined late", frames[1:3], "aI"
    yield "other padding", [b"\xfcopus", run.pad(bytes(3)), run.pad(b"\xf0")], "uuu"
    yield (
        "damaged",
        [b"", b"\xff", b"\xff\x41", b"\xff\x41\xff", b"\xff\x41\2x"],
        "mmmmm",
    )
    yield "changed count", [flip(frames[1], 1)], "b"
    yield "long padding", [OpusRun().frame(fields=field(9, bytes(130)))], "I"
    signed = OpusRun().frame(head=head)
    yield "header", [signed], "I", head
    yield "other channels and pre-skip", [signed], "I", run.head(1, 0)
    yield "other gain", [signed], "b I I", run.head(gain=256)

    head, run = run.head(4, mapping=unhex("01030100010203")), OpusRun()
    earlier = "f802aabb" + "f901aabb", "fa0102aabbcc" + "fbc2010102aabbcc00"
    frames = [run.frame(earlier=unhex(each), head=head) for each in earlier]
    yield "three streams", frames, "II", head
    yield "streams missing", [unhex("f802aabb"), unhex("f802aabbf905aa")], "mm", head
    for name, setup in (
        ("no set", ""),
        ("no channel", "000000000000"),
        ("three channels in family 0", "030000000000"),
        ("long set in family 0", "02000000000000"),
        ("no stream", "010000000001000000"),
        ("short mapping", "020000000001010100"),
    ):
        yield name, [OpusRun().frame(setup=unhex(setup))], "m"


def aac_cases():
    run, config, adts = AacRun(), AacRun.CONFIG, AacRun.adts
    first, second = run.frame(), run.frame()
    yield "raw", [first, second], "II", config
    yield "ADTS", [adts(first), adts(second, crc=b"\1\2")], "II"
    yield "two ADTS frames in an input", [adts(first) + adts(second)], "aa II II"
    yield "other rate in ADTS", [adts(first, rate=4)], "b I I"
    yield "other frame length", [first], "b I I", unhex("1194")
    yield "same core under SBR", [first], "I", unhex("29900800")
    yield "empty slice", [first.removesuffix(run.SLICE)], "m", config
    plain = adts(run.SLICE)
    changes = {"layer": 1}, {"blocks": 1}, {"rate": 15}, {"channels": 0}
    damaged = [plain[:-1], plain + b"\xff", *(adts(run.SLICE, **c) for c in changes)]
    yield "damaged ADTS", [plain, *damaged], "ummmmmm"

    fields = field(8, bytes(200)) + field(9, bytes(200))
    yield "two elements", [AacRun().frame(fields=fields)], "I", config
    marked = AacRun().marked()
    early = data_stream_elements(marked[:50]) + data_stream_elements(marked[50:])
    yield "short first element", [early + run.SLICE], "u", config
    longer = data_stream_elements(marked + b"\0")
    yield "byte after the list", [longer + run.SLICE], "u", config
    for name, setup in (
        ("no set", ""),
        ("object type 23", "b990"),
        ("no channels", "1180"),
    ):
        yield name, [AacRun().frame(setup=unhex(setup))], "m", config


def built_sequences():
    cases = h264_cases, h265_cases, vp8_cases, opus_cases, aac_cases
    return [
        sequence(name, codec, *rest)
        for codec, each in zip(CODECS, cases, strict=True)
        for name, *rest in each()
    ]


def run_program(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


def read_samples(path):
    """Return the configuration and the samples of a file's only track."""
    options = "-v error -show_data -of json -show_entries packet=data:stream=extradata"
    found = json.loads(run_program("ffprobe", *options.split(), path))

    def undump(dump):
        return unhex("".join(line[10:49] for line in dump.splitlines()))

    config = undump(found["streams"][0].get("extradata", ""))
    return config, [undump(packet["data"]) for packet in found["packets"]]


def command_sequences(command):
    """Real encoders' frames, signed by `flowsig sign`."""
    picture = "-f lavfi -i testsrc2=s=32x32:r=25 -pix_fmt yuv420p -frames 4"
    sound = "-f lavfi -i sine=r=48000:d=0.05 -b:a 12k"
    x264 = f"{picture} -c libx264 -qp 51 -bsf filter_units=remove_types=6"
    x265 = f"{picture} -c libx265 -x265-params log-level=none:info=0:qp=51"
    with tempfile.TemporaryDirectory() as folder:
        key = Path(folder) / "camera.key"
        key.touch(0o600)
        key.write_text(CAMERA.private)
        for codec, container, options in (
            ("h264", "mp4", x264),
            ("h264", "h264", x264),
            ("h265", "mp4", x265),
            ("vp8", "webm", f"{picture} -c libvpx -qmin 63 -qmax 63 -crf 63 -b:v 10k"),
            ("opus", "webm", f"{sound} -c libopus"),
            ("opus", "mkv", f"{sound} -ac 6 -c libopus"),
            ("aac", "mp4", f"{sound} -c aac"),
            ("aac", "aac", f"{sound} -c aac"),
        ):
            plain, signed = (f"{folder}/{codec}-{n}.{container}" for n in ("in", "out"))
            run_program("ffmpeg", "-nostdin", "-v", "error", *options.split(), plain)
            run_program(command, "sign", "--key", key, plain, signed)
            config, samples = read_samples(signed)
            name = f"signed by the command, as .{container}"
            config = b"" if container == codec else config
            yield sequence(name, codec, samples, "I" * len(samples), config)


def dump(sequences):
    """One line for each input and each mode, to keep the file short."""

    def member(name, value):
        text = json.dumps(value, indent=4 if name == "inputs" else None)
        return f'   "{name}": ' + text.replace("\n]", "\n   ]")

    keys = json.dumps({"camera": CAMERA.public, "second": SECOND.public}, indent=2)
    keys = keys.replace("\n}", "\n }")
    entries = (",\n".join(member(*item) for item in s.items()) for s in sequences)
    body = ",\n".join(f"  {{\n{entry}\n  }}" for entry in entries)
    return f'{{\n "keys": {keys},\n "sequences": [\n{body}\n ]\n}}\n'


def main():
    if "FLOWSIG_COMMAND" in os.environ:
        signed = list(command_sequences(os.environ["FLOWSIG_COMMAND"]))
    else:  # They pin the signer, and would differ each time.
        committed = json.loads(COMMITTED.read_text())["sequences"]
        signed = [each for each in committed if "by the command" in each["name"]]
    print(dump(built_sequences() + signed), end="")


if __name__ == "__main__":
    main()
