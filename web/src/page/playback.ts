// SPDX-License-Identifier: LGPL-2.1-or-later
// Plays a clip from some time on, or shows its picture at that time. Times are in seconds.
import type { Remote } from "comlink";
import { pause } from "../dom.js";
import type { Api, Result } from "../file/worker.js";
import { type Display, Screen } from "./screen.js";
import { Speaker } from "./speaker.js";

const READ_AHEAD = 1.5;
const MAX_QUEUED = 1000;
/** About a frame of sound. */
const MARGIN = 0.05;
const STEP_MS = 5;

export interface Viewer extends Display {
  tick(time: number): void;
}

export class Playback {
  #context: AudioContext | undefined;
  #session = new AbortController();

  constructor(
    private readonly api: Remote<Api>,
    private readonly result: Result,
    private readonly viewer: Viewer,
  ) {}

  stop(): void {
    this.#session.abort();
  }

  close(): void {
    this.stop();
    void this.#context?.close();
  }

  /** Authentic sound under other pictures would mislead. */
  readonly #isOutOfPlace = (time: number): boolean =>
    this.result.report.streams.some(
      ({ type, findings }) =>
        type === "sound" &&
        findings.some(
          ({ kind, start, end }) =>
            (kind === "foreign" || kind === "mistimed") &&
            time / 1e6 > start - MARGIN &&
            time / 1e6 < end + MARGIN,
        ),
    );

  /** Returns whether it came to its end, and was not stopped. */
  async run(from: number, isPlaying: boolean): Promise<boolean> {
    this.stop();
    const { signal } = (this.#session = new AbortController());
    const { sampleRate, length } = this.result;
    if (isPlaying)
      this.#context ??= new AudioContext(
        sampleRate >= 8000 && sampleRate <= 96000 ? { sampleRate } : {},
      );
    const context = isPlaying ? this.#context : undefined;
    const screen = new Screen(this.viewer);
    const speaker =
      context &&
      new Speaker(context, this.#isOutOfPlace, (codec) => {
        this.viewer.cannotDecode(codec);
      });
    /** On the page's clock and on the context's: when the clip's time 0 is. */
    let zero: { page: number; sound: number } | undefined;
    let [time, readUntil, hasRead] = [from, -Infinity, false];

    try {
      await this.api.seek(from * 1e6);
      while (!signal.aborted) {
        // The sound's clock leads, if it runs.
        if (zero)
          time = Math.max(
            time,
            context?.state === "running"
              ? context.currentTime - zero.sound
              : performance.now() / 1000 - zero.page,
          );
        screen.advance(time * 1e6);
        if (zero) speaker?.advance(zero.sound);
        if (zero) this.viewer.tick(Math.min(time, length));
        if (zero && time >= length) return true;

        const queued = screen.queue.length + (speaker?.queue.length ?? 0);
        // A decoder may hold a picture back until it has several more.
        const ahead = screen.isIdle && !screen.hasPictureAhead ? 10 * READ_AHEAD : READ_AHEAD;
        if (!hasRead && readUntil < time + ahead && queued < MAX_QUEUED) {
          const chunks = await this.api.read();
          hasRead = !chunks;
          for (const chunk of chunks ?? []) {
            readUntil = Math.max(readUntil, chunk.time / 1e6);
            if (chunk.type === "video") screen.queue.push(chunk);
            else if (chunk.time / 1e6 > from - 0.1) speaker?.queue.push(chunk);
          }
          continue;
        }
        if ((hasRead || !context) && screen.queue.length === 0) screen.flush();

        const isReady = screen.isIdle || screen.hasPictureAhead;
        if (isReady && !context) return true;
        if (isReady && context)
          zero ??= {
            page: performance.now() / 1000 + 0.1 - from,
            sound: context.currentTime + 0.1 - from,
          };
        await pause(STEP_MS);
      }
      return false;
    } finally {
      screen.close();
      speaker?.close();
    }
  }
}
