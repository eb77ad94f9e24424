// SPDX-License-Identifier: LGPL-2.1-or-later
// Decodes proved video, and draws each intact picture when its time has come.
import type { Chunk } from "../file/source.js";
import { Recent } from "../recent.js";

/** Pictures that may wait, decoded or nearly. */
const DEPTH = 4;

export interface Display {
  /** `chunk` is the frame that the picture is of. Without a picture, nothing is proved there. */
  show(chunk: Chunk, picture?: VideoFrame): void;
  cannotDecode(codec: string): void;
}

export class Screen {
  readonly queue: Chunk[] = [];
  /** By their timestamps: the frames whose pictures may be shown. */
  readonly #intact = new Map<number, Chunk>();
  readonly #stamps = new Recent<number, true>(256);
  /** In the order of showing. */
  readonly #due: { chunk: Chunk; picture?: VideoFrame }[] = [];
  #decoder: VideoDecoder | undefined;
  #config = "";
  #flushing = 0;
  #time = 0;
  #shown = -Infinity;

  constructor(private readonly display: Display) {}

  get hasPictureAhead(): boolean {
    return this.#due.some(({ chunk, picture }) => picture && chunk.time > this.#time);
  }

  get isIdle(): boolean {
    return this.queue.length + this.#flushing + (this.#decoder?.decodeQueueSize ?? 0) === 0;
  }

  /** Shows the latest that is due, and keeps the decoder fed. */
  advance(time: number): void {
    this.#time = time;
    const count = this.#due.findLastIndex(({ chunk }) => chunk.time <= time) + 1;
    const passed = this.#due.splice(0, count);
    const latest = passed.at(-1);
    // A picture from before a gap can leave the decoder after the gap has been shown.
    if (latest && latest.chunk.time >= this.#shown) {
      this.#shown = latest.chunk.time;
      this.display.show(latest.chunk, latest.picture);
    }
    for (const { picture } of passed) picture?.close();

    const countWaiting = (): number =>
      this.#due.filter(({ picture }) => picture).length + (this.#decoder?.decodeQueueSize ?? 0);
    for (let chunk; countWaiting() < DEPTH && (chunk = this.queue.shift());) this.#decode(chunk);
  }

  /** Lets out the pictures that the decoder holds back. It then needs a start. */
  flush(): void {
    if (this.#decoder?.state !== "configured" || !this.#config) return;
    this.#config = "";
    this.#flushing++;
    void this.#decoder
      .flush()
      .catch(() => undefined)
      .then(() => this.#flushing--);
  }

  close(): void {
    if (this.#decoder?.state === "configured") this.#decoder.close();
    for (const { picture } of this.#due.splice(0)) picture?.close();
  }

  #add(chunk: Chunk, picture?: VideoFrame): void {
    const place = this.#due.findLastIndex((each) => each.chunk.time <= chunk.time) + 1;
    this.#due.splice(place, 0, picture ? { chunk, picture } : { chunk });
  }

  #configure(config: VideoDecoderConfig): void {
    this.flush();
    if (this.#decoder?.state !== "configured")
      this.#decoder = new VideoDecoder({
        output: (picture) => {
          const chunk = this.#intact.get(picture.timestamp);
          this.#intact.delete(picture.timestamp);
          if (chunk) this.#add(chunk, picture);
          else picture.close();
        },
        error: () => {
          this.#config = "";
          this.display.cannotDecode(config.codec);
        },
      });
    this.#decoder.configure(config);
    this.#config = JSON.stringify(config);
  }

  #decode(chunk: Chunk): void {
    const { data, config, isIntact, isHidden, resetsDecoder } = chunk;
    // Or the last pictures before a gap would stay in the decoder.
    if (!data && chunk.isAfterGap) this.flush();
    if (data && config && (resetsDecoder || JSON.stringify(config) !== this.#config))
      this.#configure(config);
    // The timestamp names the frame, so that no other picture can pass for its own.
    let timestamp = chunk.time;
    while (this.#stamps.has(timestamp) || this.#intact.has(timestamp)) timestamp++;
    this.#stamps.set(timestamp, true);
    let isShown = false;
    try {
      if (data && this.#config) {
        this.#decoder?.decode(
          new EncodedVideoChunk({ type: config ? "key" : "delta", timestamp, data }),
        );
        isShown = isIntact;
      }
    } catch {
      // Browsers begin only at an IDR.
      this.#config = "";
    }
    if (isHidden) return;
    if (isShown) this.#intact.set(timestamp, chunk);
    else this.#add(chunk);
  }
}
