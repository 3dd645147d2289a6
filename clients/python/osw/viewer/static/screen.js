// A canvas that follows one desktop, and connects again when the stream breaks.

import { token } from "./common.js";

export function follow(canvas, desktop, { thumbnail = false, signal, onMessage = () => {} }) {
  const context = canvas.getContext("2d");
  let socket, frame;

  async function draw({ pieces, key, blobs }, from) {
    const bitmaps = await Promise.all(blobs.map((blob) => createImageBitmap(blob)));
    if (key) Object.assign(canvas, { width: bitmaps[0].width, height: bitmaps[0].height });
    bitmaps.forEach((bitmap, number) => {
      context.drawImage(bitmap, ...pieces[number]);
      bitmap.close();
    });
    canvas.classList.add("ready");
    from.send(JSON.stringify({ drawn: true }));
  }

  function connect() {
    if (signal.aborted) return;
    socket = new WebSocket(`ws://${location.host}/api/live`);
    socket.onopen = () => socket.send(JSON.stringify({ token: token(), desktop, thumbnail }));
    socket.onmessage = ({ data }) => {
      if (data instanceof Blob) frame.blobs.push(data);
      else {
        const message = JSON.parse(data);
        if (!message.pieces) return onMessage(message);
        frame = { ...message, blobs: [] };
      }
      if (frame.blobs.length === frame.pieces.length) draw(frame, socket);
    };
    socket.onclose = () => {
      canvas.classList.remove("ready");
      onMessage({ closed: true });
      setTimeout(connect, 1000);
    };
  }

  connect();
  signal.addEventListener("abort", () => socket.close());
  return (message) => socket.readyState === WebSocket.OPEN && (socket.send(JSON.stringify(message)), true);
}
