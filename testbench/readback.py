"""The ways to read a flash's results and every tile: over CFG, as any core allows, or by a back door."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decima8.contract.bake import Bake
from decima8.contract.constants import DOMAINS
from decima8.contract.results import State
from decima8.hdl.protocol import RESULT_REGISTERS, TILE_RECORD, WINNER_RECORD, Field, Opcode
from decima8.hdl.shape import CoreShape
from decima8.testbench.script import PROBE, frame, request


def record_dtype(fields: Iterable[Field]) -> np.dtype[np.void]:
    return np.dtype([(field.name, f"<u{field.size}") for field in fields])


RESULT, _WINNER = record_dtype(RESULT_REGISTERS), record_dtype(WINNER_RECORD)
#: The register `busy_cycles` follows the results.
_OUTCOME = [("result", RESULT), ("clock", "<u4"), ("winners", _WINNER, DOMAINS)]
READ_CLOCK = frame(request(Opcode.REGISTERS, RESULT.itemsize), 4)
READ_OUTCOME = frame(request(Opcode.REGISTERS, 0), RESULT.itemsize + 4) + frame(
    request(Opcode.WINNERS, 0), DOMAINS * _WINNER.itemsize
)


def _bits(packed: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return np.unpackbits(packed, axis=-1, bitorder="little").view(np.bool_)


class FrontDoor:
    """`script` gives a reply of type `dtype`: the last flash's outcome, then the tiles of `grid`, or of the bake.

    The methods decode an array of such replies.
    """

    def __init__(self, bake: Bake, *, states: bool, grid: tuple[int, int] | None = None) -> None:
        self._bake = bake
        width, height = grid or (bake.width, bake.height)
        row_bytes, tile = -(-width // 8), record_dtype(TILE_RECORD)
        rows, tile_rows = range(height), range(height if states else 0)
        self.script = READ_OUTCOME + b"".join(
            [frame(request(Opcode.FIRED, 0, y), row_bytes) for y in rows]
            + [frame(request(Opcode.TILES, 0, y), width * tile.itemsize) for y in tile_rows]
        )
        self.dtype = np.dtype(
            [*_OUTCOME, ("fired", "u1", (height, row_bytes)), ("tiles", tile, (len(tile_rows), width))]
        )

    def _by_id(self, grids: NDArray[Any]) -> NDArray[Any]:
        return grids[:, : self._bake.height, : self._bake.width].reshape(len(grids), self._bake.tile_count)

    def fired(self, replies: NDArray[np.void]) -> NDArray[np.bool_]:
        return self._by_id(_bits(replies["fired"]))

    def states(self, replies: NDArray[np.void]) -> State:
        tiles = replies["tiles"]
        return State(self._by_id(tiles["thr_cur"].astype(np.int16)), self._by_id(tiles["locked"] != 0))


class BackDoor(FrontDoor):
    """The tiles come from the core's memories, in no clock cycles. Verilog's `%u` pads each value to 32 bits."""

    def __init__(self, bake: Bake, shape: CoreShape) -> None:
        self._bake, self._shape = bake, shape
        self.script = READ_OUTCOME + PROBE
        row = [("state", "u1", (4 * -(-2 * shape.width // 32),)), ("fired", "u1", (4 * -(-shape.width // 32),))]
        words = (shape.height, shape.words, max(2, shape.engines))
        self.dtype = np.dtype([*_OUTCOME, ("rows", row, (shape.height,)), ("accumulators", "<i2", words)])

    def fired(self, replies: NDArray[np.void]) -> NDArray[np.bool_]:
        return self._by_id(_bits(replies["rows"]["fired"]))

    def states(self, replies: NDArray[np.void]) -> State:
        shape, state = self._shape, _bits(replies["rows"]["state"])
        grids = (len(replies), shape.height, shape.words * shape.engines)
        accumulators = replies["accumulators"][..., : shape.engines].reshape(grids)
        return State(self._by_id(accumulators) * self._by_id(state), self._by_id(state[..., shape.width :]))
