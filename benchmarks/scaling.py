"""Time and peak memory of each command and call: on a small input, a large one, and one ten times as large."""

import re
import select
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

import decima8
from benchmarks.suite import DECIMA8, EXAMPLES, WORKLOADS, show
from decima8.contract.resets import ResetPolicy
from decima8.testbench.bench import Bench
from decima8.testbench.cases import save_case
from decima8.testbench.events import Apply, Event, Flashes, Stage
from decima8.testbench.stimulus import random_bake


class Inputs(NamedTuple):
    unit: str
    sizes: tuple[int, int, int]
    #: It writes the files `b.d8p` and `t.vsb`, and whatever else these cases name.
    write: Callable[[Path, int], None]
    #: Commands, or after `>>>` Python, in which `bake` and `frames` are those files' contents.
    cases: tuple[str, ...]


def _frames(folder: Path, count: int) -> None:
    digits = WORKLOADS["digits-4096"]
    frames = np.resize(decima8.load_tape(digits.tape), (count, 8))
    decima8.save_bake(decima8.load_bake(digits.bake), folder / "b.d8p")
    for name in ("t.vsb", "t.csv"):
        decima8.save_tape(frames, folder / name)


def _case(folder: Path, count: int) -> None:
    _frames(folder, count)
    flashes = Flashes(decima8.load_tape(folder / "t.vsb").tobytes(), ResetPolicy(8).masks(0, count).tobytes())
    events: list[Event] = [Stage((folder / "b.d8p").read_bytes()), Apply(), flashes]
    save_case(folder / "case", Bench(decima8.CoreShape.choose(128, 32)), events, "none")


def _tiles(folder: Path, count: int) -> None:
    bake = random_bake(np.random.default_rng(1), count // 32, 32)
    decima8.save_bake(bake, folder / "b.d8p")
    decima8.save_tape(decima8.load_tape(WORKLOADS["digits-4096"].tape)[:1000], folder / "t.vsb")
    (folder / "b.toml").write_text(decima8.bake_to_text(bake))


def _samples(folder: Path, count: int) -> None:
    _frames(folder, 8 * count)
    np.savetxt(folder / "labels", np.resize(decima8.load_labels(EXAMPLES / "digits/digits.labels"), count), "%d")


_PLAY = "--bake b.d8p --tape t.vsb --reset-every-frames 8"
_HOST = "host = compute.Host(); host.add(compute.Decima8Core(), bake.tile_count, {'bake': bake})"
_LABELS = {
    "[*map(bool": "Emulator.flash, for each frame",
    "host =": "Host.step on a Decima8Core, for each frame",
    "b =": "Builder.tile, for each tile",
    "train": "train, at 32x8",
    "serve": "serve, until it gives its address",
}
_GROUPS = {
    "fast": Inputs(
        "frames",
        (1000, 100_000, 1_000_000),
        _frames,
        (
            *(f"run {_PLAY} {more}" for more in ("", "--digest", "--html out", "--store store")),
            *(f"artifact {verb} --store store" for verb in ("list", "verify", "show")),
            f"run {_PLAY} --tape t.csv",
            f"count {_PLAY}",
            f"serve {_PLAY} --port 0",
            f"energy {_PLAY}",
            "energy --store store --html out",
            ">>> decima8.Emulator(bake).run(frames, reset_every=8)",
            ">>> [*map(bool, map(decima8.Emulator(bake).flash, frames))]",
            ">>> decima8.estimate_energy(bake, frames, reset_every=8)",
            ">>> decima8.classify(bake, frames.reshape(-1, 8, 8))",
            ">>> decima8.save_tape(frames, 'out.csv')",
            ">>> decima8.load_tape('t.csv')",
        ),
    ),
    "slow": Inputs(
        "frames",
        (8, 1000, 10_000),
        _case,
        (
            *(f"run {_PLAY} --engine {engine}" for engine in ("golden", "rtl")),
            f"run {_PLAY} --trace out",
            f"check {_PLAY}",
            "replay case/case.json",
            f"count {_PLAY} --dense",
            ">>> decima8.Golden(bake).run(frames, reset_every=8)",
            ">>> decima8.compare_dense(bake, frames, reset_every=8)",
            f">>> {_HOST}; [(host.inject(at % 4096, 99), host.step()) for at in range(len(frames))]",
        ),
    ),
    "bakes": Inputs(
        "tiles",
        (256, 6400, 64_000),
        _tiles,
        (
            *(f"{verb} b.d8p" for verb in ("validate", "inspect", "lint")),
            "import b.d8p --out out",
            "bake b.toml --out out",
            f"run {_PLAY}",
            ">>> decima8.save_bake(decima8.load_bake('b.d8p'), 'out')",
            ">>> b = decima8.Builder.of(bake); [b.tile(*divmod(t, 32), hi=32767) for t in range(bake.tile_count)]",
        ),
    ),
    "training": Inputs(
        "samples",
        (600, 12_000, 120_000),
        _samples,
        (
            "train --tape t.vsb --labels labels --frames-per-sample 8 --width 32 --height 8 --out out",
            ">>> decima8.load_labels('labels')",
        ),
    ),
}
# The first call loads modules and kernels, on an input of one sample.
_CALL = """
import time, decima8
from decima8.emulator import compute
bake, whole = decima8.load_bake("b.d8p"), decima8.load_tape("t.vsb")
for frames in whole[:8], whole:
    start = time.perf_counter()
    {}
print(time.perf_counter() - start)
"""


def _measure(case: str, folder: Path) -> tuple[float, float]:
    """Seconds, and the process's peak in MiB. A child's `ru_maxrss` would start from ours."""
    call = case.startswith(">>> ")
    command = [sys.executable, "-c", _CALL.format(case[4:])] if call else [str(DECIMA8), *shlex.split(case)]
    start, peak = time.perf_counter(), 0
    serves = case.startswith("serve")
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE if call or serves else subprocess.DEVNULL
    ) as child:
        while child.poll() is None:
            with suppress(OSError, IndexError):
                peak = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())[0])
            if serves and child.stdout and select.select([child.stdout], [], [], 0)[0] and child.poll() is None:
                child.terminate()
                return time.perf_counter() - start, peak / 1024
            time.sleep(0.005)
        if child.returncode and not case.startswith("lint"):
            raise SystemExit(f"failed: {case}")
        return float(child.stdout.read()) if child.stdout else time.perf_counter() - start, peak / 1024


def _label(case: str) -> str:
    text = case.removeprefix(">>> ").replace(f" {_PLAY}", "").replace("decima8.", "")
    return next((label for start, label in _LABELS.items() if text.startswith(start)), text)


def report(*groups: str) -> None:
    for inputs in map(_GROUPS.__getitem__, groups or _GROUPS):
        columns = []
        for size in inputs.sizes:
            with tempfile.TemporaryDirectory(prefix="decima8-") as scratch:
                inputs.write(Path(scratch), size)
                columns.append([_measure(case, Path(scratch)) for case in inputs.cases])
        rows = [
            [
                _label(case),
                *(f"{took:.2f} s, {peak:.0f} MiB" for took, peak in row),
                row[2][0] / row[1][0],
            ]
            for case, *row in zip(inputs.cases, *columns, strict=True)
        ]
        show(f"By {inputs.unit}", ["", *(f"{size:,}" for size in inputs.sizes), "growth"], rows)
