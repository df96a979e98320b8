"""Paths and helpers that several test files share."""

import json
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

import decima8
from decima8.hdl.export import fabric_verilog

ROOT = Path(__file__).parent.parent
CONFORMANCE = ROOT / "tests/data/conformance"
DIGITS = ROOT / "examples/digits"
WORKLOADS = ROOT / "benchmarks/workloads"
CASES = json.loads((CONFORMANCE / "cases.json").read_text())
BAD_BLOBS = json.loads((CONFORMANCE / "bad/errors.json").read_text())
DECIMA8 = Path(sys.executable).with_name("decima8")
#: In odd columns, the top of a corridor is outside it.
WRONG_COMPARISON = "decima8_core_array_sweep_accumulator_1", r"(decayed\)) <= ", r"\1 < "


def cli(*arguments, **settings):
    """Run the installed command, as a user would."""
    done = subprocess.run([DECIMA8, *map(str, arguments)], capture_output=True, text=True, check=False, **settings)
    assert "Traceback" not in done.stderr
    return done


def case_arguments(name):
    return ["--bake", CONFORMANCE / f"{name}.d8p", "--tape", CONFORMANCE / f"{name}.vsb", *CASES[name]]


def bad_blob(name):
    return (CONFORMANCE / "bad" / f"{name.removesuffix('.d8p')}.d8p").read_bytes()


def assert_conforms(name, engine):
    """Run a conformance case through the command line. Return the number of frames."""
    done = cli("run", *case_arguments(name), "--engine", engine, "--digest")
    assert done.returncode == 0, done.stderr
    *frames, last = map(json.loads, done.stdout.splitlines())
    expected = [json.loads(line) for line in (CONFORMANCE / f"{name}.jsonl").read_text().splitlines()]
    assert len(frames) == len(expected) == last["summary"]["frames"]
    for found, wanted in zip(frames, expected, strict=True):
        assert {field: found[field] for field in wanted} == wanted
    return len(frames)


def planted(folder, module="decima8_core", old=r"\A", new=""):
    """Our 8x8 core, with one change in one module."""
    text = fabric_verilog(decima8.CoreShape.choose(8, 8)).read_text()
    source = re.search(rf"^module {module}\(.*?^endmodule", text, re.DOTALL | re.MULTILINE)[0]
    changed, count = re.subn(old, new, source)
    assert count == 1
    (folder / "my core.v").write_text(text.replace(source, changed))
    return folder / "my core.v"


def digits():
    """The images, (599, 8, 8), and their labels."""
    return decima8.load_tape(DIGITS / "digits.vsb").reshape(-1, 8, 8), np.loadtxt(DIGITS / "digits.labels", int)


def answers(trace):
    """The digit that the fabric names after each eighth frame."""
    return trace.winner_pattern[7::8, 0].astype(int) - 1


def still_running(processes, patience=0.05):
    """Those that have not ended in time. The default is enough for a kill to land, but not for a tool to finish.

    An orphan stays a zombie where nothing reaps it, as in some containers.
    """

    def runs(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + patience
    while (left := list(filter(runs, processes))) and time.monotonic() < deadline:
        time.sleep(0.02)
    return left
