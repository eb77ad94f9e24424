# SPDX-License-Identifier: LGPL-2.1-or-later
"""Files that no muxer would write."""

import struct
from pathlib import Path

from clips import read_samples


def edit(source, old, new, name):
    data = Path(source).read_bytes()
    assert old in data
    Path(name).write_bytes(data.replace(old, new, 1))


def with_edit_list(source, name, *entries):
    """Entries are the video's start and length in seconds. The index comes last."""
    data = Path(source).read_bytes()
    header = data.rindex(b"mvhd")
    (movie_scale,) = struct.unpack_from(">I", data, header + 16)
    (track_scale,) = struct.unpack_from(">I", data, data.index(b"mdhd", header) + 16)
    rows = b"".join(
        struct.pack(">IIi", int(length * movie_scale), int(start * track_scale), 65536)
        for start, length in entries
    )
    moov = data.rindex(b"moov")
    at = data.index(b"elst", moov)
    old_size = struct.unpack_from(">I", data, at - 4)[0]
    elst = struct.pack(">I4sII", 16 + len(rows), b"elst", 0, len(entries)) + rows
    edited = bytearray(data[: at - 4] + elst + data[at - 4 + old_size :])
    for parent in (b"moov", b"trak", b"edts"):
        start = data.index(parent, moov) - 4
        size = struct.unpack_from(">I", data, start)[0]
        struct.pack_into(">I", edited, start, size + len(elst) - old_size)
    Path(name).write_bytes(edited)


def box(name, *parts):
    return struct.pack(">I", 8 + sum(map(len, parts))) + name + b"".join(parts)


def table(name, *rows):
    words = [0, len(rows), *(word for row in rows for word in row)]
    return box(name, struct.pack(f">{len(words)}I", *words))


def write_mp4(name, replaced, second_codec=False, repeats=1):
    """The video of good.mp4 with some samples replaced, and the index first."""
    samples = (
        dict(enumerate(data for _, data in read_samples("good.mp4")[1])) | replaced
    )
    good = Path("good.mp4").read_bytes()
    at = good.rindex(b"avc1") - 4
    entries = [good[at:][: struct.unpack_from(">I", good, at)[0]]]
    entries += [entries[0].replace(b"avc1", b"mp4v")] * second_codec
    sizes = [len(data) for data in samples.values()] * repeats

    def index(start):
        tables = (
            box(b"stsd", struct.pack(">II", 0, len(entries)), *entries),
            table(b"stts", (len(sizes), 1)),
            table(b"stsc", (1, len(samples), 1)),
            box(b"stsz", struct.pack(f">{3 + len(sizes)}I", 0, 0, len(sizes), *sizes)),
            table(b"stco", *[(start,)] * repeats),
        )
        media = (
            box(b"mdhd", struct.pack(">6I", 0, 0, 0, 25, len(sizes), 0)),
            box(b"hdlr", bytes(8), b"vide", bytes(13)),
            box(b"minf", box(b"stbl", *tables)),
        )
        return box(b"ftyp", b"isom", bytes(4)) + box(
            b"moov", box(b"trak", box(b"mdia", *media))
        )

    Path(name).write_bytes(index(len(index(0)) + 8) + box(b"mdat", *samples.values()))
