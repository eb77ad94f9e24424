# SPDX-License-Identifier: LGPL-2.1-or-later
"""A verifier of coded frames, written from docs/wire-format.md alone.

Change it only to follow the page, never to follow the library. It sets no limit
on age, and never forgets a run.
"""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from frame_units import (
    FIELD,
    GRADUAL,
    IDR,
    LEADING,
    MAX_BYTES,
    MAX_UNITS,
    RECOVERING,
    REFERENCE,
    FrameProof,
    NalCodec,
    Unit,
    make_codec,
)
from verifier import Refused, check_signature, require, uint

MODES = ("recording", "wait", "pass")
SIGNED = ("slice", "suffix", "prefix", "end")
MAX_PROOFS = 4


def having(units, *roles):
    return [unit for unit in units if unit.role in roles]


def first_slice(units):
    return next(i for i, unit in enumerate(units) if unit.role == "slice")


def cut_frame(units):
    """Return the frame, and the units that are the next frame's."""
    end = max(i for i, unit in enumerate(units) if unit.role in ("slice", "suffix")) + 1
    return units[:end], units[end:]


def ends_with_input(units):
    frame = cut_frame(units)[0]
    proofs = having(frame, "proof")
    after = len(having(frame[first_slice(frame) :], *SIGNED))
    return not proofs or after >= proofs[-1].proof.after


def group_frames(codec, inputs):
    """Yield each frame's units, and whether it is whole. Each input may end a frame."""
    waiting = []
    for number, data in enumerate(inputs):
        try:
            units = codec.split(data)
        except Refused:
            if having(waiting, "slice"):
                frame, waiting = cut_frame(waiting)
                yield frame, True
            yield (
                [*waiting, Unit("damaged", lasting=isinstance(codec, NalCodec))],
                False,
            )
            waiting = []
            continue
        for unit in units:
            unit.input = number
            opens = unit.starts_picture or unit.role in ("proof", "delimiter", "end")
            if opens and having(waiting, "slice"):
                frame, waiting = cut_frame(waiting)
                yield frame, True
            waiting.append(unit)
        if having(waiting, "slice") and ends_with_input(waiting):
            frame, waiting = cut_frame(waiting)
            yield frame, True
        if len(waiting) > MAX_UNITS or sum(len(u.data) for u in waiting) > MAX_BYTES:
            yield waiting, False
            waiting = []
    if having(waiting, "slice"):
        frame, waiting = cut_frame(waiting)
        yield frame, True
    if having(waiting, "prefix", "suffix"):
        yield waiting, False


def is_among(unit, others):
    return any((unit.kind, unit.data) == (each.kind, each.data) for each in others)


def signed_units(units, start, setup):
    """Return those ahead of the first slice, and those from it on."""
    first, prefixes = first_slice(units), having(setup, "prefix")
    ahead = [
        unit
        for unit in having(units[:first], *SIGNED)
        if not (unit.role == "end" and start == IDR)
        and not (unit.role == "prefix" and is_among(unit, prefixes))
    ]
    return ahead, having(units[first:], *SIGNED)


def content(units):
    return b"".join(uint(u.kind, 1) + uint(len(u.data), 4) + u.data for u in units)


@dataclass(frozen=True)
class Signed:
    """The proof that speaks for a frame."""

    proof: FrameProof
    key: bytes
    setup: list

    @property
    def mark(self):
        return self.proof.run, self.proof.number, self.key

    @property
    def named_mark(self):
        proof = self.proof
        if not proof.back:
            return None
        return proof.run, proof.number - proof.back, proof.previous_key or self.key


class Checker:
    """The section "Verifying"."""

    def __init__(self, keys, context, codec, live):
        self.keys, self.context, self.codec, self.live = keys, context, codec, live
        self.highest, self.accepted = {}, set()

    def check(self, units):
        """Return a Signed, or raise Refused."""
        proofs = [unit.proof for unit in having(units, "proof")]
        require(proofs, "no proof", "unsigned")
        last = proofs[-1]
        proofs = [p for p in proofs if p.run != last.run or p.number == last.number]
        ahead, rest = signed_units(units, last.start, self.codec.read_setup(last))
        if self._follows_gap(last):
            lost = ahead[: max(0, len(ahead) - last.before)]
            units = [unit for unit in units if not any(unit is each for each in lost)]
            ahead, proofs = ahead[len(lost) :], proofs[-MAX_PROOFS:]
        require(len(proofs) <= MAX_PROOFS, "too many proofs")
        results = []
        for proof in proofs:
            try:
                results.append(self._check_proof(proof, units, content(ahead + rest)))
            except Refused as refusal:
                results.append(refusal)
        for result in results:
            if isinstance(result, Signed):
                if self.live:
                    self.highest[result.proof.run] = result.proof.number
                return result
        raise next((r for r in results if r.verdict != "unknown-key"), results[0])

    def _follows_gap(self, proof):
        return self.live and proof.number > self.highest.get(proof.run, -1) + 1

    def _check_proof(self, proof, units, last_content):
        setup = self.codec.read_setup(proof)
        ahead, rest = signed_units(units, proof.start, setup)
        require(content(ahead + rest) == last_content, "other content", "bad-signature")
        require(proof.number > self.highest.get(proof.run, -1), "old", "replayed")
        key = self._find_key(proof, proof.description + last_content)
        return Signed(proof, key, setup)

    def _find_key(self, proof, message):
        hinted = [
            k for k in self.keys if k.fingerprint.startswith(proof.proof.key_hint)
        ]
        require(hinted, "no trusted key has the hint", "unknown-key")
        size = len(proof.proof.signature)
        keys = [key for key in hinted if key.model.signature_size == size]
        require(keys, "wrong signature size")
        for key in keys:
            place = key.fingerprint, proof.place
            require(place not in self.accepted, "seen before", "replayed")
            with suppress(Refused):
                check_signature([key], proof.proof, self.context, 0, message)
                if self.live:
                    self.accepted.add(place)
                return key.fingerprint
        raise Refused("bad-signature", "valid under no trusted key")


class Sets:
    """The section "Parameter sets in a recording"."""

    def __init__(self, codec):
        self.codec, self.run, self.signed = codec, None, {}
        self.present, self.came, self.changed, self.clock = {}, {}, {}, 0
        # For each new set, how often it has changed.
        self.new = Counter()
        for unit in having(codec.configured, "set"):
            self._store(unit)

    def follow(self, units, signed, is_first):
        """Take in a frame. Return its faults, among "changed" and "absent"."""
        if signed and signed.proof.start:
            self.run, self.signed = signed.proof.run, {}
        compared = signed and signed.proof.run == self.run
        if compared:
            self.signed |= {unit.name: unit for unit in having(signed.setup, "set")}
        faults = set()
        for unit in units:
            if unit.role == "set":
                self._store(unit)
            elif unit.role == "slice" and compared and unit.refers_to:
                faults.add(self._follow_references(unit.refers_to))
        if compared:
            may_flip = self.codec.is_sound or is_first or signed.proof.start == IDR
            if all(
                self._agrees(n) and (may_flip or c < 2) for n, c in self.new.items()
            ):
                self.new.clear()
            else:
                faults.add("changed")
        if compared and self.unsigned_prefixes(signed):
            faults.add("changed")
        return faults - {None}

    def unsigned_prefixes(self, signed):
        prefixes = having(self.codec.configured, "prefix") if signed.proof.start else []
        return [unit for unit in prefixes if not is_among(unit, signed.setup)]

    def _store(self, unit):
        self.clock += 1
        old = self.present.get(unit.name)
        self.new[unit.name] += 0
        if not old or old.data != unit.data:
            self.changed[unit.name] = self.clock
            self.new[unit.name] += 1
        self.present[unit.name], self.came[unit.name] = unit, self.clock

    def _agrees(self, name):
        signed = self.signed.get(name)
        return signed and self.codec.agree(self.present[name].data, signed.data)

    def _follow_references(self, name):
        referrer_came = self.clock
        while name in self.present:
            if not self._agrees(name) or self.changed[name] > referrer_came:
                return "changed"
            referrer_came, name = self.came[name], self.present[name].refers_to
            if not name:
                return None
        return "absent"


class Decoder:
    """The section "Intact": what the decoder got, and what follows from it."""

    def __init__(self, codec, mode):
        self.codec, self.mode = codec, mode
        self.latest = self.latest_not_leading = None
        self.number = -1
        self.used = self.start_reached = self.doubted = self.spoiled = False

    def refuse(self, unproved):
        if self.mode == "recording":
            self.latest = self.latest_not_leading = None
            self.used = True
            self.spoiled |= any(unit.lasting for unit in unproved)

    def offer(self, signed, playable):
        """Take an authentic frame, and return whether it is intact."""
        proof = signed.proof
        leading, rising = proof.traits & LEADING, proof.number > self.number
        mark = self.latest if leading else self.latest_not_leading
        reached = proof.start == IDR or bool(
            mark
            and signed.named_mark == mark
            and rising
            and (self.start_reached or not leading)
        )
        afresh = self.mode != "recording" or self.codec.is_sound or not self.used
        linked = playable and (reached or bool(proof.start and afresh))
        if self.mode == "wait" and not linked:
            return False
        self.used, self.number = True, proof.number
        if proof.start:
            self._take_start(proof.start, reached)
        if not linked:
            second = self.latest_not_leading
            kept = second and (second[0], second[2]) == (proof.run, signed.key)
            self.latest = None
            self.latest_not_leading = second if kept and leading and rising else None
            return False
        if proof.traits & REFERENCE:
            self.latest = signed.mark
            if not leading:
                self.latest_not_leading = signed.mark
        if self.spoiled or self.doubted:
            return False
        if proof.traits & RECOVERING and not self.start_reached:
            return False
        return reached or not self.codec.is_sound or proof.number == 0

    def _take_start(self, start, reached):
        self.start_reached = start == IDR or (reached and not self.doubted)
        doubtful = start == GRADUAL or self.mode != "recording"
        self.doubted = self.codec.name == "h264" and doubtful and not reached


def is_regrouped(units, proof, frames):
    inputs = {unit.input for unit in having(units, "slice", "suffix", "prefix")}
    sharing = [f for f in frames if any(u.input in inputs for u in having(f, "slice"))]
    return len(inputs) > 1 or len(sharing) > (2 if proof.traits & FIELD else 1)


def verify_track(keys, codec_name, config, inputs, mode, context=""):
    """Return each frame's verdict, and whether it is intact."""
    codec = make_codec(codec_name, config)
    checker = Checker(keys, context, codec, live=mode != "recording")
    sets, decoder = Sets(codec), Decoder(codec, mode)
    grouped = list(group_frames(codec, inputs))
    frames = [units for units, _ in grouped]
    results = []
    for units, whole in grouped:
        try:
            require(whole, "damaged, or without a slice")
            verdict, signed = "authentic", checker.check(units)
        except Refused as refusal:
            verdict, signed = refusal.verdict, None
        playable, unproved = True, units
        if mode == "recording":
            faults = sets.follow(units, signed, not decoder.used)
            if "changed" in faults:
                unproved = sets.unsigned_prefixes(signed)
                verdict, signed = "bad-signature", None
            if signed:
                playable = not faults and not is_regrouped(units, signed.proof, frames)
        if signed:
            results.append((verdict, decoder.offer(signed, playable)))
        else:
            decoder.refuse(unproved)
            results.append((verdict, False))
    return results
