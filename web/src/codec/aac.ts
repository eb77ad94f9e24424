// SPDX-License-Identifier: LGPL-2.1-or-later
// AAC, whose proofs are in data stream elements ahead of the frame's own elements. Its set is an
// AudioSpecificConfig of ISO/IEC 14496-3.
import { bigEndian, type Bytes, concat, EMPTY, need, Reader, unlessDamaged } from "../bytes.js";
import { Bits } from "./bits.js";
import * as codec from "./codec.js";

const ELEMENT = 0x9e;
const MAX_ELEMENT = 510;
const HEAD_SIZE = 6;
const EXPLICIT_RATE = 15;
const RATES = [
  96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000, 7350,
];

/** Its index, or above those the rate itself. */
function readRate(bits: Bits): number {
  const index = bits.read(4);
  return index === EXPLICIT_RATE ? index + bits.read(24) : index;
}

function readCore(set: Bytes): [type: number, rate: number, channels: number, isShort: number] {
  const bits = new Bits(set);
  let type = bits.read(5);
  const [rate, channels] = [readRate(bits), bits.read(4)];
  if (type === 5 || type === 29) {
    readRate(bits);
    type = bits.read(5);
  }
  const isShort = bits.read(1);
  need(!bits.failed && type >= 1 && type <= 4 && channels > 0, "this AAC has no room for a proof");
  return [type, rate, channels, isShort];
}

function splitSigned(frame: Bytes, room: number): codec.Unit[] {
  const reader = new Reader(frame);
  let joined = EMPTY;
  for (let total = HEAD_SIZE; joined.length < total;) {
    need(reader.uint() === ELEMENT);
    const first = reader.uint();
    const piece = reader.take(first === 255 ? first + reader.uint() : first);
    const head = new Reader((joined = concat([joined, piece])));
    need(head.uint(4) === codec.MAGIC);
    total = HEAD_SIZE + head.uint(2);
    need(joined.length === total || (piece.length === MAX_ELEMENT && joined.length < total));
  }
  const proofs = codec.readProofList("aac", joined.subarray(HEAD_SIZE), room);
  need(proofs);
  return [...proofs, codec.soundSlice(reader.rest())];
}

function splitRaw(frame: Bytes, room = codec.MAX_UNITS): codec.Unit[] {
  const units = unlessDamaged(() => splitSigned(frame, room)) ?? [codec.soundSlice(frame)];
  need(codec.findBytes(units, "slice").length > 0, "the AAC frame is empty");
  return units;
}

function splitAdts(input: Bytes): codec.Unit[] {
  const units: codec.Unit[] = [];
  for (const reader = new Reader(input); reader.left > 0;) {
    const bits = new Bits(input, reader.at);
    const [sync, type, rate] = [bits.read(16), 1 + bits.read(2), bits.read(4)];
    const [channels, size, moreBlocks] = [
      bits.read(4) & 7,
      bits.read(17) & 0x1fff,
      bits.read(13) & 3,
    ];
    need((sync & 0xfff6) === 0xfff0 && moreBlocks === 0 && rate !== EXPLICIT_RATE && channels > 0);
    need(units.length < codec.MAX_UNITS);
    const frame = new Reader(reader.take(size), sync & 1 ? 7 : 9).rest();
    units.push(
      codec.soundSet(concat([bigEndian(2, (type << 11) | (rate << 7) | (channels << 3))])),
    );
    units.push(...splitRaw(frame, codec.MAX_UNITS - units.length));
  }
  return units;
}

function readSetup(set: Bytes): codec.Unit[] {
  readCore(set);
  return [codec.soundSet(set)];
}

export const aac: codec.Codec = {
  name: "aac",
  configure: (config) => ({
    units: config.length > 0 ? readSetup(config) : [],
    split: config.length > 0 ? splitRaw : splitAdts,
    join: (units) => codec.findBytes(units, "slice").slice(),
  }),
  readSetup,
  setsAgree: (a, b) => readCore(a).join() === readCore(b).join(),
  describe(setup) {
    const description = codec.findBytes(setup, "set").slice();
    const [type, rate, channels] = readCore(description);
    const sampleRate = RATES[rate] ?? rate - EXPLICIT_RATE;
    const numberOfChannels = channels === 7 ? 8 : channels;
    return { codec: `mp4a.40.${type}`, sampleRate, numberOfChannels, description };
  },
};
