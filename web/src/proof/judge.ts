// SPDX-License-Identifier: LGPL-2.1-or-later
// The one place that finds a proof authentic. Age, replay and trust can only refuse.
import { type Bytes, hex, utf8 } from "../bytes.js";
import { Recent } from "../recent.js";
import type { Trust } from "../trust/trust.js";
import type { Signer, Verdict } from "../types.js";
import { hasSigned, type Key, OTHER_SCHEME, SIGNATURE_SIZE } from "./key.js";
import type { Proof } from "./proof.js";
import { History } from "./replay.js";
import { findStatement } from "./tree.js";

type Refusal = Exclude<Verdict, "authentic">;

export type Judgement =
  | { verdict: "authentic"; signer: Signer }
  /** `problem` says why a key is unknown, if there is more to say. */
  | { verdict: Refusal; problem?: string | undefined };

export class Judge {
  readonly #context: Bytes;
  readonly #histories = new Map<string, History>();
  /** Blocks that have verified, to spare signature checks. */
  readonly #blocks = new Recent<string, true>(256);

  constructor(
    private readonly trust: Trust,
    context: string,
    private readonly maxAge: number,
  ) {
    this.#context = utf8(context);
  }

  /** One call at a time. Without `now` it is of a recording: there is no age and no replay, and
   * certificates count as of the proof's own time. */
  async check(proof: Proof, message: ArrayLike<number>[], now?: number): Promise<Judgement> {
    const time = now ?? proof.time;
    const chain = await this.trust.learn(proof);
    const { keys, problem } = this.trust.find(proof.keyHint, time);
    if (keys.length === 0) {
      const isOtherScheme = proof.signature.length > SIGNATURE_SIZE;
      const guess = isOtherScheme ? `its signature scheme is ${OTHER_SCHEME}` : undefined;
      return { verdict: "unknown-key", problem: problem ?? guess };
    }
    if (proof.signature.length !== SIGNATURE_SIZE) return { verdict: "malformed" };
    if (this.maxAge > 0 && Math.abs(time - proof.time) > this.maxAge) return { verdict: "stale" };

    let verdict: Refusal = "bad-signature";
    for (const key of keys) {
      const history = now === undefined ? undefined : this.#getHistory(key);
      if (history?.isReplay(proof)) verdict = "replayed";
      else if (await this.#verify(proof, message, key, history))
        return { verdict: "authentic", signer: this.trust.name(key, proof, chain, time) };
    }
    return { verdict };
  }

  #getHistory(key: Key): History {
    const history = this.#histories.get(key.id) ?? new History();
    this.#histories.set(key.id, history);
    return history;
  }

  async #verify(
    proof: Proof,
    message: ArrayLike<number>[],
    key: Key,
    history: History | undefined,
  ): Promise<boolean> {
    // The statement covers the key, so no block's id is another key's.
    const statement = await findStatement(proof, message, key.fingerprint, this.#context);
    const id = hex(statement) + hex(proof.signature);
    if ((history?.findBlock(proof) ?? id) !== id) return false;
    if (!this.#blocks.has(id) && !(await hasSigned(key, statement, proof.signature))) return false;

    if (proof.count > 1) this.#blocks.set(id, true);
    history?.record(proof, id);
    return true;
  }
}
