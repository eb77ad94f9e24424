// SPDX-License-Identifier: LGPL-2.1-or-later
// A player uses a file's parameter sets, so a recording's are compared with the signed ones.
import { type Bytes, equal } from "../bytes.js";
import type { Codec, Unit } from "../codec/codec.js";
import type { Claim } from "./content.js";

interface Present {
  bytes: Bytes;
  needs: number | undefined;
  /** When it last came, when it last differed from the one before, and the time before that. */
  seen: number;
  changed: number;
  changedBefore: number;
}

export class Sets {
  readonly #present = new Map<number, Present>();
  readonly #signed = new Map<number, Bytes>();
  /** That of the latest authentic start. */
  #run: string | undefined;
  #clock = 0;
  /** The clock when all new sets last agreed. */
  #compared = 0;

  constructor(private readonly codec: Codec) {}

  /** Takes in a unit, as a player would. */
  add({ role, slot = 0, needs, bytes }: Unit): void {
    if (role !== "set") return;
    const seen = ++this.#clock;
    const old = this.#present.get(slot);
    if (old && equal(old.bytes, bytes)) return void (old.seen = seen);
    // A copy, or it would keep the whole of its frame.
    const changedBefore = old?.changed ?? 0;
    this.#present.set(slot, { bytes: bytes.slice(), needs, seen, changed: seen, changedBefore });
  }

  /** From an authentic frame. False if no start has said what the sets of its run are. */
  learn({ description, setup }: Claim): boolean {
    if (description.start) {
      this.#signed.clear();
      this.#run = description.run;
    }
    if (this.#run !== description.run) return false;
    for (const { slot, bytes } of setup)
      if (slot !== undefined) this.#signed.set(slot, bytes.slice());
    return true;
  }

  /** A decoder reads a set under the one that it refers to at that moment, so a false one does
   * its harm even if the true one follows. */
  compareInForce(slice: Unit): "agree" | "missing" | "changed" {
    for (let slot = slice.needs, readAt = Infinity; slot !== undefined;) {
      const set = this.#present.get(slot);
      if (!set) return "missing";
      if (!this.#isSigned(slot, set) || set.changed > readAt) return "changed";
      [slot, readAt] = [set.needs, set.seen];
    }
    return "agree";
  }

  /** Even a set that no slice uses may be read under another id. And one that changes and changes
   * back costs the decoder its references. */
  areNewSigned(hasReferences: boolean): boolean {
    for (const [slot, set] of this.#present) {
      const hasChangedTwice = hasReferences && set.changedBefore > this.#compared;
      if (set.seen > this.#compared && (!this.#isSigned(slot, set) || hasChangedTwice))
        return false;
    }
    this.#compared = this.#clock;
    return true;
  }

  #isSigned(slot: number, { bytes }: Present): boolean {
    const right = this.#signed.get(slot);
    return right !== undefined && (this.codec.setsAgree?.(bytes, right) ?? equal(bytes, right));
  }
}
