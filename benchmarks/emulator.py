"""The emulator through each interface, beside golden and, if there is one, an outside program."""

import dataclasses
import os
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import decima8
from benchmarks.suite import DECIMA8, WORKLOADS, Workload, seconds, show
from decima8.contract.bake import TILE_FIELDS
from decima8.host import process

_GOLDEN_FRAMES, _COMMAND_FRAMES = 1000, 200_000
#: Upstream's C core is faster than its C++ core on some workloads. These are its time over the C++ core's,
#: from one machine on which both were run; the peer's time is scaled by them to give the faster core's.
_C_OVER_CPP = {
    "mesh-4096": 128 / 176,
    "chains-4096": 29 / 128,
    "forest-4096": 46 / 131,
    "mesh-256": 4.7 / 8.7,
    "digits-4096": 87 / 120,
}


def _load(workload: Workload, seed: int | None) -> tuple[decima8.Bake, NDArray[np.uint8]]:
    """With a seed: the same edges, but the tiles' other fields dealt out anew, and the tape's levels shuffled."""
    bake, frames = decima8.load_bake(workload.bake), decima8.load_tape(workload.tape)
    if seed is None:
        return bake, frames
    rng, order = np.random.default_rng(seed), np.arange(bake.tile_count)
    for routing in np.unique(bake.routing):
        order[bake.routing == routing] = rng.permutation(order[bake.routing == routing])
    dealt: dict[str, Any] = {name: getattr(bake, name)[order] for name in TILE_FIELDS}
    return dataclasses.replace(bake, **dealt), rng.permuted(frames, axis=0)


def _run_time(engine: type[decima8.Fabric], bake: decima8.Bake, frames: NDArray[np.uint8], every: int) -> float:
    return min(seconds(engine(bake).run, frames, reset_every=every) for _ in range(3)) / len(frames) * 1e6


def _flash_time(bake: decima8.Bake, frames: NDArray[np.uint8], every: int) -> float:
    def flash_each(swarm: decima8.Emulator) -> None:
        for number, chord in enumerate(chords):
            if every and number % every == 0:
                swarm.reset_domain(0xFFFF)
            swarm.flash(chord)

    chords = frames.tolist()
    return min(seconds(flash_each, decima8.Emulator(bake)) for _ in range(3)) / len(frames) * 1e6


def _workloads(peer: Path | None, seed: int | None, folder: Path) -> None:
    rows, ratios = [], []
    for name, workload in WORKLOADS.items():
        (bake, frames), every = _load(workload, seed), workload.reset_every
        files = folder / "bake.d8p", folder / "tape.vsb"
        decima8.save_bake(bake, files[0])
        decima8.save_tape(np.resize(frames, (_COMMAND_FRAMES, 8)), files[1])
        command = [DECIMA8, "run", "--bake", files[0], "--tape", files[1], "--reset-every-frames", str(every)]
        took = seconds(subprocess.run, command, stdout=subprocess.DEVNULL, check=True)
        ours = _run_time(decima8.Emulator, bake, frames, every)
        golden = _run_time(decima8.Golden, bake, frames[:_GOLDEN_FRAMES], every)
        rows.append([name, ours, _flash_time(bake, frames, every), took / _COMMAND_FRAMES * 1e6, golden, golden / ours])
        if peer:
            decima8.save_tape(frames, files[1])
            output = process.run("the peer", [peer.absolute(), *files], env=os.environ | {"RESET_EVERY": str(every)})
            theirs = float(output.split()[-1]) / 1000
            ratios.append(theirs * _C_OVER_CPP.get(name, 1) / ours)
            rows[-1] += theirs, theirs / ours, ratios[-1]
    headers = ["workload", "run()", "flash()", "command", "golden", "golden / run()"]
    headers += ["peer", "peer / run()", "faster core / run()"] if peer else []
    show("Microseconds a flash", headers, rows, ".2f")
    if peer:
        print(f"\nGeometric mean of the last column: {statistics.geometric_mean(ratios):.1f}")


def _threads() -> None:
    bake, frames = _load(WORKLOADS["mesh-4096"], None)
    long = np.tile(frames, (10, 1))

    def took(threads: int) -> float:
        swarms = [decima8.Emulator(bake) for _ in range(threads)]
        with ThreadPoolExecutor(threads) as pool:
            return seconds(lambda: list(pool.map(lambda swarm: swarm.run(long), swarms)))

    one, two = (min(took(threads) for _ in range(3)) for threads in (1, 2))
    print(f"\nTwo threads give {2 * one / two:.2f} times the throughput of one, on mesh-4096.")


def report(peer: Path | None, seed: int | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _workloads(peer, seed, Path(folder))
    _threads()
