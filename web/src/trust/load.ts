// SPDX-License-Identifier: LGPL-2.1-or-later
// Reads the keys and certificates that the page trusts. Its errors are for whoever gave them.
import {
  type CertificateChoices,
  ContentInfo,
  id_signedData,
  SignedData,
} from "@peculiar/asn1-cms";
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

/** Only a PKCS#7 message that nobody has signed is a bundle of certificates. */
function readBundle(der: Bytes): Item[] {
  const { contentType, content } = AsnConvert.parse(der, ContentInfo);
  if (contentType !== id_signedData) return [];
  const { certificates, signerInfos } = AsnConvert.parse(content, SignedData);
  if (signerInfos.length > 0) return [];
  return Array.from<CertificateChoices>(certificates ?? []).flatMap(({ certificate }) =>
    certificate ? readItem(new Uint8Array(AsnConvert.serialize(certificate))) : [],
  );
}

function readDer(der: Bytes): Item[] {
  try {
    return [readItem(der)];
  } catch {
    return readBundle(der);
  }
}

function readPem(text: string): Item[] {
  const blocks = text.matchAll(
    /-----BEGIN (?:PUBLIC KEY|CERTIFICATE|PKCS7|CMS)-----([^-]*)(-----END)?/g,
  );
  return Array.from(blocks, ([, base64 = "", end]) =>
    readDer(Uint8Array.from(atob(end ? base64 : ""), (character) => character.charCodeAt(0))),
  ).flat();
}

export function readItems(source: KeySource): Item[] {
  if (source.length > MAX_SOURCE_SIZE) throw new Error(`This is too large for a key. ${CURE}`);
  let items: Item[];
  try {
    items = typeof source === "string" ? readPem(source) : readDer(source);
  } catch (cause) {
    throw new Error(`This is damaged, or is no public key or certificate. ${CURE}`, { cause });
  }
  if (items.length > 0) return items;
  throw new Error(
    typeof source === "string" && source.includes("PRIVATE KEY-----")
      ? "This is a private key, which should stay with the sender. Give its public key or certificate."
      : `This holds no public key or certificate. ${CURE}`,
  );
}
