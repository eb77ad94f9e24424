// SPDX-License-Identifier: LGPL-2.1-or-later
import { Judge } from "./proof/judge.js";
import { Trust } from "./trust/trust.js";
import type { Options } from "./types.js";

export async function createJudge(options: Options): Promise<Judge> {
  const { context = "", maxAge = 30_000 } = options;
  if (!isSecureContext)
    throw new Error("This page may not use WebCrypto. Serve it by HTTPS, or from localhost.");
  if (!Number.isInteger(maxAge) || maxAge < 0)
    throw new Error("The maximum age must be a whole number of milliseconds, or 0 for no limit.");
  return new Judge(await Trust.create(options), context, maxAge);
}

/** Runs each task once the ones before it have ended. */
export function oneAtATime(): <T>(task: () => T | Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (task) => {
    const result = last.then(task);
    last = result.catch(() => undefined);
    return result;
  };
}
