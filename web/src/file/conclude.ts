// SPDX-License-Identifier: LGPL-2.1-or-later
// From the accounts to the report, and what its reader should be told.
import { printable } from "../printable.js";
import type { Account } from "./account.js";
import type { Audit } from "./audit.js";
import {
  FAILURES,
  LOSSES,
  type Report,
  type Stream,
  sumCounts,
  toSeconds,
  total,
} from "./report.js";
import { describeReport, type Wording } from "./sentence.js";
import { count } from "./words.js";

export interface Conclusion extends Wording {
  report: Report;
  /** In seconds. */
  length: number;
}

/** The texts whose condition holds. */
function select(...pairs: [unknown, string][]): string[] {
  return pairs.filter(([condition]) => condition).map(([, text]) => text);
}

function listReservations(audit: Audit, streams: Stream[]): string[] {
  const { accounts, demuxer } = audit;
  const video = sumCounts(streams.filter(({ type }) => type === "video"));
  const dataTracks = demuxer.tracks.filter(({ type }) => type === "data").length;
  return select(
    [
      streams.some(({ runs }) => new Set(runs.map(({ run }) => run)).size > 1),
      "it joins separately signed recordings, and what lay between them cannot be known",
    ],
    [
      video.verified > video.intact,
      `a player may not show ${count(video.verified - video.intact, "authentic picture")} as sent`,
    ],
    [
      accounts.some(({ lacksStart, lacksEnd }) => lacksStart || lacksEnd),
      "it is cut from a longer recording",
    ],
    [demuxer.isCutOff, "the file ends abruptly"],
    ...Array.from(audit.changes, (change): [true, string] => [true, `the file ${change}`]),
    [
      accounts.some(({ beforeStart }) => beforeStart),
      "the decoding settings before the first key frame were not examined",
    ],
    [audit.stub, "a last frame that is cut short was not examined"],
    [dataTracks, `${count(dataTracks, "data track")} went unexamined`],
  );
}

function listNotes(
  audit: Audit,
  streams: Stream[],
  problem: string | undefined,
  hasIssuers: boolean,
): string[] {
  const { accounts, demuxer } = audit;
  const counts = sumCounts(streams);
  // Encoders pad sound at both ends, and containers hide that.
  const isTrimmed = ({ trimmed, source }: Account): boolean =>
    trimmed > (source.type === "video" ? 0 : 3);
  return select(
    [
      demuxer.damage,
      `The file is damaged, and parts of it may have been passed over: ${printable(demuxer.damage ?? "")}.`,
    ],
    [
      audit.hidesForgery,
      "Frames that the file's edit list leaves out are not authentic, and some players show them.",
    ],
    [
      counts.verified && counts.altered,
      "An altered frame's original also counts as missing. Damage and a deliberate change look the same.",
    ],
    [
      counts.verified && counts.unsigned,
      "Unsigned frames were added, converted or never signed. Subtitles and cover pictures cannot be signed.",
    ],
    [problem, `Some frames were not checked, because ${problem ?? ""}.`],
    [counts.missing, "Loss in a network and a deliberate cut look the same."],
    [
      accounts.some(isTrimmed),
      "Some frames at the start or the end are in the file but not played, as after a cut.",
    ],
    [
      demuxer.isCutOff,
      "A file ends abruptly when recording stops without warning. That is no sign of tampering.",
    ],
    [hasIssuers, "Certificates in the clip were judged at each frame's signed time, not today."],
    [
      streams.some(({ runs }) => runs.some(({ name }) => name)),
      "Whether a certificate has been revoked was not checked.",
    ],
    [
      streams.some((stream) => stream["findings-omitted"]),
      "Not every finding is listed, but the counts are complete.",
    ],
    [
      counts.verified,
      "A signature shows who sent the frames, not that the scene was real. Times are the signer's own claim. The file's name and metadata are not signed, and what a live sender sent after the last frame, or in other tracks, cannot be known.",
    ],
    [
      streams.some(({ runs }) => runs.some((run) => run["hash-size"] < 32)),
      "With 16-byte hashes the signer, and nobody else, could have prepared two frames for one proof, in about 2^64 steps.",
    ],
  );
}

export function conclude(audit: Audit, name: string, hasIssuers: boolean): Conclusion {
  const { accounts } = audit;
  const from = Math.min(...accounts.map((account) => account.from));
  const until = Math.max(...accounts.map((account) => account.until));
  const streams = accounts.map((account) => account.end(from, until));
  const counts = sumCounts(streams);
  const problem = accounts.find((account) => account.problem)?.problem;

  let outcome: Report["outcome"] = total(counts, LOSSES) > 0 ? "incomplete" : "authentic";
  if (counts.verified === 0) outcome = "unusable";
  if (total(counts, FAILURES) > 0) outcome = "not-authentic";
  const facts = {
    ...{ file: printable(name), outcome, ...counts, frames: audit.frames, streams },
    "cut-off": audit.demuxer.isCutOff,
    "container-changes": [...audit.changes],
  };
  const wording = describeReport(facts, listReservations(audit, streams), problem);
  const notes = listNotes(audit, streams, problem, hasIssuers);
  return {
    ...wording,
    report: { summary: wording.sentence, ...facts, notes },
    length: toSeconds(audit.length),
  };
}
