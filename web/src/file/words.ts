// SPDX-License-Identifier: LGPL-2.1-or-later
// Findings and times in plain words.
import type { Finding, Kind } from "./report.js";

/** A label, and what is said of some frames after "is" or "are". */
export const WORDS: Record<Kind, [string, string]> = {
  altered: ["Altered", "changed or damaged"],
  unsigned: ["Unsigned", "not signed"],
  "changed-config": ["Changed settings", "set to decode otherwise than was signed"],
  foreign: ["Foreign", "from another recording"],
  "unknown-key": ["Unknown key", "signed with a key that was not given or cannot be trusted"],
  duplicated: ["Repeated", "repeated"],
  reordered: ["Reordered", "out of order"],
  regrouped: ["Regrouped", "split or merged in the file"],
  hidden: ["Hidden", "kept from being played"],
  mistimed: ["Mistimed", "played earlier or later than was signed"],
  missing: ["Missing", "missing"],
  "missing-tracks": ["Missing tracks", "missing"],
};

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function list(parts: string[]): string {
  return new Intl.ListFormat("en").format(parts);
}

export function describePosition(seconds: number): string {
  const ms = Math.round(seconds * 1000);
  const [hours, minutes] = [Math.floor(ms / 3_600_000), Math.floor(ms / 60_000) % 60];
  const rest = ((ms % 60_000) / 1000).toFixed(3).padStart(6, "0");
  return hours > 0 ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

export function describeTime(time: string | number): string {
  return new Date(time).toLocaleString("en-GB", {
    dateStyle: "long",
    timeStyle: "long",
    timeZone: "UTC",
  });
}

export function describePlace({ kind, start, end }: Finding): string {
  const [from, until] = [describePosition(start), describePosition(end)];
  if (start === end) return `${kind === "missing" ? "after" : "at"} ${from}`;
  return kind === "missing" ? `between ${from} and ${until}` : `from ${from} to ${until}`;
}

export function describeCount(kind: Kind, number: number): string {
  const subject = count(number, kind === "missing-tracks" ? "track" : "frame");
  return `${subject} ${number === 1 ? "is" : "are"} ${WORDS[kind][1]}`;
}
