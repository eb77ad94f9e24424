// SPDX-License-Identifier: LGPL-2.1-or-later
// Reads a clip's samples. Its errors are for the person who brought the clip.
import { type Bytes, equal } from "../bytes.js";
import { findFormat } from "./format.js";
import type { Library } from "./libav.js";
import { type FileTrack, findSideData, readTrack, type SideData } from "./tracks.js";

const MAX_TRACKS = 64;
const MAX_REPEATS = 8;
const NEW_EXTRADATA = 1;
const SKIP_SAMPLES = 11;
const BLOCK_ADDITIONAL = 15;
const FLAG_CORRUPT = 2;
const FLAG_DISCARD = 4;

/** A demuxer only complains of these, and reads on without what a player would show. */
const PASSED_OVER = {
  "multiple fourcc":
    "A track of this file changes its codec, and some players show what follows, which " +
    "cannot be read here. Check the files that it was joined from.",
  "Unsupported encoding type":
    "A track of this file is compressed or encrypted, which cannot be read here. Check it " +
    "with the flowsig command.",
};

/** Times are in microseconds from the file's start. */
export interface Sample {
  track: FileTrack;
  data: Bytes;
  time: number;
  duration: number;
  hasNewConfig: boolean;
  /** The container keeps it, or some of its sound, from being played. */
  isHidden: boolean;
  isTrimmed: boolean;
  /** The file ends within it. */
  isCutShort: boolean;
  /** It comes with more picture data, such as transparency. */
  hasAdditions: boolean;
}

export class Demuxer {
  readonly tracks: FileTrack[] = [];
  /** How far it has read, in bytes. */
  position = 0;
  isCutOff = false;
  /** The demuxer's first complaint before the file's end. */
  damage: string | undefined;
  /** The file's own time at its start. */
  start = 0;

  readonly #packet: number;
  readonly #clocks = new Map<FileTrack, number>();
  #indexed = 0;
  #sampleBytes = 0;

  private constructor(
    private readonly library: Library,
    private readonly context: number,
    private readonly size: number,
    readonly isMp4: boolean,
  ) {
    this.#packet = library.libav.av_packet_alloc_sync();
  }

  /** `showsAll` ignores edit lists. */
  static async open(library: Library, file: Blob, showsAll = false): Promise<Demuxer> {
    const { libav, log } = library;
    const format = await findFormat(file);
    const options = await libav.av_dict_set_js(0, "ignore_editlist", showsAll ? "1" : "0", 0);
    log.clear();
    await libav.av_log_set_level(libav.AV_LOG_WARNING);
    const name = await library.mount(file);
    const context = await libav.avformat_open_input_js(
      name,
      await libav.av_find_input_format(format),
      options,
    );
    await libav.av_log_set_level(libav.AV_LOG_ERROR);
    if (context === 0)
      throw new Error(
        "This file is damaged: its index is missing or cannot be read, so no player opens it. " +
          "Copy it again from where it was recorded.",
      );
    for (const [complaint, refusal] of Object.entries(PASSED_OVER))
      if ([...log].some((line) => line.startsWith(complaint))) throw new Error(refusal);
    log.clear();
    const demuxer = new Demuxer(library, context, file.size, format === "mov");
    await demuxer.#study();
    return demuxer;
  }

  #readTracks(): FileTrack[] {
    const { libav } = this.library;
    const length = libav.AVFormatContext_nb_streams_sync(this.context);
    if (length > MAX_TRACKS)
      throw new Error(`This file has more than ${MAX_TRACKS} tracks, which is the limit.`);
    return Array.from({ length }, (_, i) =>
      readTrack(this.library, libav.AVFormatContext_streams_a_sync(this.context, i), this.isMp4),
    );
  }

  async #study(): Promise<void> {
    const { libav } = this.library;
    this.tracks.push(...this.#readTracks());
    this.#indexed = this.tracks.reduce((sum, { indexed }) => sum + indexed, 0);
    await libav.avformat_find_stream_info(this.context, 0);
    const low = await libav.AVFormatContext_start_time(this.context);
    this.start = this.#toNumber(low, await libav.AVFormatContext_start_timehi(this.context)) ?? 0;
  }

  #toNumber(low = 0, high = 0): number | undefined {
    return low === 0 && high === -(2 ** 31) ? undefined : this.library.libav.i64tof64(low, high);
  }

  #hasEnded(): boolean {
    return (
      this.library.peek(this.library.libav.AVFormatContext_pb_sync(this.context), "ioEnded") !== 0
    );
  }

  /** An index can point past the file's end and then back into it. Some players go on there, so
   * we must too. */
  async #read(): Promise<boolean> {
    const { libav, log } = this.library;
    for (; ; this.isCutOff = true) {
      const result = await libav.av_read_frame(this.context, this.#packet);
      const complaint = [...log].at(-1);
      log.clear();
      if (complaint && this.#hasEnded()) this.isCutOff = true;
      else this.damage ??= complaint;
      if (this.#indexed-- > 0 && result < 0) continue;
      if (result >= 0 || result === libav.AVERROR_EOF) return result >= 0;
      if (!this.#hasEnded())
        throw new Error(`This file cannot be read past byte ${this.position}. Copy it again.`);
      this.isCutOff = true;
      return false;
    }
  }

  async next(): Promise<Sample | undefined> {
    const { libav } = this.library;
    if (!(await this.#read())) return undefined;
    const packet = libav.ff_copyout_packet_sync(this.#packet);
    const at = this.#toNumber(
      libav.AVPacket_pos_sync(this.#packet),
      libav.AVPacket_poshi_sync(this.#packet),
    );
    libav.av_packet_unref_sync(this.#packet);

    const { stream_index: index = 0, flags = 0 } = packet;
    const [data, sideData] = [packet.data as Bytes, packet.side_data as SideData];
    if (index >= this.tracks.length)
      this.tracks.push(...this.#readTracks().slice(this.tracks.length));
    const track = this.tracks[index];
    // An index can name the same bytes any number of times.
    if (!track || (this.#sampleBytes += data.length) > MAX_REPEATS * this.size)
      throw new Error(
        `This file plays its bytes more than ${MAX_REPEATS} times over, which is the limit. ` +
          "Check the file that it was edited from.",
      );

    const config = findSideData(sideData, NEW_EXTRADATA) ?? track.config;
    const hasNewConfig = !equal(config, track.config);
    const ticks =
      this.#toNumber(packet.pts, packet.ptshi) ?? this.#toNumber(packet.dts, packet.dtshi);
    // Without a decoder, FFmpeg leaves H.264 and H.265 out of a Matroska file's start.
    if (!this.isMp4 && this.position === 0 && ticks !== undefined)
      this.start = Math.min(this.start, Math.round(ticks * track.tick));
    const time =
      ticks === undefined
        ? (this.#clocks.get(track) ?? 0)
        : Math.round(ticks * track.tick) - this.start;
    const duration = Math.round(
      Math.max(this.#toNumber(packet.duration, packet.durationhi) ?? 0, 0) * track.tick,
    );
    this.position = (at ?? 0) + data.length;
    const isCutShort = (flags & FLAG_CORRUPT) !== 0 && this.isMp4 && this.position === this.size;
    this.isCutOff ||= isCutShort;
    this.#clocks.set(track, time + duration);
    track.config = config;
    return {
      ...{ track, data, time, duration, hasNewConfig, isCutShort },
      isHidden: (flags & FLAG_DISCARD) !== 0,
      isTrimmed: findSideData(sideData, SKIP_SAMPLES)?.subarray(0, 8).some(Boolean) ?? false,
      hasAdditions: findSideData(sideData, BLOCK_ADDITIONAL) !== undefined,
    };
  }

  /** To the last key frame at or before that time. */
  async seek(time: number): Promise<void> {
    const { libav } = this.library;
    const [low, high] = libav.f64toi64(Math.round(time + this.start));
    await libav.av_seek_frame(this.context, -1, low, high, libav.AVSEEK_FLAG_BACKWARD);
    this.#indexed = this.#sampleBytes = 0;
  }
}
