"""A case: the events that lead to a mismatch, and the bench on which they do, in a file."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from decima8.contract.blob import save_bake
from decima8.contract.constants import LANES, MAX_LEVEL
from decima8.contract.errors import InputError
from decima8.contract.resets import MAX_TAG
from decima8.contract.tape import save_tape
from decima8.hdl.shape import CoreShape
from decima8.host.files import read_limited, write_text
from decima8.testbench.bench import PATIENCE, Bench
from decima8.testbench.events import Event, Flashes, Noise, Restart
from decima8.testbench.shrink import bake_and_tape

CASE, BAKE, TAPE = "case.json", "bake.d8p", "tape.vsb"
MAX_CASE_BYTES = 1 << 28


class Case(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_bytes="hex", val_json_bytes="hex")

    decima8_case: Literal[1]
    mismatch: str
    #: With none, the design was the user's own.
    core: CoreShape | None
    top: str | None
    front_door: bool
    events: list[Annotated[Event, Field(discriminator="event")]]

    @field_validator("events")
    @classmethod
    def _playable(cls, events: list[Event]) -> list[Event]:
        for number, event in enumerate(events):
            match event:
                case Flashes(chords, resets, _, first_tag):
                    frames = len(chords) // LANES
                    good = (len(chords), len(resets)) == (frames * LANES, frames * 2) and max(
                        chords + b"\0"
                    ) <= MAX_LEVEL
                    good &= 0 <= first_tag <= MAX_TAG + 1 - frames
                case Restart(chord, cycles) if cycles:
                    good = len(chord) == LANES and max(chord) <= MAX_LEVEL and 0 < cycles < PATIENCE
                case Noise(_, stray_bits):
                    good = 0 <= stray_bits < 8
                case _:
                    good = True
            if not good:
                raise ValueError(f"event {number} has a field out of range, or of the wrong length")
        return events


def load_case(path: Path) -> Case:
    text = read_limited(path, MAX_CASE_BYTES)
    try:
        return Case.model_validate_json(text.decode("utf-8-sig", "replace"))
    except ValidationError as errors:
        error = errors.errors()[0]
        raise InputError(f"{path} is not a saved case: {'.'.join(map(str, error['loc']))} {error['msg']}") from None


def save_case(folder: Path, bench: Bench, events: list[Event], mismatch: str) -> str:
    """Write `CASE`, and `BAKE` and `TAPE` too if it is no more than those. Return the command that plays it."""
    ours = bench.design if isinstance(bench.design, CoreShape) else None
    case = Case(decima8_case=1, mismatch=mismatch, core=ours, top=bench.top, front_door=bench.front_door, events=events)
    folder.mkdir(parents=True, exist_ok=True)
    write_text(folder / CASE, case.model_dump_json(indent=1) + "\n")
    if plain := bake_and_tape(events):
        save_bake(plain[0], folder / BAKE)
        save_tape(plain[1], folder / TAPE)
    else:
        for stale in (BAKE, TAPE):
            (folder / stale).unlink(missing_ok=True)
    return shlex.join(["decima8", "replay", str(folder / CASE), *([] if ours else ["--verilog", str(bench.design)])])
