// SPDX-License-Identifier: LGPL-2.1-or-later
// Saves and prints the report.
import { make } from "../dom.js";
import type { Report } from "../file/report.js";

function download(name: string, type: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type }));
  make("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** A page without scripts or controls. */
function toHtml(shown: HTMLElement, title: string): string {
  const page = document.implementation.createHTMLDocument(title);
  const main = page.body.appendChild(
    make("main", {}, make("h1", {}, title), shown.cloneNode(true)),
  );
  for (const control of main.querySelectorAll("button, input, .viewer, .actions")) control.remove();
  const copied = document.querySelectorAll("meta[charset], meta[name=viewport], style");
  page.head.prepend(...Array.from(copied, (node) => node.cloneNode(true)));
  page.documentElement.lang = "en";
  return `<!doctype html>\n${page.documentElement.outerHTML}\n`;
}

export function makeActions(shown: HTMLElement, report: Report): HTMLElement {
  const actions: Record<string, () => void> = {
    "Save the report": () => {
      download(
        `${report.file}.report.html`,
        "text/html",
        toHtml(shown, `flowsig report on ${report.file}`),
      );
    },
    "Save as JSON": () => {
      download(
        `${report.file}.report.json`,
        "application/json",
        `${JSON.stringify(report, null, 2)}\n`,
      );
    },
    Print: () => {
      print();
    },
  };
  const buttons = Object.entries(actions).map(([label, onclick]) =>
    make("button", { type: "button", onclick }, label),
  );
  return make("p", { className: "actions" }, ...buttons);
}
