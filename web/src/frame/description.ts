// SPDX-License-Identifier: LGPL-2.1-or-later
// What a frame's proof says about it. docs/wire-format.md defines each member.
import { type Bytes, EMPTY, hex, need, Reader, unlessDamaged } from "../bytes.js";
import { type Proof, readFields, readProof } from "../proof/proof.js";

/** In the order of their numbers, from 1. */
export const CODEC_NAMES = ["h264", "h265", "vp8", "opus", "aac"] as const;
export type CodecName = (typeof CODEC_NAMES)[number];

const STARTS = [undefined, "idr", "open", "gradual"] as const;
const FORM_FRAME = 8;
const FIELD_RECORDING = 1;
const FIELD_PREVIOUS_KEY = 2;

/** Ties the tracks of a signed file together. */
export interface Recording {
  id: string;
  track: number;
  tracks: number;
}

export interface Description {
  start: (typeof STARTS)[number];
  isReference: boolean;
  isLeading: boolean;
  isRecovering: boolean;
  isLast: boolean;
  isField: boolean;
  run: string;
  number: number;
  back: number;
  time: number;
  before: number;
  after: number;
  setup: Bytes;
  recording: Recording | undefined;
  previousKey: string | undefined;
  /** All of the above, as it came. */
  bytes: Bytes;
  proof: Proof;
}

export function isSound(codec: CodecName): boolean {
  return codec === "opus" || codec === "aac";
}

function readSized(reader: Reader): Bytes {
  const size = reader.varint();
  need(size > 0 && size <= 32768);
  return reader.take(size);
}

function readRecording(value: Bytes): Recording {
  const reader = new Reader(value);
  const recording = { id: hex(reader.take(8)), track: reader.uint(), tracks: reader.uint() };
  need(reader.left === 0 && recording.track < recording.tracks);
  return recording;
}

function read(codec: CodecName, bytes: Bytes): Description {
  const reader = new Reader(bytes);
  const [first, traits, run] = [reader.uint(), reader.uint(), hex(reader.take(8))];
  const [number, back, offset] = [reader.varint(), reader.varint(), reader.varint()];
  const [before, after] = [reader.varint(), reader.varint()];
  const setup = traits & 0x40 ? readSized(reader) : EMPTY;
  const fields =
    traits & 0x80
      ? readFields(readSized(reader), [FIELD_RECORDING, FIELD_PREVIOUS_KEY])
      : undefined;
  const recording = fields?.get(FIELD_RECORDING);
  const previousKey = fields?.get(FIELD_PREVIOUS_KEY);
  const own = bytes.subarray(0, reader.at);
  const proof = readProof(reader.rest());
  const time = proof.time + (offset % 2 ? -(offset + 1) / 2 : offset / 2);
  const start = STARTS[first & 0x0f];
  const isLeading = (traits & 0x02) !== 0;

  need(CODEC_NAMES[(first >> 4) - 1] === codec && (first & 0x0f) < STARTS.length);
  need(!(traits & 0x20) && !(start && isLeading) && (start === "open" || !isSound(codec)));
  need(proof.form === FORM_FRAME && back <= number && time >= 0 && time < 2 ** 48);
  need(!previousKey || previousKey.length === 32);
  return {
    ...{ start, run, number, back, time, before, after, setup, proof, isLeading },
    isReference: (traits & 0x01) !== 0,
    isRecovering: (traits & 0x04) !== 0,
    isLast: (traits & 0x08) !== 0,
    isField: (traits & 0x10) !== 0,
    recording: recording && readRecording(recording),
    previousKey: previousKey && hex(previousKey),
    bytes: own,
  };
}

/** Gives nothing unless the bytes are a well-formed frame proof for this codec. */
export function readFrameProof(codec: CodecName, bytes: Bytes): Description | undefined {
  return unlessDamaged(() => read(codec, bytes));
}
