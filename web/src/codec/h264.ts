// SPDX-License-Identifier: LGPL-2.1-or-later
// H.264, and its configuration record of ISO/IEC 14496-15.
import { type Bytes, hex, Reader } from "../bytes.js";
import { Bits } from "./bits.js";
import type { Codec, Framing, Unit } from "./codec.js";
import * as nal from "./nal.js";

const PROFILES_WITH_FORMAT = [44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244];

function classify(unit: Unit, bits: Bits): boolean {
  const type = bits.read(7) & 0x1f;
  if (type === 1 || type === 2 || type === 5) {
    unit.role = "slice";
    unit.startsPicture = bits.unsigned() === 0;
    bits.unsigned(9);
    unit.needs = nal.SLOT_PPS + bits.unsigned(255);
  } else if (type === 7) {
    unit.role = "set";
    bits.read(24);
    unit.slot = nal.SLOT_SPS + bits.unsigned(31);
  } else if (type === 8) {
    unit.role = "set";
    unit.slot = nal.SLOT_PPS + bits.unsigned(255);
    unit.needs = nal.SLOT_SPS + bits.unsigned(31);
  } else if (type === 9) unit.role = "delimiter";
  else if (type === 10 || type === 11) unit.role = "end";
  else if (type === 12) unit.role = "filler";
  else if (type === 14) unit.clings = true;
  else if (type < 6 || type > 18) unit.role = "suffix";
  return type === 6;
}

const syntax: nal.NalSyntax = { name: "h264", headerSize: 1, classify };

function configure(config: Bytes): Framing {
  if (config[0] !== 1) return nal.nalFraming(syntax, 0, nal.splitNals(syntax, 0, config));
  const reader = new Reader(config, 4);
  const lengthSize = 1 + (reader.uint() & 3);
  const units: Unit[] = [];
  for (const mask of [0x1f, 0xff])
    for (let n = reader.uint() & mask; n > 0; n--) nal.addSizedNal(syntax, reader, 2, units);
  return nal.nalFraming(syntax, lengthSize, units);
}

/** Returns chroma_format_idc. */
function readFormat(bits: Bits): number {
  const profile = bits.read(24) >> 16;
  bits.unsigned(31);
  if (!PROFILES_WITH_FORMAT.includes(profile)) return 1;

  const chroma = bits.unsigned(3);
  bits.read(chroma === 3 ? 1 : 0);
  bits.unsigned(6);
  bits.unsigned(6);
  bits.flag();
  const scalingLists = bits.flag() ? (chroma === 3 ? 12 : 8) : 0;
  for (let list = 0; list < scalingLists; list++)
    for (let i = 0, scale = bits.flag() ? 8 : 0; i < (list < 6 ? 16 : 64) && scale !== 0; i++)
      scale = (scale + bits.signed()) & 0xff;
  return chroma;
}

function skipOrder(bits: Bits): void {
  bits.unsigned(12);
  const type = bits.unsigned(2);
  if (type === 0) bits.unsigned(12);
  if (type !== 1) return;
  bits.flag();
  bits.signed();
  bits.signed();
  for (let n = bits.unsigned(255); n > 0; n--) bits.signed();
}

function describe(setup: Unit[]): VideoDecoderConfig | undefined {
  const sps = nal.findSps(setup);
  if (!sps) return undefined;
  const bits = new Bits(sps, 1, true);
  const chroma = readFormat(bits);
  skipOrder(bits);
  bits.unsigned(16);
  bits.flag();

  let codedWidth = 16 * (1 + bits.unsigned(4095));
  let codedHeight = 16 * (1 + bits.unsigned(4095));
  const fields = bits.flag() ? 1 : 2;
  codedHeight *= fields;
  bits.read(fields);
  if (bits.flag()) {
    codedWidth = nal.crop(bits, codedWidth, chroma === 1 || chroma === 2 ? 2 : 1);
    codedHeight = nal.crop(bits, codedHeight, (chroma === 1 ? 2 : 1) * fields);
  }
  const codec = `avc1.${hex(sps.subarray(1, 4))}`;
  return bits.failed ? undefined : { codec, codedWidth, codedHeight };
}

export const h264: Codec = {
  name: "h264",
  hasNalUnits: true,
  configure,
  readSetup: (setup) => nal.readNalSetup(syntax, setup),
  describe,
};
