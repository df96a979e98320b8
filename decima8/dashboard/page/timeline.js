// The frames around this one: the tape's lanes, the bus's lanes, and the domains that had a winner.
const TIMELINE = { left: 58, column: 8, lane: 8, bytes: 10 };

function frameAt(canvas, now, x) {
  const columns = Math.floor((canvas.clientWidth - TIMELINE.left) / TIMELINE.column);
  return Math.max(0, now - (columns >> 1)) + Math.floor((x - TIMELINE.left) / TIMELINE.column);
}

function drawTimeline(canvas, scene, now) {
  const { left, column, lane, bytes } = TIMELINE;
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  const box = (colour, ...place) => {
    pen.fillStyle = colour;
    pen.fillRect(...place);
  };
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "12px system-ui, sans-serif", fillStyle: "#9aa4b2" });
  ["tape", "bus", "winners"].forEach((name, band) => pen.fillText(name, 0, 38 + 72 * band));

  for (let x = left; x + column <= width; x += column) {
    const frame = frameAt(canvas, now, x);
    const strip = scene.strips.subarray(frame * bytes, (frame + 1) * bytes);
    if (!strip.length) break;
    for (const at of range(16)) {
      const level = (strip[at >> 1] >> (4 * (at & 1))) & 15;
      const colour = level ? `hsl(${at < 8 ? "210 90%" : "42 90%"} ${20 + 4 * level}%)` : "#222933";
      box(colour, x, 2 + at * lane + (at >> 3) * 8, column - 1, lane - 1);
    }
    box("#222933", x, 146, column - 1, 64);
    for (const domain of bitsOf(strip[8] | (strip[9] << 8))) box(domainColour(domain), x, 146 + 4 * domain, column - 1, 4);
    if (scene.resets.every && frame % scene.resets.every === 0) box("#9aa4b2", x - 1, 0, 1, height);
    if (frame === now) {
      pen.strokeStyle = INK.chosen;
      pen.strokeRect(x - 0.5, 0.5, column, height - 1);
    }
  }
}
