"""The workloads, and how they are timed and shown."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from tabulate import tabulate

_HERE = Path(__file__).parent
EXAMPLES = _HERE.parent / "examples"
DECIMA8 = Path(sys.executable).with_name("decima8")
_DIGITS = EXAMPLES / "digits"


class Workload(NamedTuple):
    bake: Path
    tape: Path
    reset_every: int = 0


WORKLOADS = {
    **{
        name: Workload(_HERE / f"workloads/{name}.d8p", _HERE / "workloads/random.vsb")
        for name in ("dense-4096", "mesh-4096", "chains-4096", "forest-4096", "snake-4096", "mesh-256")
    },
    "digits-4096": Workload(_DIGITS / "digits-4096.d8p", _DIGITS / "digits.vsb", 8),
}


def seconds(action: Callable[..., object], *arguments: object, **settings: object) -> float:
    start = time.perf_counter()
    action(*arguments, **settings)
    return time.perf_counter() - start


def show(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]], digits: str = ".1f") -> None:
    print(f"\n{title}\n\n{tabulate(list(rows), headers, tablefmt='github', floatfmt=digits)}", flush=True)
