# SPDX-License-Identifier: LGPL-2.1-or-later
"""A verifier for short sequences, written from docs/wire-format.md.

Change it only to follow the page, never to follow the library.
"""

from collections import defaultdict
from contextlib import suppress
from functools import cache
from itertools import combinations
from typing import NamedTuple

from verifier import (
    FLAG_LONG_HASHES,
    FLAG_PIECES,
    FORM_RTCP,
    Authentic,
    Reader,
    Refused,
    Rtp,
    increasing,
    read_pieces,
    require,
    salt,
    sha256,
    split_packet,
    uint,
    zero_mutable_values,
)

SAIDA, EMSS, AUGMENTED_CHAIN, PIGGYBACK, HASH_CHAIN, ONE_TIME_CHAIN = MODES = range(
    3, 9
)
FLAG_CARRIER, FLAG_REPEATS = 0x10, 0x08
ONE_TIME_SIZE = 34 * 32
POLYNOMIAL = 0x11D
RECORD = "record"


def multiply(a, b):
    product = 0
    while b:
        product ^= a * (b & 1)
        a, b = a << 1 ^ (POLYNOMIAL if a & 0x80 else 0), b >> 1
    return product


@cache
def inverse(a):
    return next(b for b in range(256) if multiply(a, b) == 1)


def add_multiple(total, factor, row):
    return bytes(t ^ multiply(factor, r) for t, r in zip(total, row, strict=True))


def cut(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


class Share(NamedTuple):
    repeats: bool
    needed: int
    number: int
    data: bytes

    def factors(self):
        """What each part contributes to this share."""
        if self.repeats or self.number < self.needed:
            return bytes(j == self.number % self.needed for j in range(self.needed))
        return bytes(inverse(self.number ^ j) for j in range(self.needed))

    def is_of(self, record):
        size = len(self.data)
        parts = cut(record.ljust(self.needed * size, b"\0"), size)
        total = bytes(size)
        if len(record) > self.needed * size:
            return False
        for factor, part in zip(self.factors(), parts, strict=True):
            total = add_multiple(total, factor, part)
        return total == self.data


def solve(shares):
    """Return the joined parts, or None if the shares do not determine them."""
    rows = [share.factors() + share.data for share in shares]
    for j in range(len(rows)):
        found = next((i for i in range(j, len(rows)) if rows[i][j]), None)
        if found is None:
            return None
        row = rows.pop(found)
        pivot = add_multiple(bytes(len(row)), inverse(row[j]), row)
        rows = [add_multiple(other, other[j], pivot) for other in rows]
        rows.insert(j, pivot)
    return b"".join(row[len(rows) :] for row in rows)


def rebuild(shares):
    """Yield what each combination of shares gives."""
    groups = defaultdict(list)
    for share in shares:
        groups[share.repeats, share.needed, len(share.data)].append(share)
    for group in groups.values():
        yield from filter(None, map(solve, combinations(group, group[0].needed)))


def augmented_edges(a, p, count):
    for c in range(0, count, p):
        yield from ((c, c + p), (c, c + a * p))
        left, right = c, c + p
        while right - left > 1:
            u, v = left + 1, right - 1
            yield from ((u, left), (u, right))
            if u != v:
                yield from ((v, u), (v, right))
            left, right = u, v


def piggyback_edges(parameters, count):
    classes = cut(parameters, 2)
    r = len(classes)
    yield 0, RECORD
    for i in range(1, count):
        x, k = classes[i % r]
        for j in range(x + 1):
            yield i, max(0, r * ((i - 1) // r) - j * k * r) or RECORD


def edges(mode, parameters, count):
    """Pairs of a packet and a target, some of them past the block's end."""
    if mode == SAIDA:
        return ((i, RECORD) for i in range(count))
    if mode == EMSS:
        return ((i, i + d) for i in range(count) for d in parameters)
    if mode == AUGMENTED_CHAIN:
        return augmented_edges(*parameters, count)
    if mode == PIGGYBACK:
        return piggyback_edges(parameters, count)
    return ((i, i - 1 if i else RECORD) for i in range(count))


def are_valid(mode, values):
    if mode == EMSS:
        return 1 <= len(values) <= 16 and increasing([0, *values])
    if mode == AUGMENTED_CHAIN:
        return len(values) == 2 and values[0] >= 2 and 1 <= values[1] <= 64
    if mode == PIGGYBACK:
        return len(values) in range(2, 33, 2) and all(
            x <= min(values[0], 14) and 1 <= k <= values[1] for x, k in cut(values, 2)
        )
    return not values


def read_shape(reader, other_flags=0):
    """Return the mode, the hash size and the flags."""
    version, mode = divmod(reader.uint(1), 16)
    flags = reader.uint(1)
    require(version == 1 and mode in MODES, "not a linked mode")
    require(not flags & ~(FLAG_LONG_HASHES | other_flags), "unknown flag")
    return mode, 32 if flags & FLAG_LONG_HASHES else 16, flags


class LinkedProof:
    def __init__(self, data):
        reader = Reader(data)
        self.size = len(data)
        self.mode, self.hash_size, flags = read_shape(
            reader, FLAG_PIECES | FLAG_CARRIER | FLAG_REPEATS
        )
        self.is_carrier = bool(flags & FLAG_CARRIER)
        self.run, self.counter = reader.take(4 + 4), reader.uint(4)
        self.form, self.index = divmod(reader.uint(3), 1 << 20)
        require(self.index < 1024, "count bits set")
        require(self.form < FORM_RTCP, "wrong form for a linked mode")
        self.pieces = read_pieces(reader, flags)
        self.hashes = reader.take(reader.uint(1) * self.hash_size)

        left_out = ONE_TIME_SIZE if self.mode == ONE_TIME_CHAIN else 0
        share = reader.take(max(len(reader.rest) - left_out, 0))
        self.one_time_signature = reader.take(left_out)
        self.share = self.back = None
        if share or flags & (FLAG_CARRIER | FLAG_REPEATS):
            self._read_share(Reader(share), bool(flags & FLAG_REPEATS))
        if not left_out and self.back == 0:
            left_out = len(self.share.data)
        self.covered = data[: len(data) - left_out]

    def _read_share(self, reader, repeats):
        self.back, needed, number = reader.take(3)
        require(self.back <= self.counter and number < 255, "bad share")
        require(0 < needed * len(reader.rest) <= 65535, "bad size of record")
        self.share = Share(repeats, needed, number, reader.rest)


class Block:
    """An accepted record, and the hashes known so far."""

    def __init__(self, padded, run, counter, key, context):
        length = Reader(padded).uint(2)
        self.record = Reader(padded).take(length)
        require(not any(padded[length:]), "fill that is not zero")
        signed_size = max(length - key.model.signature_size, 0)
        reader = Reader(self.record[2:signed_size])

        self.mode, self.hash_size, _ = read_shape(reader)
        reader.take(16 + 2)  # nonce and preview
        parameters = reader.take(reader.uint(1))
        self.mutable_ids = reader.take(reader.uint(1))
        salted, rooted = self.record[2 : signed_size - len(reader.rest)], reader.rest
        self.time, self.count = reader.uint(6), reader.uint(2)
        require(are_valid(self.mode, parameters), "bad parameters")
        require(1 <= self.count <= 1024, "bad count")
        require(
            len(self.mutable_ids) <= 16 and increasing([0, *self.mutable_ids]),
            "bad mutable ids",
        )
        require(
            self.hash_size == 32 or self.mode in (SAIDA, PIGGYBACK, HASH_CHAIN),
            "short hashes",
        )

        header = salted[:2] + run + uint(counter, 4) + bytes(3) + salted
        p = salt(header, key.fingerprint, context)
        self.k = p + bytes(32)
        statement = b"flowsig root\0" + p + sha256(self.k, b"\1\0\0\0", rooted)
        require(key.model.verify(statement, self.record[signed_size:]), "not signed")

        self.carried, self.known = defaultdict(set), {}
        for i, target in edges(self.mode, parameters, self.count):
            if i < self.count:
                self.carried[target if target in range(self.count) else RECORD].add(i)
        require(self.learn(RECORD, reader.rest), "too few hashes")

    def learn(self, target, hashes):
        indexes = sorted(self.carried[target])
        if len(hashes) < len(indexes) * self.hash_size:
            return False
        self.known = (
            dict(zip(indexes, cut(hashes, self.hash_size), strict=False)) | self.known
        )
        return True

    def decides(self, index):
        return index in self.known or index >= self.count

    def recover(self, proof, digest):
        def step(c, s, x):
            return sha256(self.k, b"\4", uint(proof.index, 2), bytes([c, s]), x)

        digits = digest + uint(sum(255 - d for d in digest), 2)
        ends = b""
        for c, x in enumerate(cut(proof.one_time_signature, 32)):
            value = x
            for s in range(digits[c] + 1, 256):
                value = step(c, s, value)
            ends += value
        return step(34, 0, ends)

    def accepts(self, proof, original, extension_id):
        if (proof.mode, proof.hash_size) != (self.mode, self.hash_size):
            return False
        digest = sha256(
            self.k,
            bytes([3, extension_id if 1 <= proof.form <= 4 else 0]),
            uint(proof.size, 2),
            uint(len(proof.covered), 2),
            proof.covered,
            zero_mutable_values(original, self.mutable_ids) if proof.form else original,
        )
        if self.mode == ONE_TIME_CHAIN:
            digest = self.recover(proof, digest)
        return (
            digest[: self.hash_size] == self.known.get(proof.index)
            and (proof.back != 0 or proof.share.is_of(self.record))
            and self.learn(proof.index, proof.hashes)
        )


def read_packet(packet, detached_proof, extension_id):
    """Return the proof and the original."""
    if detached_proof is None:
        proof, original = split_packet(packet, extension_id, LinkedProof)
        payload = Rtp(original).body
    else:
        proof, original, payload = LinkedProof(detached_proof), packet, packet
        require(proof.form == 0, "wrong form for a detached proof")
    require(not (proof.is_carrier and payload), "a carrier with a payload")
    return proof, original


def open_block(keys, run, counter, shares, context):
    """Return a Block or None, and the verdict of the packets left undecided."""
    keys = [key for key in keys if key.fingerprint.startswith(run[:4])]
    if not keys:
        return None, "unknown-key"
    failure = "unproved"
    for padded in rebuild(shares):
        failure = "bad-signature"
        for key in keys:
            with suppress(Refused):
                return Block(padded, run, counter, key, context), "unproved"
    return None, failure


def verify_sequence(keys, received, context="", extension_id=14):
    """For each packet and its detached proof or None: an Authentic, or a verdict."""
    results = ["carrier"] * len(received)
    shares, held = defaultdict(list), defaultdict(dict)
    for place, (packet, detached_proof) in enumerate(received):
        try:
            proof, original = read_packet(packet, detached_proof, extension_id)
        except Refused as refusal:
            results[place] = refusal.verdict
            continue
        if proof.share:
            shares[proof.run, proof.counter - proof.back].append(proof.share)
        if not proof.is_carrier:
            held[proof.run, proof.counter][place] = proof, original

    for name, waiting in held.items():
        block, failure = open_block(keys, *name, shares[name], context)
        while block and (
            ready := [
                place for place in waiting if block.decides(waiting[place][0].index)
            ]
        ):
            for place in ready:
                proof, original = waiting.pop(place)
                accepted = block.accepts(proof, original, extension_id)
                results[place] = (
                    Authentic(original, block.time) if accepted else "bad-signature"
                )
        for place in waiting:
            results[place] = failure
    return results
