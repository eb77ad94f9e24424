// SPDX-License-Identifier: LGPL-2.1-or-later
// Which keys are trusted, and under which names: those that the page pins, and those whose
// certificates come in the stream and lead to one of the page's issuers.
import type { Bytes } from "../bytes.js";
import { importKey, type Key, OTHER_SCHEME } from "../proof/key.js";
import type { Proof } from "../proof/proof.js";
import { Recent } from "../recent.js";
import type { KeySource, Options, Signer } from "../types.js";
import { type Certificate, checkPurpose, hasIssued, isCa } from "./certificate.js";
import { type Item, readItems } from "./load.js";
import { getName } from "./names.js";
import {
  checkDates,
  checkNames,
  checkPath,
  findName,
  findPaths,
  type Path,
  type Policy,
} from "./path.js";
import { Pieces, readChain } from "./pieces.js";

interface Certified {
  key: Key;
  paths: Path[];
  /** One for each path, whose issuers may allow other names. */
  names: (string | undefined)[];
  /** Anyone can send a chain, so its name counts only once an authentic proof has begun it. This
   * is that proof's time, or 0 if it was another key's, which announced its next. */
  sentAt?: number;
}

const MAX_ITEMS = 256;
/** Anyone can send chains, so those that add nobody get a tenth of the time, after a burst. */
const WASTE_SHARE = 0.1;
const MAX_DEBT_MS = 10_000;
const BAD_KEY = `its key is weak, or of a scheme that is ${OTHER_SCHEME}`;

function readAll(sources: KeySource | KeySource[] = []): Item[] {
  const items = [sources]
    .flat()
    .filter((source) => source !== "")
    .flatMap(readItems);
  if (items.length > MAX_ITEMS)
    throw new Error(
      `There are more than ${MAX_ITEMS} keys or certificates. Give their CA instead.`,
    );
  return items;
}

/** Trusting a camera's chain must not make its CA a trusted sender. */
async function isIssuer(certificate: Certificate, items: Item[]): Promise<boolean> {
  for (const { certificate: other } of items)
    if (other && other.x509.subject !== other.x509.issuer && (await hasIssued(certificate, other)))
      return true;
  return isCa(certificate);
}

export class Trust {
  readonly #pinned: { key: Key; name: string | undefined }[] = [];
  /** By fingerprint: why a pinned certificate is refused, and with it its key. */
  readonly #refused = new Map<string, string>();
  readonly #pieces = new Pieces();
  /** By what their paths sign, so that no variant of a chain takes another place. */
  readonly #certified = new Recent<string, Certified>(1024);
  /** By a first piece's id: what its chain gave. By key hint: the last such id. Anyone can
   * overwrite these, so they only speed things up and explain them. */
  readonly #chains = new Recent<string, Certified | string>(256);
  readonly #begun = new Recent<string, string>(256);
  #debtUntil = 0;

  private constructor(private readonly policy: Policy) {}

  static async create({ keys, ca, expectedName }: Options): Promise<Trust> {
    const issuers = readAll(ca).map(({ certificate }) => {
      if (!certificate) throw new Error("ca holds a public key. Give that in keys.");
      return certificate;
    });
    const trust = new Trust({ issuers, expectedName });
    const items = readAll(keys);
    const senders: Item[] = [];
    const above = [...issuers];
    for (const item of items)
      if (item.certificate && (await isIssuer(item.certificate, items)))
        above.push(item.certificate);
      else senders.push(item);

    if (senders.length === 0 && items.length > 0 && issuers.length === 0)
      throw new Error("keys holds only a CA's certificate. Give that in ca.");
    if (senders.length + issuers.length === 0)
      throw new Error("Nobody is trusted. Give the sender's public key in keys, or its CA in ca.");
    if (expectedName && issuers.length === 0 && !senders.some((item) => item.certificate))
      throw new Error(
        "A public key has no name to expect. Give a certificate, or leave the name out.",
      );
    for (const item of senders) await trust.#pin(item, { issuers: above, expectedName });
    return trust;
  }

  async #pin({ publicKey, certificate }: Item, policy: Policy): Promise<void> {
    const key = await importKey(publicKey);
    const fault = key ? certificate && checkPurpose(certificate) : BAD_KEY;
    if (!key || fault) throw new Error(`A sender cannot be trusted: ${fault ?? ""}.`);
    const problem = certificate && policy.expectedName && (await checkNames([certificate], policy));
    if (problem) this.#refused.set(key.id, problem);
    this.#pinned.push({ key, name: certificate && getName(certificate, []) });
  }

  /** Takes in a proof's pieces, and returns the id of the chain that it begins. */
  async learn({ pieces, keyHint }: Proof): Promise<string | undefined> {
    if (pieces.length === 0 || this.policy.issuers.length === 0) return undefined;
    const first = await this.#pieces.add(pieces);
    if (first) this.#begun.set(keyHint, first);
    const id = this.#begun.get(keyHint);
    const chain = id && !this.#chains.has(id) && this.#pieces.join(id);
    if (chain && this.#debtUntil - performance.now() < MAX_DEBT_MS) {
      const [start, known] = [performance.now(), this.#certified.size];
      this.#chains.set(id, await this.#certify(chain).catch(() => "it cannot be read"));
      const wasted = this.#certified.size > known ? 0 : performance.now() - start;
      this.#debtUntil = Math.max(this.#debtUntil, start) + wasted / WASTE_SHARE;
    }
    return first;
  }

  async #certify(chain: Bytes): Promise<Certified | string> {
    const [sender, ...sent] = readChain(chain);
    if (!sender) return "it is empty";
    const paths: Path[] = [];
    let problem = "it does not lead to a trusted issuer";
    for (const path of await findPaths([sender, ...sent], this.policy.issuers)) {
      const fault = await checkPath(path, this.policy);
      if (fault) problem = fault;
      else paths.push(path);
    }
    if (paths.length === 0) return problem;
    const names = await Promise.all(paths.map((path) => findName(path, this.policy)));
    const key = await importKey(sender.publicKey);
    if (!key) return BAD_KEY;

    const id = paths.map((path) => path.map((each) => each.id).join()).join(" ");
    const certified = this.#certified.get(id) ?? { key, paths, names };
    this.#certified.set(id, certified);
    return certified;
  }

  #findCertified(prefix: string, time: number): Certified[] {
    return [...this.#certified.values()].filter(
      ({ key, paths }) =>
        key.id.startsWith(prefix) && paths.some((path) => !checkDates(path, time)),
    );
  }

  /** The keys with a hint that are trusted at that time, or else why there is none. */
  find(hint: string, time: number): { keys: Key[]; problem?: string | undefined } {
    const pinned = this.#pinned.filter(({ key }) => key.id.startsWith(hint));
    const all = [
      ...pinned.filter(({ key }) => !this.#refused.has(key.id)),
      ...this.#findCertified(hint, time),
    ];
    const keys = [...new Map(all.map(({ key }) => [key.id, key])).values()];
    if (keys.length > 0) return { keys };

    const last = this.#chains.get(this.#begun.get(hint) ?? "");
    const fault =
      typeof last === "object" ? last.paths.map((path) => checkDates(path, time))[0] : last;
    const problem = this.#refused.get(pinned[0]?.key.id ?? "") ?? fault;
    return { keys, problem: problem && `a certificate was refused: ${problem}` };
  }

  /** For an authentic proof. `chain` is what learn() gave for it. */
  name(key: Key, proof: Proof, chain: string | undefined, time: number): Signer {
    const sent = this.#chains.get(chain ?? "");
    if (typeof sent === "object")
      sent.sentAt = Math.max(sent.sentAt ?? 0, sent.key.id === key.id ? proof.time : 0);

    const named = this.#findCertified(key.id, time).filter(({ sentAt }) => sentAt !== undefined);
    const [latest] = named.sort((a, b) => (b.sentAt ?? 0) - (a.sentAt ?? 0));
    const name = latest
      ? latest.names[latest.paths.findIndex((path) => !checkDates(path, time))]
      : this.#pinned.find((pin) => pin.name && pin.key.id === key.id && !this.#refused.has(key.id))
          ?.name;
    return { fingerprint: key.id, scheme: key.scheme, name };
  }
}
