"""Small pieces of logic that several components need."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.memory import Memory
from amaranth.utils import exact_log2

#: A width, a range, a `Shape` or a layout.
ShapeLike = Any
_FEW_BITS = 16


def register(shape: ShapeLike, name: str) -> Any:
    """A register that reset leaves alone. It must be loaded before it is used."""
    return Signal(shape, name=name, reset_less=True)


def wire(m: Module, name: str, value: Value) -> Signal:
    """Name a value. Amaranth builds an unnamed expression again wherever it, or a slice of it, is used."""
    named = Signal(value.shape(), name=name)
    m.d.comb += named.eq(value)
    return named


def taps(m: Module, value: Any, cycles: int, name: str, *, reset: bool = False) -> list[Any]:
    """Return `value` delayed by 0, 1, ... `cycles` cycles."""
    line = [value]
    for stage in range(1, cycles + 1):
        line.append(Signal(value.shape(), name=f"{name}_{stage}", reset_less=not reset))
        m.d.sync += line[-1].eq(line[-2])
    return line


def tree(values: Sequence[Any], combine: Callable[[Any, Any], Any] = operator.add) -> Any:
    """Combine values pairwise, in logarithmic depth."""
    half = len(values) // 2
    return combine(tree(values[:half], combine), tree(values[half:], combine)) if half else values[0]


def gated(enable: Value, bits: Value) -> Value:
    return Mux(enable, bits, 0)


def lowest_bit(bits: Value) -> Value:
    """Keep only the lowest set bit. A carry chain pays only for many."""
    if len(bits) <= _FEW_BITS:
        return Cat(bits[at] & ~bits[:at].any() if at else bits[0] for at in range(len(bits)))
    return bits & ~(bits - 1)[: len(bits)]


def survey(m: Module, name: str, bits: Value) -> tuple[Value, Value, Value]:
    """Whether any bit is set, whether several are, and the number of the lowest. All take logarithmic depth."""
    if len(bits) == 1:
        return bits, Const(0), Const(0, 0)
    half = 1 << (len(bits) - 1).bit_length() - 1
    (low, lows, in_low), (high, highs, in_high) = (
        survey(m, f"{name}_0", bits[:half]),
        survey(m, f"{name}_1", bits[half:]),
    )
    found = wire(m, name, Cat(low | high, lows | highs | low & high, Mux(low, in_low, in_high), ~low))
    return found[0], found[1], found[2:]


def encode(one_hot: Value) -> Value:
    """The number of the one set bit."""
    width = len(one_hot)
    masks = [sum(1 << at for at in range(width) if at >> bit & 1) for bit in range((width - 1).bit_length())]
    return Cat((one_hot & Const(mask, width)).any() for mask in masks)


def decode(number: Value, width: int) -> Value:
    """`width` bits, of which only bit `number` is set."""
    return (Const(1, width) << number)[:width]


def shifted(row: Value, dx: int) -> Value:
    """Move a row of tiles `dx` columns to the east. What leaves the row is lost."""
    return row.shift_left(dx)[: len(row)] if dx >= 0 else Cat(row[-dx:], Const(0, -dx))


def flat_address(*digits: tuple[Value, int]) -> Value:
    """Fold (value, count) pairs, most significant first, into an address with no gaps."""
    address: Value = Const(0, 0)
    for value, count in digits:
        is_power_of_two = count.bit_count() == 1
        address = Cat(value[: exact_log2(count)], address) if is_power_of_two else address * count + value
    return address


def ram(m: Module, name: str, shape: ShapeLike, depth: int) -> Memory:
    """Add a memory. Export strips its initial contents, so no word may be used before it is written."""
    m.submodules[name] = memory = Memory(shape=shape, depth=max(2, depth), init=[])
    return memory


def serve(m: Module, port: Any, *readers: Any) -> None:
    """Share a `layouts.read_port` among readers. If several read at once, the first gets its address.

    The last one's enable may come late, since no address depends on it.
    """
    m.d.comb += port.en.eq(Cat(reader.en for reader in readers).any()), port.at.eq(readers[-1].at)
    m.d.comb += [reader.data.eq(port.data) for reader in readers]
    for reader in reversed(readers[:-1]):
        with m.If(reader.en):
            m.d.comb += port.at.eq(reader.at)


def flag(m: Module, sticky: Any, condition: Any) -> None:
    """Set a bit that stays set until reset."""
    with m.If(condition):
        m.d.sync += sticky.eq(1)
