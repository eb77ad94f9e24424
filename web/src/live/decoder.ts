// SPDX-License-Identifier: LGPL-2.1-or-later
// What the worker knows of one of the browser's decoders.
import { Recent } from "../recent.js";

/** How long a key frame may take from the gate to the decoder. */
const KEY_FRAME_MS = 2000;

/** From the browser's statistics. */
export interface Decoded {
  ssrc: number;
  /** Sound is counted in samples, so for it this is the least that they can be. */
  frames: number;
  keyFrames: number | undefined;
}

export class Decoder {
  /** A server can number a key frame so that the browser drops it after the gate. Later frames
   * would then be painted over an old scene, so only key frames pass until one is decoded. */
  needsKeyFrame = false;
  /** The filter that its SSRC comes through. Chromium gives what that passes to its newest
   * decoder, whatever the SSRC. */
  filter: { passed: number } | undefined;
  #keyFrames = 0;
  #awaitedSince: number | undefined;

  awaitKeyFrame(now: number): void {
    this.#awaitedSince ??= now;
  }

  /** Returns whether all that it decoded can have come through the gate. */
  compare({ frames, keyFrames }: Decoded, now: number): boolean {
    if (keyFrames === undefined || keyFrames > this.#keyFrames) this.#awaitedSince = undefined;
    this.#keyFrames = keyFrames ?? 0;
    this.needsKeyFrame = now - (this.#awaitedSince ?? now) > KEY_FRAME_MS;
    return frames <= (this.filter?.passed ?? 0);
  }
}

const decoders = new Recent<string, Decoder>(4096);

export function getDecoder(connection: number, ssrc: number | undefined): Decoder {
  const name = [connection, ssrc].join();
  const decoder = decoders.get(name) ?? new Decoder();
  decoders.set(name, decoder);
  return decoder;
}
