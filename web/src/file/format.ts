// SPDX-License-Identifier: LGPL-2.1-or-later
// Players choose a demuxer by scoring a file's content, and one file can be made to suit two. So
// we take only files whose start gives MP4 or Matroska the highest score that FFmpeg has.
import { hex } from "../bytes.js";

/** All that FFmpeg looks at. */
const PROBE_SIZE = 2 ** 20;

export async function findFormat(file: Blob): Promise<"mov" | "matroska"> {
  const bytes = new Uint8Array(await file.slice(0, PROBE_SIZE).arrayBuffer());
  const head = new TextDecoder("latin1").decode(bytes);
  // Those brands are pictures, and that handler is an MPEG program stream in QuickTime.
  const hasType =
    bytes[0] === 0 &&
    bytes[1] === 0 &&
    (bytes[3] ?? 0) >= 8 &&
    /^.{4}ftyp(?!jp2 |jpx |jxl )/s.test(head);
  if (hasType && !head.includes("mhlrMPEG")) return "mov";

  // An EBML size has as many bytes as leading zeros, and one more.
  const sizeEnd = 5 + Math.clz32(bytes[4] ?? 0) - 24;
  const size = Number(
    BigInt.asUintN(7 * (sizeEnd - 4), BigInt(`0x0${hex(bytes.subarray(4, sizeEnd))}`)),
  );
  if (
    hex(bytes.subarray(0, 4)) === "1a45dfa3" &&
    sizeEnd <= 12 &&
    size < 256 &&
    /matroska|webm/.test(head.slice(sizeEnd, sizeEnd + size))
  )
    return "matroska";
  throw new Error(
    "This is not an MP4, Matroska or WebM file. If it is a video, check it with the flowsig " +
      "command, or repack it unchanged with 'ffmpeg -i IN -c copy OUT.mkv'.",
  );
}
