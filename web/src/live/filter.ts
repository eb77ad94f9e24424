// SPDX-License-Identifier: LGPL-2.1-or-later
// Stands between a receiver and its decoder, in the worker.
import { Chain } from "../frame/chain.js";
import { CODEC_NAMES, type CodecName, isSound } from "../frame/description.js";
import { type Outcome, toFrame, Track } from "../frame/track.js";
import type { Judge } from "../proof/judge.js";
import { Recent } from "../recent.js";
import type { FrameNotice } from "../types.js";
import { type Decoder, getDecoder } from "./decoder.js";

const KEY_FRAME_REQUEST_MS = 1000;
/** How long, and how many, frames wait for an earlier one that is being sent again. */
const HOLD_MS = 250;
const MAX_HELD = 32;

/** For all receivers, or a new connection could begin with frames from before the last one's. */
const numbers = new Recent<string, number>(1024);

type Encoded = RTCEncodedVideoFrame | RTCEncodedAudioFrame;

/** Only a worker's types have this. */
export interface Transformer {
  readable: ReadableStream<Encoded>;
  writable: WritableStream<Encoded>;
  options: { id: number; connection: number };
  sendKeyFrameRequest(): Promise<unknown>;
}

export type Notice = Omit<FrameNotice, "kind">;

export interface Surroundings {
  judge: Judge;
  inTurn: <T>(task: () => Promise<T>) => Promise<T>;
  /** The MIME type that the connection has for a payload type. */
  findType: (payloadType: number | undefined) => Promise<string | undefined>;
  tell: (notice: Notice) => void;
}

interface Held {
  frame: Encoded;
  claim: ReturnType<Track["peek"]>;
}

export class Filter {
  passed = 0;
  readonly #writer: WritableStreamDefaultWriter<Encoded>;
  #codec: CodecName | undefined;
  #track: Track | undefined;
  /** The one that got the last frame. Each SSRC has its own. */
  #decoder: Decoder | undefined;
  #held: Held[] = [];
  #timer: number | undefined;
  #requestedAt = -Infinity;

  constructor(
    private readonly transformer: Transformer,
    private readonly around: Surroundings,
  ) {
    this.#writer = transformer.writable.getWriter();
  }

  async run(): Promise<void> {
    for await (const frame of this.transformer.readable) {
      const { mimeType, payloadType } = frame.getMetadata();
      this.#getDecoder(frame).filter = this;
      const type = mimeType ?? (await this.around.findType(payloadType));
      await this.around.inTurn(() => this.#take(frame, type?.split("/")[1]?.toLowerCase()));
    }
  }

  #getDecoder(frame: Encoded): Decoder {
    return getDecoder(
      this.transformer.options.connection,
      frame.getMetadata().synchronizationSource,
    );
  }

  async #take(frame: Encoded, name: string | undefined): Promise<void> {
    const codec = CODEC_NAMES.find((each) => each === name);
    if (!codec) {
      this.#report(frame, {
        verdict: "unsigned",
        problem: "its codec carries no proofs",
        input: 0,
      });
      return;
    }
    if (codec !== this.#codec) {
      await this.#release();
      [this.#codec, this.#track] = [
        codec,
        new Track(this.around.judge, codec, "wait", new Chain(numbers)),
      ];
    }

    const claim = isSound(codec) ? undefined : this.#track?.peek(new Uint8Array(frame.data));
    this.#held.push({ frame, claim });
    if (!this.#hasHole()) await this.#release();
    else
      this.#timer ??= self.setTimeout(
        () => void this.around.inTurn(() => this.#release()),
        HOLD_MS,
      );
  }

  /** By the numbers that the frames claim, which only decide how long they wait. */
  #hasHole(): boolean {
    const claims = this.#held.flatMap(({ claim }) => claim ?? []);
    return (
      this.#held.length < MAX_HELD &&
      !claims.some(({ description }) => description.start) &&
      claims.some(({ description, due }) => due > 0 && description.number >= due + claims.length)
    );
  }

  /** Frames are verified in their signed order, but a browser takes them only as they came. */
  async #release(): Promise<void> {
    const held = this.#held.splice(0);
    const place = ({ claim }: Held): number => claim?.description.number ?? 0;
    const passing = new Set<Encoded>();
    clearTimeout(this.#timer);
    this.#timer = undefined;

    for (const { frame } of held.toSorted((a, b) => place(a) - place(b)))
      if (await this.#verify(frame)) passing.add(frame);
    for (const { frame } of held) if (passing.has(frame)) await this.#writer.write(frame);
  }

  /** Leaves only what was signed in a frame that passes. */
  async #verify(frame: Encoded): Promise<boolean> {
    const track = this.#track;
    const now = Date.now();
    if (!track) return false;
    const outcomes = await track.push(new Uint8Array(frame.data), now);
    outcomes.push(...(await track.push(undefined, now)));

    const [outcome, ...others] = outcomes.filter(({ data }) => data);
    const data =
      outcome && others.length === 0 && this.#admit(frame, outcome) ? outcome.data : undefined;
    if (outcome && !data) track.break();
    for (const each of outcomes) this.#report(frame, { ...each, data: data && each.data });

    if (data) frame.data = data.buffer;
    else if ("type" in frame && now - this.#requestedAt > KEY_FRAME_REQUEST_MS) {
      this.#requestedAt = now;
      this.transformer.sendKeyFrameRequest().catch(() => undefined);
    }
    return data !== undefined;
  }

  /** We cannot reset the browser's decoder, so it gets only pictures that it will get right. */
  #admit(frame: Encoded, { isIntact, description }: Outcome): boolean {
    const decoder = this.#getDecoder(frame);
    const isIdr = description?.start === "idr";
    const follows = isIdr || (decoder === this.#decoder && !decoder.needsKeyFrame);
    if ("type" in frame && !(isIntact && follows && isIdr === (frame.type === "key"))) return false;
    if (isIdr) decoder.awaitKeyFrame(performance.now());
    this.passed++;
    this.#decoder = decoder;
    return true;
  }

  #report(frame: Encoded, outcome: Outcome): void {
    const { verdict, problem, signed, data } = toFrame(outcome);
    const rtpTimestamp = frame.getMetadata().rtpTimestamp ?? frame.timestamp;
    this.around.tell({ verdict, problem, signed, passes: data !== undefined, rtpTimestamp });
  }
}
