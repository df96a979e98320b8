"""A core's ports, CFG commands and registers, as Markdown."""

import itertools
from collections.abc import Iterable, Sequence

from tabulate import tabulate

from decima8.contract.errors import Status
from decima8.hdl import protocol
from decima8.hdl.protocol import Field, Port
from decima8.hdl.shape import CoreShape

#: Amaranth leaves it to Verilog to extend the narrower operand, and Verilator remarks on each such place.
LINT_WAIVERS = ("-Wno-WIDTHEXPAND",)


def _table(headers: str, rows: Iterable[Sequence[object]]) -> str:
    return tabulate(list(rows), headers.split(", "), tablefmt="github", disable_numparse=True)


def _ports(ports: Iterable[Port]) -> str:
    return _table("Port, Direction, Bits, Meaning", ((f"`{name}`", *rest) for name, *rest in ports))


def _fields(fields: Sequence[Field]) -> str:
    offsets = itertools.accumulate((field.size for field in fields), initial=0)
    rows = (
        (offset, size, f"`{name}`", meaning) for (name, size, meaning), offset in zip(fields, offsets, strict=False)
    )
    return _table("Offset, Bytes, Name, Meaning", rows)


def datasheet(shape: CoreShape) -> str:
    commands = (
        (f"0x{code:02X}", code.name, ", ".join(f"u{8 * each.size} `{each.name}`" for each in arguments), meaning)
        for code, (arguments, meaning) in protocol.COMMANDS.items()
    )
    return f"""\
# DECIMA-8 core, {shape}: ports and registers

`decima8 export` writes this page beside `{protocol.TOP_MODULE}.v`.
The core runs any bake of up to {shape.width}x{shape.height} tiles.
The file is Verilog-2005 with no initial values. It passes `verilator --lint-only {" ".join(LINT_WAIVERS)}`; the waived
warning is for operands that are narrower than their operation, and which Verilog extends as intended.

## Module `{protocol.TOP_MODULE}`: the pins

Every input but `rst` may be asynchronous to `clk`. Hold `rst` for at least three cycles, to fill the synchronisers.

{_ports(protocol.PINS)}

SCLK's period is at least {protocol.MIN_SCLK_PERIOD} cycles of `clk`, half of them high. CS falls at least \
{protocol.MIN_CS_TIME} cycles before SCLK first rises,
rises as long after SCLK last falls, and rests high as long again; `ready` is up to date after that rest.
Over SPI, one dummy byte lies between a read command and its reply.

## Module `{protocol.CORE_MODULE}`: the core alone

Instantiate this one inside a larger design. All ports are synchronous, and one cycle of `rst` is enough.

{_ports(protocol.CORE_PORTS)}

## A flash

{_table("`vsb_phase`, Phase", ((f"`{phase:02b}`", phase.name) for phase in protocol.Phase))}

1. In IDLE, drive the chord on the VSB, then raise `vsb_req`.
2. At TURNAROUND, release the VSB, then lower `vsb_req`.
3. A cycle or more into WRITE, sample the readout and raise `vsb_ack`.
4. At IDLE, lower `vsb_ack`. Auto-reset is over when `ready` rises.

## CFG commands

A frame is an opcode, its arguments (little-endian), and then data in one direction. A frame that is cut short before
its last argument byte does nothing, and so does an unknown opcode. Reads of winners and tiles, and frames that stage a
blob after BAKE, must wait for `ready`.

{_table("Opcode, Name, Arguments, Meaning", commands)}

## Registers

{_fields(protocol.REGISTERS)}

## Winner record

{_fields(protocol.WINNER_RECORD)}

## Tile record

{_fields(protocol.TILE_RECORD)}

## Status codes

{_table("Code, Name", ((status.value, status.name) for status in Status))}
"""
