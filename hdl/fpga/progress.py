"""Runs the tools of the flow, and tells the user from their logs how far they are."""

import logging
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from decima8.host.process import Process
from decima8.host.tools import Wasm

log = logging.getLogger("decima8")
#: Seconds between looks at a log, and the longest silence.
_POLL, _HEARTBEAT = 0.2, 30
#: The lines of a log that begin a stage.
_STAGES = {
    r"Executing MEMORY_LIBMAP": "mapping memories",
    r"Executing ABC9? pass": "mapping LUTs",
    r"^Info: Packing constants": "packing",
    r"^Info: Placed \d+ cells based on constraints": "placing",
    r"^Info: Running simulated annealing placer": "refining the placement",
    r"^Info: Routing \d+ arcs": "routing",
}
#: The lines that say how far a stage is.
_DETAILS = {
    r"at iteration #(\d+)": "iteration {}",
    r"(?m)^Info: +\d+ \|[ \d]+\|[ \d]+\| +(\d+)\|": "{} arcs left",
}


class Progress:
    """Lines such as `[2:05] nextpnr-ecp5: placing, iteration 12`."""

    def __init__(self) -> None:
        self._start = self._said = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def say(self, text: str) -> None:
        self._said = time.monotonic()
        log.info("[%d:%02d] %s", *divmod(self.seconds, 60), text)

    def run(
        self, tool: Wasm, arguments: Sequence[str], folder: Path, doing: str, watch: Callable[[str], None] | None = None
    ) -> None:
        """Run a tool in `folder`, and copy its output to a log beside that folder as it comes.

        `watch` sees all the output so far, and can stop the tool by raising.
        """
        environment, output, since, seen = tool.prepare(), "", 0, set()
        self.say(f"{tool.name}: {doing}")
        with (
            (folder.parent / f"{tool.name.lower()}.log").open("w") as file,
            tempfile.TemporaryDirectory() as scratch,  # A tool that is killed cannot remove its own.
            ThreadPoolExecutor(1) as pool,
            Process(tool.name, [*tool.command, *arguments], cwd=folder, env=environment | {"TMPDIR": scratch}) as child,
        ):
            ending, ended = pool.submit(child.wait), False
            while not ended:
                ended = bool(wait([ending], _POLL).done)
                known, output = len(output), child.output()
                print(output[known:], end="", file=file, flush=True)
                if watch and len(output) > known:
                    watch(output)
                fresh = output.rfind("\n", 0, known) + 1
                for pattern, stage in _STAGES.items():
                    if stage not in seen and (found := re.compile(pattern, re.MULTILINE).search(output, fresh)):
                        seen.add(stage)
                        doing, since = stage, found.end()
                        self.say(f"{tool.name}: {doing}")
                if time.monotonic() - self._said > _HEARTBEAT:
                    latest = (
                        text.format(n) for key, text in _DETAILS.items() for n in re.findall(key, output[since:])[-1:]
                    )
                    self.say(", ".join([f"{tool.name}: {doing}", *latest]))
            ending.result()
