"""UDP `packet_v1` (§18), many at a time."""

from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

from decima8.contract.constants import DOMAINS, LANES, NO_TILE
from decima8.contract.results import Trace

MAGIC, VERSION = b"D8UP", 1
PACKET = np.dtype(
    [
        ("magic", "S4"),
        ("version", "<u2"),
        ("flags", "<u2"),
        ("frame_tag", "<u4"),
        ("domain_id", "u1"),
        ("pattern_id", "<u2"),
        ("reset_mask16", "<u2"),
        ("collision_mask16", "<u2"),
        ("winner_tile_id", "<u2"),
        ("cycle_time_us", "<u4"),
        ("flags32_last", "<u4"),
        ("bus16", "u1", LANES),
    ]
)
Packets = NDArray[np.void]


class Has(IntFlag):
    """Which fields are valid."""

    WINNER = 1
    BUS = 2
    CYCLE = 4
    FLAGS = 8


def chord_packets(chords: NDArray[np.uint8], tags: NDArray[np.integer]) -> Packets:
    """A packet to flash each chord."""
    packets = np.zeros(len(chords), PACKET)
    packets["magic"], packets["version"], packets["flags"] = MAGIC, VERSION, Has.BUS.value
    packets["frame_tag"], packets["bus16"], packets["winner_tile_id"] = tags, chords, NO_TILE
    return packets


def result_packets(trace: Trace, tags: NDArray[np.integer]) -> Packets:
    """A packet for each flash, with its readout and the winner of the lowest domain that has one."""
    packets, frames = chord_packets(trace.readout, tags), np.arange(len(trace))
    domains = (trace.winner_tile != NO_TILE).argmax(axis=1)
    packets["flags"] |= (Has.FLAGS.value | Has.WINNER.value * (trace.winner_domain_mask16 != 0)).astype(np.uint16)
    packets["domain_id"], packets["collision_mask16"] = domains, trace.collide_mask16
    packets["pattern_id"] = trace.winner_pattern[frames, domains]
    packets["winner_tile_id"], packets["flags32_last"] = trace.winner_tile[frames, domains], trace.flags32
    return packets


def well_formed(packets: Packets) -> NDArray[np.bool_]:
    flags = packets["flags"]
    has_domain = (flags & Has.WINNER.value == 0) | (packets["domain_id"] < DOMAINS)
    return (packets["magic"] == MAGIC) & (packets["version"] == VERSION) & (flags <= sum(Has)) & has_domain
