// SPDX-License-Identifier: LGPL-2.1-or-later
// What one track of a clip holds and lacks, from its frames' verdicts.
import type { Description } from "../frame/description.js";
import type { Outcome } from "../frame/track.js";
import type { Signer } from "../types.js";
import { FILE_START, type Findings, placeOf, type Spot } from "./findings.js";
import { Ledger } from "./ledger.js";
import { addToOrigins, type Origin } from "./recordings.js";
import { type Run, type Stream, toSeconds } from "./report.js";
import { addToSpans, MAX_DRIFT, SECOND, type Span } from "./timing.js";
import type { FileTrack } from "./tracks.js";

export interface Placed extends Spot {
  isHidden: boolean;
  isTrimmed: boolean;
}

type OpenRun = Omit<Run, "from" | "until"> & { from: number; until: number };

export class Account {
  readonly spans: Span[] = [];
  readonly origins: Origin[] = [];
  /** Why a key was unknown. */
  problem: string | undefined;
  /** The earliest and the latest signed time, in microseconds. */
  from = Infinity;
  until = 0;
  /** Frames that came before any start of their run said what its sets are. */
  beforeStart = 0;
  /** What the signer sent at either end and is not here, or is here but not played. */
  lacksStart = false;
  lacksEnd = false;
  trimmed = 0;

  readonly #ledgers = new Map<string, Ledger>();
  readonly #runs: OpenRun[] = [];
  readonly #latestRuns = new Map<string, OpenRun>();
  readonly #hidden: [Spot, number][] = [];
  #last = { run: "", time: 0 };
  #shown = { from: Infinity, until: -1 };

  constructor(
    readonly source: FileTrack,
    readonly findings: Findings,
  ) {}

  add(outcome: Outcome, spot: Placed): void {
    const { verdict, signer, description } = outcome;
    if (verdict !== "authentic") this.#refuse(outcome, spot);
    if (!signer || !description) return;
    if (verdict === "authentic") addToOrigins(this.origins, description, spot);
    const ledger = this.#enter(description, spot);
    if (!ledger) return;
    if (outcome.isRegrouped) this.findings.add("regrouped", 1, spot);
    if (verdict !== "authentic") return;

    const time = description.time * 1000;
    this.findings.counts.verified++;
    this.findings.counts.intact += Number(outcome.isIntact);
    this.beforeStart += Number(!ledger.hasStart);
    this.#extendRun(description, signer, spot);
    if (spot.isHidden || spot.isTrimmed) this.#hidden.push([spot, time]);
    if (spot.isHidden) return;
    this.#shown = {
      from: Math.min(this.#shown.from, time),
      until: Math.max(this.#shown.until, time),
    };
    addToSpans(this.spans, description.run, time, spot);
  }

  #refuse({ verdict, hasChangedConfig, description, problem }: Outcome, spot: Spot): void {
    const kind = verdict === "unsigned" || verdict === "unknown-key" ? verdict : "altered";
    const finding = this.findings.add(hasChangedConfig ? "changed-config" : kind, 1, spot);
    if (finding && kind === "unknown-key") finding["key-hint"] ??= description?.proof.keyHint;
    this.problem = problem ?? this.problem;
  }

  /** Gives nothing for a copy. */
  #enter(frame: Description, spot: Spot): Ledger | undefined {
    const { run, number } = frame;
    const time = frame.time * 1000;
    const ledger = this.#ledgers.get(run) ?? new Ledger();
    const isLate =
      number < ledger.highest || (run !== this.#last.run && time < this.#last.time - MAX_DRIFT);
    this.#ledgers.set(run, ledger);
    if (!ledger.enter(number, spot)) return void this.findings.add("duplicated", 1, spot);
    if (isLate) this.findings.add("reordered", 1, spot);

    this.#last = { run, time };
    for (const each of [ledger, this])
      [each.from, each.until] = [Math.min(each.from, time), Math.max(each.until, time)];
    ledger.hasStart ||= frame.start !== undefined;
    ledger.hasLast ||= frame.isLast;
    ledger.isWholeFile ||= frame.recording !== undefined;
    return ledger;
  }

  #extendRun({ run: id, number, time, proof }: Description, signer: Signer, spot: Spot): void {
    let run = this.#latestRuns.get(id);
    if (run?.fingerprint !== signer.fingerprint) {
      const numbers = { "first-number": number, "last-number": number, "hash-size": 32 };
      run = {
        ...signer,
        name: null,
        run: id,
        from: time,
        until: time,
        start: Infinity,
        end: 0,
        ...numbers,
      };
      this.#runs.push(run);
      this.#latestRuns.set(id, run);
    }
    run.name ??= signer.name ?? null;
    run["first-number"] = Math.min(run["first-number"], number);
    run["last-number"] = Math.max(run["last-number"], number);
    [run.from, run.until] = [Math.min(run.from, time), Math.max(run.until, time)];
    run.start = Math.min(run.start, placeOf(spot));
    run.end = Math.max(run.end, toSeconds(Math.max(spot.time, 0) + spot.duration));
    // A block of one has no hash that is cut short.
    if (proof.count > 1) run["hash-size"] = Math.min(run["hash-size"], proof.hashSize);
  }

  /** A cut takes all tracks at about the same time, but video only starts again at a key frame. */
  #checkLedger(ledger: Ledger, from: number, until: number): void {
    const { stretches } = ledger;
    const [first, last] = [stretches[0], stretches.at(-1)];
    if (!first || !last) return;
    stretches.reduce((before, after) => {
      const count = after.first - before.last - 1;
      if (count > 0) this.findings.add("missing", count, before.lastSpot, after.firstSpot);
      return after;
    });

    const slack = MAX_DRIFT + SECOND;
    const lacksEnd = ledger.isWholeFile && !ledger.hasLast;
    this.lacksStart ||= first.first > 0;
    this.lacksEnd ||= lacksEnd;
    if (
      first.first > 0 &&
      ledger.from === this.from &&
      this.from > from + slack &&
      this.source.type === "sound"
    )
      this.findings.add("missing", first.first, FILE_START, first.firstSpot);
    if (lacksEnd && ledger.until === this.until && this.until < until - slack)
      this.findings.add("missing", 1, last.lastSpot);
  }

  /** All the clip's authentic frames were signed from `from` until `until`. */
  end(from: number, until: number): Stream {
    // What is hidden before or after all that is shown is only a cut.
    for (const [spot, time] of this.#hidden)
      if (this.#shown.until < 0 || (time > this.#shown.from && time < this.#shown.until))
        this.findings.add("hidden", 1, spot);
      else this.trimmed++;
    for (const ledger of this.#ledgers.values()) this.#checkLedger(ledger, from, until);

    const date = (time: number): string => new Date(time).toISOString();
    return {
      type: this.source.type,
      codec: this.source.codecName,
      ...this.findings.counts,
      runs: this.#runs.map((run) => ({ ...run, from: date(run.from), until: date(run.until) })),
      findings: this.findings.list.toSorted((a, b) => a.start - b.start),
      "findings-omitted": this.findings.areOmitted,
    };
  }
}
