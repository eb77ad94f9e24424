// SPDX-License-Identifier: LGPL-2.1-or-later
// What a viewer should be told of a live stream, from its frames' verdicts and the pictures shown.
import { Recent } from "../recent.js";
import type { FrameNotice, Signer, Verdict } from "../types.js";

/** After this long without one, a picture is frozen and a refusal is over. */
const QUIET_MS = 1500;

const REASONS: Record<Exclude<Verdict, "authentic">, string> = {
  unsigned: "it is not signed",
  malformed: "it is damaged",
  "unknown-key": "it is signed with a key that this page does not trust",
  "bad-signature": "it was changed after signing, or signed for another context",
  stale: "it is an old recording, or this computer's clock or the sender's is wrong",
  replayed: "it has been sent before",
};

export interface Status {
  state: "connecting" | "verified" | "frozen" | "refused" | "failed";
  /** In words, for the viewer. */
  message: string;
  /** Of the picture that is shown, or else of the sound; and the ms since it was taken. */
  signer?: Signer;
  age?: number;
}

type Signed = NonNullable<FrameNotice["signed"]>;

function describeSigner({ name, fingerprint }: Signer): string {
  return name ?? `key ${fingerprint.slice(0, 16)}`;
}

export class Watcher {
  /** By RTP timestamp. The server chooses those, so of two frames the older counts. */
  readonly #pictures = new Recent<number, Signed>(1024);
  readonly #played: { video?: [Signed, number]; audio?: [Signed, number] } = {};
  readonly #refused: { video?: [string, number]; audio?: [string, number] } = {};
  #hasVideo = false;

  hear({ kind, verdict, problem, signed, passes, rtpTimestamp }: FrameNotice): void {
    this.#hasVideo ||= kind === "video";
    if (verdict !== "authentic")
      this.#refused[kind] = [problem ?? REASONS[verdict], performance.now()];
    if (!signed || !passes) return;
    if (kind === "audio") this.#played.audio = [signed, performance.now()];
    else if (signed.time < (this.#pictures.get(rtpTimestamp)?.time ?? Infinity))
      this.#pictures.set(rtpTimestamp, signed);
  }

  /** A picture has reached the screen. */
  show(rtpTimestamp: number | undefined): void {
    const signed = this.#pictures.get(rtpTimestamp ?? -1);
    if (signed) this.#played.video = [signed, performance.now()];
  }

  /** `trouble` is why there is no connection, if there is none. */
  getStatus(trouble: string | undefined): Status {
    const recent = <T>(entry?: [T, number]): T | undefined =>
      entry && performance.now() - entry[1] < QUIET_MS ? entry[0] : undefined;
    const kind = this.#hasVideo ? "video" : "audio";
    const [last] = this.#played[kind] ?? [];
    const about = last && { signer: last.signer, age: Date.now() - last.time };

    if (last && recent(this.#played[kind])) {
      const [sound, soundRefusal] = [recent(this.#played.audio), recent(this.#refused.audio)];
      let message = `Signed by ${describeSigner(last.signer)}`;
      if (sound && sound.signer.fingerprint !== last.signer.fingerprint)
        message += `; the sound by ${describeSigner(sound.signer)}`;
      if (!sound && soundRefusal) message += `. The sound is refused: ${soundRefusal}`;
      return { state: "verified", message, ...about };
    }
    const refusal = recent(this.#refused[kind]);
    if (refusal)
      return {
        state: "refused",
        message: `${refusal.replace(/^./, (first) => first.toUpperCase())}.`,
        ...about,
      };
    return last
      ? { state: "frozen", message: trouble ?? "Nothing new that is proved has come.", ...about }
      : { state: "connecting", message: trouble ?? "Waiting for the first signed picture." };
  }
}
