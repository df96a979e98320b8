"""What a page may ask for over its WebSocket. docs/dashboard.md lists the actions."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Base64Bytes, BaseModel, Field, TypeAdapter, ValidationError

from decima8.contract.bake import Bake
from decima8.contract.blob import decode_bake
from decima8.contract.errors import Decima8Error, InputError
from decima8.contract.resets import ResetPolicy
from decima8.contract.tape import Tape
from decima8.costs import accounting
from decima8.costs.accounting import AnyTable
from decima8.dashboard.session import Playing, Session, chords_of
from decima8.dashboard.views import View
from decima8.personality.text import bake_from_file

MAX_FILE_BYTES = 32 << 20


class _Request(BaseModel):
    #: It comes back with the reply.
    id: int | None = None


class _Scene(_Request):
    action: Literal["scene"]


class _Frame(_Request):
    action: Literal["frame"]
    frame: int


class _Load(_Request):
    action: Literal["load_bake", "load_tape"]
    #: Only ever shown, and looked at for its suffix.
    name: str = Field(max_length=1000)
    data: Base64Bytes
    format: str = "auto"


class _Resets(_Request):
    action: Literal["resets"]
    every: int = 0
    mask: int = 0
    on_winner: bool = False


class _Energy(_Request):
    action: Literal["energy_report"]
    name: str = "reference"
    sparse: bool = True


_Any = _Scene | _Frame | _Load | _Resets | _Energy
_REQUESTS: TypeAdapter[_Any] = TypeAdapter(Annotated[_Any, Field(discriminator="action")])


class Conversation:
    """One page's session. A request that fails gets a message, and changes nothing."""

    def __init__(self, playing: Playing, tables: Mapping[str, AnyTable]) -> None:
        self._session, self._tables = Session(playing), tables

    def answer(self, message: str | bytes) -> View:
        number = None
        try:
            number = _Request.model_validate_json(message).id
            return {"id": number, **self._answer(_REQUESTS.validate_json(message))}
        except ValidationError as errors:
            error = errors.errors()[0]
            problem = f"not a request: {'.'.join(map(str, error['loc']))} {error['msg'][:200]}"
        except (Decima8Error, OSError) as error:
            problem = str(error)
        return {"id": number, "type": "error", "message": problem}

    def _answer(self, request: _Any) -> View:
        playing = self._session.playing
        match request:
            case _Frame():
                return {"type": "frame", **self._session.frame(request.frame)}
            case _Energy():
                return {"type": "energy_report", **self._energy(request)}
            case _Resets():
                resets = ResetPolicy(request.every, request.mask, request.on_winner)
                self._session = Session(replace(playing, resets=resets))
            case _Load():
                self._session = Session(_loaded(playing, request))
        return {"type": "scene", **self._session.scene, "targets": [*self._tables], "max_file_bytes": MAX_FILE_BYTES}

    def _energy(self, request: _Energy) -> View:
        if request.name not in self._tables:
            raise InputError(f"there is no target {request.name[:80]!r}; there are {', '.join(self._tables)}")
        playing, table = self._session.playing, self._tables[request.name]
        played = accounting.count(playing.bake, playing.chords, playing.resets, table)
        report = accounting.report(played, table, playing.resets.every)
        comparison = {"dense_mac": report.ops["mac"], "sparse_sop": report.ops["sop"], **report.efficiency}
        return {"report": report.to_dict(), "comparison": comparison if request.sparse else None}


def _loaded(playing: Playing, upload: _Load) -> Playing:
    suffix = upload.name.lower().rpartition(".")[2]
    with tempfile.TemporaryDirectory(prefix="decima8-") as folder:
        path = Path(folder, "tape.csv" if suffix == "csv" else "tape")
        try:
            if upload.action == "load_bake":
                bake: Bake = bake_from_file(upload.data) if suffix == "toml" else decode_bake(upload.data)
                return replace(playing, bake_name=upload.name, bake=bake)
            path.write_bytes(upload.data)
            with Tape(path, upload.format) as tape:
                return replace(playing, tape_name=upload.name, chords=chords_of(tape))
        except Decima8Error as error:
            problem = str(error).removeprefix(f"{path}: ").replace("--tape-format", "the tape's format")
            raise InputError(f"{upload.name}: {problem}") from None
