"""RAM macros: their accesses, counted from their enables, and priced from a declared table."""

import os
from collections import Counter
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from decima8.costs.inputs import read_unzipped
from decima8.costs.netlist import HIGH, Instance, Netlist, PowerError
from decima8.costs.toggles import Toggles, some

RAM_CELL = "$mem_v2"
_STRICT = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)
_Amount = Annotated[float, Field(ge=0)]
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class RamPrice(BaseModel):
    model_config = _STRICT

    #: The largest RAM that this row prices. None is any size.
    max_bits: Annotated[int, Field(gt=0)] | None = None
    read_pj_per_bit: _Amount
    write_pj_per_bit: _Amount
    leakage_nw_per_bit: _Amount | None = None


class RamTable(BaseModel):
    """A RAM takes the smallest row that holds it."""

    model_config = _STRICT

    name: _Text
    source: _Text
    rows: Annotated[tuple[RamPrice, ...], Field(min_length=1)]


HOROWITZ = RamTable(
    name="horowitz-45nm-sram",
    source="Horowitz, ISSCC 2014: 10 pJ for 64 bits of an 8 kB SRAM, at 45 nm and 0.9 V. Second-hand, from PMC8934428, "
    "table 3. Applied to reads and writes of every size of RAM, and not scaled to the cell library's process node.",
    rows=(RamPrice(read_pj_per_bit=10 / 64, write_pj_per_bit=10 / 64),),
)


def read_ram_table(path: str | os.PathLike[str]) -> RamTable:
    text = read_unzipped(path, PowerError, 1 << 20).decode("utf-8-sig", errors="replace")
    try:
        table = RamTable.model_validate_json(text)
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, each['loc'])) or 'the file'}: {each['msg']}" for each in error.errors()]
        raise PowerError(f"{path}: not a RAM table: {'; '.join(problems[:5])}") from None
    if len({row.max_bits for row in table.rows}) < len(table.rows):
        raise PowerError(f"{path}: two rows have the same max_bits")
    return table


@dataclass(frozen=True)
class RamEnergy:
    name: str
    module: str
    words: int
    width: int
    #: For each read port, how it was counted: "enable", "every cycle" or "address changes".
    read_rules: tuple[str, ...]
    reads: float
    #: Lanes that have an enable of their own count one each.
    writes: float
    bits_written: float
    read_j: float
    write_j: float
    leakage_j: float | None

    @property
    def total_j(self) -> float:
        return self.read_j + self.write_j + (self.leakage_j or 0.0)


def price_ram(netlist: Netlist, ram: Instance, toggles: Toggles, table: RamTable, seconds: float) -> RamEnergy:
    """Count and price the accesses of one `$mem_v2` cell."""
    try:
        words, width, address_bits, clocked = (
            int(value, 2) if isinstance(value := ram.parameters[name] or 0, str) else value
            for name in ("SIZE", "WIDTH", "ABITS", "RD_CLK_ENABLE")
        )
        read_enables, addresses, write_enables = (ram.nets[pin] for pin in ("RD_EN", "RD_ADDR", "WR_EN"))
    except (KeyError, ValueError) as error:
        raise PowerError(f"the RAM {ram.name} is not a well-formed {RAM_CELL} cell: {error}") from None
    if missing := {net for net in (*read_enables, *addresses, *write_enables) if not toggles.annotated[net]}:
        raise PowerError(f"the activity lacks {some(sorted(netlist.nets[net] for net in missing))} of RAM {ram.name}")

    def cycles_high(net: int) -> float:
        return round(float(toggles.high[net]) * toggles.cycles, 6)  # A whole count stays whole.

    rules, reads = [], 0.0
    for port, enable in enumerate(read_enables):
        if clocked >> port & 1:
            rules.append("every cycle" if enable == HIGH else "enable")
            reads += cycles_high(enable)
        else:
            rules.append("address changes")
            address = sorted(set(addresses[port * address_bits : (port + 1) * address_bits]))
            reads += min(float(toggles.total(address).sum()), toggles.cycles)
    lanes = Counter((bit // width, net) for bit, net in enumerate(write_enables))
    bits_written = sum(cycles_high(net) * bits for (_, net), bits in lanes.items())

    size = words * width
    rows = [row for row in table.rows if row.max_bits is None or row.max_bits >= size]
    if not rows:
        raise PowerError(f"the RAM table {table.name} has no row for {ram.name}, which holds {size:,} bits")
    row = min(rows, key=lambda row: (row.max_bits is None, row.max_bits))
    return RamEnergy(
        name=ram.name,
        module=ram.module,
        words=words,
        width=width,
        read_rules=tuple(rules),
        reads=reads,
        writes=sum(cycles_high(net) for _, net in lanes),
        bits_written=bits_written,
        read_j=reads * width * row.read_pj_per_bit * 1e-12,
        write_j=bits_written * row.write_pj_per_bit * 1e-12,
        leakage_j=None if row.leakage_nw_per_bit is None else size * row.leakage_nw_per_bit * 1e-9 * seconds,
    )
