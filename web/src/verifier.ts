// SPDX-License-Identifier: LGPL-2.1-or-later
// The verifier as applications get it, for frames that reach them in any way.
import type { Bytes } from "./bytes.js";
import { CODEC_NAMES, type CodecName } from "./frame/description.js";
import { toFrame, Track } from "./frame/track.js";
import type { Judge } from "./proof/judge.js";
import { createJudge, oneAtATime } from "./settings.js";
import type { Frame, Options } from "./types.js";

export interface VerifierTrack {
  /** Takes a frame, or whole NAL units, and gives the frames that end. `now` is in ms since
   * 1970 UTC. */
  push(data: Bytes, now?: number): Promise<Frame[]>;
}

export class Verifier {
  readonly #inTurn = oneAtATime();

  private constructor(private readonly judge: Judge) {}

  /** Rejects with the cause and the cure if an option cannot be used. */
  static async create(options: Options): Promise<Verifier> {
    return new Verifier(await createJudge(options));
  }

  /** `config` is a container's avcC, hvcC, OpusHead or AudioSpecificConfig. */
  addTrack(codec: CodecName, config?: Bytes): VerifierTrack {
    if (!CODEC_NAMES.includes(codec))
      throw new Error(`Only these codecs carry proofs: ${CODEC_NAMES.join(", ")}.`);
    const track = new Track(this.judge, codec, "wait");
    if (config) track.configure(config.slice());
    return {
      push: (data, now = Date.now()) => {
        // A copy, since what is checked and what is passed must be the same bytes.
        const copy = new Uint8Array(data);
        return this.#inTurn(async () => (await track.push(copy, now)).map(toFrame));
      },
    };
  }
}
