"""A board's logic as Verilog. The same text goes into the bitstreams and into the simulated board."""

from pathlib import Path

from decima8.hdl.export import generated
from decima8.hdl.packets import BOARD_MODULE


def board_verilog(divisor: int, *, pins: bool, distributed: bool, clock_hz: int | None = None) -> Path:
    """Return a file with the module `BOARD_MODULE`, which needs the core of a `fabric_verilog`.

    `divisor` is the clock cycles in a bit. Give `clock_hz` unless it is `divisor` times `packets.BAUD`.
    """

    def generate() -> str:
        from decima8.hdl.board import BoardLogic
        from decima8.hdl.verilog import convert

        return convert(BoardLogic(divisor, pins=pins, distributed=distributed, clock_hz=clock_hz), BOARD_MODULE)

    return generated(f"board, {divisor=}, {pins=}, {distributed=}, {clock_hz=}", generate)
