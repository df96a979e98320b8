"""The dashboard in headless Chromium, with no GPU: how fast it plays, and how soon it answers a scrub."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import decima8
from benchmarks.suite import DECIMA8, WORKLOADS, show

_FRAMES, _SECONDS = 100_000, 3
#: From moving the slider to the first paint after that frame is drawn.
_SCRUB = """async (frame) => {
  const [slider, start] = [document.getElementById("scrub"), performance.now()];
  slider.value = frame;
  slider.dispatchEvent(new Event("input"));
  while (document.body.dataset.frame != frame) await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""
_COUNT_DRAWS = """(seconds) => new Promise((resolve) => {
  let draws = 0;
  const observer = new MutationObserver((changes) => (draws += changes.length));
  observer.observe(document.body, {attributeFilter: ["data-frame"]});
  setTimeout(() => resolve(draws), 1000 * seconds);
})"""


def report() -> None:
    rows = []
    with sync_playwright() as playwright, tempfile.TemporaryDirectory(prefix="decima8-") as scratch:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        for name in ("digits-4096", "dense-4096", "mesh-4096"):
            workload, tape = WORKLOADS[name], Path(scratch, "tape.vsb")
            decima8.save_tape(np.resize(decima8.load_tape(workload.tape), (_FRAMES, 8)), tape)
            options = "--bake", workload.bake, "--tape", tape, "--reset-every-frames", workload.reset_every, "--port", 0
            with subprocess.Popen([DECIMA8, "serve", *map(str, options)], stdout=subprocess.PIPE, text=True) as server:
                try:
                    page = browser.new_page(viewport={"width": 1400, "height": 900})
                    page.goto(next(iter(server.stdout or ())))
                    page.wait_for_selector("body[data-frame]")
                    frames = np.random.default_rng(1).permutation(_FRAMES - 1000)[:100].tolist()
                    waits = [page.evaluate(_SCRUB, frame) for frame in frames]
                    page.select_option("#speed", "60")
                    page.click("#play")
                    rows.append((name, page.evaluate(_COUNT_DRAWS, _SECONDS) / _SECONDS, np.median(waits), max(waits)))
                    page.close()
                finally:
                    server.terminate()
    show(f"The dashboard on {_FRAMES:,} frames", ("workload", "frames drawn/s", "scrub, median ms", "worst ms"), rows)
