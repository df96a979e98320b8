"""The payloads and ports that components share."""

from collections.abc import Iterable

from amaranth import Shape, signed, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from decima8.contract.constants import DOMAINS, LANES, Route
from decima8.hdl.gadgets import ShapeLike
from decima8.hdl.protocol import Field
from decima8.hdl.shape import CoreShape

CHORD = data.ArrayLayout(4, LANES)
WEIGHT = signed(4)
WEIGHT_ROW = data.ArrayLayout(WEIGHT, LANES)
#: The sum of a column of the weight matrix, -56..56. `delta` needs nothing else (§6.6).
COLUMN_SUM = signed(7)
COLUMN_SUMS = data.ArrayLayout(COLUMN_SUM, LANES)
THR = signed(16)
FUSE = data.StructLayout({"lo": THR, "hi": THR, "decay": 15, "domain": 4})
IDENTITY = data.StructLayout({"domain": 4, "priority": 8, "pattern": 15})
ROUTING = unsigned(len(Route))
STATUS = unsigned(4)

RESULT = data.StructLayout(
    {
        "readout": CHORD,
        "bus_clip": LANES,
        "collide_mask16": DOMAINS,
        "winner_domain_mask16": DOMAINS,
        "auto_reset_mask16": DOMAINS,
        "fired_count": 16,
        "pattern_fired": 1,
    }
)

#: The byte-wide CFG port, from the Conductor's side. A frame lasts while `select` is high.
CFG = wiring.Signature(
    {
        "select": Out(1),
        "request": Out(wiring.Signature({"valid": Out(1), "payload": Out(8)})),
        "reply": In(stream.Signature(8)),
    }
)

#: The data and rhythm planes, from the Conductor's side. `i`, `o` and `oe` are named from the Island's.
VSB = wiring.Signature({"req": Out(1), "ack": Out(1), "i": Out(CHORD), "phase": In(2), "o": In(CHORD), "oe": In(1)})


def index(count: int) -> Shape:
    """The shape of a number below `count`. It is never empty, since Verilog has no empty vectors."""
    return unsigned(max(1, (count - 1).bit_length()))


def record(fields: Iterable[Field]) -> data.StructLayout:
    return data.StructLayout({field.name: 8 * field.size for field in fields})


def position(shape: CoreShape) -> data.StructLayout:
    return data.StructLayout({"x": index(shape.width), "y": index(shape.height)})


def word_position(shape: CoreShape) -> data.StructLayout:
    return data.StructLayout({"word": index(shape.words), "y": index(shape.height)})


def routing_row(shape: CoreShape) -> data.StructLayout:
    """A row's routing: for each flag, a bit for each column."""
    return data.StructLayout(dict.fromkeys(Route.__members__, shape.width))


def state_row(shape: CoreShape) -> data.StructLayout:
    """A row's state. A tile that is not `warm` has `thr_cur` 0, whatever its RAM word holds."""
    return data.StructLayout({"warm": shape.width, "locked": shape.width})


def window(shape: CoreShape) -> data.StructLayout:
    """The tiles that exist (R8): a mask of columns, and the last row."""
    return data.StructLayout({"columns": shape.width, "last_row": index(shape.height)})


def settings(shape: CoreShape) -> data.StructLayout:
    """All of a bake that is not per tile."""
    return data.StructLayout(
        {
            "stride": index(shape.width + 1),
            "window": window(shape),
            "double_strait": 1,
            "readout_mode": 1,
            "winner_domain_mask": DOMAINS,
            "settle_ns": 16,
            "bake_id": 32,
            "profile_id": 32,
        }
    )


def candidate(shape: CoreShape) -> data.StructLayout:
    """A fired tile."""
    return data.StructLayout({"at": position(shape), "identity": IDENTITY, "reset_mask": DOMAINS})


def pulse(payload: ShapeLike) -> wiring.Signature:
    """A payload that must be taken in the cycle that it is `valid`."""
    return wiring.Signature({"valid": Out(1), "payload": Out(payload)})


def read_port(address: ShapeLike, contents: ShapeLike) -> wiring.Signature:
    """From the reader's side. `data` comes a cycle after `en`, and stays until the next read."""
    return wiring.Signature({"en": Out(1), "at": Out(address), "data": In(contents)})


def write_port(address: ShapeLike, contents: ShapeLike) -> wiring.Signature:
    return wiring.Signature({"en": Out(1), "at": Out(address), "data": Out(contents)})


WEIGHT_LATENCY = 2


def weight_port(shape: CoreShape) -> wiring.Signature:
    """One row of a tile's matrix. A read counts only if `granted`; `data` is there `WEIGHT_LATENCY` cycles later."""
    return wiring.Signature(
        {"en": Out(1), "at": Out(position(shape)), "row": Out(3), "granted": In(1), "data": In(WEIGHT_ROW)}
    )


def tile_writes(shape: CoreShape) -> wiring.Signature:
    """The loader's writes. `weights` is row `row` of the tile `at`; `row_ends` if that is a grid row's last."""
    return wiring.Signature(
        {
            "at": Out(position(shape)),
            "row": Out(3),
            "row_ends": Out(1),
            "weights": Out(pulse(WEIGHT_ROW)),
            "column_sums": Out(pulse(COLUMN_SUMS)),
            "fuse": Out(pulse(FUSE)),
            "identity": Out(pulse(IDENTITY)),
            "reset_mask": Out(pulse(DOMAINS)),
            "routing": Out(pulse(ROUTING)),
        }
    )


def inspection(shape: CoreShape) -> wiring.Signature:
    """CFG's view of the tiles and winners. Answers take `INSPECTION_LATENCY` cycles, and only between events."""
    return wiring.Signature(
        {
            "en": Out(1),
            "at": Out(position(shape)),
            "domain": Out(4),
            "thr_cur": In(THR),
            "locked": In(1),
            "fired_row": In(shape.width),
            "winner": In(data.StructLayout({"tile": 16, "pattern": 15, "priority": 8})),
        }
    )


INSPECTION_LATENCY = 2

#: The sequencer's orders to the tile array. Each is a pulse, given while `busy` is low.
ARRAY_CONTROL = wiring.Signature(
    {
        "chord": Out(CHORD),
        "tick": Out(1),
        "auto_reset": Out(1),
        "reset_domain": Out(pulse(DOMAINS)),
        "swap_bake": Out(1),
        "busy": In(1),
    }
)

#: The events that CFG has decoded.
CFG_EVENTS = wiring.Signature({"bake": Out(1), "reset_domain": Out(pulse(DOMAINS)), "tag": Out(32)})

#: A blob on its way to the loader. `restart` empties staging.
STAGING = wiring.Signature({"restart": Out(1), "byte": Out(pulse(8))})
