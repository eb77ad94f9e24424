// SPDX-License-Identifier: LGPL-2.1-or-later
// The file page's worker. Each one checks one clip.
import { expose } from "comlink";
import { quote } from "../printable.js";
import { createJudge, oneAtATime } from "../settings.js";
import { getMessage } from "../spawn.js";
import { isCa } from "../trust/certificate.js";
import { readItems } from "../trust/load.js";
import type { KeySource } from "../types.js";
import { Audit } from "./audit.js";
import { conclude, type Conclusion } from "./conclude.js";
import { Demuxer } from "./demux.js";
import { loadLibrary } from "./libav.js";
import { type Chunk, Source } from "./source.js";

const MAX_KEY_FILE = 2 ** 20;
const PROGRESS_MS = 100;

export interface Request {
  clip: File;
  keyFiles: File[];
  /** Their certificates are those of CAs, even where they do not say so. */
  areCas: boolean;
  expectedName: string;
  context: string;
}

export interface Result extends Conclusion {
  /** Of the sound that is played, or 0. */
  sampleRate: number;
}

/** The page has one place for all that is trusted. A file counts as a CA's if all of its
 * certificates are, so that a sender's chain trusts that sender alone. */
function readKeyFile(file: File, areCas: boolean): { keys: KeySource[]; ca: KeySource[] } {
  const [reader, head] = [new FileReaderSync(), file.slice(0, MAX_KEY_FILE + 1)];
  const text = reader.readAsText(head);
  const source = text.includes("-----BEGIN")
    ? text
    : new Uint8Array(reader.readAsArrayBuffer(head));
  try {
    const isOfCa = readItems(source).every(
      ({ certificate }) => certificate && (areCas || isCa(certificate)),
    );
    return { keys: [source], ca: isOfCa ? [source] : [] };
  } catch (cause) {
    throw new Error(`${quote(file.name)} cannot be used. ${getMessage(cause)}`, { cause });
  }
}

const inTurn = oneAtATime();
let source: Source | undefined;

const api = {
  async check(request: Request, tell: (part: number) => void): Promise<Result> {
    const { clip, expectedName, context } = request;
    const files = request.keyFiles.map((file) => readKeyFile(file, request.areCas));
    const [keys, ca] = [files.flatMap((file) => file.keys), files.flatMap((file) => file.ca)];
    const judge = await createJudge({ keys, ca, expectedName, context });
    const library = await loadLibrary();

    let toldAt = 0;
    const onProgress = (part: number): void => {
      if (performance.now() - toldAt < PROGRESS_MS) return;
      toldAt = performance.now();
      tell(part);
    };
    const audit = await Audit.run({ library, judge, file: clip, onProgress });
    const conclusion = conclude(audit, clip.name, ca.length > 0);
    const demuxer = await Demuxer.open(library, clip);
    demuxer.start = audit.demuxer.start;
    source = new Source(demuxer, judge);
    return {
      ...conclusion,
      sampleRate: source.played.find(({ type }) => type === "sound")?.sampleRate ?? 0,
    };
  },
  seek: (time: number): Promise<void> => inTurn(() => source?.seek(time)),
  read: (): Promise<Chunk[] | undefined> => inTurn(() => source?.read()),
};

export type Api = typeof api;
expose(api);
