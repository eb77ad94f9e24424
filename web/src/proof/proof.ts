// SPDX-License-Identifier: LGPL-2.1-or-later
// Reads a tree's or a star's proof, as docs/wire-format.md defines it.
import { type Bytes, EMPTY, hex, need, Reader } from "../bytes.js";

export const PIECE_SIZE = 41;
const MAX_BLOCK_SIZE = 1024;
const HAS_FIELDS = 0x80;
const WIDE_HASHES = 0x40;
const HAS_PIECES = 0x20;
const MUST_UNDERSTAND = 0x80;
const FIELD_DEGREE = 0x81;
const FIELD_MUTABLE = 0x82;

/** The others of one level's group: those on the left of a leaf's ancestor, and on its right. */
interface Step {
  position: number;
  left: Bytes;
  right: Bytes;
}

export interface Proof {
  blockHeader: Bytes;
  keyHint: string;
  instance: number;
  counter: number;
  form: number;
  count: number;
  index: number;
  time: number;
  hashSize: number;
  /** With their count in front, or empty. */
  pieces: Bytes;
  path: Step[];
  signature: Bytes;
}

/** Leaves out the fields that may be skipped, unless they are `known`. */
export function readFields(bytes: Bytes, known: number[]): Map<number, Bytes> {
  const reader = new Reader(bytes);
  const fields = new Map<number, Bytes>();
  let last = -1;
  do {
    const type = reader.uint();
    const value = reader.take(reader.uint());
    need(type > last && (type < MUST_UNDERSTAND || known.includes(type)));
    if (known.includes(type)) fields.set(type, value);
    last = type;
  } while (reader.left > 0);
  return fields;
}

function readDegree(reader: Reader, isStar: boolean, hasFields: boolean): number {
  const fields = hasFields
    ? readFields(reader.take(reader.uint()), [FIELD_DEGREE, FIELD_MUTABLE])
    : undefined;
  const ids = fields?.get(FIELD_MUTABLE);
  need(
    !ids || (ids.length > 0 && ids.length <= 16 && ids.every((id, i) => id > (ids[i - 1] ?? 0))),
  );

  const field = fields?.get(FIELD_DEGREE);
  if (!field) return isStar ? MAX_BLOCK_SIZE : 2;
  const degree = new Reader(field).uint(2);
  need(!isStar && field.length === 2 && degree >= 3 && degree <= MAX_BLOCK_SIZE);
  return degree;
}

export function readProof(bytes: Bytes): Proof {
  const reader = new Reader(bytes);
  const mode = reader.uint();
  const flags = reader.uint();
  const keyHint = hex(reader.take(4));
  const instance = reader.uint(4);
  const counter = reader.uint(4);
  const place = reader.uint(3);
  const [form, count, index] = [place >> 20, ((place >> 10) & 0x3ff) + 1, place & 0x3ff];
  const time = reader.uint(6);
  reader.take(16 + 2); // The nonce and the preview only count as part of the header.
  need((mode === 0x11 || mode === 0x12) && (flags & 0x1f) === 0);
  need(index < count && bytes.length <= 0xffff);
  const degree = readDegree(reader, mode === 0x12, (flags & HAS_FIELDS) !== 0);

  const blockHeader = bytes.slice(0, reader.at);
  blockHeader[1] = flags & ~HAS_PIECES;
  blockHeader.set([(place >> 16) & 0x0f, (place >> 8) & 0xfc, 0], 14);

  const pieces = flags & HAS_PIECES ? reader.take(1 + PIECE_SIZE * (bytes[reader.at] ?? 0)) : EMPTY;
  need(pieces.length !== 1);

  const hashSize = flags & WIDE_HASHES ? 32 : 16;
  const path: Step[] = [];
  for (let width = count, position = index; width > 1; width = Math.ceil(width / degree)) {
    const first = position - (position % degree);
    const left = reader.take((position - first) * hashSize);
    const right = reader.take((Math.min(first + degree, width) - position - 1) * hashSize);
    position = first / degree;
    path.push({ position, left, right });
  }
  const header = { blockHeader, keyHint, instance, counter, form, count, index, time, hashSize };
  return { ...header, pieces, path, signature: reader.rest() };
}
