"""Whether a core fits a device: by arithmetic, then by Yosys's cells, then by nextpnr's packing."""

import re
from fnmatch import fnmatchcase

from decima8.hdl.fpga.boards import Board
from decima8.hdl.shape import CoreShape
from decima8.host.errors import Decima8Error

#: Weights, thresholds, decay, domain, priority, pattern, reset mask and routing, in each of two banks; and `thr_cur`.
_BITS_A_TILE = 2 * (256 + 32 + 15 + 4 + 8 + 15 + 16 + 10) + 16
_SPELLINGS = {"luts": "LUTs", "flip_flops": "flip-flops", "block_rams": "block RAMs", "sprams": "SPRAMs"}


class TooLarge(Decima8Error):
    """A core that needs more of some resource than the device has."""


def _require(board: Board, shape: CoreShape, needs: dict[str, tuple[int, int]], bound: str = "") -> None:
    """`needs` holds what is used of each resource, and its capacity."""
    lacks = [f"{bound}{used:,} {name} of {there:,}" for name, (used, there) in needs.items() if used > there]
    if lacks:
        raise TooLarge(f"a core of {shape} does not fit the {board.device}: it needs {', and '.join(lacks)}")


def check_shape(board: Board, shape: CoreShape) -> None:
    needs = {"bits of RAM": (shape.width * shape.height * _BITS_A_TILE, board.memory_bits)}
    _require(board, shape, needs, "at least ")


def check_cells(board: Board, shape: CoreShape, cells: dict[str, int]) -> dict[str, int]:
    """Return what these counts of Yosys's cells take of each resource."""
    used, needs = {}, {}
    for name, (capacity, takers) in board.resources.items():
        used[name] = sum(
            count * share for kind, count in cells.items() for each, share in takers.items() if fnmatchcase(kind, each)
        )
        needs[f"{_SPELLINGS.get(name, name)} ({', '.join(takers)})"] = used[name], capacity
    _require(board, shape, needs)
    return used


def check_packing(board: Board, shape: CoreShape, log: str) -> None:
    """Read the table "Device utilisation", if nextpnr's log has come so far."""
    rows = re.findall(r"(?m)^Info: \t *(\w+): *(\d+)/ *(\d+) +\d+%$", log)
    names = {board.logic_cell: f"logic cells ({board.logic_cell})"}
    _require(board, shape, {names.get(kind, kind): (int(used), int(there)) for kind, used, there in rows})
