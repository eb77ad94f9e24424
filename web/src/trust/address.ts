// SPDX-License-Identifier: LGPL-2.1-or-later
// IP addresses, each as a string of its 32 or 128 bits.

const BYTE = String.raw`(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`;
const IPV4 = new RegExp(String.raw`^${BYTE}(\.${BYTE}){3}$`);
const MAPPED = "1".repeat(16).padStart(96, "0");

function toBits(numbers: string[], radix: number, width: number): string {
  return numbers.map((each) => parseInt(each, radix).toString(2).padStart(width, "0")).join("");
}

function toNumbers(bits: string, radix: number, width: number): string[] {
  return Array.from({ length: bits.length / width }, (_, i) =>
    parseInt(bits.slice(i * width, (i + 1) * width), 2).toString(radix),
  );
}

/** RFC 5952's spelling. Throws if it is no IPv6 address. */
function compress(text: string): string {
  return new URL(`http://[${text}]`).hostname.slice(1, -1);
}

/** An IPv4 address that is mapped into IPv6 stays so. */
export function readBits(text: string): string | undefined {
  if (IPV4.test(text)) return toBits(text.split("."), 10, 8);
  const inner = text.replace(/^\[(.*)\]$/, "$1");
  if (!/^[\da-f:.]+$/i.test(inner)) return undefined;
  try {
    const [left = "", right = ""] = compress(inner)
      .split("::")
      .map((half) => toBits(half.split(":").filter(Boolean), 16, 16));
    return left.padEnd(128 - right.length, "0") + right;
  } catch {
    return undefined;
  }
}

/** ::ffff:192.0.2.7 is 192.0.2.7. */
export function readAddress(text: string): string | undefined {
  const bits = readBits(text);
  return bits?.startsWith(MAPPED) ? bits.slice(MAPPED.length) : bits;
}

/** In its one spelling, which is inet_ntop()'s. */
export function respell(text: string): string | undefined {
  const bits = readAddress(text);
  if (bits === undefined) return undefined;
  const dotted = toNumbers(bits.slice(-32), 10, 8).join(".");
  if (bits.length === 32) return dotted;
  return /^0{96}0{0,15}1/.test(bits) ? `::${dotted}` : compress(toNumbers(bits, 16, 16).join(":"));
}

/** `subtree` is as in 192.0.2.0/24. */
export function isWithin(bits: string, subtree: string): boolean {
  const [text = "", length] = subtree.split("/");
  const base = readBits(text);
  return base?.length === bits.length && bits.startsWith(base.slice(0, Number(length ?? 128)));
}
