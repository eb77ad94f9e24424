// SPDX-License-Identifier: LGPL-2.1-or-later
// The picture, and the controls that move through the clip.
import type { Remote } from "comlink";
import { make, setText } from "../dom.js";
import type { Chunk } from "../file/source.js";
import { describePosition, describeTime } from "../file/words.js";
import type { Api, Result } from "../file/worker.js";
import { getMessage } from "../spawn.js";
import { Playback } from "./playback.js";

const CODECS: Record<string, string> = {
  avc1: "H.264",
  hev1: "H.265",
  vp8: "VP8",
  opus: "Opus",
  mp4a: "AAC",
};

export class Viewer {
  readonly #canvas = make("canvas", { role: "img", ariaLabel: "The clip's picture" });
  readonly #cover = make("p", { className: "cover" });
  readonly #caption = make("p", { className: "caption" });
  readonly #trouble = make("p", { className: "trouble", role: "alert" });
  readonly #button = make("button", { type: "button", textContent: "Play" });
  readonly #clock = make("span", { className: "clock" });
  readonly #playback: Playback;
  #isPlaying = false;

  readonly slider = make("input", {
    type: "range",
    step: "any",
    value: "0",
    ariaLabel: "Position in the clip",
  });
  readonly element: HTMLElement;

  constructor(
    api: Remote<Api>,
    private readonly result: Result,
  ) {
    const hasVideo = result.report.streams.some(({ type }) => type === "video");
    this.#playback = new Playback(api, result, this);
    this.slider.max = String(result.length);
    this.slider.oninput = () => {
      this.seek(this.slider.valueAsNumber);
    };
    this.#button.onclick = () => {
      this.#isPlaying = !this.#isPlaying;
      const time = this.slider.valueAsNumber;
      this.seek(this.#isPlaying && time >= result.length ? 0 : time);
    };
    this.element = make(
      "div",
      { className: "viewer" },
      make("div", { className: "screen", hidden: !hasVideo }, this.#canvas, this.#cover),
      make("div", { className: "controls" }, this.#button, this.#clock, this.#caption),
      this.#trouble,
    );
    this.seek(0);
  }

  seek(time: number): void {
    this.tick(time);
    setText(this.#button, this.#isPlaying ? "Pause" : "Play");
    this.#clear("");
    this.#playback.run(time, this.#isPlaying).then(
      (hasEnded) => {
        if (!hasEnded) return;
        this.#isPlaying = false;
        setText(this.#button, "Play");
      },
      (error: unknown) => {
        setText(
          this.#trouble,
          `This browser cannot play the clip (${getMessage(error)}). The verdict stands.`,
        );
      },
    );
  }

  close(): void {
    this.#playback.close();
  }

  tick(time: number): void {
    this.slider.valueAsNumber = time;
    this.slider.ariaValueText = describePosition(time);
    setText(this.#clock, `${describePosition(time)} of ${describePosition(this.result.length)}`);
  }

  show({ signed }: Chunk, picture?: VideoFrame): void {
    if (!picture || !signed) {
      this.#clear("No picture is proved here.");
      return;
    }
    // Setting the size also clears it.
    [this.#canvas.width, this.#canvas.height] = [picture.displayWidth, picture.displayHeight];
    this.#canvas.getContext("2d")?.drawImage(picture, 0, 0);
    setText(this.#cover, "");
    setText(this.#caption, `Signed for ${describeTime(signed.time)}`);
  }

  cannotDecode(codec: string): void {
    const name = CODECS[codec.split(".")[0] ?? ""] ?? codec;
    setText(
      this.#trouble,
      `This browser cannot decode the clip's ${name}. The verdict stands; to watch the clip, open this page in another browser.`,
    );
  }

  #clear(cover: string): void {
    this.#canvas.getContext("2d")?.reset();
    setText(this.#cover, cover);
    setText(this.#caption, "");
  }
}
