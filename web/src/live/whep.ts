// SPDX-License-Identifier: LGPL-2.1-or-later
// Asks a WHEP server for its stream, through a gate. Nothing that the server says is trusted.
import { Gate } from "./gate.js";

/** WHEP servers answer the candidates in the offer, so these are waited for. */
const GATHER_MS = 2000;
const ANSWER_MS = 10_000;

export interface Endpoint {
  address: URL;
  token: string | undefined;
  iceServers: RTCIceServer[];
}

function gather(connection: RTCPeerConnection): Promise<unknown> {
  return new Promise((resolve) => {
    setTimeout(resolve, GATHER_MS);
    connection.onicegatheringstatechange = () => {
      if (connection.iceGatheringState === "complete") resolve(undefined);
    };
  });
}

function explain(status: number): string {
  if (status === 401 || status === 403) return "The server refuses this viewer. Check the token.";
  if (status === 404) return "The server has no such stream yet.";
  return `The server answered ${status}. Check that it can send H.264 without B-frames, VP8 or Opus.`;
}

/** Lasts as long as the session. It rejects with why that ended, unless `signal` ended it. */
export async function receive(gate: Gate, endpoint: Endpoint, signal: AbortSignal): Promise<void> {
  const { address, token, iceServers } = endpoint;
  const authorization: HeadersInit = token ? { Authorization: `Bearer ${token}` } : {};
  const connection = new RTCPeerConnection({ ...Gate.configuration, iceServers });
  let session: URL | null = null;
  try {
    for (const kind of ["video", "audio"])
      gate.protect(connection.addTransceiver(kind, { direction: "recvonly" }));
    await Promise.all([gather(connection), connection.setLocalDescription()]);

    const response = await fetch(address, {
      method: "POST",
      headers: { ...authorization, "Content-Type": "application/sdp" },
      body: connection.localDescription?.sdp ?? "",
      signal: AbortSignal.any([signal, AbortSignal.timeout(ANSWER_MS)]),
    }).catch((cause: unknown) => {
      throw new Error(
        "The server cannot be reached. Check the address, and that it allows this origin.",
        { cause },
      );
    });
    if (!response.ok) throw new Error(explain(response.status));
    session = URL.parse(response.headers.get("Location") ?? "", response.url);
    await connection.setRemoteDescription({ type: "answer", sdp: await response.text() });

    await new Promise((resolve, reject) => {
      signal.throwIfAborted();
      signal.addEventListener("abort", resolve);
      // A server that restarts only closes its DTLS.
      const { transport } = connection.getReceivers()[0] ?? {};
      const check = (): void => {
        if (connection.connectionState === "failed" || transport?.state === "closed")
          reject(new Error("The connection to the server was lost."));
      };
      connection.onconnectionstatechange = check;
      if (transport) transport.onstatechange = check;
    });
  } finally {
    connection.close();
    // The token is for this origin alone.
    if (session?.origin === address.origin)
      fetch(session, { method: "DELETE", headers: authorization, keepalive: true }).catch(
        () => undefined,
      );
  }
}
