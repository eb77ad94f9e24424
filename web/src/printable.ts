// SPDX-License-Identifier: LGPL-2.1-or-later
import { hex, utf8 } from "./bytes.js";

/** Shows control and format characters as \xNN, so that none can hide or reorder other text. */
export function printable(text: string): string {
  return text.replace(/\p{C}/gu, (character) => hex(utf8(character)).replace(/../g, "\\x$&"));
}

/** A name cannot end its quotation early, and so go on as our own words. */
export function quote(name: string): string {
  return `“${printable(name).replace(/["“”„‟«»″ʺˮ＂〝〞\p{Zl}\p{Zp}]|[‘’']{2,}/gu, "'")}”`;
}
