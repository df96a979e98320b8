"""The RTL as an engine: a simulator process, and the driver that talks to it."""

import multiprocessing
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from decima8.contract.bake import Bake
from decima8.contract.blob import declared_grid, decode_bake
from decima8.contract.errors import BakeError
from decima8.hdl.shape import MAX_HEIGHT, MAX_WIDTH, STOCK_GRIDS, CoreShape
from decima8.host.errors import ToolError
from decima8.testbench.bench import WAVES, Bench, Startable
from decima8.testbench.driver import CoreDriver
from decima8.testbench.script import Answer


class Simulation:
    """A `Link` to a bench that runs in a process of its own. Leaving `resources` stops it."""

    def __init__(self, bench: Startable, resources: ExitStack, plus_args: Sequence[str] = ()) -> None:
        self.folder = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="decima8-")))
        self._pipe, far_end = multiprocessing.Pipe()
        resources.enter_context(self._pipe)
        with far_end:
            process = bench.start(f"{__package__}.server", self.folder, stdin=far_end.fileno(), plus_args=[*plus_args])
        self._process = resources.enter_context(process)
        self._waves = False
        #: The simulated time, in clock periods.
        self.clock = 0

    def exchange(self, script: bytes) -> Answer:
        try:
            self._pipe.send((script, self._waves))
            answer, self.clock = self._pipe.recv()
            return Answer(*answer)
        except EOFError, ConnectionError:
            self.finish()
            raise self._process.failure() from None

    def start_waves(self) -> None:
        self._waves = True

    def stop_waves(self) -> None:
        self._waves = False
        self.exchange(b"")

    def waves(self) -> Path:
        """End the simulation, and return what it has recorded since `start_waves`."""
        self.finish()
        return self.folder / WAVES

    def finish(self) -> None:
        self._pipe.close()
        with suppress(ToolError):
            self._process.wait()


def shape_for(
    bake: Bake | bytes,
    width: int | None = None,
    height: int | None = None,
    engines: int | None = None,
    *,
    smallest: tuple[int, int] = STOCK_GRIDS[0],
) -> CoreShape:
    """The core on which to simulate a bake. A valid bake that does not fit is refused before anything is built."""
    grid = (bake.width, bake.height) if isinstance(bake, Bake) else declared_grid(bake)
    shape = CoreShape.choose(width, height, engines, grid=grid, smallest=smallest)
    try:
        valid = bake if isinstance(bake, Bake) else decode_bake(bake)
    except BakeError:
        return shape  # The verdict on a faulty blob is the core's.
    shape.require(valid)
    return shape


class Rtl(CoreDriver):
    """The exported Verilog, running on Verilator. Close it, or use it in a `with` block.

    `core` is a `CoreShape` or a `Bench`. The default is a core that fits `bake`, or with no bake the largest.
    """

    def __init__(
        self, bake: Bake | bytes | None = None, core: CoreShape | Bench | None = None, *, plus_args: Sequence[str] = ()
    ) -> None:
        core = core or (CoreShape.choose(MAX_WIDTH, MAX_HEIGHT) if bake is None else shape_for(bake))
        bench = core if isinstance(core, Bench) else Bench(core)
        with ExitStack() as resources:
            self.simulation = Simulation(bench, resources, plus_args)
            super().__init__(self.simulation, back_door=bench.back_door)
            if bake is not None:
                self.bake(bake)
            self._resources = resources.pop_all()

    def close(self) -> None:
        self._resources.close()
