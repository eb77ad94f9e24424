// SPDX-License-Identifier: LGPL-2.1-or-later
// What applications give and get. docs/browser.md describes it.
import type { Bytes } from "./bytes.js";

/** PEM text, or the bytes of one DER public key or certificate. */
export type KeySource = string | Bytes;

export interface Options {
  /** The senders' public keys or certificates. */
  keys?: KeySource | KeySource[] | undefined;
  /** The certificates of CAs, whose senders put their own in the stream. */
  ca?: KeySource | KeySource[] | undefined;
  /** A name that a sender's certificate must have, or a dot and a domain for any under it. */
  expectedName?: string | undefined;
  /** The name that the signer gave the stream. */
  context?: string | undefined;
  /** How far a frame's signing may lie from this computer's clock, in ms. 0 is no limit. */
  maxAge?: number | undefined;
}

export type Verdict =
  "authentic" | "unsigned" | "malformed" | "unknown-key" | "stale" | "replayed" | "bad-signature";

export interface Signer {
  /** The SHA-256 of its public key, in hex. */
  fingerprint: string;
  scheme: "ecdsa-p256" | "ed25519";
  /** From its certificate, if it has one. */
  name: string | undefined;
}

interface Judged {
  verdict: Verdict;
  /** Why its key is unknown, if there is more to say. */
  problem: string | undefined;
  /** Only if it is authentic. `time` is its presentation time, in ms since 1970 UTC. */
  signed: { signer: Signer; time: number; run: string; number: number } | undefined;
}

export interface Frame extends Judged {
  /** For the decoder, if it has all that the frame needs: only what was signed. */
  data: Bytes | undefined;
  /** On a start, where a decoder can begin: its configuration for WebCodecs. */
  config: VideoDecoderConfig | AudioDecoderConfig | undefined;
  /** Flush the decoder first. */
  resetsDecoder: boolean;
  /** It decodes to the sender's picture or sound. */
  isIntact: boolean;
}

/** A frame that came to a gate. */
export interface FrameNotice extends Judged {
  kind: "video" | "audio";
  /** The decoder gets it. */
  passes: boolean;
  rtpTimestamp: number;
}
