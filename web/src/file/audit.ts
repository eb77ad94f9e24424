// SPDX-License-Identifier: LGPL-2.1-or-later
// Reads a clip, and keeps an account of each track.
import { Reader, unlessDamaged } from "../bytes.js";
import { type Outcome, Track } from "../frame/track.js";
import type { Judge } from "../proof/judge.js";
import { Account, type Placed } from "./account.js";
import { Demuxer, type Sample } from "./demux.js";
import { FILE_START, Findings } from "./findings.js";
import type { Library } from "./libav.js";
import { checkRecordings } from "./recordings.js";
import { FAILURES, total } from "./report.js";
import { checkTiming } from "./timing.js";
import type { FileTrack } from "./tracks.js";

export interface Job {
  library: Library;
  judge: Judge;
  file: Blob;
  /** Gets the part of the file that has been read, from 0 to 1. */
  onProgress: (part: number) => void;
}

interface Lane {
  account: Account;
  /** Unless its codec has no room for proofs. */
  track: Track | undefined;
  hasBadConfig: boolean;
  samples: number;
  largest: number;
  /** By the number of their push: the samples that may still begin a frame. */
  pending: Map<number, Placed & { mayBeStub: boolean }>;
  pushes: number;
}

/** A power failure leaves a stub: one sample that the file's end cuts short. Players drop one that
 * ends within a NAL unit, unless it looks as if it had start codes. They decode sound, so that must
 * be no longer than its like. */
function mayBeStub(lane: Lane, { data, isCutShort, track }: Sample): boolean {
  if (!isCutShort) lane.largest = Math.max(lane.largest, data.length);
  if (track.type === "sound") return isCutShort && data.length <= 2 * lane.largest;
  return isCutShort && (data.length < 4 || new Reader(data).uint(4) !== 1);
}

export class Audit {
  readonly changes = new Set<string>();
  frames = 0;
  /** In microseconds. */
  length = 0;
  /** The file's stub, if nothing of its track has followed. */
  stub: { lane: Lane; spot: Placed } | undefined;
  /** Frames that an edit list leaves out are not authentic. */
  hidesForgery = false;

  readonly #lanes = new Map<FileTrack, Lane>();
  readonly #used = { failures: 0, losses: 0 };
  /** The hints of keys that were unknown, and whether one was known later. */
  readonly #unknown = new Set<string | undefined>();
  #hasLearntLate = false;

  private constructor(
    private readonly job: Job,
    readonly demuxer: Demuxer,
  ) {}

  /** Sound can come before the whole of its certificate chain. The judge keeps what it learns, so
   * we read again: at once the first time, and then after reading everything. */
  static async run(job: Job): Promise<Audit> {
    for (let pass = 0; ; pass++) {
      const audit = await Audit.#read(job, false, pass === 0);
      if (audit.#hasLearntLate && pass < 2) continue;
      await audit.#checkLeftOut();
      return audit;
    }
  }

  static async #read(job: Job, showsAll: boolean, stopsOnLearning: boolean): Promise<Audit> {
    const demuxer = await Demuxer.open(job.library, job.file, showsAll);
    const audit = new Audit(job, demuxer);
    for (const source of demuxer.tracks) if (source.type !== "data") audit.#getLane(source);
    for (
      let sample;
      !(stopsOnLearning && audit.#hasLearntLate) && (sample = await demuxer.next());
    ) {
      if (sample.track.type !== "data") await audit.#add(audit.#getLane(sample.track), sample);
      job.onProgress(demuxer.position / job.file.size);
    }
    await audit.#end(showsAll);
    return audit;
  }

  get accounts(): Account[] {
    return Array.from(this.#lanes.values(), ({ account }) => account);
  }

  #getLane(source: FileTrack): Lane {
    const lane = this.#lanes.get(source) ?? {
      account: new Account(source, new Findings(this.#used)),
      track: source.codec && new Track(this.job.judge, source.codec, "recording"),
      ...{ hasBadConfig: false, samples: 0, largest: 0, pending: new Map(), pushes: 0 },
    };
    this.#lanes.set(source, lane);
    return lane;
  }

  async #add(lane: Lane, sample: Sample): Promise<void> {
    const { time, duration, isHidden, isTrimmed, data } = sample;
    const { track, account } = lane;
    const spot = { time, duration, isHidden, isTrimmed, frame: ++lane.samples };
    if (this.stub?.lane === lane) {
      account.findings.add("altered", 1, this.stub.spot);
      this.stub = undefined;
    }
    this.frames++;
    this.length = Math.max(this.length, time + duration);

    if (track && (spot.frame === 1 || sample.hasNewConfig))
      lane.hasBadConfig = !unlessDamaged(() => track.configure(sample.track.config));
    if (!track || sample.hasAdditions || lane.hasBadConfig) {
      account.findings.add(lane.hasBadConfig ? "changed-config" : "unsigned", 1, spot);
      track?.break();
    } else if (data.length > 0) {
      lane.pending.set(lane.pushes++, { ...spot, mayBeStub: mayBeStub(lane, sample) });
      for (const outcome of await track.push(data)) this.#take(lane, outcome);
    }
  }

  #take(lane: Lane, outcome: Outcome): void {
    const { account, pending } = lane;
    const { verdict, input, description } = outcome;
    for (let done = input - 1; pending.delete(done);) done--;
    const spot = pending.get(input);
    if (!spot) throw new Error("A frame has no sample. This is a fault in flowsig.");

    const isCutFrame =
      verdict === "malformed" || (verdict !== "authentic" && account.source.type === "sound");
    if (spot.mayBeStub && isCutFrame && !this.stub) {
      this.stub = { lane, spot };
      return;
    }
    if (verdict === "unknown-key") this.#unknown.add(description?.proof.keyHint);
    if (verdict === "authentic")
      this.#hasLearntLate ||= this.#unknown.has(description?.proof.keyHint);
    if (account.origins.length === 0) this.#compareSizes(account.source, outcome);
    account.add(outcome, spot);
  }

  /** Decoders crop to a container's size. It speaks only of a file's first one. */
  #compareSizes({ width, height }: FileTrack, { config }: Outcome): void {
    const { codedWidth = 0, codedHeight = 0 } = (config ?? {}) as Partial<VideoDecoderConfig>;
    if (width > 0 && (width < codedWidth || height < codedHeight))
      this.changes.add(`gives the ${codedWidth}x${codedHeight} picture as ${width}x${height}`);
  }

  async #end(showsAll: boolean): Promise<void> {
    for (const lane of this.#lanes.values())
      for (const outcome of (await lane.track?.push(undefined)) ?? []) this.#take(lane, outcome);
    const rank = ({ source }: Account): number =>
      ["video", "sound", "subtitles"].indexOf(source.type);
    const videoFirst = this.accounts.sort((a, b) => rank(a) - rank(b));
    checkTiming(videoFirst);
    checkRecordings(videoFirst);

    for (const [source, { samples, account }] of this.#lanes) {
      // A few players would find samples that are in another file, or that the demuxer passes over.
      if (
        (samples === 0 && source.samples > 0 && !this.demuxer.isCutOff) ||
        (showsAll && source.indexed < source.samples)
      )
        account.findings.add("unsigned", 1, FILE_START);
      if (source.change) this.changes.add(source.change);
    }
  }

  /** Many players ignore edit lists, and show what they leave out. */
  async #checkLeftOut(): Promise<void> {
    const countFailures = ({ findings }: Account): number => total(findings.counts, FAILURES);
    const isEdited = [...this.#lanes].some(
      ([source, { samples, account }]) =>
        samples < source.samples || account.findings.counts.duplicated > 0,
    );
    if (!isEdited || !this.demuxer.isMp4 || this.accounts.some(countFailures)) return;

    const all = await Audit.#read(this.job, true, false);
    for (const [i, account] of all.accounts.entries()) {
      if (countFailures(account) === 0) continue;
      const own = this.accounts[i] ?? this.#getLane(account.source).account;
      own.findings.add("altered", countFailures(account), FILE_START);
      this.hidesForgery = true;
    }
  }
}
