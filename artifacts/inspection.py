"""A store as JSON: what it holds, whether that is sound, and what each artifact says."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from fractions import Fraction
from typing import Any

import numpy as np
from pydantic import BaseModel

from decima8.artifacts import runs
from decima8.artifacts.execution import EXECUTION
from decima8.artifacts.owners import Graph, Implementation, Request
from decima8.artifacts.references import Schema
from decima8.artifacts.runtime_input import RUNTIME_INPUT
from decima8.artifacts.store import Store
from decima8.artifacts.values import Lane, Values
from decima8.artifacts.wire import ArtifactError, require
from decima8.artifacts.workload import WORKLOAD

_LOADERS: dict[Schema, Callable[[Store, str], object]] = {
    Graph.SCHEMA: runs.load_graph,
    Implementation.SCHEMA: runs.load_implementation,
    Request.SCHEMA: lambda store, identity: runs.load_plan(store, identity).request,
    WORKLOAD: lambda store, identity: runs.load_workload(store, identity)[1],
    RUNTIME_INPUT: runs.load_input,
    EXECUTION: lambda store, identity: runs.load_run(store, identity).execution,
}


def load(store: Store, identity: str) -> object:
    """Any artifact's typed model, once it and all that it refers to have passed every rule."""
    schema = store.header(identity).schema
    if schema not in _LOADERS:
        store.get(identity, schema)
    require(schema in _LOADERS, f"{store.path / identity}: this version cannot read a {schema}")
    return _LOADERS[schema](store, identity)


def _entry(store: Store, identity: str) -> dict[str, Any]:
    header = store.header(identity)
    schema = {"schema": header.schema.name, "version": header.schema.version}
    return {"identity": identity, **schema, "bytes": header.payload_size}


def _fault(read: Callable[[Store, str], object], store: Store, name: str) -> dict[str, Any] | None:
    try:
        read(store, name)
    except ArtifactError as error:
        return {"identity": name, "fault": str(error)}
    except OSError as error:
        return {"identity": name, "fault": f"{error.filename}: {error.strerror}"}
    return None


def listing(store: Store) -> dict[str, Any]:
    """It reads only headers, so it is quick, and proves nothing."""
    entries = [_fault(Store.header, store, each) or _entry(store, each) for each in store.identities()]
    return {"artifacts": sorted(entries, key=lambda entry: entry.get("schema", "")), "blobs": store.blobs()}


def verify(store: Store, prefix: str | None = None) -> dict[str, Any]:
    """Check one artifact with all that it refers to, or else every artifact and blob."""
    artifacts, blobs = (store.identities(), store.blobs()) if prefix is None else ([store.resolve(prefix)], [])
    require(artifacts or blobs, f"{store.path} holds nothing to verify")
    faults = [fault for name in artifacts if (fault := _fault(load, store, name))]
    faults += [fault for name in blobs if (fault := _fault(Store.get_blob, store, name))]
    return {"ok": not faults, "artifacts": len(artifacts), "blobs": len(blobs), "faults": faults}


def show(store: Store, prefix: str, items: int | None = None) -> dict[str, Any]:
    """Of each long array, only the first `items` entries are given."""
    identity = store.resolve(prefix)
    content = plain(load(store, identity), items)
    return _entry(store, identity) | {"content": content}


def _lanes(values: Values, items: int | None) -> list[str]:
    rows = iter(values.bits)
    states = map(Lane, values.states[:items].tolist())
    return [f"0x{next(rows).tobytes().hex()}" if state is Lane.DEFINED else state.name.lower() for state in states]


def plain(it: Any, items: int | None = None) -> Any:
    """A model as JSON's types. It is a view for people and scripts, and never the source of an identity."""
    match it:
        case Values():
            lanes = {"count": len(it.states), "first": _lanes(it, items)}
            return {"tokens": it.tokens, "lanes": lanes} | ({"pointees": plain(it.pointees)} if it.pointees else {})
        case np.ndarray():
            return {"count": len(it), "first": it[:items].tolist()}
        case Implementation():
            return it.model_dump() | {"catalogue": {"count": len(it.catalogue), "first": list(it.catalogue[:items])}}
        case BaseModel():
            return it.model_dump()
        case Schema() | Fraction():
            return str(it)
        case Enum():
            return it.name.lower()
        case bytes():
            return it.hex()
        case Mapping():
            return [{"key": plain(key), "value": plain(value, items)} for key, value in it.items()]
        case frozenset():
            return plain(sorted(it))
        case Sequence() if not isinstance(it, str):
            return [plain(each, items) for each in it]
    if is_dataclass(it):
        return {"type": type(it).__name__} | {each.name: plain(getattr(it, each.name), items) for each in fields(it)}
    return it
