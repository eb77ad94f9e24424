# SPDX-License-Identifier: LGPL-2.1-or-later
"""The independent verifier and the library must agree on coded frames."""

import functools
import json
import os
import random
import shutil
import subprocess
import tempfile
import unittest

from frame_units import CODECS, START_CODE, make_codec, split_lengths
from frames import MODES, verify_track
from make_frame_vectors import (
    COMMITTED,
    built_sequences,
    command_sequences,
    with_lengths,
)
from schemes import PublicKey
from verifier import Refused

VECTORS = json.loads(COMMITTED.read_text())
SEQUENCES = VECTORS["sequences"]
FLAG_INTACT = 4
EDITS = int(os.environ.get("FLOWSIG_FRAME_EDITS", "1500"))

KEYS = [PublicKey(pem) for pem in VECTORS["keys"].values()]
for trusted in KEYS:
    # Most frames of an edited sequence are as they were.
    trusted.model.verify = functools.cache(trusted.model.verify)

needs_judge = unittest.skipUnless("FLOWSIG_JUDGE" in os.environ, "needs FLOWSIG_JUDGE")


def track(sequence):
    inputs = list(map(bytes.fromhex, sequence["inputs"]))
    return sequence["codec"], bytes.fromhex(sequence["config"]), inputs


def ask_model(tracks):
    return [[verify_track(KEYS, *each, mode) for mode in MODES] for each in tracks]


def ask_library(tracks):
    lines = []
    for codec, config, inputs in tracks:
        for mode in MODES:
            lines.append(f"track {mode} {CODECS[codec]}")
            lines += [f"config {config.hex()}"] if config else []
            lines += [*(f"push {data.hex()}" for data in inputs), "end"]
    with tempfile.NamedTemporaryFile("w") as keys:
        keys.writelines(VECTORS["keys"].values())
        keys.flush()
        command = os.environ["FLOWSIG_JUDGE"], keys.name
        output = subprocess.check_output(command, input="\n".join(lines), text=True)
    answers = (
        [
            (w[2], bool(int(w[3]) & FLAG_INTACT))
            for w in map(str.split, part.splitlines())
        ]
        for part in output.split("end\n")
    )
    return [[next(answers) for _ in MODES] for _ in tracks]


def flip_bit(rng, data):
    if not data:
        return data
    # Most of what steers a parser is near the start.
    place = rng.randrange(min(len(data), rng.choice((4, 40, len(data)))))
    return (
        data[:place] + bytes([data[place] ^ 1 << rng.randrange(8)]) + data[place + 1 :]
    )


def edit_list(rng, items, spare):
    """Drop, repeat, swap, add or change one of these byte strings."""
    items = list(items) or [rng.choice(spare)]
    here, there = rng.randrange(len(items)), rng.randrange(len(items))
    match rng.randrange(7):
        case 0:
            del items[here]
        case 1:
            items.insert(there, items[here])
        case 2:
            items[here], items[there] = items[there], items[here]
        case 3:
            items.insert(rng.randint(0, len(items)), rng.choice(spare))
        case 4:
            items[here] = items[here][: rng.randint(0, len(items[here]))]
        case _:
            items[here] = flip_bit(rng, items[here])
    return items


def nal_units(codec, config, inputs):
    """Return the NAL units, with an empty one after each input."""
    size, nals = make_codec(codec, config).length_size, []
    for data in inputs:
        try:
            nals += split_lengths(data, size) if size else data.split(START_CODE)[1:]
        except Refused:
            continue
        nals.append(b"")
    return nals


def nal_inputs(codec, config, nals):
    size, groups = make_codec(codec, config).length_size, [[]]
    for nal in nals:
        if nal:
            groups[-1].append(nal)
        else:
            groups.append([])
    return [
        with_lengths(group, size) if size else START_CODE.join([b"", *group])
        for group in groups
        if group
    ]


def edited_tracks(count):
    by_codec = {c: [track(s) for s in SEQUENCES if s["codec"] == c] for c in CODECS}
    for seed in range(count):
        rng = random.Random(seed)
        tracks = by_codec[rng.choice(["h264", "h265", *CODECS])]
        codec, config, inputs = rng.choices(tracks, [len(t[2]) for t in tracks])[0]
        for _ in range(rng.randint(1, 3)):
            other = rng.choice(tracks)
            if codec in ("h264", "h265") and rng.randrange(4):
                # Editing the empty units regroups the others.
                nals = nal_units(codec, config, inputs)
                nals = edit_list(rng, nals, [b"", *nal_units(*other)])
                inputs = nal_inputs(codec, config, nals)
            else:
                inputs = edit_list(rng, inputs, other[2])
        yield codec, config, inputs


class Frames(unittest.TestCase):
    maxDiff = None

    def check(self, ask, sequences):
        for sequence, found in zip(
            sequences, ask(list(map(track, sequences))), strict=True
        ):
            with self.subTest(sequence["name"]):
                self.assertEqual(found, [list(map(tuple, sequence[m])) for m in MODES])

    def test_generator_gives_the_vectors(self):
        built = built_sequences()
        self.assertEqual(built, SEQUENCES[: len(built)])

    def test_model_gives_the_results(self):
        self.check(ask_model, SEQUENCES)

    @needs_judge
    def test_library_gives_the_results(self):
        self.check(ask_library, SEQUENCES)

    @unittest.skipUnless("FLOWSIG_COMMAND" in os.environ, "needs FLOWSIG_COMMAND")
    @unittest.skipUnless(shutil.which("ffmpeg"), "needs ffmpeg")
    def test_model_accepts_the_command(self):
        self.check(ask_model, list(command_sequences(os.environ["FLOWSIG_COMMAND"])))

    @needs_judge
    def test_edits(self):
        tracks = list(edited_tracks(EDITS))
        answers = zip(tracks, ask_model(tracks), ask_library(tracks), strict=True)
        for seed, ((codec, config, inputs), model, library) in enumerate(answers):
            shown = " ".join(data.hex() for data in inputs)
            self.assertEqual(
                model, library, f"{seed}: {codec} [{config.hex()}] {shown}"
            )


if __name__ == "__main__":
    unittest.main()
