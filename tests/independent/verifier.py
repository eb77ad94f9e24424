# SPDX-License-Identifier: LGPL-2.1-or-later
"""A stateless verifier written from docs/wire-format.md alone.

It shows that the page is enough to implement from, so change it only to follow
the page, never to follow the library.
"""

import hashlib
from dataclasses import dataclass
from itertools import pairwise

MAGIC = bytes.fromhex("F105519C")
MAX_ORIGINAL = 65535
P_BIT, X_BIT = 0x20, 0x10
ONE_BYTE_PROFILE, TWO_BYTE_PROFILE = 0xBEDE, 0x1000
MODE_TREE, MODE_STAR = 1, 2
FLAG_FIELDS, FLAG_LONG_HASHES, FLAG_PIECES = 0x80, 0x40, 0x20
PIECE_SIZE, FIRST_PIECE, LAST_PIECE = 41, 0x80, 0x40
FORM_RTCP = 7
FIELD_CRITICAL, FIELD_DEGREE, FIELD_MUTABLE = 0x80, 0x81, 0x82


class Refused(Exception):
    """The message is not authentic. The text says why."""

    def __init__(self, verdict, reason):
        super().__init__(f"{verdict}: {reason}")
        self.verdict = verdict


@dataclass(frozen=True)
class Authentic:
    original: bytes
    time: int


def require(condition, reason, verdict="malformed"):
    if not condition:
        raise Refused(verdict, reason)


def uint(value, size):
    return value.to_bytes(size, "big")


def sha256(*parts):
    return hashlib.sha256(b"".join(parts)).digest()


def increasing(values):
    return all(a < b for a, b in pairwise(values))


class Reader:
    def __init__(self, data):
        self.rest = data

    def take(self, size):
        require(size <= len(self.rest), "cut short")
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken

    def uint(self, size):
        return int.from_bytes(self.take(size), "big")


def read_pieces(reader, flags):
    if not flags & FLAG_PIECES:
        return b""
    n = reader.uint(1)
    require(n, "no piece")
    return uint(n, 1) + reader.take(n * PIECE_SIZE)


def salt(block_header, fingerprint, context):
    """Return P."""
    name = context.encode()
    return sha256(
        b"flowsig block\0", block_header, fingerprint, uint(len(name), 4), name
    )


class Proof:
    """header || pieces || path || signature"""

    def __init__(self, data):
        reader = Reader(data)
        self._read_header(reader)
        header = data[: len(data) - len(reader.rest)]
        self.block_header = bytes([header[0], header[1] & ~FLAG_PIECES]) + header[2:14]
        self.block_header += uint(self.count - 1 << 10, 3) + header[17:]
        self.pieces = read_pieces(reader, header[1])
        self._read_path(reader)
        self.signature = reader.rest

    def _read_header(self, reader):
        version, self.mode = divmod(reader.uint(1), 16)
        require(version == 1, "unknown version")
        require(self.mode in (MODE_TREE, MODE_STAR), "not a tree or a star")
        flags = reader.uint(1)
        require(
            not flags & ~(FLAG_FIELDS | FLAG_LONG_HASHES | FLAG_PIECES), "unknown flag"
        )
        self.hash_size = 32 if flags & FLAG_LONG_HASHES else 16
        self.key_hint = reader.take(4)
        reader.take(4 + 4)  # instance, counter
        place = reader.uint(3)
        self.form = place >> 20
        self.count = (place >> 10 & 0x3FF) + 1
        self.index = place & 0x3FF
        require(self.index < self.count, "index not below count")
        self.time = reader.uint(6)
        reader.take(16 + 2)  # nonce and preview
        self.degree = 2 if self.mode == MODE_TREE else 1024
        self.mutable_ids = b""
        if flags & FLAG_FIELDS:
            self._read_fields(Reader(reader.take(reader.uint(1))))

    def _read_fields(self, reader):
        types = []
        while reader.rest:
            types.append(reader.uint(1))
            self._apply_field(types[-1], reader.take(reader.uint(1)))
        require(types, "no field")
        require(increasing(types), "field types out of order")

    def _apply_field(self, field_type, value):
        if field_type == FIELD_DEGREE:
            self.degree = int.from_bytes(value, "big")
            require(self.mode == MODE_TREE, "degree outside mode 1")
            require(len(value) == 2 and 3 <= self.degree <= 1024, "bad degree")
        elif field_type == FIELD_MUTABLE:
            self.mutable_ids = value
            require(1 <= len(value) <= 16, "bad number of mutable ids")
            require(increasing([0, *value]), "mutable ids 0 or out of order")
        else:
            require(field_type < FIELD_CRITICAL, "unknown field")

    def _read_path(self, reader):
        """For each level: the group's number, and the entries on either side."""
        self.path = []
        position, entries = self.index, self.count
        while entries > 1:
            position, before = divmod(position, self.degree)
            group_size = min(self.degree, entries - position * self.degree)
            left = reader.take(before * self.hash_size)
            right = reader.take((group_size - before - 1) * self.hash_size)
            self.path.append((position, left, right))
            entries = -(-entries // self.degree)

    def statement(self, fingerprint, context, extension_id, message):
        p = salt(self.block_header, fingerprint, context)
        k = p + bytes(32)
        kind = bytes([2 if self.pieces else 0, self.form, extension_id])
        entry = sha256(k, kind, uint(self.index, 2), self.pieces, message)
        for level, (position, left, right) in enumerate(self.path, 1):
            if left or right:
                children = left + entry[: self.hash_size] + right
                entry = sha256(k, bytes([1, level]), uint(position, 2), children)
        return b"flowsig root\0" + p + entry


class Rtp:
    """head (fixed header and CSRCs), profile and data (the extension), body."""

    def __init__(self, packet):
        require(packet and packet[0] >> 6 == 2, "not RTP")
        reader = Reader(packet)
        self.head = bytearray(reader.take(12 + 4 * (packet[0] & 0x0F)))
        self.profile, self.data = None, b""
        if packet[0] & X_BIT:
            self.profile = reader.uint(2)
            self.data = reader.take(4 * reader.uint(2))
        self.body = reader.rest

    def __bytes__(self):
        extension = b""
        if self.profile is not None:
            extension = uint(self.profile, 2) + uint(len(self.data) // 4, 2) + self.data
        return bytes(self.head) + extension + self.body

    @property
    def one_byte(self):
        return self.profile == ONE_BYTE_PROFILE

    def walk(self):
        """Yield the id, start, value start and end of each element found."""
        if not self.one_byte and (self.profile or 0) & 0xFFF0 != TWO_BYTE_PROFILE:
            return
        data, start = self.data, 0
        while start < len(data):
            if data[start] == 0:
                start += 1
                continue
            if self.one_byte:
                element_id, size = data[start] >> 4, (data[start] & 0x0F) + 1
                value = start + 1
                if element_id in (0, 15):
                    return
            else:
                value = start + 2
                if value > len(data):
                    return
                element_id, size = data[start:value]
            if value + size > len(data):
                return
            yield element_id, start, value, value + size
            start = value + size


def fill_word(data):
    return data + bytes(-len(data) % 4)


def proof_elements(proof, extension_id, one_byte):
    piece_size = 16 if one_byte else 255
    data = b""
    for start in range(0, len(proof), piece_size):
        piece = proof[start : start + piece_size]
        if one_byte:
            data += bytes([extension_id << 4 | len(piece) - 1]) + piece
        else:
            data += bytes([extension_id, len(piece)]) + piece
    return data


def join_chains(proofs):
    """Return the chains that the pieces of these proofs make up."""
    filed = {}
    for proof in proofs:
        for start in range(1, len(proof.pieces), PIECE_SIZE):
            piece = proof.pieces[start : start + PIECE_SIZE]
            filed[sha256(b"flowsig piece\0", piece)[:8]] = piece
    chains = []
    for first in filed.values():
        piece, chain = first if first[0] & FIRST_PIECE else None, b""
        while piece:
            chain += piece[9:][: piece[0] & 0x3F]
            if piece[0] & LAST_PIECE:
                chains.append(chain)
                break
            piece = filed.get(piece[1:9])
    return chains


def find_last_proof(data):
    """Return the start and end of the proof, in data that ends with the magic."""
    end = len(data) - len(MAGIC) - 2
    require(end >= 0, "no room for the proof's length")
    start = end - Reader(data[end:]).uint(2)
    require(start >= 0, "no room for the proof")
    return start, end


def remove_app_packet(packet, read_proof):
    require(packet.endswith(MAGIC), "no proof", "unsigned")
    start, end = find_last_proof(packet)
    content = bytes((start - len(packet)) % 4) + packet[start:]
    app = b"\x80\xcc" + uint(len(content) // 4 + 2, 2) + packet[4:8] + b"FSIG" + content
    require(packet[8:].endswith(app), "not an original and its APP packet")
    proof = read_proof(packet[start:end])
    require(proof.form == FORM_RTCP, "wrong form for RTCP")
    return proof, packet[: -len(app)]


def remove_trailer(rtp, read_proof):
    require(not rtp.head[0] & P_BIT, "trailer with the P bit set")
    start, end = find_last_proof(rtp.body)
    proof = read_proof(rtp.body[start:end])
    require(proof.form in (5, 6), "wrong form for a trailer")
    rtp.body = rtp.body[:start]
    if proof.form == 6:
        rtp.head[0] |= P_BIT
    return proof


def remove_elements(rtp, extension_id, read_proof):
    found = [element[1:] for element in rtp.walk() if element[0] == extension_id]
    require(found, "no proof", "unsigned")
    cut = found[0][0]
    require(
        cut % 4 == 0 or any(end == cut for *_, end in rtp.walk()),
        "the proof neither starts a word nor directly follows an element",
    )
    joined = b"".join(rtp.data[value:end] for _, value, end in found)
    elements = proof_elements(joined, extension_id, rtp.one_byte)
    require(
        rtp.data == fill_word(rtp.data[:cut] + elements),
        "not what a signer would append",
    )
    proof = read_proof(joined)
    forms = (1, 2) if rtp.one_byte else (3, 4)
    require(proof.form in forms, "wrong form for these elements")
    rtp.data = fill_word(rtp.data[:cut])
    if proof.form in (2, 4):
        require(not rtp.data, "data in an extension that the signer added")
        require(rtp.profile in (ONE_BYTE_PROFILE, TWO_BYTE_PROFILE), "wrong profile")
        rtp.profile = None
        rtp.head[0] &= ~X_BIT
    return proof


def zero_mutable_values(original, mutable_ids):
    rtp = Rtp(original)
    data = bytearray(rtp.data)
    for element_id, _, value, end in rtp.walk():
        if element_id in mutable_ids:
            data[value:end] = bytes(end - value)
    rtp.data = bytes(data)
    return bytes(rtp)


def check_signature(keys, proof, context, extension_id, message):
    keys = [key for key in keys if key.fingerprint.startswith(proof.key_hint)]
    require(keys, "no trusted key has the hint", "unknown-key")
    keys = [key for key in keys if key.model.signature_size == len(proof.signature)]
    require(keys, "wrong signature size")
    for key in keys:
        statement = proof.statement(key.fingerprint, context, extension_id, message)
        if key.model.verify(statement, proof.signature):
            return
    raise Refused("bad-signature", "valid under no trusted key")


def verify_detached(keys, message, proof_bytes, context=""):
    """Return an Authentic, or raise Refused."""
    proof = Proof(proof_bytes)
    require(proof.form == 0, "wrong form for a detached proof")
    check_signature(keys, proof, context, 0, message)
    return Authentic(message, proof.time)


def split_packet(packet, extension_id, read_proof=Proof):
    """Return the proof and the original."""
    if len(packet) >= 4 and packet[0] >> 6 == 2 and 192 <= packet[1] <= 223:
        proof, original = remove_app_packet(packet, read_proof)
    else:
        rtp = Rtp(packet)
        if rtp.body.endswith(MAGIC):
            proof = remove_trailer(rtp, read_proof)
        else:
            proof = remove_elements(rtp, extension_id, read_proof)
        original = bytes(rtp)
    require(len(original) <= MAX_ORIGINAL, "the original is too long")
    return proof, original


def verify_packet(keys, packet, context="", extension_id=14):
    """Return an Authentic, or raise Refused."""
    proof, original = split_packet(packet, extension_id)
    message = original
    if proof.form != FORM_RTCP:
        message = zero_mutable_values(original, proof.mutable_ids)
    leaf_id = extension_id if proof.form <= 4 else 0
    check_signature(keys, proof, context, leaf_id, message)
    return Authentic(original, proof.time)
