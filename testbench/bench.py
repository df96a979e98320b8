"""A bench: a design inside one of the two shells."""

import re
import subprocess
from dataclasses import dataclass, field, replace
from importlib import resources
from pathlib import Path
from typing import Any, Protocol, Self

from junitparser import JUnitXml

from decima8.contract.errors import InputError
from decima8.hdl.export import conductor_verilog, fabric_verilog
from decima8.hdl.protocol import CORE_MODULE
from decima8.hdl.shape import CoreShape
from decima8.host.errors import ToolError
from decima8.host.files import read_limited
from decima8.host.process import Process
from decima8.testbench.verilator import RESULTS, compiled, launch

#: Clock cycles without progress after which a core counts as hung. The slowest flash takes about half as many.
PATIENCE = 1_500_000
MAX_VERILOG_BYTES = 256 << 20
DESIGN, WAVES = "design.v", "waves.fst"


class Startable(Protocol):
    def start(self, module: str, folder: Path, *, stdin: int, plus_args: list[str]) -> Process:
        """Start the cocotb tests of `module`, in `folder`."""


def shell_sources(shell: str) -> dict[str, bytes]:
    conductor = {"conductor.v": conductor_verilog().read_bytes()} if shell == "batch_shell" else {}
    return conductor | {"shell.v": (resources.files(__package__) / f"{shell}.v").read_bytes()}


@dataclass(frozen=True)
class Verilog:
    """A design that is not in a file, and so can go to another machine."""

    name: str
    text: bytes = field(repr=False)

    @classmethod
    def read(cls, path: Path) -> Self:
        text = read_limited(path, MAX_VERILOG_BYTES)
        if b"endmodule" not in text:
            raise InputError(f"{path} is not Verilog: it has no module")
        return cls(str(path), text)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Bench:
    """What to simulate, and how."""

    #: One of our cores, or the user's own Verilog.
    design: CoreShape | Path | Verilog
    #: The module to drive at its pins. With none, `decima8_core` is driven by transactions.
    top: str | None = None
    #: Whether waveforms can be recorded.
    traced: bool = False
    #: What Verilator counts: "line", "toggle" or both.
    coverage: tuple[str, ...] = ()
    #: Read tiles over CFG, even if there is a back door.
    front_door: bool = False
    plus_args: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.top is not None and not (self.top.isascii() and self.top.isidentifier()):
            raise InputError(f"{self.top!r} is not the name of a Verilog module")

    @property
    def shell(self) -> str:
        return "pin_shell" if self.top else "batch_shell"

    @property
    def back_door(self) -> bool:
        return self._has_back_door and not self.front_door

    @property
    def _has_back_door(self) -> bool:
        return isinstance(self.design, CoreShape) and not self.top and not self.design.compact

    def with_waves(self) -> Bench:
        return replace(self, traced=True)

    def verilog(self) -> bytes:
        design = fabric_verilog(self.design) if isinstance(self.design, CoreShape) else self.design
        return (Verilog.read(design) if isinstance(design, Path) else design).text

    def _sources(self) -> dict[str, bytes]:
        return {DESIGN: self.verilog()} | shell_sources(self.shell)

    def _defines(self) -> list[str]:
        defines = [f"PATIENCE={PATIENCE}"]
        if self.top:
            defines.append(f"TOP={self.top}")
        elif isinstance(self.design, CoreShape) and self._has_back_door:
            defines += [f"PROBE_ROWS={self.design.height}", f"PROBE_WORDS={self.design.height * self.design.words}"]
        return defines

    def build(self) -> Path:
        """Return the folder that holds the simulator, compiling it if this content is new."""
        doing = f"Compiling {self.design} with Verilator" + " at its pins" * bool(self.top)
        waves = "fst" if self.traced else None
        sources, module = self._sources(), self.top or CORE_MODULE
        if module.encode() not in sources[DESIGN]:
            raise InputError(f"{self.design} has no module {module}")
        try:
            return compiled(self.shell, sources, self._defines(), waves=waves, doing=doing, coverage=self.coverage)
        except ToolError as error:  # Point to the user's file, and not to our copy of it.
            words = re.sub(r"(?m)^(INFO cocotb: Running .*\n|\w+ cocotb: )", "", str(error))
            raise ToolError(re.sub(rf"\S+/{DESIGN}", lambda _: str(self.design), words)) from None

    def start(
        self, module: str, folder: Path, *, seed: int = 1, stdin: int = subprocess.DEVNULL, **settings: Any
    ) -> Process:
        """Start the cocotb tests of `module`, in `folder`."""
        noise = ["+verilator+rand+reset+2", f"+verilator+seed+{seed % 0x7FFF_FFFF + 1}"]
        settings |= {
            "module": module,
            "seed": seed,
            "plus_args": [*noise, *self.plus_args, *settings.get("plus_args", [])],
        }
        return launch(self.shell, self.build(), folder, stdin, **settings)


def outcomes(folder: Path) -> dict[str, str | None]:
    """Each cocotb test that ran in `folder`, with why it did not pass, or None."""
    return {
        case.name: None if case.is_passed else "; ".join(result.message or "" for result in case.result) or "no result"
        for suite in JUnitXml.fromfile(str(folder / RESULTS))
        for case in suite
    }
