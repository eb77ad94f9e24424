// SPDX-License-Identifier: LGPL-2.1-or-later
// The verdict in one sentence that can be quoted alone, and what to do about it.
import { quote } from "../printable.js";
import { FAILURES, type Kind, KINDS, LOSSES, type Report, type Run } from "./report.js";
import { count, describeCount, describePlace, describeTime, list } from "./words.js";

const MAX_SIGNERS = 3;

export interface Wording {
  heading: string;
  sentence: string;
  nextStep?: string;
}

type Facts = Omit<Report, "summary" | "notes">;

export function describeSigner({ name, fingerprint }: Pick<Run, "name" | "fingerprint">): string {
  const key = `key ${fingerprint.slice(0, 32)}`;
  return name === null ? `the holder of ${key}` : `${quote(name)} (${key})`;
}

function describeSigning({ streams }: Facts): string {
  const runs = streams.flatMap((stream) => stream.runs);
  const signers = [...new Set(runs.map(describeSigner))];
  const others = signers.splice(MAX_SIGNERS).length;
  const times = runs
    .flatMap(({ from, until }) => [Date.parse(from), Date.parse(until)])
    .sort((a, b) => a - b);
  const [from, until] = [describeTime(times[0] ?? 0), describeTime(times.at(-1) ?? 0)];
  const who = list(others > 0 ? [...signers, count(others, "other")] : signers);
  return `exactly as signed by ${who}, from ${from} to ${until} by the signer's clock`;
}

function describeKinds(report: Facts, kinds: readonly Kind[]): string[] {
  const findings = report.streams
    .flatMap((stream) => stream.findings)
    .sort((a, b) => a.start - b.start);
  return kinds
    .filter((kind) => report[kind] > 0)
    .map((kind) => {
      const [first, second] = findings.filter((finding) => finding.kind === kind);
      const place =
        first && kind !== "missing-tracks"
          ? ` (${second ? "first " : ""}${describePlace(first)})`
          : "";
      return describeCount(kind, report[kind]) + place;
    });
}

/** When no frame is authentic, one cause usually explains them all. */
function describeNothingProved(report: Facts, clip: string, problem: string | undefined): Wording {
  const findings = report.streams.flatMap((stream) => stream.findings);
  const hint = findings.find((finding) => finding["key-hint"])?.["key-hint"];
  const codecs = report.streams
    .filter(({ type }) => type !== "subtitles")
    .map(({ codec }) => codec);
  const sentence = `Nothing in ${clip} is proved: ${list(describeKinds(report, KINDS)) || "it has no frames"}.`;
  const word = (heading: string, nextStep: string): Wording => ({ heading, sentence, nextStep });

  if (report.frames === 0)
    return word("Cannot be checked", "Copy the clip again from where it was recorded.");
  if (hint && problem)
    return word("Cannot be checked with this key", `The reason is that ${problem}.`);
  if (hint)
    return word(
      "Signed with another key",
      `Ask the sender for the public key or certificate whose fingerprint begins with ${hint}. If you gave its CA's certificate, say so under More settings.`,
    );
  if (report.unsigned < report.frames)
    return word(
      "Not authentic",
      "If the sender gave the stream a context, enter it under More settings. Otherwise ask for the original.",
    );
  if (
    codecs.some((codec) => /^(h264|hevc|vp8)$/.test(codec)) ||
    codecs.every((codec) => /^(opus|aac)$/.test(codec))
  )
    return word(
      "Not signed",
      "Ask for the original. Editing programs, and sending a clip through a messenger or a video site, remove its proofs.",
    );
  return word(
    "Not signed",
    `Only H.264, H.265, VP8, Opus and AAC carry proofs, and this clip is in ${list(codecs)}. Ask for the original, from before it was converted.`,
  );
}

/** `reservations` are what is neither proved nor refuted, each as a clause. */
export function describeReport(
  report: Facts,
  reservations: string[],
  problem: string | undefined,
): Wording {
  const clip = quote(report.file);
  if (report.verified === 0) return describeNothingProved(report, clip, problem);
  const signing = describeSigning(report);
  const flaws = [...describeKinds(report, FAILURES), ...describeKinds(report, LOSSES)];
  const also = reservations.length > 0 ? `; ${list(reservations)}` : "";

  if (report.outcome === "not-authentic") {
    const rest = `${count(report.verified, "frame")} ${report.verified === 1 ? "is" : "are"} ${signing}`;
    return {
      heading: "Not authentic",
      sentence: `${clip} is not authentic: ${list(flaws)}, while ${rest}${also}.`,
      nextStep:
        report["unknown-key"] > 0
          ? "If there was a second sender or key, add that too."
          : "Ask for the original, and rely only on the parts that play here.",
    };
  }
  const whole =
    report.verified === 1
      ? `The one frame of ${clip} is`
      : `All ${count(report.verified, "frame")} of ${clip} are`;
  return flaws.length > 0
    ? {
        heading: "Authentic, but not complete",
        sentence: `${whole} ${signing}, but ${list(flaws)}${also}.`,
      }
    : {
        heading: "Authentic",
        sentence: `${whole} ${signing}, and no signed frame between them is missing${also}.`,
      };
}
