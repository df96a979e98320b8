// The fabric: a square for each tile.
const STEPS = [[0, -1], [1, 0], [0, 1], [-1, 0], [1, -1], [1, 1], [-1, 1], [-1, -1]];
const INK = { empty: "#0d1117", locked: "#ffffff", fired: "#3fff8a", differs: "#ff3fc8", chosen: "#f2cc60" };
const SHADES = 32;

class Grid {
  constructor(scene, room, choose) {
    this.scene = scene;
    const side = Math.max(scene.width, scene.height);
    // Browsers refuse a canvas with a very long side.
    const ratio = Math.min(devicePixelRatio, 16000 / (7 * side));
    const pixels = clamp(Math.min(room / scene.width, 440 / scene.height), 7, 44);
    this.cell = ratio * pixels >= 1 ? Math.floor(ratio * pixels) : ratio * pixels;
    const size = { width: Math.ceil(scene.width * this.cell), height: Math.ceil(scene.height * this.cell) };
    this.canvas = element("canvas", { ...size, tabIndex: 0, role: "img", ariaLabel: "The tiles; arrow keys choose one" });
    this.canvas.style.width = `${size.width / ratio}px`;
    this.canvas.onclick = ({ offsetX, offsetY }) =>
      choose(...[offsetX, offsetY].map((offset) => Math.floor((offset * ratio) / this.cell)));
    this.edges = element("canvas", size);
    this.drawEdges(this.edges.getContext("2d"));
  }

  corner(tile) {
    return [(tile % this.scene.width) * this.cell, Math.floor(tile / this.scene.width) * this.cell];
  }

  // An edge leaves the middle of its tile, and stops at the border of the next.
  drawEdges(pen) {
    const { cell } = this;
    pen.strokeStyle = "#c9d1d980";
    pen.lineWidth = Math.max(1, cell / 20);
    this.scene.routing.forEach((flags, tile) => {
      const [x, y] = this.corner(tile).map((at) => at + (cell - 1) / 2);
      pen.beginPath();
      for (const bit of bitsOf(flags & 0xff)) {
        pen.moveTo(x, y);
        pen.lineTo(x + STEPS[bit][0] * cell * 0.62, y + STEPS[bit][1] * cell * 0.62);
      }
      if (flags & 0x100) {
        pen.moveTo(x + cell / 5, y);
        pen.arc(x, y, cell / 5, 0, 7);
      }
      pen.stroke();
    });
  }

  draw(side, other, { chosen, byDomain, edges }) {
    const { scene, cell, canvas } = this;
    const pen = canvas.getContext("2d");
    const size = cell > 3 ? cell - 1 : cell;
    const squares = (colour, tiles, inset = 0) => {
      pen.fillStyle = colour;
      for (const tile of tiles) {
        const [x, y] = this.corner(tile);
        pen.fillRect(x + inset, y + inset, size - 2 * inset, size - 2 * inset);
      }
    };
    const outline = (colour, tile) => {
      const [x, y] = this.corner(tile);
      Object.assign(pen, { strokeStyle: colour, lineWidth: Math.max(2, cell / 12) });
      pen.strokeRect(x, y, size, size);
    };
    const tiles = (this.tiles ??= range(scene.lo.length).filter(
      (tile) => tile % scene.width < scene.window[0] && tile < scene.width * scene.window[1],
    ));
    const shade = (tile) => Math.sign(side.thr_cur[tile]) * Math.ceil((Math.log2(Math.abs(side.thr_cur[tile]) + 1) / 15) ** 2 * SHADES);

    pen.clearRect(0, 0, canvas.width, canvas.height);
    squares("#222933", tiles);
    for (const [key, group] of Map.groupBy(tiles, byDomain ? (tile) => scene.domain[tile] : shade)) {
      if (byDomain) squares(domainColour(key, 35), group);
      else if (key) squares(signColour(key, 0.12 + Math.abs(key) / SHADES), group);
    }
    if (edges) pen.drawImage(this.edges, 0, 0);
    squares(INK.locked, tiles.filter((tile) => side.marks[tile] === LOCKED), Math.floor(size / 3));
    squares(INK.fired, tiles.filter((tile) => side.marks[tile] & FIRED), Math.floor(size / 5));
    outline(INK.chosen, chosen);
    for (const tile of other ? tiles : []) {
      if (side.thr_cur[tile] !== other.thr_cur[tile] || side.marks[tile] !== other.marks[tile]) outline(INK.differs, tile);
    }
  }
}

function legend(scene, byDomain, comparing) {
  const key = (colour, text) => element("span", {}, element("i", { style: `background: ${colour}` }), text);
  const domains = [...new Set(scene.domain)].sort((a, b) => a - b);
  return [
    ...(byDomain
      ? domains.map((domain) => key(domainColour(domain, 35), domain))
      : [key(signColour(1, 0.7), "above 0"), key(signColour(-1, 0.7), "below 0")]),
    key(INK.locked, "locked"),
    key(INK.fired, "fired"),
    key(INK.chosen, "chosen"),
    ...(comparing ? [key(INK.differs, "differs")] : []),
    element("span", {}, "○ BUS_R"),
  ];
}
