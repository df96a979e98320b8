// The inspector, the outputs and the winners. With two sides, each has a column.
function compared(sides, rows) {
  const values = Object.entries(rows).map(([name, read]) => [name, ...sides.map((side) => String(read(side)))]);
  const made = table(values, sides.length > 1 ? ["", ...sides.map((side) => side.name)] : []);
  values.forEach(([, first, second = first], at) =>
    made.rows[made.rows.length - values.length + at].classList.toggle("differs", first !== second));
  return made;
}

const listed = (items) => items.join(" ") || "none";

function inspector(scene, sides, tile) {
  const state = compared(sides, {
    accumulator: (side) => side.thr_cur[tile],
    fuse: (side) => (side.marks[tile] & LOCKED ? "locked" : "open") + (side.marks[tile] & FIRED ? ", fired" : ""),
  });
  const baked = [
    ["corridor", `${scene.lo[tile]} to ${scene.hi[tile]}, decay ${scene.decay[tile]}`],
    ["domain", `${scene.domain[tile]}, priority ${scene.priority[tile]}, pattern ${scene.pattern[tile]}`],
    ["routing", listed(bitsOf(scene.routing[tile]).map((bit) => ROUTES[bit]))],
    ["resets", listed(bitsOf(scene.reset_mask[tile]))],
  ];
  for (const row of [...table(baked).rows]) {
    row.cells[1].colSpan = Math.max(1, sides.length);
    state.append(row);
  }
  const rows = range(8).map((row) => [...scene.weights.subarray(tile * 64 + row * 8, tile * 64 + row * 8 + 8)]);
  const sums = range(8).map((lane) => rows.reduce((sum, row) => sum + row[lane], 0));
  const weights = table([...rows.map((row, at) => [`row ${at}`, ...row]), ["sum", ...sums]], ["lane", ...range(8)]);
  weights.className = "weights";
  rows.forEach((row, at) => row.forEach((weight, lane) => {
    weights.rows[at + 1].cells[lane + 1].style.background = signColour(weight, Math.abs(weight) / 12);
  }));
  return [state, weights];
}

function outputs(sides) {
  return compared(sides, {
    chord: (side) => side.outputs.ingress.join(" "),
    readout: (side) => side.outputs.readout.join(" "),
    flags32: (side) => hex(side.outputs.flags32, 8),
    "clipped lanes": (side) => listed(bitsOf(side.outputs.bus_clip)),
    "auto-reset": (side) => listed(bitsOf(side.outputs.auto_reset_mask16)),
  });
}

function winners(sides) {
  const domains = bitsOf(sides.reduce((mask, side) => mask | side.outputs.winner_domain_mask16, 0));
  const describe = (domain) => (side) => {
    const won = side.outputs.winners.find((each) => each.domain === domain);
    return won ? `pattern ${won.pattern}, tile ${won.tile}, priority ${won.priority}${won.collision ? ", collision" : ""}` : "none";
  };
  const rows = Object.fromEntries(domains.map((domain) => [`domain ${domain}`, describe(domain)]));
  return domains.length ? compared(sides, rows) : element("p", { className: "dim" }, "No tile fired.");
}
