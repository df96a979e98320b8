"""The one way to run an external program: with its output in a log, and never left behind."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from decima8.host.errors import ToolError

Arguments = Sequence[str | os.PathLike[str]]
_TAIL_LINES = 30


class Process:
    """A running program. Leaving its `with` block kills it, and all that it started."""

    def __init__(
        self,
        name: str,
        arguments: Arguments,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        stdin: int = subprocess.DEVNULL,
    ) -> None:
        self._name = name
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._child = subprocess.Popen(
                arguments, cwd=cwd, env=env, stdin=stdin, stdout=self._log, stderr=self._log, process_group=0
            )
        except OSError as error:
            self._log.close()
            raise ToolError(f"cannot start {name}: {error.strerror}") from None

    def output(self) -> str:
        """All that the program has printed so far."""
        descriptor = self._log.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def failure(self) -> ToolError:
        return ToolError("\n".join([f"{self._name} failed:", *self.output().splitlines()[-_TAIL_LINES:]]))

    def wait(self, seconds: float | None = None) -> str:
        """Wait for the program to succeed, and return its output. After `seconds`, raise `TimeoutExpired`."""
        if self._child.wait(seconds):
            raise self.failure()
        return self.output()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()
        self._log.close()


def run(name: str, arguments: Arguments, *, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    """Run a program to its end, and return its output. Failure raises `ToolError`."""
    with Process(name, arguments, cwd=cwd, env=env) as process:
        return process.wait()
