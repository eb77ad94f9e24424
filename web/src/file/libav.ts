// SPDX-License-Identifier: LGPL-2.1-or-later
// FFmpeg's demuxers in WebAssembly: the ones that the flowsig command and most players use.
import LibAV from "@libav.js/variant-webcodecs";
import factory from "libav:factory";
import wasm from "libav:wasm";

export type Libav = LibAV.LibAV & LibAV.LibAVSync;

/** Members that libav.js has no getters for, by their offsets in the build that we pin. */
const OFFSETS = { streamFrames: 48, streamAspect: 64, streamIndexEntries: 256, ioEnded: 48 };

export interface Library {
  libav: Libav;
  peek(base: number, member: keyof typeof OFFSETS, word?: number): number;
  /** Returns the name to open it by. */
  mount(file: Blob): Promise<string>;
  /** The demuxers' complaints since it was last cleared. Leaving numbers out keeps them few. */
  log: Set<string>;
}

export async function loadLibrary(): Promise<Library> {
  const log = new Set<string>();
  const files: Blob[] = [];
  const libav = await LibAV.LibAV({
    noworker: true,
    factory: (module: object) =>
      factory({
        ...module,
        instantiateWasm: (
          imports: WebAssembly.Imports,
          receive: (made: WebAssembly.Instance) => void,
        ) =>
          void WebAssembly.instantiate(wasm, imports).then(({ instance }) => {
            receive(instance);
          }),
        printErr(line: string) {
          const text = /^\[(?:mov|matroska),\S+ @ \S+\] (.*)/.exec(line)?.[1];
          if (text) log.add(text.replace(/\d[\da-fx]*/gi, "N").slice(0, 80));
        },
      }),
  });

  let end = 0;
  libav.onblockread = (name, position) => {
    // An index can make a demuxer jump about, and large blocks would then be wasted.
    const block = files[Number(name)]?.slice(
      position,
      position + (position === end ? 2 ** 20 : 2 ** 15),
    );
    const bytes = new Uint8Array(new FileReaderSync().readAsArrayBuffer(block ?? new Blob()));
    end = position + bytes.length;
    void libav.ff_block_reader_dev_send(name, position, bytes);
  };
  return {
    libav,
    log,
    peek: (base, member, word = 0) =>
      libav.copyout_s32_sync(base + OFFSETS[member] + 4 * word, 1)[0] ?? 0,
    async mount(file) {
      const name = String(files.push(file) - 1);
      await libav.mkblockreaderdev(name, file.size);
      return name;
    },
  };
}
