"""A folder of objects in Loom's layout: each file is named by the SHA-256 of its bytes, and is never changed."""

import logging
import os
import re
import stat
from pathlib import Path
from typing import BinaryIO

from decima8.artifacts.references import DIGEST, Header, RootRef, Schema, digest
from decima8.artifacts.wire import ArtifactError, Reader, require, require_size, within
from decima8.host.files import atomic_write

_HEADER_BYTES = 512
_log = logging.getLogger(__name__)


def _open(path: Path) -> BinaryIO:
    require(not path.is_symlink(), "it is a symbolic link")
    require(path.exists(), "it is missing")
    info = path.lstat()
    require(stat.S_ISREG(info.st_mode), "it is not a regular file")
    require_size(info.st_size)
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW))


def _read(path: Path) -> bytes:
    with _open(path) as file:
        data = file.read()
    require(digest(data) == path.name, "it is corrupt: its bytes do not have that SHA-256")
    return data


def _write(folder: Path, *pieces: bytes) -> str:
    require_size(sum(map(len, pieces)))
    path = folder / digest(*pieces)
    if os.path.lexists(path):
        with within(path):
            _open(path).close()
        try:
            _read(path)
            return path.name
        except ArtifactError:
            _log.warning("%s was corrupt, and is written again", path)
    with atomic_write(path) as file:
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())  # Whatever names this object is written later, and must not outlive it.
    return path.name


def _names(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.iterdir() if DIGEST.fullmatch(path.name))


def _path(folder: Path, name: str) -> Path:
    require(DIGEST.fullmatch(name), f"{name!r} is not 64 lowercase hex digits")
    return folder / name


class Store:
    """Artifacts lie in the folder itself, and blobs in `blobs/`. Several processes may write at once."""

    def __init__(self, path: str | os.PathLike[str], *, create: bool = False) -> None:
        self.path = Path(path)
        if create and not os.path.lexists(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
        require(self.path.is_dir(), f"{self.path} is not a store: there is no such folder")

    @property
    def _blobs(self) -> Path:
        folder = self.path / "blobs"
        require(not folder.is_symlink(), f"{folder}: it is a symbolic link")
        return folder

    def put(self, schema: Schema, payload: bytes) -> RootRef:
        return RootRef(schema, _write(self.path, Header(schema, len(payload)).encode(), payload))

    def get(self, identity: str, schema: Schema) -> memoryview:
        """An artifact's payload, checked against its identity."""
        path = _path(self.path, identity)
        with within(path):
            reader = Reader(_read(path))
            header = Header.read(reader)
            require(header.schema == schema, f"it is a {header.schema}, not a {schema}")
            require(header.payload_size == len(reader.rest), "its payload is not as long as its header says")
        return reader.rest

    def header(self, identity: str) -> Header:
        """What an artifact says that it is. Unless that is unreadable, the rest is not read."""
        path = _path(self.path, identity)
        with within(path), _open(path) as file:
            try:
                return Header.read(Reader(file.read(_HEADER_BYTES)))
            except ArtifactError:
                _read(path)  # Corruption is the likelier cause.
                raise

    def put_blob(self, data: bytes) -> str:
        self._blobs.mkdir(exist_ok=True)
        return _write(self._blobs, data)

    def get_blob(self, name: str) -> bytes:
        path = _path(self._blobs, name)
        with within(path):
            return _read(path)

    def identities(self) -> list[str]:
        """Files with other names, such as the drafts of a writer, are not part of the store."""
        return _names(self.path)

    def blobs(self) -> list[str]:
        return _names(self._blobs) if self._blobs.exists() else []

    def protect(self, output: Path) -> None:
        """Refuse an output file that would replace an object."""
        target = Path(os.path.realpath(output))
        inside = target.is_relative_to(self.path.resolve()) and DIGEST.fullmatch(target.name)
        require(not inside, f"{output} is part of the store, so it cannot take the output")

    def resolve(self, prefix: str) -> str:
        """The one identity that begins with `prefix`."""
        require(re.fullmatch("[0-9a-f]{1,64}", prefix), f"{prefix!r} is not an identity, or the start of one")
        if DIGEST.fullmatch(prefix) and os.path.lexists(self.path / prefix):
            return prefix
        found = [identity for identity in self.identities() if identity.startswith(prefix)]
        require(found, f"{self.path} has no artifact {prefix}")
        require(len(found) == 1, f"{prefix} is the start of {len(found)} identities: {', '.join(found)}")
        return found[0]
