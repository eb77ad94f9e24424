# SPDX-License-Identifier: LGPL-2.1-or-later
"""Frame proofs, and the units of each codec, from docs/wire-format.md alone.

Change it only to follow the page, never to follow the library.
"""

import re
from contextlib import suppress
from dataclasses import dataclass

from verifier import MAGIC, Proof, Reader, Refused, increasing, require, uint

CODECS = {"h264": 1, "h265": 2, "vp8": 3, "opus": 4, "aac": 5}
NO_START, IDR, OPEN, GRADUAL = range(4)
REFERENCE, LEADING, RECOVERING, LAST, FIELD = 0x01, 0x02, 0x04, 0x08, 0x10
RESERVED, HAS_SETUP, HAS_FIELDS = 0x20, 0x40, 0x80
FIELD_RECORDING, FIELD_PREVIOUS_KEY = 1, 2
FORM_FRAME = 8
UUID = bytes.fromhex("F105519C66724D61A5E370726F6F6631")
START_CODE = b"\0\0\1"
MAX_BYTES, MAX_UNITS, MAX_SETUP_PREFIXES, AAC_PIECE = 64 << 20, 4096, 16, 510
DEFAULT_OPUS_SET = bytes([2, 0, 0, 0, 0, 0])
SOUND_SET = ("sound", 0)


def read_varint(reader):
    value = 0
    for place in range(7):
        byte = reader.uint(1)
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            require(byte or not place, "varint ends in 0")
            return value
    raise Refused("malformed", "varint too long")


def read_sized(reader):
    size = read_varint(reader)
    require(1 <= size <= 32768, "bad size of setup or fields")
    return reader.take(size)


class FrameProof:
    """description || proof"""

    def __init__(self, data, codec):
        reader = Reader(data)
        named, self.start = divmod(reader.uint(1), 16)
        self.traits = reader.uint(1)
        require(named == CODECS[codec], "another codec")
        require(self.start <= GRADUAL, "unknown start")
        require(not self.traits & RESERVED, "unknown trait")
        require(not (self.start and self.traits & LEADING), "a leading start")
        require(codec not in ("opus", "aac") or self.start == 2, "not an open start")
        self.run = reader.take(8)
        self.number, self.back, time, self.before, self.after = (
            read_varint(reader) for _ in range(5)
        )
        require(self.back <= self.number, "back is above number")
        self.setup = read_sized(reader) if self.traits & HAS_SETUP else b""
        self.previous_key = None
        if self.traits & HAS_FIELDS:
            self._read_fields(Reader(read_sized(reader)))
        self.description = data[: len(data) - len(reader.rest)]
        require(len(reader.rest) <= 65535, "the proof is too long")
        self.proof = Proof(reader.rest)
        require(self.proof.form == FORM_FRAME, "wrong form for a frame")
        # Instance, counter and index, which the replay rules go by.
        self.place = reader.rest[6:14], self.proof.index
        self.time = self.proof.time + (-(time + 1) // 2 if time % 2 else time // 2)
        require(0 <= self.time < 1 << 48, "time out of range")

    def _read_fields(self, reader):
        types = []
        while reader.rest:
            types.append(reader.uint(1))
            value = reader.take(reader.uint(1))
            require(types[-1] < 0x80, "unknown field")
            if types[-1] == FIELD_RECORDING:
                require(len(value) == 10 and value[8] < value[9], "bad recording")
            elif types[-1] == FIELD_PREVIOUS_KEY:
                require(len(value) == 32, "bad previous key")
                self.previous_key = value
        require(increasing(types), "field types out of order")


@dataclass
class Unit:
    role: str
    data: bytes = b""
    kind: int = 0
    proof: FrameProof | None = None
    starts_picture: bool = False
    # Sets are named by their type and id.
    name: tuple | None = None
    refers_to: tuple | None = None
    # It may affect a decoder even beyond an IDR.
    lasting: bool = False
    input: int = 0


class Bits:
    def __init__(self, data):
        self.value, self.left = int.from_bytes(data, "big"), 8 * len(data)

    def take(self, count):
        require(count <= self.left, "cut short")
        self.left -= count
        return self.value >> self.left & (1 << count) - 1

    def golomb(self, most=2**32 - 2):
        zeros = 0
        while not self.take(1):
            zeros += 1
        value = (1 << zeros) - 1 + self.take(zeros)
        require(value <= most, "out of range")
        return value


def unescape(nal):
    return nal.replace(b"\0\0\3", b"\0\0")


def read_sei_number(reader):
    total = 0
    while (byte := reader.uint(1)) == 0xFF:
        total += byte
    return total + byte


def is_lasting(message_type, payload):
    if message_type == 5:
        build = re.match(rb"x264 - core (\d{3})(?!\d)", payload[16:])
        return payload[16:].startswith(b"x264") and not (build and int(build[1]) >= 151)
    return message_type not in (0, 1, 4, 6, 129, 132)


def split_lengths(data, length_size):
    reader, nals = Reader(data), []
    while reader.rest:
        nals.append(reader.take(reader.uint(length_size)))
    return nals


def take_nals(reader, count):
    return [reader.take(reader.uint(2)) for _ in range(count)]


class Codec:
    """`configured` has the units of the configuration."""

    is_sound = False
    configured = ()

    def agree(self, present, signed):
        return present == signed

    def read_list(self, data):
        reader, units = Reader(data), []
        while reader.rest or not units:
            proof = FrameProof(reader.take(read_varint(reader)), self.name)
            units.append(Unit("proof", proof=proof))
        return units

    def split(self, data):
        """Return the units of an input, or raise Refused if it is damaged."""
        require(0 < len(data) <= MAX_BYTES, "empty or too long")
        units = self._split(data)
        require(0 < len(units) <= MAX_UNITS, "no unit, or too many")
        return units


class NalCodec(Codec):
    def __init__(self, config):
        self.length_size = None
        if config:
            self.length_size, nals = self._read_record(Reader(config))
            self.configured = self._read_sized_nals(nals)

    def _split(self, data):
        if self.length_size:
            return self._read_sized_nals(split_lengths(data, self.length_size))
        ahead, *nals = data.split(START_CODE)
        require(not any(ahead), "bytes before the first start code")
        return self._read_nals(nals)

    def read_setup(self, proof):
        units = self._read_sized_nals(split_lengths(proof.setup, 2))
        roles = [unit.role for unit in units]
        prefixes = roles[roles.count("set") :]
        require(set(prefixes) <= {"prefix"}, "not sets and then prefixes")
        require(len(prefixes) <= MAX_SETUP_PREFIXES, "too many prefixes")
        return units

    def _read_sized_nals(self, nals):
        require(not any(START_CODE in nal for nal in nals), "start code in a unit")
        require(all(any(nal) for nal in nals), "an empty unit")
        return self._read_nals(nals)

    def _read_nals(self, nals):
        stripped = (nal.rstrip(b"\0") for nal in nals)
        return [unit for nal in stripped if nal for unit in self._read_nal(nal)]

    def _read_nal(self, nal):
        if len(nal) < self.HEADER or nal[0] & 0x80:
            return [Unit("prefix", nal)]
        nal_type, body = self._type(nal), nal[self.HEADER :]
        role = next((r for r, types in self.ROLES if nal_type in types), "suffix")
        if not self._is_base_layer(nal):
            return [Unit("suffix" if role in ("slice", "suffix") else "prefix", nal)]
        unit = Unit(role, nal)
        if role == "slice":
            unit.starts_picture = self._starts_picture(body)
            with suppress(Refused):
                bits = Bits(unescape(body[:64]))
                unit.refers_to = self._slice_set(nal_type, bits)
        elif role == "set":
            try:
                unit.name, unit.refers_to = self._ids(nal_type, Bits(unescape(body)))
            except Refused:
                unit.role = "prefix"
        elif (
            (role == "delimiter" and len(body) != 1)
            or (role == "end" and body)
            or (role == "filler" and body.lstrip(b"\xff") != b"\x80")
        ):
            unit.role = "prefix"
        elif nal_type in self.SEI:
            with suppress(Refused):
                return self._read_sei(nal, role)
            unit.lasting = True
        return [unit]

    def _read_sei(self, nal, role):
        require(not re.search(rb"\0\0[\0-\2]", nal), "an escape is missing")
        plain = unescape(nal)
        require(plain.endswith(b"\x80"), "no trailing bits")
        header, reader = plain[: self.HEADER], Reader(plain[self.HEADER : -1])
        units = []
        while reader.rest or not units:
            rest = reader.rest
            message_type = read_sei_number(reader)
            payload = reader.take(read_sei_number(reader))
            unit = Unit(role, header + rest[: len(rest) - len(reader.rest)], kind=1)
            if message_type == 3 and not payload.strip(b"\xff"):
                unit.role = "filler"
            elif message_type == 5 and role == "prefix" and payload.startswith(UUID):
                with suppress(Refused):
                    unit.proof = FrameProof(payload[len(UUID) :], self.name)
                    unit.role = "proof"
            if unit.role != "filler":
                unit.lasting = is_lasting(message_type, payload)
            units.append(unit)
        return units


class H264(NalCodec):
    name, HEADER, SEI = "h264", 1, (6,)
    ROLES = (
        ("slice", (1, 2, 5)),
        ("set", (7, 8)),
        ("delimiter", (9,)),
        ("end", (10, 11)),
        ("filler", (12,)),
        ("prefix", (6, *range(13, 19))),
    )

    def _type(self, nal):
        return nal[0] & 0x1F

    def _is_base_layer(self, nal):
        return True

    def _read_record(self, reader):
        length_size = (reader.take(5)[4] & 3) + 1
        nals = take_nals(reader, reader.uint(1) & 0x1F)
        return length_size, nals + take_nals(reader, reader.uint(1))

    def _starts_picture(self, body):
        try:
            return Bits(unescape(body[:64])).golomb() == 0
        except Refused:
            return True

    def _slice_set(self, nal_type, bits):
        bits.golomb()  # first_mb_in_slice
        bits.golomb()  # slice_type
        return "pps", bits.golomb(255)

    def _ids(self, nal_type, bits):
        if nal_type == 8:
            return ("pps", bits.golomb(255)), ("sps", bits.golomb(31))
        bits.take(24)  # profile, constraints, level
        return ("sps", bits.golomb(31)), None


class H265(NalCodec):
    name, HEADER, SEI = "h265", 2, (39, 40)
    ROLES = (
        ("slice", range(32)),
        ("set", (32, 33, 34)),
        ("delimiter", (35,)),
        ("end", (36, 37)),
        ("filler", (38,)),
        ("prefix", (39, *range(41, 45), *range(48, 56))),
    )

    def _type(self, nal):
        return nal[0] >> 1 & 0x3F

    def _is_base_layer(self, nal):
        return not nal[0] & 1 and 1 <= nal[1] <= 7

    def _read_record(self, reader):
        length_size, nals = (reader.take(22)[21] & 3) + 1, []
        for _ in range(reader.uint(1)):
            reader.take(1)  # the array's type, which each unit repeats
            nals += take_nals(reader, reader.uint(2))
        return length_size, nals

    def _starts_picture(self, body):
        return body >= b"\x80"

    def _slice_set(self, nal_type, bits):
        bits.take(2 if 16 <= nal_type <= 23 else 1)
        return "pps", bits.golomb(63)

    def _ids(self, nal_type, bits):
        if nal_type == 34:
            return ("pps", bits.golomb(63)), ("sps", bits.golomb(15))
        vps = "vps", bits.take(4)
        if nal_type == 32:
            return vps, None
        sub_layers = bits.take(3)
        bits.take(1 + 96)  # nesting; general profile, tier and level
        present = [(bits.take(1), bits.take(1)) for _ in range(sub_layers)]
        bits.take(2 * (8 - sub_layers) if sub_layers else 0)
        bits.take(sum(88 * profile + 8 * level for profile, level in present))
        return ("sps", bits.golomb(15)), vps


class Vp8(Codec):
    name = "vp8"

    def __init__(self, config):
        pass

    def read_setup(self, proof):
        require(not proof.setup, "VP8 has no setup")
        return []

    def _split(self, data):
        require(len(data) >= 3, "cut short")
        proofs = []
        with suppress(Refused):
            end = len(data) - 8
            start = end - int.from_bytes(data[-8:-4], "big")
            require(data.endswith(MAGIC) and start >= 3 + 8, "no trailer")
            require(not any(data[start - 8 : start]), "no zeros")
            proofs, data = self.read_list(data[start:end]), data[: start - 8]
        return [*proofs, Unit("slice", data, starts_picture=True)]


class Sound(Codec):
    is_sound = True

    def read_setup(self, proof):
        return [self._read_set(proof.setup)]

    def agree(self, present, signed):
        return self._compared(present) == self._compared(signed)

    def _read_set(self, data):
        self._compared(data)
        return Unit("set", data, name=SOUND_SET)

    def _slice(self, data):
        return Unit("slice", data, starts_picture=True, refers_to=SOUND_SET)


def read_opus_length(reader):
    first = reader.uint(1)
    return first if first < 252 else first + 4 * reader.uint(1)


def read_opus_start(reader):
    """Return the TOC, the count byte that code 3 would have, and the padding's size."""
    toc = reader.uint(1)
    count = reader.uint(1) if toc & 3 == 3 else (0x01, 0x02, 0x82)[toc & 3]
    padding = 0
    if count & 0x40:
        while (byte := reader.uint(1)) == 0xFF:
            padding += 254
        padding += byte
    return toc, count & ~0x40, padding


def skip_self_delimited(reader):
    """RFC 6716, appendix B."""
    _, count, padding = read_opus_start(reader)
    frames = count & 0x3F
    if count & 0x80:
        size = sum(read_opus_length(reader) for _ in range(frames))
    else:
        size = frames * read_opus_length(reader)
    reader.take(size + padding)


class Opus(Sound):
    name = "opus"

    def __init__(self, config):
        data = DEFAULT_OPUS_SET
        if config:
            data = config[9:12] + config[16 : None if config[18] else 19]
        self.configured = [self._read_set(data)]
        self.streams = data[6] if data[5] else 1

    def _compared(self, data):
        require(len(data) >= 6 and data[0], "no channel")
        if data[5]:
            require(len(data) == 8 + data[0] and data[6], "bad mapping")
        else:
            require(len(data) == 6 and data[0] <= 2, "bad set of family 0")
        return data[3:], data[5] and data[0]

    def _split(self, data):
        reader = Reader(data)
        for _ in range(self.streams - 1):
            skip_self_delimited(reader)
        earlier = data[: len(data) - len(reader.rest)]
        toc, count, padding = read_opus_start(reader)
        require(padding <= len(reader.rest), "too short for the padding")
        frames = reader.take(len(reader.rest) - padding)
        proofs = []
        with suppress(Refused):
            require(reader.uint(1) == 0xF0, "other padding")
            proofs = self.read_list(reader.rest)
        return [*proofs, self._slice(earlier + bytes([toc | 3, count]) + frames)]


def data_stream_elements(data):
    elements = b""
    for start in range(0, len(data), AAC_PIECE):
        piece = data[start : start + AAC_PIECE]
        size = [len(piece)] if len(piece) < 255 else [255, len(piece) - 255]
        elements += bytes([0x9E, *size]) + piece
    return elements


def take_element(reader):
    require(reader.uint(1) == 0x9E, "no data stream element")
    size = reader.uint(1)
    return reader.take(size + reader.uint(1) if size == 255 else size)


def read_aac_rate(bits):
    index = bits.take(4)
    return index, bits.take(24) if index == 15 else None


class Aac(Sound):
    name = "aac"

    def __init__(self, config):
        self.configured = [self._read_set(config)] if config else []

    def _compared(self, data):
        bits = Bits(data)
        object_type, rate, channels = bits.take(5), read_aac_rate(bits), bits.take(4)
        if object_type in (5, 29):  # SBR and PS name their core next.
            read_aac_rate(bits)
            object_type = bits.take(5)
        require(1 <= object_type <= 4 and channels, "unsupported core")
        return object_type, rate, channels, bits.take(1)

    def _split(self, data):
        if self.configured:
            return self._read_raw(data)
        reader, units = Reader(data), []
        while reader.rest:
            bits = Bits(reader.take(7))
            sync, _, layer, no_crc, profile, rate, _, channels, _, size, _, blocks = (
                bits.take(count) for count in (12, 1, 2, 1, 2, 4, 1, 3, 4, 13, 11, 2)
            )
            require(sync == 0xFFF and not layer and not blocks, "not plain ADTS")
            require(rate < 15 and size >= 7, "bad rate or size")
            config = uint(profile + 1 << 11 | rate << 7 | channels << 3, 2)
            raw = reader.take(size - 7)[0 if no_crc else 2 :]
            units += [self._read_set(config), *self._read_raw(raw)]
        return units

    def _read_raw(self, raw):
        proofs = []
        with suppress(Refused):
            reader = Reader(raw)
            joined = take_element(reader)
            require(joined.startswith(MAGIC), "other data")
            size = 6 + Reader(joined[4:]).uint(2)
            while len(joined) < size:
                joined += take_element(reader)
            require(len(joined) == size, "bytes after the list")
            require(data_stream_elements(joined) + reader.rest == raw, "cut otherwise")
            proofs, raw = self.read_list(joined[6:]), reader.rest
        require(raw, "empty slice")
        return [*proofs, self._slice(raw)]


def make_codec(name, config):
    return {each.name: each for each in (H264, H265, Vp8, Opus, Aac)}[name](config)
