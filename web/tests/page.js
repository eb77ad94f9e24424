// SPDX-License-Identifier: LGPL-2.1-or-later
// Watches from outside the file page what it draws and plays.
window.drawn = [];
window.played = [];

const { drawImage } = CanvasRenderingContext2D.prototype;
CanvasRenderingContext2D.prototype.drawImage = function (picture, ...place) {
  drawImage.call(this, picture, ...place);
  const [red, green] = this.getImageData(0, 0, 1, 1).data;
  window.drawn.push({
    time: picture.timestamp / 1e6,
    width: picture.displayWidth,
    isRed: red > green,
  });
};

const { start } = AudioBufferSourceNode.prototype;
AudioBufferSourceNode.prototype.start = function (time) {
  start.call(this, time);
  window.played.push(Math.max(...this.buffer.getChannelData(0)));
};

window.drop = (files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, base64] of Object.entries(files))
    dataTransfer.items.add(new File([Uint8Array.fromBase64(base64)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
};
