"""Folders that are built once, named by a digest of everything that went into them."""

import functools
import hashlib
import logging
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterable
from importlib import resources
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from decima8.host.errors import ToolError

log = logging.getLogger("decima8")
_STAND_INS = Path("/var/tmp")


def cache_dir() -> Path:
    """Where tools and builds are kept: `$DECIMA8_CACHE`, or else the user's cache folder.

    Verilator and make cannot work under a path with a space, so a private folder in /var/tmp stands in for one.
    """
    wanted = Path(os.environ.get("DECIMA8_CACHE") or user_cache_path("decima8")).absolute()
    if not re.search(r"\s", f"{wanted}{wanted.resolve()}"):
        return wanted
    folder = _STAND_INS / f"decima8-{os.getuid()}-{hashlib.sha256(bytes(wanted)).hexdigest()[:12]}"
    folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    if (found.st_uid, found.st_mode & ~stat.S_ISGID) != (os.getuid(), stat.S_IFDIR | 0o700):
        raise ToolError(f"{folder} is not a private folder of yours: set DECIMA8_CACHE to a path without spaces")
    return folder


def source_digest(*packages: str) -> str:
    """A digest of the Python files of some packages."""
    files = [file for package in packages for file in resources.files(package).iterdir() if file.name.endswith(".py")]
    return hashlib.sha256(b"".join(sorted(file.read_bytes() for file in files))).hexdigest()


@functools.cache
def product_digest() -> str:
    """A digest of all of decima8's Python and Verilog, as it was when first asked for."""
    walk = os.walk(Path(__file__).parent.parent, followlinks=True)
    files = [Path(folder, name) for folder, _, names in walk for name in names if name.endswith((".py", ".v"))]
    return hashlib.sha256(b"".join(sorted(file.read_bytes() for file in files))).hexdigest()


def cached(kind: str, inputs: Iterable[str | bytes], build: Callable[[Path], object], doing: str) -> Path:
    """Return the folder for these inputs, calling `build` on it first if it is not complete.

    Processes that want the same folder wait for the one that builds it. `doing` is shown to the user.
    """
    digest = hashlib.sha256()
    for each in inputs:
        digest.update(hashlib.sha256(each.encode() if isinstance(each, str) else each).digest())
    folder = cache_dir() / kind / digest.hexdigest()[:16]
    complete = folder / ".complete"
    if not complete.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not complete.exists():
                log.info("%s", doing)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                build(folder)
                complete.touch()
    return folder
