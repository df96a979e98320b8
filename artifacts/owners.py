"""Our own artifacts, which stand where Loom has its compiler's: the graph, the implementation and the request.

Each is canonical JSON: ASCII, keys sorted, no spaces, every field present. These formats are released, so a change
to a field needs a new version.
"""

import json
from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Protocol, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from decima8.artifacts.context import Launch
from decima8.artifacts.references import Entity, LaunchRef, RootRef, Schema
from decima8.artifacts.store import Store
from decima8.artifacts.values import ValueType
from decima8.artifacts.wire import ArtifactError, require
from decima8.artifacts.workload import SpatialWorkload
from decima8.contract.constants import ALL_DOMAINS, MAX_TILES
from decima8.contract.resets import MAX_TAG, ResetPolicy

#: The largest integer that every JSON reader holds exactly.
MAX_CYCLE_LIMIT = 2**53 - 1
Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Identifier = Annotated[str, Field(pattern="^[A-Za-z_][A-Za-z0-9_$]*$")]
Label = Annotated[str, Field(min_length=1, max_length=1000)]
Pacing = Literal["one_cycle_a_flash", "core_clock"]
Side = Annotated[int, Field(ge=1, le=MAX_TILES)]


def _refusal(error: ValidationError) -> ArtifactError:
    first = error.errors(include_input=False)[0]
    place, fault = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
    return ArtifactError(f"{place}: {fault}" if place else fault)


class Part(BaseModel):
    """Strict and frozen. A bad field raises `ArtifactError`."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid")

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise _refusal(error) from None


class Document(Part):
    SCHEMA: ClassVar[Schema]

    def encode(self) -> bytes:
        return json.dumps(self.model_dump(), sort_keys=True, separators=(",", ":")).encode()

    @classmethod
    def decode(cls, payload: bytes | memoryview) -> Self:
        try:
            document = cls.model_validate_json(bytes(payload))
        except ValidationError as error:
            raise _refusal(error) from None
        require(document.encode() == payload, "the JSON is not in canonical form")
        return document

    def publish(self, store: Store) -> RootRef:
        return store.put(self.SCHEMA, self.encode())


class Graph(Document):
    """A grid of tiles as a dataflow graph. The bake is its one memory, and so part of the runtime input.

    Its actors are the tiles, by id, and after them the readout, which fires once a flash and gives the result.
    """

    SCHEMA = Schema("decima8.graph", 1, 0)

    width: Side
    height: Side
    #: Stream input 0. Lane i of the chord is in bits 4i to 4i + 3.
    chord_bits: Literal[32] = 32
    #: Stream output 0. The readout is packed like a chord, with FLAGS32 above it.
    result_bits: Literal[64] = 64
    #: Result 0 of a tile is its pattern.
    pattern_bits: Literal[16] = 16
    #: Entity numbers. The graph itself is 0.
    thread_launch: Literal[1] = 1
    graph_launch: Literal[2] = 2
    bake_memory: Literal[3] = 3
    first_actor: Literal[4] = 4
    #: A tile fires when it goes from unlocked to locked in the tick that a flash reports. That commits and retires.
    firing: Literal["lock_in_reported_tick"] = "lock_in_reported_tick"

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(self.width * self.height <= MAX_TILES, f"a grid holds at most {MAX_TILES} tiles")
        return self

    @property
    def readout_actor(self) -> int:
        return self.first_actor + self.width * self.height

    def launch(self, identity: str) -> Launch:
        bake = Entity(identity, self.bake_memory)
        return Launch(
            LaunchRef(Entity(identity, self.thread_launch), Entity(identity, self.graph_launch)),
            stream_inputs=[ValueType(self.chord_bits)],
            stream_outputs=[ValueType(self.result_bits)],
            memories={bake: bake},
            actors=range(self.first_actor, self.readout_actor + 1),
        )

    def workload(self, identity: str) -> SpatialWorkload:
        """The workload of every run: observe the results."""
        return SpatialWorkload(self.launch(identity).ref, stream_outputs=frozenset([0]))


class Shape(Protocol):
    """Such as a `CoreShape`."""

    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    @property
    def engines(self) -> int: ...


class Core(Part):
    width: Side
    height: Side
    engines: Side

    @classmethod
    def of(cls, shape: Shape) -> Self:
        return cls(width=shape.width, height=shape.height, engines=shape.engines)


class Implementation(Document):
    """A core mapped onto a cell library, and the signals that a run of it reports."""

    SCHEMA = Schema("decima8.implementation", 1, 0)

    core: Core
    top: Identifier
    library: Label
    #: The SHA-256 of the Liberty text, which is not in the store.
    liberty_sha256: Digest
    #: The netlist's blobs.
    verilog: Digest
    yosys_json: Digest
    ram_macros: bool
    #: Scalar nets, sorted bytewise. A position is an activity point, whose locator is `<top>.<name>`.
    catalogue: Annotated[tuple[Identifier, ...], Field(min_length=1, strict=False, fail_fast=True, repr=False)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        name = next((after for before, after in pairwise(self.catalogue) if before >= after), None)
        require(name is None, f"net {name} is repeated or out of order")
        return self

    @classmethod
    def of_netlist(
        cls, store: Store, *, core: Shape, verilog: bytes, yosys_json: bytes, catalogue: Iterable[str], **fields: Any
    ) -> Self:
        """Put the netlist's two forms into the store, and describe them. The other fields are given as they are."""
        blobs: dict[str, Any] = {"verilog": store.put_blob(verilog), "yosys_json": store.put_blob(yosys_json)}
        return cls(core=Core.of(core), catalogue=tuple(catalogue), **blobs, **fields)


class Simulator(Part):
    """What plays the tape."""

    #: As `run --engine` names it.
    engine: Label
    #: The program beneath the engine, with its version, if there is one.
    program: Label | None = None
    #: With two, no signal is ever X or Z.
    states: Literal[2, 4] = 2
    #: Only a clocked engine has a core.
    core: Core | None = None

    @property
    def pacing(self) -> Pacing:
        return "core_clock" if self.core else "one_cycle_a_flash"


class Resets(Part):
    every: Annotated[int, Field(ge=0, le=MAX_TAG)]
    mask: Annotated[int, Field(ge=0, le=ALL_DOMAINS)]
    on_winner: bool

    @classmethod
    def of(cls, policy: ResetPolicy) -> Self:
        return cls(every=int(policy.every), mask=int(policy.mask), on_winner=bool(policy.on_winner))

    @property
    def policy(self) -> ResetPolicy:
        return ResetPolicy(self.every, self.mask, self.on_winner)


class Request(Document):
    """All that decides a run. Each identity's schema is fixed by its field and by this version."""

    SCHEMA = Schema("decima8.run_request", 1, 0)

    graph: Digest
    workload: Digest
    runtime_input: Digest
    implementation: Digest | None
    simulator: Simulator
    resets: Resets
    #: The reference cycle: an abstract one for each flash; or the core's clock, of which each flash and its resets
    #: take as many cycles as the engine reports, with none between flashes. Cycle 0 is after the bake.
    pacing: Pacing
    #: No flash starts once this many reference cycles have passed.
    cycle_limit: Annotated[int, Field(ge=1, le=MAX_CYCLE_LIMIT)] | None

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(self.pacing == self.simulator.pacing, "a run is paced by a clock if, and only if, it has a core")
        return self
