// SPDX-License-Identifier: LGPL-2.1-or-later
// Which numbers of one run are in the file.
import type { Spot } from "./findings.js";

/** Frames that are present, with consecutive numbers. */
export interface Stretch {
  first: number;
  last: number;
  firstSpot: Spot;
  lastSpot: Spot;
}

/** Numbers in one word of `seen`. */
const WORD = 30;

export class Ledger {
  highest = 0;
  /** The earliest and the latest signed time. */
  from = Infinity;
  until = 0;
  isWholeFile = false;
  hasStart = false;
  hasLast = false;
  readonly #seen = new Map<number, number>();
  readonly #byLast = new Map<number, Stretch>();

  /** False if the number is there already. */
  enter(number: number, spot: Spot): boolean {
    const [word, bit] = [Math.floor(number / WORD), 1 << (number % WORD)];
    const bits = this.#seen.get(word) ?? 0;
    if (bits & bit) return false;
    this.#seen.set(word, bits | bit);

    const { first = number, firstSpot = spot } = this.#byLast.get(number - 1) ?? {};
    this.#byLast.delete(number - 1);
    this.#byLast.set(number, { first, firstSpot, last: number, lastSpot: spot });
    this.highest = Math.max(this.highest, number);
    return true;
  }

  get stretches(): Stretch[] {
    return [...this.#byLast.values()].sort((a, b) => a.first - b.first);
  }
}
