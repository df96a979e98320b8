"""The default cell library, OSU018. Debian labels it GPL, so it is fetched and never shipped."""

import shutil
from pathlib import Path

from decima8.host import process
from decima8.host.cache import cached
from decima8.host.errors import ToolError

_PACKAGE, _LIBERTY = "qflow-tech-osu018", "osu018_stdcells.lib"


def can_fetch() -> bool:
    return all(map(shutil.which, ("apt-get", "dpkg")))


def default_liberty() -> Path:
    """Return OSU018's Liberty file, fetching it on first use. It needs no root."""
    return cached("cells", [_PACKAGE], _fetch, "Fetching the OSU018 cell library (once)") / _LIBERTY


def _fetch(folder: Path) -> None:
    if not can_fetch():
        raise ToolError("OSU018 is fetched with apt-get, which this system lacks: name a library with --liberty FILE")
    scratch = folder / "scratch"
    (scratch / "lists/partial").mkdir(parents=True)
    # Package lists of our own: the system's may be stale or absent, and only root can renew them.
    settings = (f"Dir::State::Lists={scratch}/lists", f"Dir::Cache={scratch}", "Debug::NoLocking=1")
    for arguments in (["update"], ["download", _PACKAGE]):
        process.run("apt-get", ["apt-get", "-q", *(f"-o{each}" for each in settings), *arguments], cwd=scratch)
    process.run("dpkg", ["dpkg", "-x", *scratch.glob("*.deb"), scratch / "files"])
    shutil.copyfile(next(scratch.rglob(_LIBERTY)), folder / _LIBERTY)
    shutil.rmtree(scratch)
