// SPDX-License-Identifier: LGPL-2.1-or-later
// A signer of whole files names the recording in each of its tracks.
import type { Description, Recording } from "../frame/description.js";
import type { Findings, Spot } from "./findings.js";
import { SECOND } from "./timing.js";

/** Where recordings are joined, their tracks do not meet exactly. */
const SLACK = 2 * SECOND;
/** Live streams name no recording. */
const LIVE: Recording = { id: "", track: 0, tracks: 0 };

/** Frames of one run, and the recording that their signer named. */
export interface Origin {
  run: string;
  recording: Recording;
  count: number;
  first: Spot;
  last: Spot;
}

/** Where the first track has a recording, and which of its tracks are in the file. */
interface Found {
  origin: Origin;
  findings: Findings;
  from: number;
  until: number;
  tracks: Set<number>;
}

export function addToOrigins(origins: Origin[], frame: Description, spot: Spot): void {
  const { run, start, recording = LIVE } = frame;
  const last = origins.at(-1);
  if (last?.run === run) Object.assign(last, { count: last.count + 1, last: spot });
  else if (start) origins.push({ run, recording, count: 1, first: spot, last: spot });
}

/** The first track with authentic frames says which recordings the file is of. */
export function checkRecordings(tracks: { origins: Origin[]; findings: Findings }[]): void {
  const all = new Map<string, Found>();
  for (const { origins, findings } of tracks) {
    const isFirst = all.size === 0;
    for (const origin of origins) {
      const { recording, count, first, last } = origin;
      if (isFirst) {
        const found = all.get(recording.id) ?? {
          origin,
          findings,
          from: Infinity,
          until: -Infinity,
          tracks: new Set<number>(),
        };
        all.set(recording.id, {
          ...found,
          from: Math.min(found.from, first.time),
          until: Math.max(found.until, last.time),
        });
      }
      const found = all.get(recording.id);
      if (
        found &&
        (all.size === 1 || (first.time >= found.from - SLACK && last.time <= found.until + SLACK))
      )
        found.tracks.add(recording.track);
      else findings.add("foreign", count, first, last);
    }
  }
  for (const { origin, findings, tracks: present } of all.values()) {
    const { tracks: signed } = origin.recording;
    const missing = signed - [...present].filter((track) => track < signed).length;
    if (missing > 0) findings.add("missing-tracks", missing, origin.first, origin.last);
  }
}
