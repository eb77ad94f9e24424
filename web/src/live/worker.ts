// SPDX-License-Identifier: LGPL-2.1-or-later
// The worker of a gate. A receiver whose filter breaks gets no more frames.
import { expose } from "comlink";
import type { Judge } from "../proof/judge.js";
import { createJudge, oneAtATime } from "../settings.js";
import { getMessage } from "../spawn.js";
import type { Options } from "../types.js";
import { type Decoded, getDecoder } from "./decoder.js";
import { Filter, type Notice, type Transformer } from "./filter.js";

/** The page's side. `id` is a receiver's number. */
export interface Listener {
  tell(id: number, notice: Notice): void;
  findType(id: number, payloadType: number | undefined): string | undefined;
  fail(message: string): void;
}

type Remote<T> = {
  [K in keyof T]: T[K] extends (...given: infer A) => infer R ? (...given: A) => Promise<R> : never;
};

const inTurn = oneAtATime();
let started: { judge: Judge; listener: Remote<Listener> } | undefined;

const api = {
  async start(options: Options, listener: Remote<Listener>): Promise<void> {
    started = { judge: await createJudge(options), listener };
  },
  /** Returns whether all that a connection has decoded can have come through here. */
  compare: (connection: number, all: Decoded[]): boolean =>
    all.every((decoded) =>
      getDecoder(connection, decoded.ssrc).compare(decoded, performance.now()),
    ),
};

export type Api = typeof api;
expose(api);

addEventListener("rtctransform", (event) => {
  const { transformer } = event as Event & { transformer: Transformer };
  const { id } = transformer.options;
  if (!started) return;
  const { judge, listener } = started;

  new Filter(transformer, {
    judge,
    inTurn,
    findType: (payloadType) => listener.findType(id, payloadType),
    tell: (notice) => void listener.tell(id, notice),
  })
    .run()
    .catch((error: unknown) => listener.fail(`Verifying stopped: ${getMessage(error)}`));
});
