// SPDX-License-Identifier: LGPL-2.1-or-later
// What we use of an X.509 certificate. docs/trust.md has the rules.
import "@abraham/reflection";
import { AsnConvert } from "@peculiar/asn1-schema";
import * as asn from "@peculiar/asn1-x509";
import { X509Certificate } from "@peculiar/x509";
import { type Bytes, hex } from "../bytes.js";

const SERIAL_NUMBER = "2.5.4.5";
const DEVICE_USAGES: string[] = [
  asn.id_kp_serverAuth,
  asn.id_kp_clientAuth,
  asn.anyExtendedKeyUsage,
];
/** Policies bind only with extensions that are not in this list. */
const UNDERSTOOD: string[] = [
  asn.id_ce_basicConstraints,
  asn.id_ce_keyUsage,
  asn.id_ce_extKeyUsage,
  asn.id_ce_subjectAltName,
  asn.id_ce_nameConstraints,
  asn.id_ce_certificatePolicies,
];

export interface Certificate {
  x509: X509Certificate;
  /** Its signed part, in hex. Anyone can make a twin of an ECDSA signature. */
  id: string;
  publicKey: Bytes;
  /** The DNS names or, without any, the common names. */
  hosts: string[];
  addresses: string[];
  serials: string[];
  basic: asn.BasicConstraints | undefined;
  usage: number | undefined;
  suitsDevices: boolean;
  constraints: asn.NameConstraints | undefined;
  /** False if reading them lost something, as it does of a mask like 255.0.255.0. */
  hasExactConstraints: boolean;
  isUnderstood: boolean;
}

function isText(name: string): boolean {
  return name !== "" && !name.includes("\0");
}

function isEncodedAs(value: unknown, der: ArrayBuffer): boolean {
  try {
    return hex(new Uint8Array(AsnConvert.serialize(value))) === hex(new Uint8Array(der));
  } catch {
    return false;
  }
}

/** Throws if it is none. */
export function readCertificate(der: Bytes): Certificate {
  const parsed = AsnConvert.parse(der, asn.Certificate);
  const x509 = new X509Certificate(parsed);
  const extensions = Array.from<asn.Extension>(parsed.tbsCertificate.extensions ?? []);
  function read<T>(id: string, type: new () => T): T | undefined {
    const [first, second] = extensions.filter(({ extnID }) => extnID === id);
    if (second) throw new Error("an extension is repeated");
    return first && AsnConvert.parse(first.extnValue, type);
  }

  const alternatives = Array.from<asn.GeneralName>(
    read(asn.id_ce_subjectAltName, asn.SubjectAlternativeName) ?? [],
  );
  const dnsNames = alternatives.flatMap(({ dNSName }) => dNSName ?? []);
  const hosts = dnsNames.length > 0 ? dnsNames : x509.subjectName.getField("CN");
  const purposes = read(asn.id_ce_extKeyUsage, asn.ExtendedKeyUsage);
  const constraints = read(asn.id_ce_nameConstraints, asn.NameConstraints);
  return {
    x509,
    id: hex(new Uint8Array(parsed.tbsCertificateRaw ?? der)),
    publicKey: new Uint8Array(x509.publicKey.rawData),
    hosts: hosts.filter(isText),
    addresses: alternatives.flatMap(({ iPAddress }) => iPAddress ?? []),
    serials: x509.subjectName.getField(SERIAL_NUMBER).filter(isText),
    basic: read(asn.id_ce_basicConstraints, asn.BasicConstraints),
    usage: read(asn.id_ce_keyUsage, asn.KeyUsage)?.toNumber(),
    suitsDevices: purposes?.some((purpose) => DEVICE_USAGES.includes(purpose)) ?? true,
    constraints,
    hasExactConstraints: extensions.every(
      ({ extnID, extnValue }) =>
        extnID !== asn.id_ce_nameConstraints || isEncodedAs(constraints, extnValue.buffer),
    ),
    isUnderstood: extensions.every(
      ({ critical, extnID }) => !critical || UNDERSTOOD.includes(extnID),
    ),
  };
}

export function maySignCertificates({
  usage = asn.KeyUsageFlags.keyCertSign,
}: Certificate): boolean {
  return (usage & asn.KeyUsageFlags.keyCertSign) !== 0;
}

/** CA:TRUE alone tells nothing: 'openssl req -x509' writes it into every certificate. */
export function isCa(certificate: Certificate): boolean {
  const { basic, usage, constraints } = certificate;
  const issues = usage !== undefined && maySignCertificates(certificate);
  return basic?.cA === true && (issues || basic.pathLenConstraint !== undefined || !!constraints);
}

export function checkPurpose(sender: Certificate): string | undefined {
  const { digitalSignature } = asn.KeyUsageFlags;
  if (isCa(sender)) return "it is a CA's, not a sender's";
  if (!((sender.usage ?? digitalSignature) & digitalSignature))
    return "its key usage does not allow signatures";
  if (!sender.suitsDevices) return "its extended key usage has neither serverAuth nor clientAuth";
  return undefined;
}

export async function hasIssued(issuer: Certificate, { x509 }: Certificate): Promise<boolean> {
  const { publicKey, subject } = issuer.x509;
  return (
    subject === x509.issuer && x509.verify({ publicKey, signatureOnly: true }).catch(() => false)
  );
}
