// SPDX-License-Identifier: LGPL-2.1-or-later
import { hex, utf8 } from "./bytes.js";

/** Shows control and format characters as \xNN, so that none can hide or reorder other text. */
export function printable(text: string): string {
  return text.replace(/\p{C}/gu, (character) => hex(utf8(character)).replace(/../g, "\\x$&"));
}
