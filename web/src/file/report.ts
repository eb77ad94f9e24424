// SPDX-License-Identifier: LGPL-2.1-or-later
// The report. Its members are those of 'flowsig verify --json --complete', in docs/command.md.

export const FAILURES = [
  "altered",
  "unsigned",
  "changed-config",
  "foreign",
  "unknown-key",
] as const;
export const LOSSES = [
  "duplicated",
  "reordered",
  "regrouped",
  "hidden",
  "mistimed",
  "missing",
  "missing-tracks",
] as const;
export const KINDS = [...FAILURES, ...LOSSES];

export type Kind = (typeof KINDS)[number];
export type Counts = Record<Kind | "verified" | "intact", number>;

/** `start` and `end` are seconds in the clip. */
export interface Finding {
  kind: Kind;
  count: number;
  start: number;
  end: number;
  "first-frame": number;
  "last-frame": number;
  "key-hint"?: string | undefined;
  drift?: number;
}

export interface Run {
  fingerprint: string;
  name: string | null;
  scheme: string;
  from: string;
  until: string;
  "hash-size": number;
  run: string;
  "first-number": number;
  "last-number": number;
  start: number;
  end: number;
}

export interface Stream extends Counts {
  type: string;
  codec: string;
  runs: Run[];
  findings: Finding[];
  "findings-omitted": boolean;
}

export interface Report extends Counts {
  file: string;
  outcome: "authentic" | "incomplete" | "not-authentic" | "unusable";
  summary: string;
  frames: number;
  "cut-off": boolean;
  "container-changes": string[];
  streams: Stream[];
  notes: string[];
}

export function sumCounts(all: Counts[]): Counts {
  const names = ["verified", "intact", ...KINDS] as const;
  return Object.fromEntries(
    names.map((name) => [name, all.reduce((sum, counts) => sum + counts[name], 0)]),
  ) as Counts;
}

export function total(counts: Counts, kinds: readonly Kind[]): number {
  return kinds.reduce((sum, kind) => sum + counts[kind], 0);
}

export function toSeconds(microseconds: number): number {
  return (Math.sign(microseconds) * Math.round(Math.abs(microseconds) / 1000)) / 1000;
}
