// SPDX-License-Identifier: LGPL-2.1-or-later
// Opus, whose proofs are the padding of a packet's last stream. RFC 6716 has the packets, and
// RFC 7845 the header. A set is the header from its channel count on, less the input's rate.
import { type Bytes, concat, equal, need, Reader, utf8 } from "../bytes.js";
import * as codec from "./codec.js";

const HEAD_MAGIC = utf8("OpusHead");
const IS_VBR = 0x80;
const IS_PADDED = 0x40;
const EXTENSION = 0xf0;
const SET_GAIN = 3;
const SET_FAMILY = 5;
const SET_SIZE = 6;

function readLength(reader: Reader): number {
  const first = reader.uint();
  return first < 252 ? first : first + 4 * reader.uint();
}

/** `count` is the frame count byte that code 3 would have. */
function readStart(reader: Reader): { toc: number; count: number; padding: number } {
  const toc = reader.uint();
  const count = [1, 2, IS_VBR | 2][toc & 3] ?? reader.uint();
  let padding = 0;
  for (let byte = count & IS_PADDED ? 255 : 0; byte === 255; padding += Math.min(byte, 254))
    byte = reader.uint();
  return { toc, count: count & ~IS_PADDED, padding };
}

function skipSelfDelimited(reader: Reader): void {
  const { count, padding } = readStart(reader);
  let size = count & IS_VBR ? 0 : count * readLength(reader);
  for (let n = count & IS_VBR ? count & ~IS_VBR : 0; n > 0; n--) size += readLength(reader);
  reader.take(size + padding);
}

function split(streams: number, input: Bytes): codec.Unit[] {
  const reader = new Reader(input);
  for (let i = 1; i < streams; i++) skipSelfDelimited(reader);
  const earlier = input.subarray(0, reader.at);
  const { toc, count, padding } = readStart(reader);
  const bare = concat([earlier, [toc | 3, count], reader.take(reader.left - padding)]);
  const hasList = padding > 0 && reader.uint() === EXTENSION;
  const proofs = hasList ? codec.readProofList("opus", reader.rest()) : undefined;
  return [...(proofs ?? []), codec.soundSlice(bare)];
}

function countStreams(set: Bytes): number {
  return set[SET_SIZE] ?? 1;
}

function isValid(set: Bytes): boolean {
  const channels = set[0] ?? 0;
  if (set.length < SET_SIZE || channels === 0) return false;
  return set[SET_FAMILY] === 0
    ? set.length === SET_SIZE && channels <= 2
    : set.length >= SET_SIZE + 2 + channels && countStreams(set) > 0;
}

function readHead(head: Bytes): Bytes {
  if (head.length === 0) return Uint8Array.of(2, 0, 0, 0, 0, 0);
  const set = concat([head.subarray(9, 12), head.subarray(16, head[18] === 0 ? 19 : undefined)]);
  need(equal(head.subarray(0, 8), HEAD_MAGIC) && isValid(set), "its OpusHead is damaged");
  return set;
}

export const opus: codec.Codec = {
  name: "opus",
  configure(config) {
    const set = readHead(config);
    return {
      units: [codec.soundSet(set)],
      split: (input) => split(countStreams(set), input),
      join(units) {
        // Only the signed number of streams finds the last one.
        need(countStreams(codec.findBytes(units, "set")) === countStreams(set));
        return codec.findBytes(units, "slice");
      },
    };
  },
  readSetup(setup) {
    need(isValid(setup));
    return [codec.soundSet(setup)];
  },
  // RTP calls mono stereo, and containers count the pre-skip in their own ways.
  setsAgree: (a, b) =>
    (a[SET_FAMILY] === 0 || a[0] === b[0]) && equal(a.subarray(SET_GAIN), b.subarray(SET_GAIN)),
  describe(setup) {
    const set = codec.findBytes(setup, "set");
    const numberOfChannels = set[0] ?? 0;
    // No pre-skip, so that each frame gives its own sound. The rate is little-endian.
    const head = [
      HEAD_MAGIC,
      [1, numberOfChannels, 0, 0, 0x80, 0xbb, 0, 0],
      set.subarray(SET_GAIN),
    ];
    return { codec: "opus", sampleRate: 48000, numberOfChannels, description: concat(head) };
  },
};
