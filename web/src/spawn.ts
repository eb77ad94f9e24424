// SPDX-License-Identifier: LGPL-2.1-or-later
/** Starts a worker from its script's text, so that there is no second file to serve. */
export function spawn(script: string): Worker {
  const address = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
  const worker = new Worker(address);
  URL.revokeObjectURL(address);
  return worker;
}

/** Rejects if the worker cannot start or breaks, which its calls would never notice. */
export function watch(worker: Worker): Promise<never> {
  return new Promise((_, reject) => {
    worker.onerror = () => {
      reject(
        new Error("The worker that verifies did not run. Allow blob: in the page's worker-src."),
      );
    };
  });
}

export function getMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
