import hashlib
import os

import pytest

from decima8.artifacts.references import Schema
from decima8.artifacts.store import Store
from decima8.artifacts.wire import MAX_BYTES, ArtifactError

SCHEMA, PAYLOAD = Schema("loom.test.artifact", 1, 2), bytes.fromhex("0010ff")
NAME = "35d5389eca0d279e34fdf21ebd5d51991c8e75aa9312cedf14f452882e0f6db4"


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "new/store", create=True)
    assert store.put(SCHEMA, PAYLOAD).identity == NAME
    return store


def test_every_file_is_named_by_its_sum(store):
    blob = store.put_blob(PAYLOAD)
    files = [path for path in store.path.rglob("*") if path.is_file()]
    assert sorted(files) == [store.path / NAME, store.path / "blobs" / blob]
    assert all(hashlib.sha256(path.read_bytes()).hexdigest() == path.name for path in files)
    assert (store.get(NAME, SCHEMA), store.get_blob(blob)) == (PAYLOAD, PAYLOAD)


def test_an_object_is_written_once_and_other_files_are_ignored(store):
    before = (store.path / NAME).stat().st_ino
    (store.path / "notes.txt").touch()
    store.put(SCHEMA, PAYLOAD)
    assert ((store.path / NAME).stat().st_ino, store.identities()) == (before, [NAME])


def test_a_failed_write_leaves_nothing(store, monkeypatch):
    def full(descriptor):
        raise OSError("no space")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="no space"):
        store.put(SCHEMA, b"more")
    assert [path.name for path in store.path.iterdir()] == [NAME]


def test_corruption_is_named_and_a_new_write_mends_it(store, caplog):
    (store.path / NAME).write_bytes(b"junk")
    for read in (lambda: store.get(NAME, SCHEMA), lambda: store.header(NAME)):
        with pytest.raises(ArtifactError, match=f"{NAME}: it is corrupt"):
            read()
    store.put(SCHEMA, PAYLOAD)
    assert f"{NAME} was corrupt" in caplog.text
    assert store.get(NAME, SCHEMA) == PAYLOAD


def _oversized(path, _):
    with path.open("wb") as file:
        file.truncate(MAX_BYTES + 1)


@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (lambda path, moved: path.symlink_to(moved), "symbolic link"),
        (lambda path, moved: path.symlink_to("nowhere"), "symbolic link"),
        (lambda path, moved: os.mkfifo(path), "not a regular file"),
        (_oversized, "beyond the limit of 1 GiB"),
    ],
)
def test_only_plain_files_are_objects(store, tmp_path, make, fault):
    make(store.path / NAME, (store.path / NAME).rename(tmp_path / "moved"))
    for attempt in (lambda: store.get(NAME, SCHEMA), lambda: store.put(SCHEMA, PAYLOAD)):
        with pytest.raises(ArtifactError, match=f"{NAME}: .*{fault}"):
            attempt()


def test_refusals(store, tmp_path):
    (store.path / "blobs").symlink_to(tmp_path)
    (store.path / (NAME[:4] + 60 * "0")).touch()
    longer = (store.path / NAME).read_bytes() + b"!"
    (store.path / (wrong := hashlib.sha256(longer).hexdigest())).write_bytes(longer)
    attempts = {
        "blobs: it is a symbolic link": lambda: store.put_blob(b""),
        r"1\.2, not a loom\.test\.artifact 1\.3": lambda: store.get(NAME, Schema(SCHEMA.name, 1, 3)),
        "not as long as its header says": lambda: store.get(wrong, SCHEMA),
        "it is missing": lambda: store.get(64 * "0", SCHEMA),
        "not 64 lowercase hex digits": lambda: store.get("../moved", SCHEMA),
        "the start of 2 identities": lambda: store.resolve(NAME[:4]),
        "has no artifact 0000": lambda: store.resolve("0000"),
        "is not an identity": lambda: store.resolve(""),
        "is not a store": lambda: Store(store.path / NAME, create=True),
    }
    for fault, attempt in attempts.items():
        with pytest.raises(ArtifactError, match=fault):
            attempt()
    assert store.resolve(NAME[:5]) == NAME
