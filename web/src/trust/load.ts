// SPDX-License-Identifier: LGPL-2.1-or-later
// Reads the keys and certificates that the page trusts. Its errors are for whoever gave them.
import { AsnConvert } from "@peculiar/asn1-schema";
import { SubjectPublicKeyInfo } from "@peculiar/asn1-x509";
import type { Bytes } from "../bytes.js";
import type { KeySource } from "../types.js";
import { type Certificate, readCertificate } from "./certificate.js";

export interface Item {
  publicKey: Bytes;
  certificate?: Certificate;
}

const MAX_SOURCE_SIZE = 2 ** 20;
const CURE = "Give the sender's public key or certificate, in PEM or DER.";

function readItem(der: Bytes): Item {
  try {
    const certificate = readCertificate(der);
    return { publicKey: certificate.publicKey, certificate };
  } catch {
    AsnConvert.parse(der, SubjectPublicKeyInfo);
    return { publicKey: der };
  }
}

export function readItems(source: KeySource): Item[] {
  if (source.length > MAX_SOURCE_SIZE) throw new Error(`This is too large for a key. ${CURE}`);
  let items: Item[];
  try {
    if (typeof source !== "string") return [readItem(source)];
    const blocks = source.matchAll(/-----BEGIN (?:PUBLIC KEY|CERTIFICATE)-----([^-]*)(-----END)?/g);
    items = Array.from(blocks, ([, base64 = "", end]) =>
      readItem(Uint8Array.from(atob(end ? base64 : ""), (character) => character.charCodeAt(0))),
    );
  } catch (cause) {
    throw new Error(`This is damaged, or is no public key or certificate. ${CURE}`, { cause });
  }
  if (items.length > 0) return items;
  throw new Error(
    source.includes("PRIVATE KEY-----")
      ? "This is a private key, which should stay with the sender. Give its public key or certificate."
      : `This holds no public key or certificate. ${CURE}`,
  );
}
