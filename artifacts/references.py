"""Content identities, and the references by which artifacts name each other and their owners' parts."""

import hashlib
import re
from dataclasses import dataclass
from enum import Enum

from decima8.artifacts.composites import Record, Union
from decima8.artifacts.wire import U32, U64, Bytes, Choice, Layout, Mapped, Reader, require

#: Identities and blob digests are SHA-256 sums, held as text.
DIGEST = re.compile("[0-9a-f]{64}")
_DOMAIN = b"loom.artifact.identity.v1\0"


@dataclass(frozen=True)
class Schema:
    name: str
    major: int
    minor: int

    @property
    def version(self) -> str:
        return f"{self.major}.{self.minor}"

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


@dataclass(frozen=True)
class RootRef:
    """A whole artifact."""

    schema: Schema
    identity: str


@dataclass(frozen=True)
class Entity:
    """An actor, a memory root or a launch of a dataflow program."""

    owner: str
    number: int


@dataclass(frozen=True)
class LaunchRef:
    thread_launch: Entity
    graph_launch: Entity


@dataclass(frozen=True)
class View:
    """A view of a memory root."""

    root: Entity
    ordinal: int


@dataclass(frozen=True)
class Exposure:
    """A memory result of the launched graph."""

    ordinal: int


@dataclass(frozen=True, order=True)
class CatalogRef:
    """A program entry or an external interface of a deployment."""

    owner: str
    ordinal: int


class StructureKind(Enum):
    OPERATION, REGION, BLOCK, VALUE = range(4)


@dataclass(frozen=True)
class StructuredRef:
    """A part of a source program."""

    owner: str
    kind: StructureKind
    ordinal: int


MemoryTarget = Entity | View | Exposure


def _digest_bytes(text: str) -> bytes:
    require(isinstance(text, str) and DIGEST.fullmatch(text), f"{text!r} is not 64 lowercase hex digits")
    return bytes.fromhex(text)


def _name(data: bytes) -> str:
    require(re.fullmatch(rb"[!-~]{1,255}", data), "a schema's name is 1 to 255 printable ASCII characters")
    return data.decode()


IDENTITY: Layout[str] = Mapped(Bytes(32), _digest_bytes, bytes.hex)
SCHEMA = Record(Schema, Mapped(Bytes(U32), lambda name: _name(name.encode()).encode(), _name), U32, U32)
ROOT_REF = Record(RootRef, SCHEMA, IDENTITY)
ENTITY = Record(Entity, IDENTITY, U64)
LAUNCH_REF = Record(LaunchRef, ENTITY, ENTITY)
CATALOG_REF = Record(CatalogRef, IDENTITY, U64)
STRUCTURED_REF = Record(StructuredRef, IDENTITY, Choice(StructureKind), U64)
MEMORY_TARGET = Union(
    {(Entity, View): Union({Entity: ENTITY, View: Record(View, ENTITY, U64)}), Exposure: Record(Exposure, U64)}
)


@dataclass(frozen=True)
class Header:
    """What comes before the payload in the bytes that an identity sums."""

    schema: Schema
    payload_size: int

    def encode(self) -> bytes:
        return _DOMAIN + _HEADER.encode(self)

    @staticmethod
    def read(reader: Reader) -> Header:
        require(reader.rest[: len(_DOMAIN)] == _DOMAIN, "it does not begin as a Loom artifact does")
        reader.take(len(_DOMAIN))
        return _HEADER.read(reader)


_HEADER = Record(Header, SCHEMA, U64)


def digest(*pieces: bytes | memoryview) -> str:
    """A blob's name."""
    total = hashlib.sha256()
    for piece in pieces:
        total.update(piece)
    return total.hexdigest()


def identify(schema: Schema, payload: bytes) -> RootRef:
    return RootRef(schema, digest(Header(schema, len(payload)).encode(), payload))


def view_digest(descriptor: bytes, view: bytes) -> str:
    """The digest by which Loom names a component's configuration."""
    return digest(b"loom.component.view.digest.v1\0", Bytes(U32).encode(descriptor), Bytes().encode(view))
