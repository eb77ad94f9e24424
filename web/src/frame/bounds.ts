// SPDX-License-Identifier: LGPL-2.1-or-later
// Finds where frames begin and end, whatever the inputs were.
import { type Bytes, unlessDamaged } from "../bytes.js";
import { type Framing, isSigned, MAX_UNITS, type Unit } from "../codec/codec.js";

const MAX_FRAME_SIZE = 64 * 2 ** 20;

export interface AccessUnit {
  units: Unit[];
  /** The number of units if it has no slice. */
  firstSlice: number;
  isDamaged: boolean;
  /** The input that had its first slice, and the frames with a slice in that input. */
  input: number;
  sharing: number;
  /** Other inputs brought some of it too. */
  isSplit: boolean;
}

/** A frame that has a slice. */
interface Open {
  firstSlice: number;
  /** Where it would end now. */
  end: number;
  /** Its signed units from the first slice on, and how many its proof announces, or 0. */
  after: number;
  expected: number;
  sharing: number;
}

export function splitInput(framing: Framing, input: Bytes): Unit[] {
  const fits = input.length > 0 && input.length <= MAX_FRAME_SIZE;
  return (fits ? unlessDamaged(() => framing.split(input)) : undefined) ?? [];
}

export class Bounds {
  #inputs = 0;
  #units: Unit[] = [];
  #size = 0;
  #open: Open | undefined;
  #frames: AccessUnit[] = [];

  /** Returns the frames that end. One without a proof ends with its input. */
  add(framing: Framing, bytes: Bytes): AccessUnit[] {
    const input = this.#inputs++;
    const units = splitInput(framing, bytes);
    if (units.length === 0) {
      this.#endFrame();
      this.#units.push({ role: "damaged", bytes, input });
      this.#cut(this.#units.length, true);
      return this.#frames.splice(0);
    }

    for (const unit of units) this.#addUnit({ ...unit, input });
    this.#countFrames(input);
    this.#size += bytes.length;
    if (this.#open && this.#open.after >= this.#open.expected) this.#endFrame();
    if (this.#size > MAX_FRAME_SIZE || this.#units.length > MAX_UNITS)
      this.#cut(this.#units.length, true);
    return this.#frames.splice(0);
  }

  end(): AccessUnit[] {
    this.#endFrame();
    if (this.#units.some(({ role }) => role === "prefix" || role === "suffix"))
      this.#cut(this.#units.length, true);
    [this.#units, this.#size] = [[], 0];
    return this.#frames.splice(0);
  }

  #cut(end: number, isDamaged: boolean): void {
    const units = this.#units.splice(0, end);
    const { firstSlice = end, sharing = 0 } = this.#open ?? {};
    const input = units[Math.min(firstSlice, end - 1)]?.input ?? 0;
    const isSplit = units.some((u) => isSigned(u) && u.role !== "end" && u.input !== input);
    this.#frames.push({ units, firstSlice, isDamaged, input, sharing, isSplit });
    [this.#open, this.#size] = [undefined, 0];
  }

  #endFrame(): void {
    if (this.#open) this.#cut(this.#open.end, false);
  }

  /** A set or an SEI after a slice is the next frame's, unless more of this one follows it. */
  #addUnit(unit: Unit): void {
    const { role } = unit;
    if (unit.startsPicture || role === "proof" || role === "delimiter" || role === "end")
      this.#endFrame();

    const place = this.#units.length;
    if (role === "slice" && !this.#open) {
      const expected = this.#units.findLast((u) => u.description)?.description?.after ?? 0;
      this.#open = { firstSlice: place, end: place, after: 0, expected, sharing: 0 };
    }
    this.#units.push(unit);

    const open = this.#open;
    if (
      open &&
      (role === "slice" || role === "suffix" || (role === "filler" && open.end === place))
    ) {
      open.after += this.#units.slice(open.end).filter(isSigned).length;
      open.end = place + 1;
    }
  }

  #countFrames(input: number): void {
    const begun = this.#open && this.#units[this.#open.firstSlice]?.input === input && this.#open;
    const ended = this.#frames.filter(({ units }) => units.at(-1)?.input === input);
    const sharing = ended.length + (begun ? 1 : 0);
    for (const frame of this.#frames) if (frame.input === input) frame.sharing = sharing;
    if (begun) begun.sharing = sharing;
  }
}
