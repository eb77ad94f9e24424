// SPDX-License-Identifier: LGPL-2.1-or-later
// What the page may play: a clip's frames, verified again as they are read and rebuilt from what
// was signed.
import { unlessDamaged } from "../bytes.js";
import { toFrame, Track } from "../frame/track.js";
import type { Judge } from "../proof/judge.js";
import type { Frame } from "../types.js";
import type { Demuxer } from "./demux.js";
import type { FileTrack } from "./tracks.js";

export interface Chunk extends Frame {
  type: "video" | "sound";
  /** In microseconds of the clip. */
  time: number;
  isHidden: boolean;
  /** Nothing more passes until the next start. */
  isAfterGap: boolean;
}

export class Source {
  /** The first video and the first sound that can have proofs. */
  readonly played: FileTrack[];
  #tracks = new Map<FileTrack, Track>();

  constructor(
    private readonly demuxer: Demuxer,
    private readonly judge: Judge,
  ) {
    this.played = ["video", "sound"].flatMap(
      (type) => demuxer.tracks.find((t) => t.type === type && t.codec) ?? [],
    );
  }

  async seek(time: number): Promise<void> {
    this.#tracks = new Map();
    await this.demuxer.seek(time);
  }

  /** The frames of the next sample, or nothing at the end. */
  async read(): Promise<Chunk[] | undefined> {
    const sample = await this.demuxer.next();
    if (!sample) return undefined;
    const { track: source, time, isHidden, hasNewConfig, data } = sample;
    if (!source.codec || !this.played.includes(source)) return [];

    const track = this.#tracks.get(source) ?? new Track(this.judge, source.codec, "wait");
    if (hasNewConfig || !this.#tracks.has(source))
      unlessDamaged(() => track.configure(source.config));
    this.#tracks.set(source, track);
    const type = source.type === "video" ? "video" : "sound";
    return (await track.push(data)).map((outcome) => ({
      ...toFrame(outcome),
      type,
      time,
      isHidden,
      isAfterGap: outcome.isAfterGap ?? false,
    }));
  }
}
