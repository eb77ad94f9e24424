// SPDX-License-Identifier: LGPL-2.1-or-later
// Keeps out of a session what would let media go round the verifier, or change it afterwards.
import { CODEC_NAMES } from "../frame/description.js";

/** With these a server could turn, mirror or recolour the picture. */
const UNSIGNED_EFFECTS = /video-orientation|color-space/;

interface Negotiating {
  getHeaderExtensionsToNegotiate?(): { uri: string; direction: string }[];
  setHeaderExtensionsToNegotiate?(extensions: { uri: string; direction: string }[]): void;
}

function hasEffect(line: string): boolean {
  return line.startsWith("a=extmap") && UNSIGNED_EFFECTS.test(line);
}

/** Once an SSRC is named, Chromium transforms only that one, and plays any other's sound as well. */
export function clean(sdp: string): string {
  return sdp
    .split("\n")
    .filter((line) => !line.startsWith("a=ssrc") && !hasEffect(line))
    .join("\n");
}

export function isClean({ localDescription, remoteDescription }: RTCPeerConnection): boolean {
  const [local, remote] = [localDescription?.sdp ?? "", remoteDescription?.sdp ?? ""];
  return clean(remote) === remote && !local.split("\n").some(hasEffect);
}

export function narrow(transceiver: RTCRtpTransceiver & Negotiating): void {
  // MediaMTX adds a silent PCMU track to a stream without sound. Any frame of it is refused.
  const wanted = new RegExp(`/(rtx|pcmu|${CODEC_NAMES.join("|")})$`, "i");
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
