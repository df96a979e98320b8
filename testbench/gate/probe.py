"""A back door into a netlist: Verilog that reads from the nets what CFG would report, in no clock cycles.

So the scoreboard sees every result and every tile, and yet the captured activity is that of the flashes alone.
"""

from collections.abc import Iterator

from amaranth.lib.data import Layout

from decima8.contract.constants import DOMAINS, NO_TILE
from decima8.hdl import layouts
from decima8.hdl.protocol import RESULT_REGISTERS
from decima8.hdl.shape import CoreShape
from decima8.testbench.gate.naming import Module, plain


class _Nets:
    """Finds the RTL's signals in the netlist. Each is a list of one-bit expressions, lowest first."""

    def __init__(self, module: Module, names: dict[int, str]) -> None:
        self._wires, self._names = module["netnames"], names

    def wire(self, path: str) -> list[str]:
        bits = self._wires[f"core.{path}"]["bits"]
        return [f"core.{self._names[bit]}" if bit in self._names else f"1'b{int(bit == '1')}" for bit in bits]

    def word(self, ram: str, address: int, width: int) -> list[str]:
        if f"core.{ram}[{address}]" in self._wires:
            return self.wire(f"{ram}[{address}]")
        return [f"core.{plain(f'core.{ram}')}[{address}][{bit}]" for bit in range(width)]

    def row(self, plane: str, y: int, width: int) -> list[str]:
        written = self.wire(f"array.{plane}.written")[y]
        return [f"{written} & {bit}" for bit in self.word(f"array.{plane}.rows", y, width)]


def _value(bits: list[str]) -> str:
    return "{" + ", ".join(reversed(bits)) + "}"


def _field(bits: list[str], layout: Layout, *path: str) -> str:
    for name in path:
        field = layout[name]
        bits, layout = bits[field.offset : field.offset + field.width], field.shape
    return _value(bits)


def _puts(shape: CoreShape, nets: _Nets) -> Iterator[tuple[int, str]]:
    """The size and value of each number: the result registers, the time, the winners, the fired tiles, all tiles."""
    registers = nets.wire("decoder.registers")
    for byte in range(sum(field.size for field in RESULT_REGISTERS)):
        yield 1, _value(registers[8 * byte : 8 * byte + 8])
    yield 4, "$time / 10"

    candidate = layouts.candidate(shape)
    stride = _field(nets.wire("array.store.settings"), layouts.settings(shape), "stride")
    for domain, won in enumerate(nets.wire("array.arbiter.won")[:DOMAINS]):
        best = nets.word("array.arbiter.winners", domain, candidate.size)
        x, y = (_field(best, candidate, "at", axis) for axis in "xy")
        yield 2, f"{won} ? {y} * {stride} + {x} : {NO_TILE}"
        for size, name in ((2, "pattern"), (1, "priority")):
            yield size, f"{won} ? {_field(best, candidate, 'identity', name)} : 0"

    for row in range(shape.height):
        fired = nets.row("fired", row, shape.width)
        yield from ((1, _value(fired[column : column + 8])) for column in range(0, shape.width, 8))
    thr = layouts.THR.width
    for row in range(shape.height):
        state = nets.row("state", row, 2 * shape.width)
        for column in range(shape.width):
            word, lane = divmod(column, shape.engines)
            accumulators = nets.word("array.sweep.accumulators", row * shape.words + word, thr * shape.engines)
            yield 2, f"{state[column]} ? {_value(accumulators[thr * lane : thr * lane + thr])} : 0"
            yield 1, state[shape.width + column]


def verilog(shape: CoreShape, module: Module, names: dict[int, str]) -> str:
    """Statements for the batch shell, from a mapped module and its nets' new names."""
    return "".join(f"put({size}, {value});\n" for size, value in _puts(shape, _Nets(module, names)))
