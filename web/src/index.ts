// SPDX-License-Identifier: LGPL-2.1-or-later
export type { CodecName } from "./frame/description.js";
export { Gate, type GateStats } from "./live/gate.js";
export type * from "./types.js";
export { Verifier, type VerifierTrack } from "./verifier.js";
