// SPDX-License-Identifier: LGPL-2.1-or-later
// H.265's base layer, and its configuration record of ISO/IEC 14496-15.
import { type Bytes, Reader } from "../bytes.js";
import { Bits } from "./bits.js";
import type { Codec, Framing, Unit } from "./codec.js";
import * as nal from "./nal.js";

function readSequenceStart(bits: Bits): { vps: number; codec: string; id: number } {
  const [vps, topSubLayer] = [bits.read(4), bits.read(3)];
  bits.read(1 + 2);
  const [tier, profile] = [bits.flag() ? "H" : "L", bits.read(5)];
  let compatible = 0;
  for (let i = 0; i < 32; i++) compatible += bits.read(1) * 2 ** i;
  const constraints = Array.from({ length: 6 }, () => bits.read(8).toString(16)).join(".");
  const codec = `hev1.${profile}.${compatible.toString(16)}.${tier}${bits.read(8)}.${constraints}`;

  let skipped = 0;
  for (let i = 0; i < 8 && topSubLayer > 0; i++) {
    const present = bits.read(2);
    if (i < topSubLayer) skipped += (present & 2 ? 88 : 0) + (present & 1 ? 8 : 0);
  }
  bits.read(skipped);
  return { vps, codec, id: bits.unsigned(15) };
}

function classify(unit: Unit, bits: Bits): boolean {
  const [type, layer, subLayer] = [bits.read(6), bits.read(6), bits.read(3)];
  if (type < 32 || type === 40 || (type > 44 && type < 48) || type > 55) unit.role = "suffix";
  if (layer > 0 || subLayer === 0) return false;

  if (type < 32) {
    unit.role = "slice";
    unit.startsPicture = bits.flag();
    bits.read(type >= 16 && type <= 23 ? 1 : 0);
    unit.needs = nal.SLOT_PPS + bits.unsigned(63);
  } else if (type === 32) {
    unit.role = "set";
    unit.slot = bits.read(4);
  } else if (type === 33) {
    const { vps, id } = readSequenceStart(bits);
    unit.role = "set";
    unit.slot = nal.SLOT_SPS + id;
    unit.needs = vps;
  } else if (type === 34) {
    unit.role = "set";
    unit.slot = nal.SLOT_PPS + bits.unsigned(63);
    unit.needs = nal.SLOT_SPS + bits.unsigned(15);
  } else if (type === 35) unit.role = "delimiter";
  else if (type === 36 || type === 37) unit.role = "end";
  else if (type === 38) unit.role = "filler";
  return type === 39 || type === 40;
}

const syntax: nal.NalSyntax = { name: "h265", headerSize: 2, classify };

function configure(config: Bytes): Framing {
  // Early muxers wrote version 0.
  if (config.length < 3 || new Reader(config).uint(3) <= 1)
    return nal.nalFraming(syntax, 0, nal.splitNals(syntax, 0, config));
  const reader = new Reader(config, 21);
  const lengthSize = 1 + (reader.uint() & 3);
  const units: Unit[] = [];
  for (let arrays = reader.uint(); arrays > 0; arrays--)
    for (let n = reader.uint(3) & 0xffff; n > 0; n--) nal.addSizedNal(syntax, reader, 2, units);
  return nal.nalFraming(syntax, lengthSize, units);
}

function describe(setup: Unit[]): VideoDecoderConfig | undefined {
  const sps = nal.findSps(setup);
  if (!sps) return undefined;
  const bits = new Bits(sps, 2, true);
  const { codec } = readSequenceStart(bits);
  const chroma = bits.unsigned(3);
  bits.read(chroma === 3 ? 1 : 0);

  let [codedWidth, codedHeight] = [bits.unsigned(0xffff), bits.unsigned(0xffff)];
  if (bits.flag()) {
    codedWidth = nal.crop(bits, codedWidth, chroma === 1 || chroma === 2 ? 2 : 1);
    codedHeight = nal.crop(bits, codedHeight, chroma === 1 ? 2 : 1);
  }
  return bits.failed ? undefined : { codec, codedWidth, codedHeight };
}

export const h265: Codec = {
  name: "h265",
  hasNalUnits: true,
  configure,
  readSetup: (setup) => nal.readNalSetup(syntax, setup),
  describe,
};
