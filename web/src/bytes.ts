// SPDX-License-Identifier: LGPL-2.1-or-later
export type Bytes = Uint8Array<ArrayBuffer>;

export const EMPTY: Bytes = new Uint8Array();

export function concat(parts: ArrayLike<number>[]): Bytes {
  const all = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let at = 0;
  for (const part of parts) {
    all.set(part, at);
    at += part.length;
  }
  return all;
}

export function equal(a: Bytes, b: ArrayLike<number>): boolean {
  return a.length === b.length && a.every((byte, i) => byte === b[i]);
}

export function hex(bytes: Bytes): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function utf8(text: string): Bytes {
  return new TextEncoder().encode(text);
}

export function bigEndian(size: number, value: number): number[] {
  return Array.from({ length: size }, (_, i) => Math.floor(value / 256 ** (size - 1 - i)) % 256);
}

export async function sha256(parts: ArrayLike<number>[]): Promise<Bytes> {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", concat(parts)));
}

/** Input that breaks its format's rules. */
export class Damaged extends Error {}

export function need(condition: unknown, fault = "it breaks a rule"): asserts condition {
  if (!condition) throw new Damaged(fault);
}

export function unlessDamaged<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof Damaged) return undefined;
    throw error;
  }
}

/** Throws Damaged at the end of its bytes. */
export class Reader {
  constructor(
    readonly bytes: Bytes,
    public at = 0,
  ) {}

  get left(): number {
    return this.bytes.length - this.at;
  }

  take(size: number): Bytes {
    need(size >= 0 && size <= this.left, "it is cut short");
    return this.bytes.subarray(this.at, (this.at += size));
  }

  rest(): Bytes {
    return this.take(this.left);
  }

  /** Of at most 6 bytes. */
  uint(size = 1): number {
    return this.take(size).reduce((value, byte) => value * 256 + byte, 0);
  }

  varint(): number {
    for (let i = 0, value = 0; ; i++) {
      const byte = this.uint();
      need(i < 7 && (byte > 0 || i === 0));
      value += (byte & 0x7f) * 128 ** i;
      if (byte < 0x80) return value;
    }
  }
}
