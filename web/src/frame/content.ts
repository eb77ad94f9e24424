// SPDX-License-Identifier: LGPL-2.1-or-later
// What a frame's proofs cover, and what of it a decoder gets.
import { bigEndian } from "../bytes.js";
import { isSigned, type Unit } from "../codec/codec.js";
import { setupHasSei } from "../codec/nal.js";
import type { AccessUnit } from "./bounds.js";
import type { Description } from "./description.js";

export const MAX_PROOFS = 4;

/** A description, with its setup read. */
export interface Claim {
  description: Description;
  setup: Unit[];
}

/** Whether a unit ahead of the first slice is in the content. */
export function covers({ description, setup }: Claim, unit: Unit): boolean {
  if (unit.role === "end") return description.start !== "idr";
  return isSigned(unit) && !setupHasSei(setup, unit);
}

/** Loss can leave the SEI of a frame whose slices are gone. */
export function dropLeftovers(frame: AccessUnit, last: Claim, followsLoss: boolean): AccessUnit {
  const { run, number, before } = last.description;
  let [proofs, covered] = [0, 0];
  const isLeftover = (unit: Unit): boolean =>
    unit.description
      ? (unit.description.run === run && unit.description.number !== number) ||
        (++proofs > MAX_PROOFS && followsLoss)
      : covers(last, unit) && ++covered > before && followsLoss;

  const ahead = frame.units.slice(0, frame.firstSlice).reverse();
  const kept = ahead.filter((unit) => !isLeftover(unit)).reverse();
  return {
    ...frame,
    units: kept.concat(frame.units.slice(frame.firstSlice)),
    firstSlice: kept.length,
  };
}

function listSigned(frame: AccessUnit, claim: Claim): Unit[] {
  return frame.units.filter((unit, i) =>
    i < frame.firstSlice ? covers(claim, unit) : isSigned(unit),
  );
}

export function getContent(frame: AccessUnit, claim: Claim): ArrayLike<number>[] {
  return listSigned(frame, claim).flatMap(({ message, bytes }) => [
    [message ? 1 : 0, ...bigEndian(4, bytes.length)],
    bytes,
  ]);
}

/** The content and the setup, in an order that decoders take. */
export function listForDecoder(frame: AccessUnit, claim: Claim): Unit[] {
  const units = listSigned(frame, claim);
  const firstSlice = units.findIndex(({ role }) => role === "slice");
  const place = firstSlice - (units[firstSlice - 1]?.clings ? 1 : 0);
  const ahead = units.slice(0, place);
  return [
    ahead.filter(({ role }) => role === "end"),
    claim.setup.filter(({ role }) => role === "set"),
    ahead.filter(({ role }) => role !== "end"),
    claim.setup.filter(({ role }) => role !== "set"),
    units.slice(place),
  ].flat();
}
