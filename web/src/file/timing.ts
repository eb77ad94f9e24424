// SPDX-License-Identifier: LGPL-2.1-or-later
// A container may shift all times by a constant, so what counts is how far a frame's signed time
// leads its time in the file, and whether that changes. Times are in microseconds.
import type { Findings, Spot } from "./findings.js";
import { toSeconds } from "./report.js";

export const SECOND = 1e6;
export const MAX_DRIFT = SECOND / 2;

/** Authentic frames of one run, a second at most, with about the same lead. */
export interface Span {
  run: string;
  first: Spot;
  last: Spot;
  count: number;
  lead: number;
  minLead: number;
  maxLead: number;
}

interface Timed {
  spans: Span[];
  findings: Findings;
}

/** From `start` on, the first track is in a run that began with this lead. */
interface Pace {
  start: number;
  lead: number;
}

export function addToSpans(spans: Span[], run: string, signedTime: number, spot: Spot): void {
  const lead = signedTime - spot.time;
  const span = spans.at(-1);
  if (
    span?.run !== run ||
    Math.abs(lead - span.lead) > MAX_DRIFT / 8 ||
    Math.abs(spot.time - span.first.time) >= SECOND
  ) {
    spans.push({ run, first: spot, last: spot, count: 1, lead, minLead: lead, maxLead: lead });
    return;
  }
  span.last = spot;
  span.count++;
  span.minLead = Math.min(span.minLead, lead);
  span.maxLead = Math.max(span.maxLead, lead);
}

function getDrift({ minLead, maxLead }: Span, lead: number): number {
  return lead - minLead > maxLead - lead ? lead - minLead : lead - maxLead;
}

function reportDrift(findings: Findings, span: Span, drift: number): void {
  const finding =
    Math.abs(drift) > MAX_DRIFT && findings.add("mistimed", span.count, span.first, span.last);
  if (finding && Math.abs(toSeconds(drift)) > Math.abs(finding.drift ?? 0))
    finding.drift = toSeconds(drift);
}

function checkFirstTrack({ spans, findings }: Timed): Pace[] {
  const paces: Pace[] = [];
  const leads = new Map<string, number>();
  for (const [i, span] of spans.entries()) {
    const lead = leads.get(span.run) ?? span.lead;
    leads.set(span.run, lead);
    if (spans[i - 1]?.run !== span.run) paces.push({ start: span.first.time, lead });
    reportDrift(findings, span, getDrift(span, lead));
  }
  return paces.sort((a, b) => a.start - b.start);
}

function findLead(paces: Pace[], time: number): number {
  let low = 0;
  for (let high = paces.length; high - low > 1;) {
    const middle = (low + high) >> 1;
    if ((paces[middle]?.start ?? 0) <= time) low = middle;
    else high = middle;
  }
  return paces[low]?.lead ?? 0;
}

/** The first track with an authentic frame sets the pace for the others. */
export function checkTiming(tracks: Timed[]): void {
  const [first, ...others] = tracks.filter(({ spans }) => spans.length > 0);
  const paces = first ? checkFirstTrack(first) : [];
  for (const { spans, findings } of others)
    for (const span of spans) {
      // Tracks do not pass from one run to the next at quite the same moment.
      const drifts = [-SECOND, 0, SECOND].map((slack) =>
        getDrift(span, findLead(paces, span.first.time + slack)),
      );
      reportDrift(
        findings,
        span,
        drifts.reduce((a, b) => (Math.abs(b) < Math.abs(a) ? b : a)),
      );
    }
}
