// SPDX-License-Identifier: LGPL-2.1-or-later
// Counts what is wrong with one track, and lists it, within bounds.
import { FAILURES, type Finding, type Kind, sumCounts, toSeconds } from "./report.js";

/** Losses have their own share, so that they cannot crowd out failures. */
const MAX_OF_A_SORT = 10_000;
/** How far a finding may step back in time, as pictures do, and still be one. In seconds. */
const NEARBY = 0.5;

/** Where a sample lies: in microseconds, and from 1 in its track. */
export interface Spot {
  time: number;
  duration: number;
  frame: number;
}

export const FILE_START: Spot = { time: 0, duration: 0, frame: 0 };

export function placeOf({ time }: Spot): number {
  return toSeconds(Math.max(time, 0));
}

export class Findings {
  readonly counts = sumCounts([]);
  readonly list: Finding[] = [];
  areOmitted = false;
  readonly #latest = new Map<Kind, Finding>();

  /** `used` is shared by the tracks of a file. */
  constructor(private readonly used: { failures: number; losses: number }) {}

  /** Gives nothing if the list is full. */
  add(kind: Kind, count: number, first: Spot, last = first): Finding | undefined {
    const [start, end] = [
      Math.min(placeOf(first), placeOf(last)),
      Math.max(placeOf(first), placeOf(last)),
    ];
    const latest = kind.startsWith("missing") ? undefined : this.#latest.get(kind);
    this.counts[kind] += count;
    if (latest && first.frame <= latest["last-frame"] + 1 && start >= latest.start - NEARBY) {
      latest.count += count;
      latest.start = Math.min(latest.start, start);
      latest.end = Math.max(latest.end, end);
      latest["last-frame"] = Math.max(latest["last-frame"], last.frame);
      return latest;
    }

    if (
      this.used[FAILURES.some((each) => each === kind) ? "failures" : "losses"]++ >= MAX_OF_A_SORT
    ) {
      this.areOmitted = true;
      return undefined;
    }
    const finding = {
      kind,
      count,
      start,
      end,
      "first-frame": first.frame,
      "last-frame": last.frame,
    };
    this.list.push(finding);
    this.#latest.set(kind, finding);
    return finding;
  }
}
