// SPDX-License-Identifier: LGPL-2.1-or-later
// Holds a sender's names to the expected one, and to its issuers' constraints. lib/key/names.c has
// the same rules, and the reasons for them.
import type { GeneralSubtree } from "@peculiar/asn1-x509";
import { printable } from "../printable.js";
import { isWithin, readAddress, readBits, respell } from "./address.js";
import type { Certificate } from "./certificate.js";

export const FORBIDDEN = "it has a name that its issuer's name constraints forbid";
const SERIAL_PREFIX = "serialNumber=";

/** The permitted and the excluded subtrees of one kind of name. */
type Limits = [string[], string[]];

/** Only ASCII, or the Kelvin sign would pass for a k. */
function fold(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}

function listAddresses({ addresses }: Certificate): string[] {
  return addresses.flatMap((address) => respell(address) ?? []);
}

function listHosts(sender: Certificate): string[] {
  const addresses = listAddresses(sender);
  return sender.hosts.filter((host) => {
    const address = respell(host);
    const isContradicted = address && addresses.length > 0 && !addresses.includes(address);
    return !isContradicted && !fold(host).startsWith(fold(SERIAL_PREFIX));
  });
}

function getLimits({ constraints }: Certificate, kind: "dNSName" | "iPAddress"): Limits {
  const list = (subtrees: GeneralSubtree[] = []): string[] =>
    Array.from(subtrees).flatMap(({ base }) => base[kind] ?? []);
  return [list(constraints?.permittedSubtrees), list(constraints?.excludedSubtrees)];
}

function mayGive(issuer: Certificate, alias: string): boolean {
  const [domains, excludedDomains] = getLimits(issuer, "dNSName");
  const [networks, excludedNetworks] = getLimits(issuer, "iPAddress");
  const isLimited = domains.length + networks.length > 0;
  const address = readAddress(alias);
  if (!address) return !isLimited && !excludedDomains.some((base) => isUnder(alias, base));
  const holds = (base: string): boolean => isWithin(address, base);
  return (!isLimited || networks.some(holds)) && !excludedNetworks.some(holds);
}

function listAliases(sender: Certificate, issuers: Certificate[]): string[] {
  const hasHost = listHosts(sender).length > 0;
  const serials = sender.serials.map(printable).flatMap((serial) => {
    const goesBare = !hasHost && !/[.=]/.test(serial) && !readAddress(serial);
    return [...(goesBare ? [serial] : []), SERIAL_PREFIX + serial];
  });
  return [...listAddresses(sender), ...serials].filter((alias) =>
    issuers.every((issuer) => mayGive(issuer, alias)),
  );
}

/** The one to show. */
export function getName(sender: Certificate, issuers: Certificate[]): string | undefined {
  const [host] = listHosts(sender);
  return host ? printable(host) : listAliases(sender, issuers)[0];
}

/** `expected` is a name, or a dot and a domain for any name under it. */
export function hasName(sender: Certificate, issuers: Certificate[], expected: string): boolean {
  const isDomain = expected.length > 1 && expected.startsWith(".");
  return (
    listHosts(sender).some(
      (name) => fold(isDomain ? name.slice(-expected.length) : name) === fold(expected),
    ) ||
    listAliases(sender, issuers).some(
      (alias) => fold(alias) === fold(respell(expected) ?? expected),
    )
  );
}

/** RFC 5280, 4.2.1.10: the base, with any labels added on its left. */
function isUnder(dotted: string, subtree: string): boolean {
  const [name = "", base = ""] = [dotted, subtree].map((text) => fold(text).replace(/\.+$/, ""));
  return base === "" || name === base || name.endsWith(base.startsWith(".") ? base : `.${base}`);
}

function isAllowed(name: string, [permitted, excluded]: Limits, isIn: typeof isUnder): boolean {
  const holds = (base: string): boolean => isIn(name, base);
  return (permitted.length === 0 || permitted.some(holds)) && !excluded.some(holds);
}

export function checkConstraints(sender: Certificate, issuer: Certificate): string | undefined {
  const isUnchecked = [
    ...Array.from<GeneralSubtree>(issuer.constraints?.permittedSubtrees ?? []),
    ...Array.from<GeneralSubtree>(issuer.constraints?.excludedSubtrees ?? []),
  ].some(({ base }) => base.dNSName === undefined && base.iPAddress === undefined);
  if (isUnchecked) return "its issuer has a kind of name constraint that is not supported here";

  const addresses = [
    ...listHosts(sender).flatMap((host) => readAddress(host) ?? []),
    ...sender.addresses.map((address) => readBits(address) ?? ""),
  ];
  if (addresses.length > 0 && !issuer.hasExactConstraints)
    return "its issuer's name constraints have a form that is not supported here";
  return sender.hosts.every((host) => isAllowed(host, getLimits(issuer, "dNSName"), isUnder)) &&
    addresses.every((address) => isAllowed(address, getLimits(issuer, "iPAddress"), isWithin))
    ? undefined
    : FORBIDDEN;
}
