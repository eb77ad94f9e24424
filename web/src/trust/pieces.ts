// SPDX-License-Identifier: LGPL-2.1-or-later
// Joins the certificate chains that come in pieces with proofs. Anyone can send those.
import { type Bytes, concat, hex, need, Reader, sha256, utf8 } from "../bytes.js";
import { PIECE_SIZE } from "../proof/proof.js";
import { Recent } from "../recent.js";
import { type Certificate, readCertificate } from "./certificate.js";
import { MAX_CHAIN_LENGTH } from "./path.js";

const LABEL = utf8("flowsig piece\0");
const FIRST = 0x80;
const LAST = 0x40;
const DATA_SIZE = 32;
const MAX_PIECES = 256;

export class Pieces {
  readonly #byId = new Recent<string, Bytes>(8192);

  /** Takes a proof's pieces, and returns the id of the last one that begins a chain. */
  async add(pieces: Bytes): Promise<string | undefined> {
    let first: string | undefined;
    for (let at = 1; at < pieces.length; at += PIECE_SIZE) {
      const piece = pieces.slice(at, at + PIECE_SIZE);
      const id = hex((await sha256([LABEL, piece])).subarray(0, 8));
      this.#byId.set(id, piece);
      if (new Reader(piece).uint() & FIRST) first = id;
    }
    return first;
  }

  join(id: string): Bytes | undefined {
    const parts: Bytes[] = [];
    for (let piece; parts.length < MAX_PIECES && (piece = this.#byId.get(id));) {
      const reader = new Reader(piece);
      const kind = reader.uint();
      if ((kind & 0x3f) > DATA_SIZE) break;
      id = hex(reader.take(8));
      parts.push(reader.take(kind & 0x3f));
      if (kind & LAST) return concat(parts);
    }
    return undefined;
  }
}

/** Throws unless it is DER certificates, end to end. */
export function readChain(chain: Bytes): Certificate[] {
  const certificates: Certificate[] = [];
  for (const reader = new Reader(chain); reader.left > 0;) {
    const start = reader.at;
    const length = reader.uint(2) & 0xff;
    need(certificates.length < MAX_CHAIN_LENGTH && length <= 0x82);
    reader.take(length < 0x80 ? length : reader.uint(length - 0x80));
    certificates.push(readCertificate(chain.slice(start, reader.at)));
  }
  return certificates;
}
