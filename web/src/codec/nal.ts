// SPDX-License-Identifier: LGPL-2.1-or-later
// What H.264 and H.265 share: NAL units, and the SEI messages in them.
import { type Bytes, concat, equal, hex, need, Reader, unlessDamaged } from "../bytes.js";
import { type CodecName, readFrameProof } from "../frame/description.js";
import { Bits } from "./bits.js";
import { type Framing, MAX_CONFIG_SEI, MAX_UNITS, type Unit } from "./codec.js";

export const SLOT_SPS = 16;
export const SLOT_PPS = 48;
const UUID = "f105519c66724d61a5e370726f6f6631";
const UUID_SIZE = 16;
const STOP_BIT = 0x80;
const SEI_FILLER = 3;
const SEI_USER_DATA = 5;
/** Timing, registered data such as captions, recovery points, active sets and picture hashes. */
const FLEETING_SEI = [0, 1, 4, 6, 129, 132];
/** The first build of x264 for which ffmpeg has no workarounds. */
const SOUND_X264 = 151;

export interface NalSyntax {
  name: CodecName;
  headerSize: number;
  /** Gives the unit its role, from the bits after the forbidden one. Returns whether it is SEI. */
  classify(unit: Unit, bits: Bits): boolean;
}

function findStartCode(data: Bytes, from: number): number {
  for (let one = data.indexOf(1, from + 2); one >= 0; one = data.indexOf(1, one + 3))
    if (data[one - 1] === 0 && data[one - 2] === 0) return one - 2;
  return data.length;
}

function isAll(bytes: Bytes, value: number): boolean {
  return bytes.every((byte) => byte === value);
}

function unescape(nal: Bytes): Bytes {
  const plain = new Uint8Array(nal.length);
  let [size, zeros] = [0, 0];
  for (const byte of nal) {
    need(zeros !== 2 || byte >= 3);
    if (zeros < 2 || byte !== 3) plain[size++] = byte;
    zeros = byte === 0 ? zeros + 1 : 0;
  }
  return plain.subarray(0, size);
}

function escape(plain: Bytes): Bytes {
  const nal = new Uint8Array(Math.ceil(plain.length * 1.5) + 1);
  let [size, zeros] = [0, 0];
  for (const byte of plain) {
    if (zeros === 2 && byte <= 3) [nal[size++], zeros] = [3, 0];
    nal[size++] = byte;
    zeros = byte === 0 ? zeros + 1 : 0;
  }
  nal[size++] = STOP_BIT;
  return nal.subarray(0, size);
}

function readSeiNumber(reader: Reader): number {
  for (let number = 0; ;) {
    const byte = reader.uint();
    number += byte;
    if (byte !== 0xff) return number;
  }
}

function readMessages(syntax: NalSyntax, sei: Unit, room: number): Unit[] {
  const plain = unescape(sei.bytes);
  need(plain.at(-1) === STOP_BIT);
  const reader = new Reader(plain.subarray(0, -1));
  const header = reader.take(syntax.headerSize);
  const units: Unit[] = [];
  do {
    const start = reader.at;
    const type = readSeiNumber(reader);
    const payload = reader.take(readSeiNumber(reader));
    const bytes = concat([header, plain.subarray(start, reader.at)]);
    const description =
      sei.role === "prefix" &&
      type === SEI_USER_DATA &&
      hex(payload.subarray(0, UUID_SIZE)) === UUID &&
      readFrameProof(syntax.name, payload.subarray(UUID_SIZE));
    const role = type === SEI_FILLER && isAll(payload, 0xff) ? "filler" : sei.role;
    need(units.length < room);
    units.push(
      description
        ? { role: "proof", bytes, description }
        : { role, bytes, message: { type, payload } },
    );
  } while (reader.left > 0);
  return units;
}

/** What goes unsigned must hold nothing else. */
function hasExtraBytes({ role }: Unit, body: Bytes): boolean {
  if (role === "filler") return body.at(-1) !== STOP_BIT || !isAll(body.subarray(0, -1), 0xff);
  return role === "delimiter" ? body.length !== 1 : role === "end" && body.length > 0;
}

function addNal(syntax: NalSyntax, padded: Bytes, units: Unit[]): void {
  const bytes = padded.subarray(0, padded.findLastIndex((byte) => byte !== 0) + 1);
  if (bytes.length === 0) return;
  need(units.length < MAX_UNITS, `it has more than ${MAX_UNITS} NAL units`);

  let unit: Unit = { role: "prefix", bytes };
  const bits = new Bits(bytes, 0, true);
  if (bytes.length >= syntax.headerSize && !bits.flag() && syntax.classify(unit, bits)) {
    const messages = unlessDamaged(() => readMessages(syntax, unit, MAX_UNITS - units.length));
    if (messages) return void units.push(...messages);
    unit.isBadSei = true;
  }
  if (bits.failed && unit.role === "slice") unit.needs = undefined;
  else if (bits.failed || hasExtraBytes(unit, bytes.subarray(syntax.headerSize)))
    unit = { role: "prefix", bytes };
  units.push(unit);
}

export function addSizedNal(
  syntax: NalSyntax,
  reader: Reader,
  lengthSize: number,
  units: Unit[],
): void {
  const nal = reader.take(reader.uint(lengthSize));
  need(findStartCode(nal, 0) === nal.length, "a NAL unit hides a start code");
  need(!isAll(nal, 0), "a NAL unit is empty");
  addNal(syntax, nal, units);
}

/** A `lengthSize` of 0 stands for start codes. */
export function splitNals(syntax: NalSyntax, lengthSize: number, input: Bytes): Unit[] {
  const units: Unit[] = [];
  if (lengthSize > 0) {
    for (const reader = new Reader(input); reader.left > 0;)
      addSizedNal(syntax, reader, lengthSize, units);
    return units;
  }
  let at = findStartCode(input, 0);
  need(isAll(input.subarray(0, at), 0), "it does not begin with a start code");
  while (at < input.length)
    addNal(syntax, input.subarray(at + 3, (at = findStartCode(input, at + 3))), units);
  return units;
}

export function nalFraming(syntax: NalSyntax, lengthSize: number, configUnits: Unit[]): Framing {
  return {
    units: configUnits,
    split: (input) => splitNals(syntax, lengthSize, input),
    join: (units) =>
      concat(
        units.flatMap(({ bytes, message }) => [[0, 0, 0, 1], message ? escape(bytes) : bytes]),
      ),
  };
}

export function readNalSetup(syntax: NalSyntax, setup: Bytes): Unit[] {
  const units = splitNals(syntax, 2, setup);
  const others = units.slice(units.filter(({ role }) => role === "set").length);
  need(others.length <= MAX_CONFIG_SEI && others.every(({ role }) => role === "prefix"));
  return units;
}

export function setupHasSei(setup: Unit[], unit: Unit): boolean {
  return (
    unit.role === "prefix" &&
    setup
      .slice(-MAX_CONFIG_SEI)
      .some(
        (sei) =>
          sei.role === "prefix" && !sei.message === !unit.message && equal(sei.bytes, unit.bytes),
      )
  );
}

export function findSps(setup: Unit[]): Bytes | undefined {
  return setup.findLast(({ slot = 0 }) => slot >= SLOT_SPS && slot < SLOT_PPS)?.bytes;
}

/** What remains of a side once a pair of cropping offsets is taken off it. */
export function crop(bits: Bits, side: number, step: number): number {
  side -= step * bits.unsigned(side / step);
  return side - step * bits.unsigned(side / step);
}

/** Whether the unit can change how a decoder treats the frames after a later IDR. */
export function mayLast({ role, message, isBadSei }: Unit): boolean {
  if (role === "damaged" || isBadSei) return true;
  if (!message || role === "filler") return false;
  if (message.type !== SEI_USER_DATA) return !FLEETING_SEI.includes(message.type);
  const text = String.fromCharCode(...message.payload.subarray(UUID_SIZE, UUID_SIZE + 16));
  const build = Number(/^x264 - core (\d{3})(?!\d)/.exec(text)?.[1] ?? 0);
  return text.startsWith("x264") && build < SOUND_X264;
}
