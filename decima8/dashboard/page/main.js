// The controls, and the state that they change.
let ask, scene, grids = [], sides = [], now = 0, wanted = 0, chosen = 0, seeking = null, playing = null;

// Whatever fails is told, and leaves the view as it was.
const guarded = (action) => async (...given) => {
  try {
    await action(...given);
  } catch (error) {
    pause();
    Object.assign($("message"), { textContent: error.message, hidden: false });
  }
};

const slow = (action) => guarded(async (...given) => {
  document.body.ariaBusy = $("message").hidden = true;
  try {
    await action(...given);
  } finally {
    document.body.ariaBusy = false;
  }
});

function draw() {
  if (grids.length !== sides.length) {
    grids = sides.map(() => new Grid(scene, $("grids").clientWidth, choose));
    $("grids").replaceChildren(...grids.flatMap((grid, at) => [
      sides.length > 1 ? element("h2", {}, sides[at].name) : "",
      element("div", { className: "scroll" }, grid.canvas),
    ]));
  }
  const look = { chosen, byDomain: $("colour").value === "domains", edges: $("edges").checked };
  const flashed = sides.filter((side) => side.outputs);
  grids.forEach((grid, at) => grid.draw(sides[at], sides[1 - at], look));
  if (scene.strips.length) drawTimeline($("timeline"), scene, now);
  $("legend").replaceChildren(...legend(scene, look.byDomain, sides.length > 1));
  $("inspector").replaceChildren(...inspector(scene, sides, chosen));
  $("outputs").replaceChildren(flashed.length ? outputs(flashed) : "");
  $("winners").replaceChildren(winners(flashed));
  $("tile-id").textContent = chosen;
  document.body.dataset.frame = now;
}

function choose(x, y) {
  [$("x").value, $("y").value] = [clamp(Math.floor(x), 0, scene.width - 1), clamp(Math.floor(y), 0, scene.height - 1)];
  chosen = $("y").valueAsNumber * scene.width + $("x").valueAsNumber;
  draw();
}

// One request is out at a time, and the latest wish wins.
function seek(frame) {
  wanted = $("frame").value = $("scrub").value = clamp(Math.floor(frame), scene.first, scene.last);
  return (seeking ??= (async () => {
    do {
      const reply = await ask({ action: "frame", frame: wanted });
      [now, sides] = [reply.frame, reply.sides.map(decodeSide)];
      draw();
    } while (now !== wanted);
  })().finally(() => (seeking = null)));
}

function pause() {
  playing = null;
  $("play").textContent = "Play";
}

async function play() {
  const mine = (playing = {});
  $("play").textContent = "Pause";
  if (wanted === scene.last) await seek(scene.first);
  for (let before = performance.now(), owed = 0; playing === mine; ) {
    const time = await new Promise(requestAnimationFrame);
    [owed, before] = [owed + (clamp(time - before, 0, 250) * $("speed").value) / 1000, time];
    if (playing === mine && owed >= 1) {
      await seek(wanted + owed);
      owed %= 1;
      if (wanted === scene.last) pause();
    }
  }
}

function showResets() {
  [$("every").value, $("mask").value] = [scene.resets.every, hex(scene.resets.mask, 4)];
  $("on-winner").checked = scene.resets.on_winner;
}

async function open(request, frame) {
  pause();
  await seeking;
  const next = decodeScene(await ask(request));
  const frames = next.frames ?? next.strips.length / TIMELINE.bytes;
  scene = { ...next, last: next.first + Math.max(frames, 1) - 1 };
  [grids, sides] = [[], []];
  for (const input of [$("scrub"), $("frame")]) Object.assign(input, { min: scene.first, max: scene.last });
  $("last").textContent = `of ${scene.last}`;
  $("transport").hidden = $("timeline").hidden = !scene.strips.length;
  $("names").textContent = `Bake ${scene.bake}  ·  Tape ${scene.tape}`;
  $("summary").replaceChildren(table(Object.entries(scene.summary)));
  $("energy").replaceChildren(...(scene.energy ? energyPanel(scene.energy) : []));
  if (scene.energy) $("main").prepend(Object.assign($("energy-panel"), { hidden: false }));
  if ($("target")?.length === 0) $("target").append(...scene.targets.map((name) => new Option(name, name)));
  showResets();
  chosen = scene.tile ?? Math.min(chosen, scene.lo.length - 1);
  [$("x").value, $("y").value] = [chosen % scene.width, Math.floor(chosen / scene.width)];
  await seek(frame);
}

function connectLiveControls() {
  for (const kind of ["bake", "tape"]) {
    $(`load-${kind}`).onchange = slow(async ({ target }) => {
      const [file] = target.files;
      target.value = "";
      if (!file) return;
      if (file.size > scene.max_file_bytes) throw new Error(`${file.name}: it is beyond the limit of ${scene.max_file_bytes >> 20} MiB`);
      await open({ action: `load_${kind}`, name: file.name, data: await base64Of(file), format: $("format").value }, 0);
    });
  }
  $("resets").onchange = slow(async () => {
    const [every, mask] = [$("every"), $("mask")].map(({ value }) => (isNaN(value) ? value : Number(value)));
    await open({ action: "resets", every, mask, on_winner: $("on-winner").checked }, now).finally(showResets);
  });
  $("estimate").onclick = $("target").onchange = slow(async () => {
    $("energy").replaceChildren();
    const { report } = await ask({ action: "energy_report", name: $("target").value });
    $("energy").replaceChildren(...energyPanel(report));
  });
}

function connectControls() {
  const go = (where) => guarded((event) => (pause(), seek(where(event))));
  $("play").onclick = guarded(() => (playing ? pause() : play()));
  $("step").onclick = go(() => wanted + 1);
  $("back").onclick = go(() => wanted - 1);
  $("scrub").oninput = $("frame").onchange = go(({ target }) => Number(target.value));
  $("timeline").onclick = go(({ offsetX }) => frameAt($("timeline"), now, offsetX));
  $("x").onchange = $("y").onchange = () => choose(Number($("x").value), Number($("y").value));
  $("colour").onchange = $("edges").onchange = draw;
  $("grids").onkeydown = (event) => {
    const step = STEPS[["ArrowUp", "ArrowRight", "ArrowDown", "ArrowLeft"].indexOf(event.key)];
    if (!step) return;
    event.preventDefault();
    choose($("x").valueAsNumber + step[0], $("y").valueAsNumber + step[1]);
  };
  window.onresize = () => ((grids = []), draw());
}

slow(async () => {
  ask = await ($("data") ? fromReport($("data").textContent) : fromServer());
  await open({ action: "scene" }, 0);
  connectControls();
  if (!$("data")) connectLiveControls();
})();
