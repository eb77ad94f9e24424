// SPDX-License-Identifier: LGPL-2.1-or-later
import type { Bytes } from "../bytes.js";

/** Reads bits, high first. Past the end it gives zeros, and has `failed`. */
export class Bits {
  failed = false;
  #zeros = 0;
  #byte = 0;
  #left = 0;

  /** `isEscaped` skips H.264's and H.265's emulation prevention bytes. */
  constructor(
    private readonly bytes: Bytes,
    private next = 0,
    private readonly isEscaped = false,
  ) {}

  flag(): boolean {
    while (this.#left === 0) {
      const byte = this.bytes[this.next++];
      if (byte === undefined) {
        this.failed = true;
        return false;
      }
      if (!this.isEscaped || this.#zeros < 2 || byte !== 3) [this.#byte, this.#left] = [byte, 8];
      this.#zeros = byte === 0 ? this.#zeros + 1 : 0;
    }
    return ((this.#byte >> --this.#left) & 1) === 1;
  }

  read(count: number): number {
    let value = 0;
    while (count-- > 0) value = value * 2 + Number(this.flag());
    return value;
  }

  /** An Exp-Golomb code. One above `max` fails, and gives 0. */
  unsigned(max = 2 ** 32): number {
    let zeros = 0;
    while (zeros < 32 && !this.flag()) zeros++;
    const value = 2 ** zeros - 1 + this.read(zeros);
    this.failed ||= zeros === 32 || value > max;
    return this.failed ? 0 : value;
  }

  signed(): number {
    const code = this.unsigned();
    return code % 2 ? (code + 1) / 2 : -code / 2;
  }
}
