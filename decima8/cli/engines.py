"""Choosing an engine on the command line."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

import decima8
from decima8.cli.options import PATH, Command, CoreChoice, bundle, core_options

if TYPE_CHECKING:
    from decima8.artifacts.owners import Simulator
    from decima8.contract.fabric import Fabric
    from decima8.testbench.board import Board

_ENGINES = ("emulator", "golden", "rtl", "gate", "board")
liberty_option = click.option(
    "--liberty", type=PATH, metavar="FILE", help="The cell library, plain or gzipped. The default is OSU018."
)
rams_option = click.option(
    "--rams",
    "macros",
    type=click.Choice(["flip-flops", "macros"], False),
    callback=lambda _, __, choice: choice and choice == "macros",
    help="What RAMs become. The default is flip-flops up to 16 tiles.",
)


class Line(NamedTuple):
    port: str | None
    baud: int | None

    def check(self, engine: str) -> None:
        if engine == "board" and self.port is None:
            raise click.UsageError("--engine board needs --port")
        if engine != "board" and self != (None, None):
            raise click.UsageError("--port and --baud need --engine board")

    def open(self, blob: bytes | None = None) -> Board:
        from decima8.hdl.packets import BAUD

        return decima8.Board(str(self.port), BAUD if self.baud is None else self.baud, bake=blob)


line_options = bundle(
    "line",
    Line,
    click.option("--port", metavar="PORT", help="A board's serial port, such as /dev/ttyUSB0."),
    click.option("--baud", type=click.IntRange(1), metavar="N", help="Its baud rate. The default is 3000000."),
)


class Engine(NamedTuple):
    engine: str
    core: CoreChoice
    liberty: Path | None
    macros: bool | None
    two_state: bool
    line: Line

    @property
    def clocked(self) -> bool:
        return self.engine in ("rtl", "gate", "board")

    def check(self) -> None:
        self.line.check(self.engine)
        if self.core.given and self.engine not in ("rtl", "gate"):
            raise click.UsageError("--width, --height and --engines choose a core, so they need --engine rtl or gate")
        if self.engine != "gate" and (self.liberty or self.macros is not None or self.two_state):
            raise click.UsageError("--liberty, --rams and --two-state need --engine gate")

    def open(self, blob: bytes) -> Fabric:
        if self.engine == "board":
            return self.line.open(blob)
        if self.engine == "gate":
            from decima8.testbench.gate.engine import gate_shape

            shape = gate_shape(blob, *self.core)
            return decima8.Gate(blob, shape, liberty=self.liberty, macros=self.macros, two_state=self.two_state)
        if self.engine == "rtl":
            from decima8.testbench.rtl import shape_for

            return decima8.Rtl(blob, shape_for(blob, *self.core))
        return decima8.Golden(blob) if self.engine == "golden" else decima8.Emulator(blob)

    def simulator(self, fabric: Any) -> Simulator:
        """The engine that `open` gave, as a stored request names it."""
        from decima8.artifacts.owners import Core, Simulator
        from decima8.host.tools import ICARUS, VERILATOR

        if not self.clocked:
            return Simulator(engine=self.engine)
        if self.engine == "board":
            return Simulator(engine=self.engine, core=Core.of(fabric.shape))
        four = self.engine == "gate" and not self.two_state
        program = (ICARUS if four else VERILATOR).replace("==", " ")
        return Simulator(engine=self.engine, program=program, states=4 if four else 2, core=Core.of(fabric.shape))


def engine_options(command: Command) -> Command:
    return bundle(
        "engine",
        Engine,
        click.option("--engine", type=click.Choice(_ENGINES, False), default="emulator"),
        core_options(),
        liberty_option,
        rams_option,
        click.option("--two-state", is_flag=True, help="Simulate gates on Verilator: far faster, but with no X or Z."),
        line_options,
    )(command)
