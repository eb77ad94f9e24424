// SPDX-License-Identifier: LGPL-2.1-or-later
// The report as people read, print and save it.
import { make } from "../dom.js";
import { FAILURES, type Finding, type Stream } from "../file/report.js";
import { count, describeCount, describePlace, describeTime, WORDS } from "../file/words.js";
import type { Request, Result } from "../file/worker.js";
import { printable } from "../printable.js";

/** The JSON has the rest. */
const MAX_ROWS = 200;
/** Of the report's times, in seconds. */
const ROUNDING = 0.001;

function getTone({ kind }: Finding): string {
  return FAILURES.some((each) => each === kind) ? "bad" : "warn";
}

function nameTrack({ type, codec }: Stream, index: number): string {
  return `Track ${index + 1}: ${type}, ${codec}`;
}

export function makeVerdict({ heading, sentence, nextStep, report }: Result): HTMLElement {
  const tone = { authentic: "good", incomplete: "warn", "not-authentic": "bad", unusable: "bad" }[
    report.outcome
  ];
  return make(
    "section",
    { className: `verdict ${tone}` },
    make("h2", { tabIndex: -1 }, heading),
    make("p", { className: "sentence" }, sentence),
    nextStep ? make("p", { className: "next" }, nextStep) : "",
  );
}

export function makeTimeline({ report, length }: Result): HTMLElement {
  function makeMark(tone: string, start: number, end: number): HTMLElement {
    const mark = make("span", { className: tone });
    mark.style.left = `${(100 * start) / length}%`;
    mark.style.width = `${(100 * (end - start)) / length}%`;
    return mark;
  }
  const lanes = report.streams.map((stream, i) => {
    const lane = make("div", { className: "lane" });
    for (const { start, end } of stream.runs) lane.append(makeMark("good", start, end));
    for (const tone of ["warn", "bad"])
      for (const finding of stream.findings)
        if (getTone(finding) === tone) lane.append(makeMark(tone, finding.start, finding.end));
    return make("div", {}, make("small", {}, nameTrack(stream, i)), lane);
  });
  return make("div", { className: "timeline" }, ...lanes);
}

export function makeLegend(): HTMLElement {
  const entries = Object.entries({
    good: "As signed",
    warn: "Missing or moved",
    bad: "Not proved",
  });
  return make(
    "p",
    { className: "legend" },
    ...entries.map(([className, text]) => make("span", {}, make("i", { className }), text)),
  );
}

function makeFacts(facts: [string, string][]): HTMLElement {
  return make(
    "dl",
    {},
    ...facts.flatMap(([name, text]) => [make("dt", {}, name), make("dd", {}, text)]),
  );
}

function makeFinding(finding: Finding, seek: (time: number) => void): HTMLElement {
  const { kind, drift, start } = finding;
  const by = drift ? `, up to ${Math.abs(drift)} s ${drift > 0 ? "late" : "early"}` : "";
  const show = make(
    "button",
    {
      type: "button",
      onclick: () => {
        seek(start + ROUNDING);
      },
    },
    "Show",
  );
  show.ariaLabel = `Show ${describePlace(finding)}`;
  const label = make(
    "strong",
    {},
    make("i", { className: getTone(finding) }),
    `${WORDS[kind][0]}. `,
  );
  return make(
    "li",
    {},
    label,
    `${describeCount(kind, finding.count)} ${describePlace(finding)}${by}. `,
    show,
  );
}

function makeTrack(stream: Stream, index: number, seek: (time: number) => void): HTMLElement {
  const { runs, findings, verified, intact } = stream;
  const more = Math.max(runs.length - MAX_ROWS, 0) + Math.max(findings.length - MAX_ROWS, 0);
  return make(
    "section",
    {},
    make("h3", {}, nameTrack(stream, index)),
    make(
      "p",
      {},
      `${count(verified, "frame")} authentic, of which ${intact.toLocaleString("en")} play as sent.`,
    ),
    ...runs.slice(0, MAX_ROWS).map((run) =>
      makeFacts([
        ["Signer", run.name ?? "Known by its key alone"],
        ["Key", `${run.fingerprint} (${run.scheme})`],
        ["Signed", `${describeTime(run.from)} to ${describeTime(run.until)}`],
      ]),
    ),
    make(
      "ul",
      { className: "findings" },
      ...findings.slice(0, MAX_ROWS).map((each) => makeFinding(each, seek)),
    ),
    more > 0 ? make("p", {}, `The JSON report has ${more} more.`) : "",
  );
}

export function makeDetails(
  { report }: Result,
  request: Request,
  seek: (time: number) => void,
): HTMLElement {
  const { clip, keyFiles, expectedName, context } = request;
  const facts: [string, string][] = [
    ["Clip", `${report.file}, ${count(clip.size, "byte")}`],
    ["Trusted", printable(keyFiles.map(({ name }) => name).join(", "))],
    ["As a CA", request.areCas ? "Yes" : ""],
    ["Expected name", printable(expectedName)],
    ["Context", printable(context)],
    ["Checked", describeTime(Date.now())],
  ];
  return make(
    "div",
    {},
    ...report.streams.map((stream, i) => makeTrack(stream, i, seek)),
    make("h3", {}, "About this check"),
    makeFacts(facts.filter(([, text]) => text)),
    make("ul", {}, ...report.notes.map((note) => make("li", {}, note))),
  );
}
