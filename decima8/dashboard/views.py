"""The data that the page draws. Arrays travel as base64 of their little-endian bytes."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decima8.contract.bake import TILE_FIELDS, Bake
from decima8.contract.nibbles import pack_nibbles
from decima8.contract.resets import ResetPolicy
from decima8.contract.results import FlashResult, State, Trace
from decima8.personality.summary import summarise

View = dict[str, Any]
_OUTPUTS = "ingress readout flags32 bus_clip collide_mask16 auto_reset_mask16 winner_domain_mask16"


def _packed(values: NDArray[Any]) -> str:
    return base64.b64encode(values.astype(values.dtype.newbyteorder("<")).tobytes()).decode()


def strip(trace: Trace) -> NDArray[np.uint8]:
    """Ten bytes a frame, for the timeline: the chord, the readout and the domains with a winner."""
    winners = trace.winner_domain_mask16.astype("<u2")[:, None].view(np.uint8)
    return np.hstack([pack_nibbles(trace.ingress), pack_nibbles(trace.readout), winners])


def scene(bake: Bake, names: tuple[str, str], strips: NDArray[np.uint8], resets: ResetPolicy, first: int = 0) -> View:
    """All that does not change from frame to frame. `names` are the bake's and the tape's."""
    return {
        "bake": readable(names[0]),
        "tape": readable(names[1]),
        "summary": summarise(bake),
        "width": bake.width,
        "height": bake.height,
        "window": bake.window,
        "fields": {name: _packed(getattr(bake, name)) for name in TILE_FIELDS},
        "first": first,
        "strips": _packed(strips),
        "resets": {"every": resets.every, "mask": resets.mask, "on_winner": resets.on_winner},
    }


def readable(name: str) -> str:
    """A file's name need not be UTF-8."""
    return name.encode(errors="replace").decode()


def frame(number: int, sides: Mapping[str, tuple[FlashResult | None, State]]) -> View:
    """One moment, as each of some engines has it. Between flashes there is a state, but no result."""
    return {"frame": number, "sides": [_side(name, *side) for name, side in sides.items()]}


def _side(name: str, result: FlashResult | None, state: State) -> View:
    marks, outputs = state.locked.astype(np.uint8), None
    if result:
        marks[result.fired] |= 2
        outputs = {field: getattr(result, field) for field in _OUTPUTS.split()}
        outputs["winners"] = [winner._asdict() for winner in result.winners]
    return {"name": name, "thr_cur": _packed(state.thr_cur), "marks": _packed(marks), "outputs": outputs}
