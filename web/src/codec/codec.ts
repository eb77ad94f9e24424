// SPDX-License-Identifier: LGPL-2.1-or-later
// A codec takes its inputs apart into units, and puts a frame together for a decoder.
import { type Bytes, need, Reader, unlessDamaged } from "../bytes.js";
import { type CodecName, type Description, readFrameProof } from "../frame/description.js";

export const MAX_UNITS = 4096;
export const MAX_CONFIG_SEI = 16;
export const MAGIC = 0xf105519c;

export interface Unit {
  role:
    "slice" | "suffix" | "prefix" | "end" | "set" | "proof" | "delimiter" | "filler" | "damaged";
  bytes: Bytes;
  /** A set's place among all sets, and that of the set which a slice or a set refers to. */
  slot?: number;
  needs?: number | undefined;
  startsPicture?: boolean;
  /** It must stay directly before its slice. */
  clings?: boolean;
  /** An SEI message, whose bytes are a NAL unit's header and the message without escapes. */
  message?: { type: number; payload: Bytes };
  /** An SEI NAL unit that whole messages do not fill. */
  isBadSei?: boolean;
  description?: Description;
  /** The number of the input that brought it. */
  input?: number;
}

export type DecoderConfig = VideoDecoderConfig | AudioDecoderConfig;

/** How a container holds a codec's frames. */
export interface Framing {
  /** Those of the configuration record. */
  units: Unit[];
  split(input: Bytes): Unit[];
  /** Takes signed units and signed sets. H.264 and H.265 get start codes, and AAC is raw. */
  join(units: Unit[]): Bytes;
}

/** Its methods throw Damaged. */
export interface Codec {
  name: CodecName;
  hasNalUnits?: true;
  /** `config` may be empty. */
  configure(config: Bytes): Framing;
  readSetup(setup: Bytes): Unit[];
  /** Whether two sets decode alike. Without this, only equal ones do. */
  setsAgree?(a: Bytes, b: Bytes): boolean;
  /** For WebCodecs, from a start's setup and first slice. */
  describe(setup: Unit[], slice: Bytes): DecoderConfig | undefined;
}

export function isSigned({ role }: Unit): boolean {
  return role === "slice" || role === "suffix" || role === "prefix" || role === "end";
}

export function findBytes(units: Unit[], role: Unit["role"]): Bytes {
  const unit = units.findLast((each) => each.role === role);
  need(unit);
  return unit.bytes;
}

export function soundSet(bytes: Bytes): Unit {
  return { role: "set", bytes, slot: 0 };
}

export function soundSlice(bytes: Bytes): Unit {
  return { role: "slice", bytes, needs: 0, startsPicture: true };
}

/** Codecs without NAL units carry a list of proofs. Gives them all, or nothing. */
export function readProofList(codec: CodecName, list: Bytes, room = MAX_UNITS): Unit[] | undefined {
  return unlessDamaged(() => {
    const reader = new Reader(list);
    const units: Unit[] = [];
    do {
      const bytes = reader.take(reader.varint());
      const description = readFrameProof(codec, bytes);
      need(description && units.length < room);
      units.push({ role: "proof", bytes, description });
    } while (reader.left > 0);
    return units;
  });
}
