// SPDX-License-Identifier: LGPL-2.1-or-later
// Asks a WHEP server for its stream, through a gate. Nothing that the server says is trusted.
import { pause } from "../dom.js";
import { Gate, listInbound } from "./gate.js";

/** WHEP servers answer the candidates in the offer, so these are waited for. */
const GATHER_MS = 2000;
const ANSWER_MS = 10_000;
const SILENCE_MS = 10_000;
const POLL_MS = 200;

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

async function outlast(connection: RTCPeerConnection, signal: AbortSignal): Promise<void> {
  let [packets, heardAt] = [0, performance.now()];
  while (!signal.aborted) {
    // A server that restarts only closes its DTLS.
    if (
      /failed|closed/.test(connection.connectionState) ||
      connection.getReceivers()[0]?.transport?.state === "closed"
    )
      throw new Error("The connection to the server was lost.");
    const count = (await listInbound(connection)).reduce(
      (sum, each) => sum + (each.packetsReceived ?? 0),
      0,
    );
    if (count !== packets) [packets, heardAt] = [count, performance.now()];
    if (performance.now() - heardAt > SILENCE_MS)
      throw new Error(
        "The server sends nothing. Check the sender, and that no firewall blocks WebRTC.",
      );
    await pause(POLL_MS);
  }
}

/** Lasts as long as the session. It rejects with why that ended, unless `signal` ended it. */
export async function receive(gate: Gate, endpoint: Endpoint, signal: AbortSignal): Promise<void> {
  const { address, token, iceServers } = endpoint;
  const authorization: HeadersInit = token ? { Authorization: `Bearer ${token}` } : {};
  const connection = new RTCPeerConnection({ ...Gate.configuration, iceServers });
  let session: URL | null = null;
  try {
    for (const kind of ["video", "audio"])
      connection.addTransceiver(kind, { direction: "recvonly" });
    gate.attach(connection);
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
    const location = response.headers.get("Location");
    session = location ? URL.parse(location, response.url) : null;
    await connection.setRemoteDescription({
      type: "answer",
      sdp: Gate.clean(await response.text()),
    });
    await outlast(connection, signal);
  } finally {
    connection.close();
    // The server chose this address, so it gets no cookie, and the token only at its own origin.
    if (session?.origin === address.origin)
      fetch(session, {
        method: "DELETE",
        headers: authorization,
        credentials: "omit",
        redirect: "error",
        keepalive: true,
      }).catch(() => undefined);
  }
}
