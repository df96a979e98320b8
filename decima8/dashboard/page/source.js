// Where the data comes from. Either way, `ask` takes a request and gives its reply, or throws its message.
async function fromReport(text) {
  const stream = new Blob([unpack(text)]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { scene, frames, energy, tile } = await new Response(stream).json();
  const whole = { ...scene, frames: frames.length, energy, tile };
  return async ({ action, frame }) => (action === "scene" ? whole : (frames[frame - scene.first] ?? { frame, sides: [] }));
}

async function fromServer() {
  const socket = new WebSocket(`ws://${location.host}/ws`);
  const waiting = []; // Replies come in the order of their requests.
  const lost = new Error("The server has gone. Start it again, and reload this page.");
  socket.onmessage = ({ data }) => {
    const [reply, { resolve, reject }] = [JSON.parse(data), waiting.shift()];
    reply.type === "error" ? reject(new Error(reply.message)) : resolve(reply);
  };
  await new Promise((resolve, reject) => Object.assign(socket, { onopen: resolve, onclose: () => reject(lost) }));
  socket.onclose = () => waiting.splice(0).forEach(({ reject }) => reject(lost));
  return (request) => new Promise((resolve, reject) => {
    if (socket.readyState !== WebSocket.OPEN) throw lost;
    waiting.push({ resolve, reject });
    socket.send(JSON.stringify(request));
  });
}

function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",").at(-1).replace(/^data:$/, ""));
    reader.onerror = () => reject(new Error(`${file.name}: it cannot be read`));
    reader.readAsDataURL(file);
  });
}
