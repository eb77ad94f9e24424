// SPDX-License-Identifier: LGPL-2.1-or-later
// What a container says of a track.
import { type Bytes, EMPTY } from "../bytes.js";
import { CODEC_NAMES, type CodecName } from "../frame/description.js";
import type { Library } from "./libav.js";

const DISPLAY_MATRIX = 5;
const FRAME_CROPPING = 36;

export type SideData = { type: number; data: Bytes }[] | null;

export interface FileTrack {
  /** Data is timecodes, fonts and the like: nothing that a player shows by itself. */
  type: "video" | "sound" | "subtitles" | "data";
  codecName: string;
  /** Unless it has no room for proofs. */
  codec: CodecName | undefined;
  config: Bytes;
  width: number;
  height: number;
  sampleRate: number;
  /** In an MP4's index; and those of them that the demuxer has a place for. */
  samples: number;
  indexed: number;
  /** How the container changes the picture. */
  change: string | undefined;
  /** Of its timestamps, in microseconds. */
  tick: number;
}

export function findSideData(list: SideData, type: number): Bytes | undefined {
  return list?.find((each) => each.type === type)?.data;
}

function describeChange(sideData: SideData, across: number, down: number): string | undefined {
  const matrix = findSideData(sideData, DISPLAY_MATRIX);
  const [a = 1, b = 0, , c = 0, d = 1, , x = 0, y = 0] = matrix
    ? new Int32Array(matrix.buffer, 0, 9)
    : [];
  const degrees = Math.abs(
    (Math.atan2(b / Math.hypot(b, d), a / Math.hypot(a, c)) * 180) / Math.PI,
  );
  if (a * d < b * c) return "mirrors the picture";
  if (a < 0 || b !== 0 || c !== 0) return `rotates the picture by ${degrees.toFixed()} degrees`;
  if (findSideData(sideData, FRAME_CROPPING)) return "crops the picture";
  if (across > 0 && Math.abs(across / down - 1) > 0.01)
    return `sets the pixels' aspect ratio to ${across}:${down}`;
  return a !== d || x !== 0 || y !== 0 ? "stretches or moves the picture" : undefined;
}

export function readTrack(library: Library, stream: number, isMp4: boolean): FileTrack {
  const { libav } = library;
  const about = libav.ff_copyout_codecpar_sync(libav.AVStream_codecpar_sync(stream));
  const type = (["video", "sound", "data", "subtitles"] as const)[about.codec_type] ?? "data";
  const codecName = libav.avcodec_get_name_sync(about.codec_id);
  const [across, down] = [
    library.peek(stream, "streamAspect"),
    library.peek(stream, "streamAspect", 1),
  ];
  return {
    type,
    codecName,
    codec: CODEC_NAMES.find((name) => name === codecName.replace("hevc", "h265")),
    config: (about.extradata as Bytes | null) ?? EMPTY,
    width: about.width ?? 0,
    height: about.height ?? 0,
    sampleRate: about.sample_rate ?? 0,
    samples: isMp4 ? library.peek(stream, "streamFrames") >>> 0 : 0,
    indexed: isMp4 ? library.peek(stream, "streamIndexEntries") : 0,
    change:
      type === "video"
        ? describeChange(about.coded_side_data as SideData, across, down)
        : undefined,
    tick:
      (1e6 * libav.AVStream_time_base_num_sync(stream)) / libav.AVStream_time_base_den_sync(stream),
  };
}
