"""How entry points are compiled: without the GIL, into our cache folder, and with a word to the user."""

import logging
from collections.abc import Callable
from typing import Any

from numba import config, njit
from numba.core import event

from decima8.host.cache import cache_dir
from decima8.host.errors import ToolError


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """If the cache folder cannot be written, Numba tries the package's folder, and then its own."""
    theirs = config.CACHE_DIR
    config.CACHE_DIR = theirs or str(cache_dir() / "kernels")
    try:
        return njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)(function)
    except RuntimeError:
        raise ToolError(f"cannot keep kernels in {cache_dir()}: set DECIMA8_CACHE to a writable folder") from None
    finally:
        config.CACHE_DIR = theirs


class Announcer(event.Listener):
    """Explains the pause when `entry_point` is not on disk yet. `doing` is shown to the user."""

    def __init__(self, entry_point: Callable[..., Any], doing: str) -> None:
        self._entry_point, self._doing = entry_point, doing
        event.register("numba:compile", self)

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is self._entry_point:
            logging.getLogger("decima8").info("%s", self._doing)

    def on_end(self, ended: Any) -> None:
        pass
