// SPDX-License-Identifier: LGPL-2.1-or-later
// What one key has had accepted. docs/threat-model.md has the rules.
import type { Proof } from "./proof.js";

const WINDOW_MS = 2000;
const MAX_RUNS = 1024;

interface Block {
  time: number;
  /** Its statement and signature. */
  id: string;
  seen: Set<number>;
}

/** The blocks of one instance. */
interface Run {
  blocks: Map<number, Block>;
  /** Lower counters are forgotten, and so may be blocks up to that time. */
  counterFloor: number;
  timeFloor: number;
  topCounter: number;
  topTime: number;
  latest: number;
}

function isBehindWindow(run: Run, counter: number, time: number): boolean {
  return counter < run.topCounter && Math.abs(run.topTime - time) > WINDOW_MS;
}

export class History {
  readonly #runs = new Map<number, Run>();
  /** The latest time that any forgotten run signed. */
  #forgotten = -1;

  isReplay({ instance, counter, index, time }: Proof): boolean {
    const run = this.#runs.get(instance);
    if (!run) return time <= this.#forgotten;
    return (
      run.blocks.get(counter)?.seen.has(index) === true ||
      counter < run.counterFloor ||
      time <= run.timeFloor ||
      isBehindWindow(run, counter, time)
    );
  }

  /** The id of the block that has verified in this one's place. */
  findBlock({ instance, counter }: Proof): string | undefined {
    return this.#runs.get(instance)?.blocks.get(counter)?.id;
  }

  record({ instance, counter, index, time }: Proof, id: string): void {
    const run = this.#runs.get(instance) ?? this.#addRun(instance);
    run.latest = Math.max(run.latest, time);
    if (counter >= run.topCounter) [run.topCounter, run.topTime] = [counter, time];
    for (const [earlier, block] of run.blocks) {
      if (!isBehindWindow(run, earlier, block.time)) break;
      run.counterFloor = Math.max(run.counterFloor, earlier + 1);
      run.blocks.delete(earlier);
    }
    const block = run.blocks.get(counter) ?? { time, id, seen: new Set() };
    run.blocks.set(counter, block);
    block.seen.add(index);
  }

  #addRun(instance: number): Run {
    const floors = { counterFloor: 0, timeFloor: this.#forgotten };
    const run: Run = { blocks: new Map(), ...floors, topCounter: 0, topTime: 0, latest: 0 };
    if (this.#runs.size === MAX_RUNS) {
      const [oldest, { latest }] = [...this.#runs].reduce((a, b) =>
        b[1].latest < a[1].latest ? b : a,
      );
      this.#forgotten = Math.max(this.#forgotten, latest);
      this.#runs.delete(oldest);
    }
    this.#runs.set(instance, run);
    return run;
  }
}
