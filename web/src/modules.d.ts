// SPDX-License-Identifier: LGPL-2.1-or-later
// What build.js makes of these imports.

/** A worker's script, bundled with all that it imports. */
declare module "*?worker" {
  const script: string;
  export default script;
}

declare module "*.css" {
  const text: string;
  export default text;
}

declare module "libav:wasm" {
  const bytes: Uint8Array<ArrayBuffer>;
  export default bytes;
}

declare module "libav:factory" {
  export default function (module: object): Promise<unknown>;
}

/** Only a worker's types have this. */
declare class FileReaderSync {
  readAsArrayBuffer(blob: Blob): ArrayBuffer;
  readAsText(blob: Blob): string;
}
