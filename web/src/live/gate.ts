// SPDX-License-Identifier: LGPL-2.1-or-later
// Puts the verifier ahead of a connection's decoders, and makes sure that it stays there.
import { proxy, type Remote, wrap } from "comlink";
import { CODEC_NAMES } from "../frame/description.js";
import { getMessage, spawn, watch } from "../spawn.js";
import type { FrameNotice, Options, Verdict } from "../types.js";
import type { Notice } from "./filter.js";
import type { Api, Listener } from "./worker.js";
import script from "./worker.js?worker";

const WATCH_MS = 250;
/** With these a server could turn, mirror or recolour the picture. */
const UNSIGNED_EFFECTS = /video-orientation|color-space/;
const BYPASSED =
  "The browser decodes frames that did not pass the verifier. Make the connection with " +
  "Gate.configuration, and protect each transceiver as soon as it exists.";

type Kind = FrameNotice["kind"];

/** Frames by their verdict. `passed` counts the authentic ones that a decoder was given. */
export type GateStats = Record<Kind, Record<Verdict | "passed", number>>;

interface Guarded {
  receiver: RTCRtpReceiver;
  transform: RTCRtpScriptTransform;
  hasPassed: boolean;
}

function zeros(): GateStats[Kind] {
  const refusals = {
    unsigned: 0,
    malformed: 0,
    "unknown-key": 0,
    "bad-signature": 0,
    stale: 0,
    replayed: 0,
  };
  return { authentic: 0, passed: 0, ...refusals };
}

interface Negotiating {
  getHeaderExtensionsToNegotiate?(): { uri: string; direction: string }[];
  setHeaderExtensionsToNegotiate?(extensions: { uri: string; direction: string }[]): void;
}

function narrowOffer(transceiver: RTCRtpTransceiver & Negotiating): void {
  const wanted = new RegExp(`/(rtx|${CODEC_NAMES.join("|")})$`, "i");
  const codecs = RTCRtpReceiver.getCapabilities(transceiver.receiver.track.kind)?.codecs ?? [];
  transceiver.setCodecPreferences(codecs.filter(({ mimeType }) => wanted.test(mimeType)));
  // An answer takes no notice of this.
  if (transceiver.mid !== null) return;
  transceiver.setHeaderExtensionsToNegotiate?.(
    (transceiver.getHeaderExtensionsToNegotiate?.() ?? []).map((extension) =>
      UNSIGNED_EFFECTS.test(extension.uri) ? { ...extension, direction: "stopped" } : extension,
    ),
  );
}

async function countDecoded(receiver: RTCRtpReceiver): Promise<number> {
  let count = 0;
  (await receiver.getStats()).forEach((stats: RTCInboundRtpStreamStats) => {
    // Sound is counted in samples, so it can only show that there was some.
    const hasSound = (stats.jitterBufferEmittedCount ?? 0) > 0 && stats.kind === "audio";
    if (stats.type === "inbound-rtp") count += stats.framesDecoded ?? Number(hasSound);
  });
  return count;
}

export class Gate {
  /** For the RTCPeerConnection. Without it, Chromium lets frames go round a late transform. */
  static readonly configuration = { encodedInsertableStreams: true } as RTCConfiguration;

  /** What to play. A track joins it once a frame has passed, and all leave if the gate fails. */
  readonly stream = new MediaStream();
  onframe: ((frame: FrameNotice) => void) | undefined;
  /** The gate has closed for good. */
  onerror: ((error: Error) => void) | undefined;

  readonly #worker = spawn(script);
  readonly #api: Remote<Api> = wrap(this.#worker);
  readonly #guarded = new Map<number, Guarded>();
  readonly #stats: GateStats = { video: zeros(), audio: zeros() };
  #nextId = 0;
  #timer: number | undefined;

  private constructor() {
    this.#timer = window.setInterval(() => {
      for (const id of this.#guarded.keys()) this.#inspect(id).catch(this.#fail);
    }, WATCH_MS);
  }

  /** Rejects with the cause and the cure if an option cannot be used, or the browser cannot verify. */
  static async create(options: Options): Promise<Gate> {
    if (!("RTCRtpScriptTransform" in window))
      throw new Error(
        "This browser cannot verify live video. Use a current Chrome, Edge or Firefox.",
      );
    const gate = new Gate();
    const broken = watch(gate.#worker);
    const listener: Listener = {
      tell: (id, notice) => {
        gate.#hear(id, notice);
      },
      findType: (id, type) =>
        gate.#guarded
          .get(id)
          ?.receiver.getParameters()
          .codecs.find((c) => c.payloadType === type)?.mimeType,
      fail: gate.#fail,
    };
    try {
      await Promise.race([gate.#api.start(options, proxy(listener) as never), broken]);
    } catch (error) {
      gate.close();
      throw error;
    }
    broken.catch(gate.#fail);
    return gate;
  }

  /** For an offer that came in: removes what would let its sender change the picture. */
  static cleanOffer(sdp: string): string {
    return sdp.replace(/^a=extmap:.*\r?\n/gm, (line) => (UNSIGNED_EFFECTS.test(line) ? "" : line));
  }

  /** Call it directly after addTransceiver(), or in the track event of an offer that came in. */
  protect(transceiver: RTCRtpTransceiver): void {
    const { receiver } = transceiver;
    const transform = new RTCRtpScriptTransform(this.#worker, { id: this.#nextId });
    receiver.transform = transform;
    this.#guarded.set(this.#nextId++, { receiver, transform, hasPassed: false });
    narrowOffer(transceiver);
  }

  get stats(): GateStats {
    return structuredClone(this.#stats);
  }

  close(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#worker.terminate();
    for (const { receiver } of this.#guarded.values()) {
      receiver.track.stop();
      this.stream.removeTrack(receiver.track);
    }
  }

  readonly #fail = (error: unknown): void => {
    if (this.#timer === undefined) return;
    this.close();
    this.onerror?.(new Error(getMessage(error)));
  };

  #hear(id: number, notice: Notice): void {
    const guarded = this.#guarded.get(id);
    if (!guarded || this.#timer === undefined) return;
    const { track } = guarded.receiver;
    const kind = track.kind === "video" ? "video" : "audio";
    this.#stats[kind][notice.verdict]++;
    this.#stats[kind].passed += Number(notice.passes);
    if (notice.passes && !guarded.hasPassed)
      this.#inspect(id).then(() => {
        if (track.readyState === "live") this.stream.addTrack(track);
      }, this.#fail);
    guarded.hasPassed ||= notice.passes;
    this.onframe?.({ ...notice, kind });
  }

  /** The worker counts a frame before the decoder can, so it is asked second. */
  async #inspect(id: number): Promise<void> {
    const guarded = this.#guarded.get(id);
    if (!guarded) return;
    const { receiver, transform } = guarded;
    if (receiver.track.readyState === "ended") {
      this.stream.removeTrack(receiver.track);
      this.#guarded.delete(id);
      return;
    }
    if (receiver.transform !== transform) throw new Error(BYPASSED);
    if (receiver.getParameters().headerExtensions.some(({ uri }) => UNSIGNED_EFFECTS.test(uri)))
      throw new Error(
        "The sender could turn or recolour the picture. Pass its offer through Gate.cleanOffer().",
      );
    if ((await countDecoded(receiver)) > (await this.#api.countPassed(id)))
      throw new Error(BYPASSED);
  }
}
