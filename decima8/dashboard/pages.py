"""The one page, either live or as a report that carries its own data."""

import base64
import gzip
import hashlib
import json
from collections.abc import Sequence
from importlib import resources

import numpy as np

from decima8.contract.bake import Bake
from decima8.contract.resets import ResetPolicy
from decima8.contract.results import Trace
from decima8.costs.report import EnergyReport
from decima8.dashboard import views
from decima8.dashboard.views import View
from decima8.host.pages import render
from decima8.testbench.scoreboard import Mismatch

_SCRIPTS = ("common", "grid", "timeline", "tables", "energy", "source", "main")
#: A report holds a run's first frames: no more than this, and no more tiles in all than the second figure.
_MOST_FRAMES, _MOST_TILES = 8192, 1 << 22


def page(title: str, notes: Sequence[str] = (), data: View | None = None) -> str:
    """With no `data`, the page asks the server that it came from."""
    files = resources.files(__package__) / "page"
    script = "".join((files / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    return render(
        str(__package__),
        "page/page.html",
        title=views.readable(title),
        notes=[*map(views.readable, notes)],
        style=(files / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=data and base64.b64encode(gzip.compress(json.dumps(data).encode(), 3, mtime=0)).decode(),
    )


class RunReport:
    """`add` a run's traces in order. Those within the first `frames` must have their states."""

    def __init__(self, bake: Bake, names: tuple[str, str], resets: ResetPolicy, engine: str) -> None:
        self.frames = min(_MOST_FRAMES, _MOST_TILES // bake.tile_count)
        self._bake, self._names, self._resets, self._engine = bake, names, resets, engine
        self._kept: list[View] = []
        self._strips = [np.zeros((0, 10), np.uint8)]

    def add(self, trace: Trace) -> None:
        count = min(len(trace), self.frames - len(self._kept))
        if count and trace.states is not None:
            self._strips.append(views.strip(trace)[:count])
            for at in range(count):
                self._kept.append(views.frame(len(self._kept), {self._engine: (trace[at], trace.states[at])}))

    def html(self, played: int, energy: EnergyReport | None = None) -> str:
        shown = f"; the first {len(self._kept):,} are shown" * (len(self._kept) < played)
        notes = [f"Energy: {energy.headline()}."] if energy else []
        scene = views.scene(self._bake, self._names, np.concatenate(self._strips), self._resets)
        data = {"scene": scene, "frames": self._kept, "energy": energy and energy.to_dict()}
        return page(" on ".join(self._names[::-1]), [*notes, f"{played:,} frames on {self._engine}{shown}."], data)


def mismatch_report(mismatch: Mismatch, bake: Bake, names: tuple[str, str], resets: ResetPolicy, text: str) -> str:
    """Both sides of the first frame that differs, as far as they are known."""
    number, tile = mismatch.difference[:2] if mismatch.difference else (0, None)
    scene = views.scene(bake, names, np.zeros((0, 10), np.uint8), resets, number)
    frames = [views.frame(number, mismatch.sides)] if mismatch.sides else []
    title, *notes = text.splitlines()
    return page(title, notes, {"scene": scene, "frames": frames, "tile": tile and tile[0]})
