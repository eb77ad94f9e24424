// SPDX-License-Identifier: LGPL-2.1-or-later
// What a decoder has been given, and so which frames it will get right.
import { Recent } from "../recent.js";
import type { Description } from "./description.js";

/** A reference frame that the decoder got, with all that it needed. */
interface Mark {
  run: string;
  number: number;
  key: string;
}

/** Any trusted key could claim a run, so a frame names its reference's key too. */
function isOfRun(mark: Mark, frame: Description, key: string): boolean {
  return mark.run === frame.run && mark.key === (frame.previousKey ?? key);
}

export class Chain {
  hasFed = false;
  /** The decoder has had something that even an IDR does not undo. */
  isSpoilt = false;
  /** The latest, and the latest that is not leading. */
  #latest: Mark | undefined;
  #trailing: Mark | undefined;
  /** The chain reaches back past the latest start. */
  #hasPast = false;
  /** The decoder may have failed at the latest start, and so needs another. */
  #isDoubtful = false;
  #lastFed = 0;

  /** `numbers` has the number after each run's highest. */
  constructor(private readonly numbers = new Recent<string, number>(16)) {}

  /** The number after the run's highest, or 0 if no authentic frame of it is remembered. */
  next(run: string): number {
    return this.numbers.get(run) ?? 0;
  }

  note({ run, number }: Description): void {
    this.numbers.set(run, Math.max(this.next(run), number + 1));
  }

  /** Whether the decoder has all that an authentic frame needs. */
  reaches(frame: Description, key: string): boolean {
    const mark = frame.isLeading ? this.#latest : this.#trailing;
    const namesMark =
      mark !== undefined &&
      isOfRun(mark, frame, key) &&
      frame.back > 0 &&
      mark.number === frame.number - frame.back &&
      frame.number > this.#lastFed;
    return frame.start === "idr" || (namesMark && (this.#hasPast || !frame.isLeading));
  }

  /** The decoder gets an authentic frame. Returns whether that is intact. */
  feed(frame: Description, key: string, isLinked: boolean, mayFailToBegin: boolean): boolean {
    if (frame.start) {
      const isReached = this.reaches(frame, key);
      this.#hasPast = isReached && (!this.#isDoubtful || frame.start === "idr");
      this.#isDoubtful = !isReached && mayFailToBegin;
    }
    if (!isLinked) {
      const isSkipped = frame.isLeading && frame.number > this.#lastFed;
      this.#latest = undefined;
      if (this.#trailing && !(isSkipped && isOfRun(this.#trailing, frame, key)))
        this.#trailing = undefined;
    } else if (frame.isReference) {
      this.#latest = { run: frame.run, number: frame.number, key };
      if (!frame.isLeading) this.#trailing = this.#latest;
    }
    this.hasFed = true;
    this.#lastFed = frame.number;
    return (
      isLinked && !this.isSpoilt && !this.#isDoubtful && (this.#hasPast || !frame.isRecovering)
    );
  }

  /** The decoder gets anything else. */
  break(): void {
    this.#latest = this.#trailing = undefined;
    this.hasFed = true;
  }
}
