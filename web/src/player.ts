// SPDX-License-Identifier: LGPL-2.1-or-later
// <flowsig-player>: a WHEP stream, who signed it, and how old it is.
import { make, pause, setText } from "./dom.js";
import { Gate, type GateStats } from "./live/gate.js";
import css from "./live/player.css";
import { type Status, Watcher } from "./live/status.js";
import { type Endpoint, receive } from "./live/whep.js";
import { getMessage } from "./spawn.js";
import type { Options } from "./types.js";

export type { Status };

const RECONNECT_MS = 1000;
const DRAW_MS = 200;
const HEADINGS: Record<Status["state"], string> = {
  connecting: "Connecting",
  verified: "Verified",
  frozen: "Frozen",
  refused: "Refused",
  failed: "Cannot verify",
};

export class FlowsigPlayer extends HTMLElement {
  static readonly observedAttributes = [
    "src",
    "keys",
    "ca",
    "expected-name",
    "context",
    "max-age",
    "token",
  ];

  /** For the next connection. */
  iceServers: RTCIceServer[] = [];

  readonly #video = make("video", {
    autoplay: true,
    muted: true,
    playsInline: true,
    disablePictureInPicture: true,
  });
  readonly #cover = make("div", { className: "cover", ariaHidden: "true" });
  readonly #heading = make("strong");
  readonly #message = make("span");
  readonly #age = make("span", { className: "age" });
  readonly #frame = make("div");
  #status: Status = { state: "connecting", message: "" };
  #gate: Gate | undefined;
  #session = new AbortController();

  constructor() {
    super();
    const sound = make("button", { textContent: "Turn sound on" });
    sound.onclick = () => {
      this.#video.muted = !this.#video.muted;
      sound.textContent = this.#video.muted ? "Turn sound on" : "Turn sound off";
    };
    const message = make(
      "span",
      { className: "message", role: "status" },
      this.#heading,
      " ",
      this.#message,
    );
    this.#frame.append(
      make("div", { className: "screen" }, this.#video, this.#cover),
      make("div", { className: "bar" }, message, this.#age, sound),
    );

    const sheet = new CSSStyleSheet();
    sheet.replaceSync(css);
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    root.append(this.#frame);
  }

  /** A statuschange event follows each change of its state or message. */
  get status(): Status {
    return this.#status;
  }

  get stats(): GateStats | undefined {
    return this.#gate?.stats;
  }

  connectedCallback(): void {
    this.attributeChangedCallback();
  }

  disconnectedCallback(): void {
    this.#session.abort();
  }

  attributeChangedCallback(): void {
    this.#session.abort();
    const session = (this.#session = new AbortController());
    // Later, so that attributes which are set together start one session.
    queueMicrotask(() => {
      if (!this.isConnected || session.signal.aborted) return;
      this.#play(session.signal).catch((error: unknown) => {
        if (session.signal.aborted) return;
        session.abort();
        this.#draw({ state: "failed", message: getMessage(error) });
      });
    });
  }

  #read(): [Endpoint, Options] {
    const [src, keys, ca, expectedName, context, maxAge, token] =
      FlowsigPlayer.observedAttributes.map((name) => this.getAttribute(name) ?? undefined);
    const address = src && URL.parse(src, document.baseURI);
    if (!address || !/^https?:$/.test(address.protocol))
      throw new Error(
        "Set src to the stream's WHEP address, such as https://example.com/cam/whep.",
      );
    return [
      { address, token, iceServers: this.iceServers },
      { keys, ca, expectedName, context, maxAge: maxAge?.trim() ? Number(maxAge) : undefined },
    ];
  }

  async #play(signal: AbortSignal): Promise<void> {
    const watcher = new Watcher();
    let trouble: string | undefined;
    this.#video.srcObject = null;
    this.#draw(watcher.getStatus(trouble));

    // One gate for all connections, or a server could replay a stream by hanging up.
    const [endpoint, options] = this.#read();
    const gate = await Gate.create(options);
    const onPicture: VideoFrameRequestCallback = (_, { rtpTimestamp }) => {
      if (signal.aborted) return;
      watcher.show(rtpTimestamp);
      this.#video.requestVideoFrameCallback(onPicture);
    };
    const timer = setInterval(() => {
      if (!signal.aborted) this.#draw(watcher.getStatus(trouble));
    }, DRAW_MS);
    const failure = new Promise<never>((_, reject) => (gate.onerror = reject));
    const stop = (): void => {
      clearInterval(timer);
      gate.close();
    };
    try {
      signal.throwIfAborted();
      // A connection that is closed while it is being set up never settles.
      signal.addEventListener("abort", stop);
      this.#gate = gate;
      this.#video.srcObject = gate.stream;
      this.#video.requestVideoFrameCallback(onPicture);
      gate.onframe = (frame) => {
        trouble = undefined;
        watcher.hear(frame);
        // A stream whose tracks had all ended does not play again by itself.
        if (frame.passes && this.#video.paused) this.#video.play().catch(() => undefined);
      };
      while (!signal.aborted) {
        const ended = receive(gate, { ...endpoint, iceServers: this.iceServers }, signal);
        trouble = await Promise.race([failure, ended.then(() => undefined, getMessage)]);
        await pause(RECONNECT_MS);
      }
    } finally {
      stop();
    }
  }

  #draw(status: Status): void {
    const { state, message, age } = status;
    const isNew = state !== this.#status.state || message !== this.#status.message;
    this.#status = status;
    this.#frame.className = state;
    setText(this.#cover, HEADINGS[state]);
    setText(this.#heading, `${HEADINGS[state]}.`);
    setText(this.#message, message);
    const seconds = (Math.abs(age ?? 0) / 1000).toFixed(1);
    setText(
      this.#age,
      age === undefined ? "" : `${seconds} s ${age < -100 ? "ahead of this clock" : "old"}`,
    );
    if (isNew) this.dispatchEvent(new Event("statuschange"));
  }
}

customElements.define("flowsig-player", FlowsigPlayer);

declare global {
  interface HTMLElementTagNameMap {
    "flowsig-player": FlowsigPlayer;
  }
}
