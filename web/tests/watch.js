// SPDX-License-Identifier: LGPL-2.1-or-later
// Watches from outside the library what a browser decodes, shows and plays.
const connections = [];

window.RTCPeerConnection = class extends RTCPeerConnection {
  constructor(...given) {
    super(...given);
    connections.push(this);
  }
};

/** Makes the statistics say what they would if the browser dropped each key frame. */
window.hideKeyFrames = (isHidden) => {
  const connection = connections.at(-1);
  delete connection.getStats;
  const getStats = connection.getStats.bind(connection);
  if (isHidden)
    connection.getStats = async () =>
      new Map(
        [...(await getStats())].map(([id, stats]) => [id, { ...stats, keyFramesDecoded: 0 }]),
      );
};

window.shown = { genuine: 0, forged: 0 };

window.watch = (video) => {
  const context = new OffscreenCanvas(8, 8).getContext("2d", { willReadFrequently: true });
  video.requestVideoFrameCallback(function count() {
    context.drawImage(video, 0, 0, 8, 8);
    const [red, green] = context.getImageData(0, 0, 1, 1).data;
    window.shown[red > green + 50 ? "forged" : "genuine"]++;
    video.requestVideoFrameCallback(count);
  });
};

/** Of the latest connection. */
window.getInbound = async (kind, ssrc) =>
  [...(await connections.at(-1).getStats()).values()].find(
    (stats) =>
      stats.type === "inbound-rtp" && stats.kind === kind && stats.ssrc === (ssrc ?? stats.ssrc),
  ) ?? {};

window.listExtensions = () => connections.at(-1).localDescription.sdp.match(/^a=extmap:.*/gm) ?? [];

window.addPlayer = async (attributes) => {
  await import("/player.js");
  const player = (window.player = document.createElement("flowsig-player"));
  for (const [name, value] of Object.entries(attributes)) player.setAttribute(name, value);
  window.gate = player;
  window.describe = () => [player.status, player.stats];
  window.watch(player.shadowRoot.querySelector("video"));
  document.body.append(player);
};

/** As an application with a connection of its own would. */
window.answer = async (keys, sdp, { isProtectedLate, isUncleaned }) => {
  const { Gate } = await import("/index.js");
  const gate = (window.gate = await Gate.create({ keys }));
  const connection = new RTCPeerConnection(isProtectedLate ? {} : Gate.configuration);
  const video = Object.assign(document.createElement("video"), { autoplay: true, muted: true });
  window.describe = () => [gate.stats, window.failure, connection.connectionState];
  const failed = new Promise((resolve) => (gate.onerror = resolve));
  failed.then(({ message }) => (window.failure = message));
  window.protect = () => gate.attach(connection);
  window.unprotect = () => (connection.getReceivers()[0].transform = null);
  if (!isProtectedLate) gate.attach(connection);
  video.srcObject = gate.stream;
  window.watch(document.body.appendChild(video));

  // A connection that is closed settles no promise.
  const answered = connection
    .setRemoteDescription({ type: "offer", sdp: isUncleaned ? sdp : Gate.clean(sdp) })
    .then(() => connection.setLocalDescription())
    .then(() => connection.localDescription.sdp);
  return Promise.race([answered, failed.then(() => null)]);
};
