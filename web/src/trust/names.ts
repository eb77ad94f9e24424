// SPDX-License-Identifier: LGPL-2.1-or-later
// Holds a sender's names to the expected one, and to its issuers' constraints.
import type { GeneralSubtree } from "@peculiar/asn1-x509";
import type { Certificate } from "./certificate.js";

/** Only ASCII, or the Kelvin sign would pass for a k. */
function fold(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}

/** `expected` is a name, or a dot and a domain for any name under it. */
export function hasName(sender: Certificate, expected: string): boolean {
  const isDomain = expected.length > 1 && expected.startsWith(".");
  return sender.names.some(
    (name) => fold(isDomain ? name.slice(-expected.length) : name) === fold(expected),
  );
}

/** RFC 5280, 4.2.1.10: the base, with any labels added on its left. */
function isUnder(dotted: string, subtree: string): boolean {
  const [name = "", base = ""] = [dotted, subtree].map((text) => fold(text).replace(/\.+$/, ""));
  return base === "" || name === base || name.endsWith(base.startsWith(".") ? base : `.${base}`);
}

export function checkConstraints(sender: Certificate, issuer: Certificate): string | undefined {
  const permittedSubtrees = Array.from<GeneralSubtree>(issuer.constraints?.permittedSubtrees ?? []);
  const excludedSubtrees = Array.from<GeneralSubtree>(issuer.constraints?.excludedSubtrees ?? []);
  const isUnchecked = [...permittedSubtrees, ...excludedSubtrees].some(
    ({ base }) =>
      base.dNSName === undefined && (base.iPAddress === undefined || sender.hasIpAddress),
  );
  if (isUnchecked) return "its issuer has a kind of name constraint that is not supported here";

  const permitted = permittedSubtrees.flatMap(({ base }) => base.dNSName ?? []);
  const excluded = excludedSubtrees.flatMap(({ base }) => base.dNSName ?? []);
  const isAllowed = (name: string): boolean =>
    (permitted.length === 0 || permitted.some((base) => isUnder(name, base))) &&
    !excluded.some((base) => isUnder(name, base));
  return sender.names.every(isAllowed)
    ? undefined
    : "it has a name that its issuer's name constraints forbid";
}
