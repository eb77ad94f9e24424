// SPDX-License-Identifier: LGPL-2.1-or-later
// VP8, whose proofs follow the frame.
import { type Bytes, need, Reader, unlessDamaged } from "../bytes.js";
import { type Codec, findBytes, MAGIC, readProofList, type Unit } from "./codec.js";

const TAG_SIZE = 3;
const GUARD_SIZE = 8;
const END_SIZE = 8;

function slice(bytes: Bytes): Unit {
  need(bytes.length >= TAG_SIZE, "it is too short for a VP8 frame");
  return { role: "slice", bytes, startsPicture: true };
}

function splitSigned(input: Bytes): Unit[] {
  const end = new Reader(input.subarray(-END_SIZE));
  const size = end.uint(4);
  const reader = new Reader(input);
  const frame = slice(reader.take(input.length - GUARD_SIZE - size - END_SIZE));
  need(end.uint(4) === MAGIC && reader.take(GUARD_SIZE).every((byte) => byte === 0));
  const proofs = readProofList("vp8", reader.take(size));
  need(proofs);
  return [...proofs, frame];
}

export const vp8: Codec = {
  name: "vp8",
  configure: () => ({
    units: [],
    split: (input) => unlessDamaged(() => splitSigned(input)) ?? [slice(input)],
    join: (units) => findBytes(units, "slice").slice(),
  }),
  readSetup(setup) {
    need(setup.length === 0);
    return [];
  },
  describe(_, frame) {
    const side = (at: number): number => (frame[at] ?? 0) | (((frame[at + 1] ?? 0) & 0x3f) << 8);
    return { codec: "vp8", codedWidth: side(6), codedHeight: side(8) };
  },
};
