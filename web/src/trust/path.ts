// SPDX-License-Identifier: LGPL-2.1-or-later
// From a sender's certificate up to a trusted issuer.
import { type Certificate, checkPurpose, hasIssued, maySignCertificates } from "./certificate.js";
import { checkConstraints, FORBIDDEN, getName, hasName } from "./names.js";

export const MAX_CHAIN_LENGTH = 8;

/** The sender's certificate first, and a trusted one last. */
export type Path = [Certificate, ...Certificate[]];

export interface Policy {
  issuers: Certificate[];
  expectedName: string | undefined;
}

async function findIssuers(path: Path, among: Certificate[]): Promise<Certificate[]> {
  const found: Certificate[] = [];
  for (const issuer of among)
    if (
      !path.some(({ id }) => id === issuer.id) &&
      (await hasIssued(issuer, path.at(-1) ?? path[0]))
    )
      found.push(issuer);
  return found;
}

/** A renewed CA gives a second path. Of the sent ones only the first that fits is followed, so
 * that no chain makes the search branch. */
export async function findPaths([sender, ...sent]: Path, issuers: Certificate[]): Promise<Path[]> {
  const path: Path = [sender];
  const paths: Path[] = issuers.some(({ id }) => id === sender.id) ? [[sender]] : [];
  for (;;) {
    for (const anchor of await findIssuers(path, issuers)) paths.push([...path, anchor]);
    const [next] = await findIssuers(path, sent);
    if (!next) return paths;
    path.push(next);
  }
}

/** 112 bits: no SHA-1, and no RSA under 2,048 bits. */
function isWeak(issuer: Certificate, issued: Certificate): boolean {
  const { modulusLength = Infinity } = issuer.x509.publicKey.algorithm as Partial<RsaKeyAlgorithm>;
  const { hash } = issued.x509.signatureAlgorithm as { hash?: Algorithm };
  return modulusLength < 2048 || hash?.name === "SHA-1";
}

function isSelfIssued({ x509 }: Certificate): boolean {
  return x509.subject === x509.issuer;
}

/** An issuer above the path's end may constrain it too. */
async function extend(path: Path, policy: Policy): Promise<Path> {
  const whole: Path = [...path];
  for (let i = 0; i < MAX_CHAIN_LENGTH; i++)
    whole.push(...(await findIssuers(whole, policy.issuers)).slice(0, 1));
  return whole;
}

export async function findName(path: Path, policy: Policy): Promise<string | undefined> {
  const [sender, ...issuers] = await extend(path, policy);
  return getName(sender, issuers);
}

/** What also holds for a certificate that is trusted as a key. */
export async function checkNames(path: Path, policy: Policy): Promise<string | undefined> {
  const [sender, ...issuers] = await extend(path, policy);
  for (const issuer of issuers) {
    const problem = checkConstraints(sender, issuer);
    if (problem) return problem;
    if (!issuer.suitsDevices)
      return "its issuer's extended key usage has neither serverAuth nor clientAuth";
  }
  if (!policy.expectedName || hasName(sender, issuers, policy.expectedName)) return undefined;
  return hasName(sender, [], policy.expectedName)
    ? FORBIDDEN
    : "it does not have the expected name";
}

/** All but the dates. */
export async function checkPath(path: Path, policy: Policy): Promise<string | undefined> {
  const [sender, ...issuers] = path;
  if (!path.every(({ isUnderstood }) => isUnderstood))
    return "it has a critical extension that is not supported here";
  if (issuers.length === 0 && sender.basic?.cA && !isSelfIssued(sender))
    return "it is a trusted intermediate CA's, not a sender's";

  for (const [i, issuer] of issuers.entries()) {
    // An old root has no extensions to say that it is a CA.
    const isOldRoot =
      i === issuers.length - 1 && issuer.x509.extensions.length === 0 && isSelfIssued(issuer);
    const below = issuers.slice(0, i).filter((each) => !isSelfIssued(each)).length;
    if (!(issuer.basic?.cA ?? isOldRoot) || !maySignCertificates(issuer))
      return "its issuer is no CA";
    if (below > (issuer.basic?.pathLenConstraint ?? Infinity))
      return "its chain is longer than a CA allows";
    if (isWeak(issuer, path[i] ?? sender)) return "its chain has a weak key or hash";
  }
  return checkPurpose(sender) ?? checkNames(path, policy);
}

/** `time` is in ms, and a certificate counts whole seconds. */
export function checkDates(path: Path, time: number): string | undefined {
  if (path.some(({ x509 }) => time < x509.notBefore.getTime()))
    return "certificate is not yet valid";
  if (path.some(({ x509 }) => time >= x509.notAfter.getTime() + 1000))
    return "certificate has expired";
  return undefined;
}
