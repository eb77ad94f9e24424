// SPDX-License-Identifier: LGPL-2.1-or-later
// Reads the keys and certificates that the page trusts. Its errors are for whoever gave them.
import "@abraham/reflection";
import { AsnConvert } from "@peculiar/asn1-schema";
import { SubjectPublicKeyInfo } from "@peculiar/asn1-x509";
import { X509Certificates } from "@peculiar/x509";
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

/** A PKCS#7 bundle holds several. */
function readDer(der: Bytes): Item[] {
  try {
    return [readItem(der)];
  } catch (cause) {
    const bundle = Array.from(new X509Certificates(der));
    if (bundle.length === 0) throw cause;
    return bundle.map(({ rawData }) => readItem(new Uint8Array(rawData)));
  }
}

export function readItems(source: KeySource): Item[] {
  if (source.length > MAX_SOURCE_SIZE) throw new Error(`This is too large for a key. ${CURE}`);
  let items: Item[];
  try {
    if (typeof source !== "string") return readDer(source);
    const blocks = source.matchAll(
      /-----BEGIN (?:PUBLIC KEY|CERTIFICATE|PKCS7|CMS)-----([^-]*)(-----END)?/g,
    );
    items = Array.from(blocks, ([, base64 = "", end]) =>
      readDer(Uint8Array.from(atob(end ? base64 : ""), (character) => character.charCodeAt(0))),
    ).flat();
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
