// SPDX-License-Identifier: LGPL-2.1-or-later
// From a message and its path up to the statement that its block's signer signed.
import { bigEndian, type Bytes, concat, sha256, utf8 } from "../bytes.js";
import type { Proof } from "./proof.js";

const BLOCK_LABEL = utf8("flowsig block\0");
const ROOT_LABEL = utf8("flowsig root\0");

export async function findStatement(
  proof: Proof,
  message: ArrayLike<number>[],
  fingerprint: Bytes,
  context: Bytes,
): Promise<Bytes> {
  const contextSize = bigEndian(4, context.length);
  const prefix = await sha256([BLOCK_LABEL, proof.blockHeader, fingerprint, contextSize, context]);
  const salt = concat([prefix, new Uint8Array(32)]);
  const leaf = [proof.pieces.length > 0 ? 2 : 0, proof.form, 0, ...bigEndian(2, proof.index)];

  let entry = await sha256([salt, leaf, proof.pieces, ...message]);
  for (const [below, { position, left, right }] of proof.path.entries()) {
    const node = [1, below + 1, ...bigEndian(2, position)];
    if (left.length + right.length > 0)
      entry = await sha256([salt, node, left, entry.subarray(0, proof.hashSize), right]);
  }
  return concat([ROOT_LABEL, prefix, entry]);
}
