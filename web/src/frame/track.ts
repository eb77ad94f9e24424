// SPDX-License-Identifier: LGPL-2.1-or-later
// A frame's way through a verifier, as docs/wire-format.md gives it.
import { type Bytes, need, unlessDamaged } from "../bytes.js";
import { aac } from "../codec/aac.js";
import { type Codec, type DecoderConfig, type Framing, MAX_CONFIG_SEI } from "../codec/codec.js";
import { h264 } from "../codec/h264.js";
import { h265 } from "../codec/h265.js";
import { mayLast, setupHasSei } from "../codec/nal.js";
import { opus } from "../codec/opus.js";
import { vp8 } from "../codec/vp8.js";
import type { Judge, Judgement } from "../proof/judge.js";
import type { Frame, Signer, Verdict } from "../types.js";
import { type AccessUnit, Bounds, splitInput } from "./bounds.js";
import { Chain } from "./chain.js";
import * as content from "./content.js";
import { type CodecName, type Description, isSound } from "./description.js";
import { Sets } from "./sets.js";

const CODECS: Record<CodecName, Codec> = { h264, h265, vp8, opus, aac };

/** `wait` passes only frames that the decoder can decode, and `pass` all authentic ones. A
 * `recording` passes none, and judges the file as a player would decode it. */
export type Mode = "wait" | "pass" | "recording";

export interface Outcome {
  verdict: Verdict;
  /** Why its key is unknown, if there is more to say. */
  problem?: string | undefined;
  /** The push, from 0, that had its first slice. */
  input: number;
  /** Unless there is a signer, this is only what its proof claims. */
  description?: Description | undefined;
  /** Also of a frame that is refused only for `hasChangedConfig`. */
  signer?: Signer;
  /** For the decoder, if it passes. */
  data?: Bytes | undefined;
  /** On an authentic start. */
  config?: DecoderConfig | undefined;
  isIntact?: boolean;
  isAfterGap?: boolean;
  resetsDecoder?: boolean;
  hasChangedConfig?: boolean;
  isRegrouped?: boolean;
}

export function toFrame(outcome: Outcome): Frame {
  const { verdict, problem, signer, description, data, config } = outcome;
  const { resetsDecoder = false, isIntact = false } = outcome;
  const signed =
    verdict === "authentic" && signer && description
      ? { signer, time: description.time, run: description.run, number: description.number }
      : undefined;
  return { verdict, problem, signed, data, config, resetsDecoder, isIntact };
}

type Checked = Judgement & { claim?: content.Claim };

/** The first proof that verifies speaks for the frame. Of refusals, an unknown key says least,
 * since it may be some other signer's. */
function isBetter({ verdict }: Checked, best: Checked): boolean {
  return (
    best.verdict !== "authentic" && (verdict === "authentic" || best.verdict === "unknown-key")
  );
}

/** One call at a time, among all the tracks of a judge. */
export class Track {
  readonly #codec: Codec;
  readonly #bounds = new Bounds();
  readonly #sets: Sets;
  #framing: Framing;

  constructor(
    private readonly judge: Judge,
    codec: CodecName,
    private readonly mode: Mode,
    private readonly chain = new Chain(),
  ) {
    this.#codec = CODECS[codec];
    this.#sets = new Sets(this.#codec);
    this.#framing = this.configure(new Uint8Array());
  }

  /** Takes the container's avcC, hvcC, OpusHead or AudioSpecificConfig. Throws Damaged. */
  configure(config: Bytes): Framing {
    const framing = this.#codec.configure(config);
    need(!framing.units.some(({ role }) => role === "slice"), "its configuration holds a slice");
    need(framing.units.filter(({ role }) => role === "prefix").length <= MAX_CONFIG_SEI);
    for (const unit of framing.units) this.#sets.add(unit);
    return (this.#framing = framing);
  }

  /** The decoder has missed a frame that passed, or has had one that did not come through here. */
  break(): void {
    this.chain.break();
  }

  /** What the input's last proof claims, unchecked, and the number that is due in its run. */
  peek(input: Bytes): { description: Description; due: number } | undefined {
    const proof = splitInput(this.#framing, input).findLast((unit) => unit.description);
    const description = proof?.description;
    return description && { description, due: this.chain.next(description.run) };
  }

  /** Without input, the track ends. `now` is as for the judge. */
  async push(input: Bytes | undefined, now?: number): Promise<Outcome[]> {
    const outcomes: Outcome[] = [];
    for (const frame of input ? this.#bounds.add(this.#framing, input) : this.#bounds.end())
      outcomes.push(await this.#verify(frame, now));
    return outcomes;
  }

  #readClaim(description: Description): content.Claim | undefined {
    return unlessDamaged(() => ({ description, setup: this.#codec.readSetup(description.setup) }));
  }

  async #verify(whole: AccessUnit, now: number | undefined): Promise<Outcome> {
    const description = whole.units.findLast((unit) => unit.description)?.description;
    if (whole.isDamaged) return this.#refuse(whole, { verdict: "malformed" });
    if (!description) return this.#refuse(whole, { verdict: "unsigned" });
    const last = this.#readClaim(description);
    if (!last) return this.#refuse(whole, { verdict: "malformed" });

    const isGap = description.number > this.chain.next(description.run);
    const frame = content.dropLeftovers(whole, last, isGap && this.mode !== "recording");
    const proofs = frame.units.flatMap((unit) => unit.description ?? []);
    if (proofs.length > content.MAX_PROOFS) return this.#refuse(frame, { verdict: "malformed" });

    let best: Checked = { verdict: "unknown-key" };
    for (const proof of proofs) {
      const checked = await this.#check(frame, proof, last, now);
      if (isBetter(checked, best)) best = checked;
    }
    return best.verdict === "authentic" && best.claim
      ? this.#accept(frame, best.claim, best.signer)
      : this.#refuse(frame, best);
  }

  async #check(
    frame: AccessUnit,
    description: Description,
    last: content.Claim,
    now: number | undefined,
  ): Promise<Checked> {
    const claim = this.#readClaim(description);
    if (!claim) return { verdict: "malformed" };
    const ahead = frame.units.slice(0, frame.firstSlice);
    if (ahead.some((unit) => content.covers(claim, unit) !== content.covers(last, unit)))
      return { verdict: "bad-signature", claim };
    if (this.mode !== "recording" && description.number < this.chain.next(description.run))
      return { verdict: "replayed", claim };
    const message = [description.bytes, ...content.getContent(frame, claim)];
    return { ...(await this.judge.check(description.proof, message, now)), claim };
  }

  #refuse(frame: AccessUnit, checked: Checked): Outcome {
    need(checked.verdict !== "authentic");
    if (this.mode === "recording") {
      for (const unit of frame.units) this.#sets.add(unit);
      this.chain.break();
      this.chain.isSpoilt ||= this.#codec.hasNalUnits === true && frame.units.some(mayLast);
    }
    const { verdict, problem, claim } = checked;
    return { verdict, problem, input: frame.input, description: claim?.description };
  }

  #accept(frame: AccessUnit, claim: content.Claim, signer: Signer): Outcome {
    const { description } = claim;
    const { start } = description;
    const isOfSound = isSound(this.#codec.name);
    const isReached = this.chain.reaches(description, signer.fingerprint);
    const isAfterGap = !isReached && !(start && description.number === 0) && !description.isLeading;
    const outcome: Outcome = {
      verdict: "authentic",
      input: frame.input,
      description,
      signer,
      isAfterGap,
    };
    let isLinked = isReached || start !== undefined;

    this.chain.note(description);
    if (this.mode === "recording") {
      // A player never resets its decoder.
      const begins = start !== undefined && (isOfSound || !this.chain.hasFed);
      isLinked = this.#decodesAsSigned(frame, claim, outcome) && (isReached || begins);
    } else {
      if (!isLinked && this.mode === "wait") return outcome;
      const data = unlessDamaged(() => this.#framing.join(content.listForDecoder(frame, claim)));
      if (!data) return { verdict: "malformed", input: frame.input, description, isAfterGap };
      outcome.data = data;
      outcome.resetsDecoder = isLinked && !isReached && this.chain.hasFed && !isOfSound;
    }

    const slice = frame.units[frame.firstSlice];
    if (start && slice && !outcome.hasChangedConfig)
      outcome.config = this.#codec.describe(claim.setup, slice.bytes);
    const mayFailToBegin =
      this.#codec.name === "h264" && (start === "gradual" || this.mode !== "recording");
    outcome.isIntact =
      this.chain.feed(description, signer.fingerprint, isLinked, mayFailToBegin) &&
      !(isOfSound && isAfterGap);
    return outcome;
  }

  /** Whether a player has the signed sets for the frame, and gets it as one sample. */
  #decodesAsSigned(frame: AccessUnit, claim: content.Claim, outcome: Outcome): boolean {
    const { start, isField } = claim.description;
    const knowsSets = this.#sets.learn(claim);
    const found = new Set<string>();
    for (const unit of frame.units) {
      this.#sets.add(unit);
      if (unit.role === "slice") found.add(this.#sets.compareInForce(unit));
    }
    const hasReferences = !isSound(this.#codec.name) && this.chain.hasFed && start !== "idr";
    if (knowsSets && !this.#sets.areNewSigned(hasReferences)) found.add("changed");
    for (const unit of start ? this.#framing.units : []) {
      if (unit.role !== "prefix" || setupHasSei(claim.setup, unit)) continue;
      found.add("changed");
      this.chain.isSpoilt ||= mayLast(unit);
    }

    outcome.hasChangedConfig = found.has("changed") && knowsSets;
    if (outcome.hasChangedConfig) outcome.verdict = "bad-signature";
    outcome.isRegrouped = frame.isSplit || frame.sharing > (isField ? 2 : 1);
    return !found.has("changed") && !found.has("missing") && !outcome.isRegrouped;
  }
}
