"""Progress bars, which show on a terminal alone."""

import threading
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

_LOCK = threading.RLock()


def progress[T](items: Iterable[T], *, unit: str, hidden: bool = False, **settings: Any) -> tqdm[T]:
    # tqdm's own lock is shared between processes, and Python starts one more interpreter to look after it.
    tqdm.set_lock(_LOCK)
    return tqdm(items, unit=f" {unit}", disable=hidden or None, **settings)
