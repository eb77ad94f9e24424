# SPDX-License-Identifier: LGPL-2.1-or-later
"""What an editor, a forger or a network does to a list of Frames."""

from dataclasses import replace

from clips import UUID, is_set, is_slice, nal_type, sei

ORIENTATION = 47


class Editor:
    def __init__(self, rng, codec, frames, other_run):
        self.rng, self.codec, self.other_run = rng, codec, other_run
        self.frames = list(frames)

    def pick(self, wanted=lambda codec, nal: True):
        """A frame's index, its units, and the index of one that is wanted."""
        places = [
            (i, j)
            for i, frame in enumerate(self.frames)
            for j, nal in enumerate(frame.nals)
            if wanted(self.codec, nal)
        ]
        i, j = self.rng.choice(places or [(0, 0)])
        return i, list(self.frames[i].nals), j

    def put(self, i, nals):
        self.frames[i] = replace(self.frames[i], nals=tuple(nals))
        self.frames = [frame for frame in self.frames if frame.nals]

    def flipped(self, nal):
        data = bytearray(nal)
        data[self.rng.randrange(len(data))] ^= 1 << self.rng.randrange(8)
        return bytes(data)

    def flip_bit(self):
        i, nals, j = self.pick()
        nals[j] = self.flipped(nals[j])
        self.put(i, nals)

    def change_set(self):
        i, nals, j = self.pick(is_set)
        nals[j] = self.flipped(nals[j])
        self.put(i, nals)

    def insert_changed_set(self):
        _, nals, j = self.pick(is_set)
        false, true = self.flipped(nals[j]), nals[j]
        i, nals, j = self.pick(is_slice)
        nals[j:j] = self.rng.choice([[false], [false, true]])
        self.put(i, nals)

    def drop_unit(self):
        i, nals, j = self.pick(self.rng.choice([is_set, is_slice, lambda *_: True]))
        del nals[j]
        self.put(i, nals)

    def repeat_slice(self):
        i, nals, j = self.pick(is_slice)
        nals.append(nals[j])
        self.put(i, nals)

    def swap_units(self):
        i, nals, j = self.pick()
        nals[j], nals[j - 1] = nals[j - 1], nals[j]
        self.put(i, nals)

    def borrow_slice(self):
        _, nals, j = self.pick(is_slice)
        i, own, k = self.pick(is_slice)
        own[k] = nals[j]
        self.put(i, own)

    def add_unit(self):
        unit = self.rng.choice(
            [
                sei(self.codec, ORIENTATION, b"\x60\x00\x14"),
                sei(self.codec, 5, UUID + b"x264 - core 30"),
                b"\x0a" if self.codec == "h264" else b"\x48\x01",
            ]
        )
        i, nals, j = self.pick()
        nals.insert(j + self.rng.randrange(2), unit)
        self.put(i, nals)

    def regroup(self):
        i = self.rng.randrange(len(self.frames) - 1)
        both = self.frames[i].nals + self.frames[i + 1].nals
        cut = self.rng.randrange(1, len(both) + 1)
        self.put(i + 1, both[cut:])
        self.put(i, both[:cut])

    def drop_frames(self):
        i = self.rng.randrange(len(self.frames) - 1)
        del self.frames[i : i + self.rng.choice([1, 1, 1, 2, 9])]

    def cut_start(self):
        del self.frames[: self.rng.randrange(len(self.frames) // 2)]

    def repeat_frame(self):
        frame = self.rng.choice(self.frames)
        self.frames.insert(self.rng.randrange(len(self.frames)), frame)

    def swap_frames(self):
        i = self.rng.randrange(1, len(self.frames))
        self.frames[i - 1], self.frames[i] = self.frames[i], self.frames[i - 1]

    def splice(self):
        """The other run has the same numbers, and other pictures."""
        i = self.rng.randrange(len(self.frames))
        size = self.rng.choice([1, 3, 15])
        j = self.rng.choice([i, self.rng.randrange(len(self.other_run))])
        self.frames[i : i + self.rng.choice([0, size])] = self.other_run[j : j + size]

    HARMFUL = (
        flip_bit,
        change_set,
        insert_changed_set,
        drop_unit,
        repeat_slice,
        swap_units,
        borrow_slice,
        add_unit,
        regroup,
        drop_frames,
        drop_frames,
        drop_frames,
        cut_start,
        repeat_frame,
        swap_frames,
        splice,
        splice,
    )

    def act_as_honest_programs(self):
        h264 = self.codec == "h264"
        filler = (b"\x0c" if h264 else b"\x4c\x01") + b"\xff\xff\x80"
        sets = []
        for i, frame in enumerate(self.frames):
            nals = list(frame.nals)
            sets = [nal for nal in nals if is_set(self.codec, nal)] or sets
            first = next(j for j, nal in enumerate(nals) if is_slice(self.codec, nal))
            if self.rng.random() < 0.3:
                nals[first:first] = sets
            if self.rng.random() < 0.3:
                nals = [
                    n for n in nals if nal_type(self.codec, n) != (9 if h264 else 35)
                ]
            if self.rng.random() < 0.3:
                nals.append(filler)
            self.put(i, [nal + bytes(self.rng.randrange(3)) for nal in nals])
