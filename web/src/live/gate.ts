// SPDX-License-Identifier: LGPL-2.1-or-later
// Puts the verifier ahead of a connection's decoders, and makes sure that it stays there.
import { proxy, type Remote, wrap } from "comlink";
import { getMessage, spawn, watch } from "../spawn.js";
import type { FrameNotice, Options, Verdict } from "../types.js";
import type { Decoded } from "./decoder.js";
import type { Notice } from "./filter.js";
import { clean, isClean, narrow } from "./sdp.js";
import type { Api, Listener } from "./worker.js";
import script from "./worker.js?worker";

const WATCH_MS = 250;
const MAX_OPUS_SAMPLES = 5760;
const BYPASSED =
  "The browser decodes frames that did not pass the verifier. Make the connection with " +
  "Gate.configuration, and attach the gate before any description is set.";
const UNCLEAN =
  "The sender could add sound, or turn the picture. Pass each remote description through " +
  "Gate.clean(), and attach the gate after adding transceivers.";

type Kind = FrameNotice["kind"];

/** Frames by their verdict. `passed` counts the authentic ones that a decoder was given. */
export type GateStats = Record<Kind, Record<Verdict | "passed", number>>;

interface Guarded {
  connection: RTCPeerConnection;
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

export async function listInbound(
  connection: RTCPeerConnection,
): Promise<RTCInboundRtpStreamStats[]> {
  const all = [...(await connection.getStats()).values()] as RTCInboundRtpStreamStats[];
  return all.filter(({ type }) => type === "inbound-rtp");
}

function toDecoded(stats: RTCInboundRtpStreamStats): Decoded {
  const { ssrc, kind, framesDecoded = 0, jitterBufferEmittedCount = 0, keyFramesDecoded } = stats;
  const frames =
    kind === "audio" ? Math.ceil(jitterBufferEmittedCount / MAX_OPUS_SAMPLES) : framesDecoded;
  return { ssrc, frames, keyFrames: keyFramesDecoded };
}

export class Gate {
  /** For the RTCPeerConnection. Without it, Chromium lets frames go round a late transform. */
  static readonly configuration = { encodedInsertableStreams: true } as RTCConfiguration;

  /** What to play. A track joins it once a frame has passed, and all leave if the gate fails. */
  readonly stream = new MediaStream();
  onframe: ((frame: FrameNotice) => void) | undefined;
  /** The gate has closed for good, and has closed its connections. */
  onerror: ((error: Error) => void) | undefined;

  readonly #worker = spawn(script);
  readonly #api: Remote<Api> = wrap(this.#worker);
  /** The worker knows connections and receivers by numbers. */
  readonly #connections = new Map<RTCPeerConnection, number>();
  readonly #guarded = new Map<number, Guarded>();
  readonly #stats: GateStats = { video: zeros(), audio: zeros() };
  #lastId = 0;
  #timer: number | undefined;

  private constructor() {
    this.#timer = window.setInterval(() => {
      for (const connection of this.#connections.keys())
        this.#inspect(connection).catch(this.#fail);
    }, WATCH_MS);
  }

  /** Rejects with the cause and the cure if an option cannot be used, or the browser cannot verify. */
  static async create(options: Options): Promise<Gate> {
    if (!("RTCRtpScriptTransform" in window))
      throw new Error("This browser cannot verify live video. Use a current Chrome or Firefox.");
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

  /** For the SDP of each remote description. */
  static clean(sdp: string): string {
    return clean(sdp);
  }

  /** Guards all that the connection receives. Call it directly after adding transceivers. */
  attach(connection: RTCPeerConnection): void {
    if (this.#timer === undefined) throw new Error("This gate is closed. Create another.");
    if (!this.#connections.has(connection)) {
      this.#connections.set(connection, ++this.#lastId);
      connection.addEventListener("track", () => {
        if (this.#timer !== undefined) this.attach(connection);
      });
    }
    for (const transceiver of connection.getTransceivers()) {
      const { receiver } = transceiver;
      if (receiver.track.readyState === "ended") continue;
      if ([...this.#guarded.values()].some((each) => each.receiver === receiver)) continue;
      const ids = { id: ++this.#lastId, connection: this.#connections.get(connection) };
      const transform = (receiver.transform = new RTCRtpScriptTransform(this.#worker, ids));
      this.#guarded.set(ids.id, { connection, receiver, transform, hasPassed: false });
      narrow(transceiver);
    }
  }

  get stats(): GateStats {
    return structuredClone(this.#stats);
  }

  /** Closes its connections too, since sound that goes round it needs no track to be heard. */
  close(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    for (const connection of this.#connections.keys()) connection.close();
    for (const track of this.stream.getTracks()) this.stream.removeTrack(track);
    this.#worker.terminate();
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
      this.#inspect(guarded.connection).then(() => {
        if (guarded.connection.signalingState !== "closed") this.stream.addTrack(track);
      }, this.#fail);
    guarded.hasPassed ||= notice.passes;
    this.onframe?.({ ...notice, kind });
  }

  async #inspect(connection: RTCPeerConnection): Promise<void> {
    const number = this.#connections.get(connection);
    const isClosed = (): boolean => connection.signalingState === "closed";
    for (const [id, { receiver, transform, connection: own }] of this.#guarded) {
      if (own !== connection) continue;
      if (isClosed() || receiver.track.readyState === "ended") {
        this.stream.removeTrack(receiver.track);
        this.#guarded.delete(id);
      } else if (receiver.transform !== transform) throw new Error(BYPASSED);
    }
    if (number === undefined || isClosed()) return void this.#connections.delete(connection);
    if (!isClean(connection)) throw new Error(UNCLEAN);

    // The worker counts a frame before the decoder can, so it is asked second.
    const decoded = (await listInbound(connection)).map(toDecoded);
    if (!(await this.#api.compare(number, decoded))) throw new Error(BYPASSED);
  }
}
