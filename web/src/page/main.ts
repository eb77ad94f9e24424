// SPDX-License-Identifier: LGPL-2.1-or-later
// The file page: takes a clip and what to trust, and shows what comes of checking them.
import { proxy, wrap } from "comlink";
import { setText } from "../dom.js";
import type { Api, Request } from "../file/worker.js";
import script from "../file/worker.js?worker";
import { quote } from "../printable.js";
import { getMessage, spawn, watch } from "../spawn.js";
import { makeActions } from "./save.js";
import { makeDetails, makeLegend, makeTimeline, makeVerdict } from "./view.js";
import { Viewer } from "./viewer.js";

function find<T extends HTMLElement>(id: string, type: new () => T): T {
  const element = document.getElementById(id);
  if (element instanceof type) return element;
  throw new Error(`The page has no ${id}.`);
}

const clipInput = find("clip", HTMLInputElement);
const keysInput = find("keys", HTMLInputElement);
const status = find("status", HTMLElement);
const progress = find("progress", HTMLProgressElement);
const shown = find("report", HTMLElement);
let current: { worker: Worker; viewer?: Viewer } | undefined;

function say(text: string, isError = false): void {
  setText(status, text);
  status.className = isError ? "trouble" : "";
}

async function check(request: Request): Promise<void> {
  const worker = spawn(script);
  const own: typeof current = (current = { worker });
  const api = wrap<Api>(worker);
  const onProgress = (part: number): void => {
    if (own === current) progress.value = Math.min(part, 1);
  };
  say(`Checking ${quote(request.clip.name)}…`);
  progress.removeAttribute("value");
  progress.hidden = false;
  try {
    const result = await Promise.race([api.check(request, proxy(onProgress)), watch(worker)]);
    if (own !== current) return;
    const [verdict, timeline] = [makeVerdict(result), makeTimeline(result)];
    const viewer = (own.viewer = new Viewer(api, result));
    const seek = (time: number): void => {
      viewer.seek(time);
      viewer.element.scrollIntoView({ block: "nearest" });
    };
    timeline.append(viewer.slider);
    shown.append(
      verdict,
      makeActions(shown, result.report),
      viewer.element,
      timeline,
      makeLegend(),
      makeDetails(result, request, seek),
    );
    say("");
    verdict.querySelector("h2")?.focus();
  } catch (error) {
    if (own !== current) return;
    say(getMessage(error), true);
  }
  progress.hidden = true;
}

/** A verdict never outlives what it was made from. */
function update(): void {
  current?.viewer?.close();
  current?.worker.terminate();
  current = undefined;
  shown.replaceChildren();
  progress.hidden = true;

  const [clip] = clipInput.files ?? [];
  const keyFiles = [...(keysInput.files ?? [])];
  const expectedName = find("name", HTMLInputElement).value.trim();
  const areCas = find("ca", HTMLInputElement).checked;
  const context = find("context", HTMLInputElement).value;
  if (clip && keyFiles.length > 0) void check({ clip, keyFiles, areCas, expectedName, context });
  else if (clip)
    say(
      "Now add the sender's public key or certificate. Get it from the sender, not from whoever gave you the clip.",
    );
  else say(keyFiles.length > 0 ? "Now add the clip." : "");
}

function isKeyFile({ name, size, type }: File): boolean {
  const isMedia = /^(video|audio)\//.test(type) || /\.(mp4|mkv|webm|mov)$/i.test(name);
  return /\.(pub|pem|crt|cer|der|key)$/i.test(name) || (!isMedia && size < 2 ** 14);
}

function take(dropped: File[]): void {
  const [keyFiles, clips] = [dropped.filter(isKeyFile), dropped.filter((file) => !isKeyFile(file))];
  for (const [input, files] of [
    [clipInput, clips.length > 1 ? [] : clips],
    [keysInput, keyFiles],
  ] as const) {
    const transfer = new DataTransfer();
    for (const file of files) transfer.items.add(file);
    if (files.length > 0 || (input === clipInput && clips.length > 1)) input.files = transfer.files;
  }
  update();
  if (clips.length > 1)
    say("Drop one clip at a time. The flowsig command checks a recording of several files.", true);
}

find("inputs", HTMLElement).onchange = update;
document.ondragover = (event) => {
  event.preventDefault();
};
document.ondrop = (event) => {
  event.preventDefault();
  const files = [...(event.dataTransfer?.files ?? [])];
  if (files.length > 0) take(files);
};
update();
