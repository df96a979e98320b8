"""Cost tables: what one operation costs on a target, and who says so. docs/energy.md gives the format."""

import json
import os
from importlib import resources
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, field_validator, model_validator

from decima8.costs.inputs import read_unzipped
from decima8.host.errors import Decima8Error

VERSION = 1
MAX_BYTES = 1 << 16

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
#: The upper bound keeps every product with a count finite.
Cost = Annotated[float, Field(ge=0, le=1e15, allow_inf_nan=False)]

_BUNDLED = resources.files("decima8.costs") / "tables"


class CostTableError(Decima8Error):
    """A target is unknown, or its table is not valid."""


class Table(BaseModel):
    """What every kind of table has."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid")

    version: int
    name: Text
    source: Text
    notes: list[Text] = []

    @field_validator("version")
    @classmethod
    def _known_version(cls, version: int) -> int:
        if version != VERSION:
            raise ValueError(f"this decima8 reads version {VERSION}, not {version}")
        return version


class CostTable(Table):
    """Costs by operation. A cost that nobody has published is None."""

    sop_pj: Cost | None
    mac_pj: Cost | None = None
    ac_pj: Cost | None = None
    step_ns: Cost | None = None
    #: `sop_pj` is the whole chip's energy over its SOPs, so it includes the neurons.
    whole_chip: bool = False
    one_bit_spikes: bool = False
    #: The table's author measured these costs. A report that multiplies them is an estimate all the same.
    measured: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.whole_chip and self.ac_pj is not None:
            raise ValueError("ac_pj: a whole_chip figure already includes the neurons, so leave it out")
        if self.sop_pj is None and (self.mac_pj, self.ac_pj, self.step_ns) != (None, None, None):
            raise ValueError("sop_pj: it can be null only in a table that has no other figure")
        return self


def targets() -> list[str]:
    """The names of the bundled tables."""
    return sorted(file.name.removesuffix(".json") for file in _BUNDLED.iterdir() if file.name.endswith(".json"))


def bundled_table(name: str) -> CostTable:
    if name not in targets():
        raise CostTableError(f"there is no target named {name!r}; the known ones are {', '.join(targets())}")
    return validated(CostTable, json.loads((_BUNDLED / f"{name}.json").read_bytes()), name)


def read_fields(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read the JSON object that a table's file holds."""
    text = read_unzipped(path, CostTableError, MAX_BYTES)
    try:
        fields = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise CostTableError(f"{path}: line {error.lineno}, column {error.colno}: not JSON: {error.msg}") from None
    except UnicodeDecodeError:
        raise CostTableError(f"{path}: not UTF-8 text") from None
    except RecursionError:
        raise CostTableError(f"{path}: not JSON that can be read: it is nested too deeply") from None
    except ValueError as error:
        raise CostTableError(f"{path}: {error}") from None
    if not isinstance(fields, dict):
        raise CostTableError(f"{path}: a cost table is one JSON object, in braces")
    return fields


def validated[AnyTable: Table](kind: type[AnyTable], fields: dict[str, Any], origin: object) -> AnyTable:
    """Make a table, or name `origin` and each field that is wrong."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            field, message = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
            if fault["type"] == "extra_forbidden":
                message = "unknown field"
            elif fault["type"] not in ("missing", "value_error"):
                message += f", not {json.dumps(fault['input'], default=repr)[:40]}"
            faults.append(f"{field}: {message[0].lower()}{message[1:]}" if field else message)
        raise CostTableError(f"{origin}: {'; '.join(faults)}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"{name}: given twice")
        fields[name] = value
    return fields
