"""Ctrl-C, as a terminal sends it, in the middle of every command."""

import os
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from decima8.cli.main import commands
from tests.support import DECIMA8, DIGITS, ROOT, WORKLOADS, still_running

pytestmark = pytest.mark.full
PLAY = f"--bake {DIGITS}/digits-256.d8p --tape {WORKLOADS}/random.vsb"
#: No other test has this core, so none of its builds is in the cache.
CORE = "--width 61 --height 7"
SAMPLES = f"--tape {DIGITS}/digits.vsb --labels {DIGITS}/digits.labels --frames-per-sample 8"
#: `pipe` is a file that never ends.
WAITING = [
    "bake pipe --out out",
    "inspect pipe --out out",
    "import pipe --out out",
    "lint pipe",
    "validate pipe",
    "replay pipe",
    "examples --out logs",
    "count --bake pipe --tape pipe",
    f"energy {PLAY} --costs pipe --out out --html page",
]
#: These are interrupted once they have a file or a socket open.
WORKING = [
    f"run {PLAY} --engine golden --jsonl out --html page --trace trace",
    f"train {SAMPLES} --width 128 --height 32 --out out",
    "serve --port 0",
    f"node --bake {ROOT}/examples/relay/rising.d8p --listen 0 --send 9",
]
#: And these once they have started another program.
WITH_TOOLS = [
    f"check {PLAY}",
    f"export {CORE} --out folder",
    f"calibrate {CORE} --out out",
    f"board-sim {CORE}",
    "equiv --width 7 --height 7",
    "formal corridor --out logs",
    "fpga --board icebreaker --width 7 --height 7 --out logs",
    f"coverage {CORE} --workers 1",
    "mutate --count 3 --seed 77 --workers 1",
    f"sweep {PLAY} --width 61 --height 9 --workers 1",
    "setup",
]
#: `artifact` refuses a file that could hold it up, and test_regression.py interrupts `regress`.
ELSEWHERE = {"artifact", "regress"}


def test_every_command_is_interrupted():
    assert {use.split()[0] for use in WAITING + WORKING + WITH_TOOLS} | ELSEWHERE == set(commands.commands)


def is_busy(use, process, folder):
    if use in WITH_TOOLS:
        return [each for each in process.children(recursive=True) if "multiprocessing" not in str(each.cmdline())]
    if use in WORKING:
        return process.net_connections() or [*folder.glob(".out.*")]
    return os.open(folder / "pipe", os.O_WRONLY | os.O_NONBLOCK)  # It fails until the command reads.


@pytest.mark.parametrize("use", WAITING + WORKING + WITH_TOOLS, ids=lambda use: use.split()[0])
def test_ctrl_c(use, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "logs/relay").mkdir(parents=True)
    (tmp_path / "logs/relay/rising.toml").symlink_to(tmp_path / "pipe")  # `examples` compares it with its own.
    (scratch := tmp_path / "scratch").mkdir()
    environment = (
        os.environ
        | {"TMPDIR": str(scratch)}
        | ({"DECIMA8_CACHE": "logs"} if use.startswith(("setup", "export")) else {})
    )
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen([DECIMA8, *use.split()], cwd=tmp_path, env=environment, process_group=0, **streams) as process:
        busy = None
        while not busy:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
            with suppress(OSError, psutil.Error):
                busy = is_busy(use, process, tmp_path)
        time.sleep(0.1)
        family = process.children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        try:
            errors = process.communicate(timeout=30)[1]
        finally:
            if process.poll() is None:
                process.kill()
    if use in WAITING:
        os.close(busy)
    assert (process.returncode, errors.splitlines()[-1]) == (130, "decima8: interrupted")
    assert "Traceback" not in errors
    assert still_running(family, 10) == []
    assert [each for each in tmp_path.rglob("*") if each.is_file() and "logs" not in each.parts] == []
