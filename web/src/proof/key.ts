// SPDX-License-Identifier: LGPL-2.1-or-later
// The two schemes that WebCrypto has.
import { type Bytes, hex, sha256 } from "../bytes.js";

export const SIGNATURE_SIZE = 64;
export const OTHER_SCHEME =
  "not supported here: a browser checks only ecdsa-p256 and ed25519, " +
  "and the flowsig command checks every scheme";

const P256_ORDER = 0xffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551n;
const ED25519_PRIME = 2n ** 255n - 19n;
const ALGORITHMS = {
  "ecdsa-p256": { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" },
  ed25519: { name: "Ed25519" },
};

export interface Key {
  scheme: keyof typeof ALGORITHMS;
  fingerprint: Bytes;
  /** The fingerprint in hex. */
  id: string;
  material: CryptoKey;
}

function toNumber(bytes: Bytes): bigint {
  return BigInt(`0x${hex(bytes)}`);
}

/** Anyone can sign under a point of order 1 or 2, 4, or 8. Those are the roots in y below. */
function isWeakEd25519(point: Bytes): boolean {
  const y = BigInt.asUintN(255, toNumber(point.toReversed()));
  const square = y * y;
  const product = (square - 1n) * square * (121665n * square * square - 243332n * square + 121666n);
  return y >= ED25519_PRIME || product % ED25519_PRIME === 0n;
}

/** Takes a SubjectPublicKeyInfo. Gives nothing for another scheme's key, or a weak one. */
export async function importKey(info: Bytes): Promise<Key | undefined> {
  for (const scheme of ["ecdsa-p256", "ed25519"] as const) {
    const material = await crypto.subtle
      .importKey("spki", info, ALGORITHMS[scheme], true, ["verify"])
      .catch(() => undefined);
    if (!material) continue;

    // Exporting gives the one encoding that a fingerprint is taken of.
    const canonical = new Uint8Array(await crypto.subtle.exportKey("spki", material));
    if (scheme === "ed25519" && isWeakEd25519(canonical.subarray(-32))) return undefined;
    const fingerprint = await sha256([canonical]);
    return { scheme, fingerprint, id: hex(fingerprint), material };
  }
  return undefined;
}

export async function hasSigned(key: Key, statement: Bytes, signature: Bytes): Promise<boolean> {
  // WebCrypto also takes the twin with a high s, which anyone can make.
  if (key.scheme === "ecdsa-p256" && toNumber(signature.subarray(32)) > P256_ORDER / 2n)
    return false;
  return crypto.subtle.verify(ALGORITHMS[key.scheme], key.material, signature, statement);
}
