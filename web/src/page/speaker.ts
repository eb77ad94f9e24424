// SPDX-License-Identifier: LGPL-2.1-or-later
// Decodes proved sound, and plays each frame at its time.
import type { Chunk } from "../file/source.js";

/** In seconds: how far ahead sound is scheduled, and the jitter in a file's times that is ignored. */
const AHEAD = 0.5;
const JITTER = 0.03;

export class Speaker {
  readonly queue: Chunk[] = [];
  readonly #output: GainNode;
  /** For each frame in the decoder, when to play it on the context's clock, if at all. */
  readonly #times: (number | undefined)[] = [];
  #decoder: AudioDecoder | undefined;
  #config = "";
  #end = 0;

  constructor(
    private readonly context: AudioContext,
    private readonly isOutOfPlace: (time: number) => boolean,
    private readonly cannotDecode: (codec: string) => void,
  ) {
    this.#output = new GainNode(context);
    this.#output.connect(context.destination);
  }

  /** `zero` is when the clip's time 0 is on the context's clock. */
  advance(zero: number): void {
    const isNear = (chunk?: Chunk): boolean =>
      !!chunk && zero + chunk.time / 1e6 < this.context.currentTime + AHEAD;
    for (let chunk; isNear(this.queue[0]) && (chunk = this.queue.shift());) {
      const { data, config, time, isIntact, isHidden } = chunk;
      if (!data || !config || !("sampleRate" in config)) continue;
      if (JSON.stringify(config) !== this.#config) this.#configure(config);
      if (this.#decoder?.state !== "configured") continue;
      this.#times.push(
        isIntact && !isHidden && !this.isOutOfPlace(time) ? zero + time / 1e6 : undefined,
      );
      this.#decoder.decode(new EncodedAudioChunk({ type: "key", timestamp: time, data }));
    }
  }

  close(): void {
    if (this.#decoder?.state === "configured") this.#decoder.close();
    this.#output.disconnect();
  }

  #configure(config: AudioDecoderConfig): void {
    if (this.#decoder?.state === "configured") this.#decoder.close();
    this.#times.length = 0;
    this.#config = JSON.stringify(config);
    this.#decoder = new AudioDecoder({
      output: (sound) => {
        this.#play(sound, this.#times.shift());
        sound.close();
      },
      error: () => {
        this.cannotDecode(config.codec);
      },
    });
    this.#decoder.configure(config);
  }

  #play(sound: AudioData, time: number | undefined): void {
    if (time === undefined || time < this.context.currentTime) return;
    const { numberOfChannels, numberOfFrames: length, sampleRate } = sound;
    const buffer = new AudioBuffer({ numberOfChannels, length, sampleRate });
    for (let planeIndex = 0; planeIndex < numberOfChannels; planeIndex++)
      sound.copyTo(buffer.getChannelData(planeIndex), { planeIndex, format: "f32-planar" });

    // Frames that meet between two samples click.
    const start =
      Math.abs(time - this.#end) < JITTER ? this.#end : Math.round(time * sampleRate) / sampleRate;
    const node = new AudioBufferSourceNode(this.context, { buffer });
    node.connect(this.#output);
    node.start(start);
    this.#end = start + buffer.duration;
  }
}
