// What the views share. The scripts are joined into one module, in the order that pages.py gives.
const $ = (id) => document.getElementById(id);
const range = (count) => Array.from({ length: count }, (_, at) => at);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const hex = (value, digits) => "0x" + value.toString(16).padStart(digits, "0");
const bitsOf = (mask) => range(16).filter((bit) => (mask >> bit) & 1);
const domainColour = (domain, light = 55) => `hsl(${(domain * 137.5 + 150) % 360} 60% ${light}%)`;
const signColour = (value, share) => `rgb(${value < 0 ? "70 140 255" : "255 130 40"} / ${share})`;

// Children that are not nodes become text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Each row is a heading and its cells.
function table(rows, headings = []) {
  const line = (heads, cells) =>
    element("tr", {}, ...heads.map((each) => element("th", {}, each)), ...cells.map((each) => element("td", {}, each)));
  const lines = rows.map(([head, ...cells]) => line([head], cells));
  return element("table", {}, ...(headings.length ? [line(headings, [])] : []), ...lines);
}

function unpack(text, Kind = Uint8Array) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Kind(bytes.buffer);
}

function decodeScene(scene) {
  const kinds = { lo: Int16Array, hi: Int16Array, domain: Uint8Array, priority: Uint8Array, weights: Int8Array };
  const fields = Object.entries(scene.fields).map(([name, text]) => [name, unpack(text, kinds[name] ?? Uint16Array)]);
  return { ...scene, ...Object.fromEntries(fields), strips: unpack(scene.strips) };
}

const decodeSide = (side) => ({ ...side, thr_cur: unpack(side.thr_cur, Int16Array), marks: unpack(side.marks) });
const [LOCKED, FIRED] = [1, 2];
const ROUTES = ["N", "E", "S", "W", "NE", "SE", "SW", "NW", "BUS_R", "BUS_W"];
