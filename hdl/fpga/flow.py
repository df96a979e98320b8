"""From a core to a bitstream: Yosys, nextpnr and a packer."""

import json
import math
import os
from dataclasses import asdict
from functools import partial
from pathlib import Path

from decima8.hdl.fpga import fit
from decima8.hdl.fpga.boards import Board
from decima8.hdl.fpga.pll import Pll, uart_rate
from decima8.hdl.fpga.progress import Progress
from decima8.hdl.fpga.report import Report, Timing
from decima8.hdl.shape import CoreShape
from decima8.host.errors import Decima8Error
from decima8.host.files import atomic_write, sole_use, write_text
from decima8.host.tools import WASM_YOSYS, extra_version

REPORT = "report.json"


class MissedTiming(Decima8Error):
    """A routed design that is slower than its clock."""


def build(
    board: Board, shape: CoreShape, folder: str | os.PathLike[str], *, clock_mhz: float | None = None, seed: int = 1
) -> Report:
    """Write a bitstream and `REPORT` into `folder`. A build that starts and fails leaves only its logs."""
    pll = board.pll(board.oscillator_mhz, board.clock_mhz if clock_mhz is None else clock_mhz)
    fit.check_shape(board, shape)
    packages = (board.nextpnr.package, "amaranth-boards", WASM_YOSYS.package, "amaranth")
    versions = {package: extra_version(package, "fpga") for package in packages}
    work = Path(folder, "work")
    work.mkdir(parents=True, exist_ok=True)
    with sole_use(Path(folder), "build", "work/.lock"):
        logs = [f"{tool.name.lower()}.log" for tool in (WASM_YOSYS, board.nextpnr, board.packer)]
        for stale in (REPORT, board.bitstream, *logs):
            Path(folder, stale).unlink(missing_ok=True)
        report = _run(board, shape, pll, seed, work, versions)
        with atomic_write(Path(folder, board.bitstream)) as file:
            file.write((work / "packed").read_bytes())
            write_text(Path(folder, REPORT), json.dumps(asdict(report), indent=2) + "\n")
        (work / "packed").unlink()
    return report


def _run(board: Board, shape: CoreShape, pll: Pll, seed: int, work: Path, versions: dict[str, str]) -> Report:
    from decima8.hdl.fpga.tops import sources

    progress = Progress()
    progress.say(f"A core of {shape} for {board.name}, at {pll.mhz:g} MHz")
    files = sources(board, shape, pll)
    script = [
        *(f"read_verilog {name}" for name in files if name.endswith(".v")),
        "read_rtlil top.il",
        board.synthesis.format(top="top"),
        "tee -q -o cells.json stat -json",
        "write_json netlist.json",
    ]
    for name, text in (files | {"synthesis.ys": "\n".join(script) + "\n"}).items():
        (work / name).write_text(text)
    progress.run(WASM_YOSYS, ["synthesis.ys"], work, "synthesising")
    used = fit.check_cells(board, shape, json.loads((work / "cells.json").read_text())["design"]["num_cells_by_type"])
    progress.say(", ".join(f"{name} {count:,}" for name, count in used.items()))

    options = [*board.nextpnr_options.split(), "--json", "netlist.json", "--report", "timing.json"]
    options += ["--freq", f"{pll.mhz:f}", "--seed", str(seed), "--timing-allow-fail"]
    progress.run(board.nextpnr, options, work, "reading the netlist", partial(fit.check_packing, board, shape))
    found = json.loads((work / "timing.json").read_text())
    timing, cells = Timing.read(found), found["utilization"][board.logic_cell]
    fmax = math.floor(100 * timing.fmax_mhz) / 100
    if timing.fmax_mhz < pll.mhz:
        raise MissedTiming(
            f"a core of {shape} misses timing at {pll.mhz:g} MHz, and reaches {fmax:g}: {timing}. "
            f"See {work.parent / board.nextpnr.name}.log; try a lower --clock-mhz, or another --seed"
        )

    progress.run(board.packer, [*board.packer_options.split(), "routed.txt", "packed"], work, "writing the bitstream")
    return Report(
        board=board.name,
        device=board.device,
        core=asdict(shape),
        **used,
        logic_cells=cells["used"],
        capacities={name: each.capacity for name, each in board.resources.items()}
        | {"logic_cells": cells["available"]},
        fmax_mhz=fmax,
        clock_mhz=round(pll.mhz, 6),
        critical_path=timing.critical_path,
        baud=uart_rate(pll.mhz).baud,
        seed=seed,
        bitstream=board.bitstream,
        tools=versions,
    )
