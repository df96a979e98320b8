"""Dense against sparse: golden and the emulator on the same tape."""

from dataclasses import replace
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from decima8.contract.bake import Bake
from decima8.contract.compare import Difference, first_difference, frames_at_once
from decima8.contract.fabric import Batch, Fabric
from decima8.contract.results import State, Trace
from decima8.emulator.counts import Counts
from decima8.emulator.engine import Emulator
from decima8.golden.model import Golden


class Parity(Fabric):
    """Answers as the emulator does, and keeps the first `difference` from golden, in an output or in a tile."""

    def __init__(self, bake: Bake | bytes | None = None) -> None:
        self.dense, self.sparse = Golden(), Emulator(count=True)
        self.difference: Difference | None = None
        super().__init__(bake)

    def _apply(self, blob: bytes) -> Bake:
        self.dense.bake(blob)
        self.sparse.bake(blob)
        return self.sparse._running()

    def _reset(self, mask: int) -> None:
        self.dense.reset_domain(mask)
        self.sparse.reset_domain(mask)

    def state(self) -> State:
        return self.sparse.state()

    def play(self, batch: Batch) -> Trace:
        traces = []
        for piece in replace(batch, keep_states=True).pieces(frames_at_once(self._running())):
            trace = self.sparse.play(piece)
            self.difference = self.difference or first_difference(self.dense.play(piece), trace)
            traces.append(trace if batch.keep_states else replace(trace, states=None))
        return Trace.concatenate(traces)


class DenseComparison(NamedTuple):
    #: Whether every output and every tile's state agreed after every frame.
    parity: bool
    sop_over_mac: float
    counts: Counts
    difference: Difference | None


def compare_dense(bake: Bake | bytes, frames: ArrayLike, **resets: Any) -> DenseComparison:
    """Play `frames` on both engines. `resets` are those of `Fabric.run`."""
    both = Parity(bake)
    both.run(frames, **resets)
    counts = both.sparse.counts()
    return DenseComparison(both.difference is None, counts.sop_over_mac, counts, both.difference)
