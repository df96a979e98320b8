"""`run --store`, `--cycle-limit` and `--trace`, and the `artifact` commands."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import decima8
from decima8.artifacts.runs import load_run
from decima8.artifacts.store import Store
from decima8.cli.options import Playback
from decima8.cli.playback import play
from tests.artifacts import small_run
from tests.support import ROOT, case_arguments, cli

RING = [*case_arguments("ring-3x2"), "--engine", "golden"]
RELEASED = ROOT / "tests/data/store-1.0"


def succeed(*arguments):
    done = cli(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run(*arguments):
    *frames, last = map(json.loads, succeed("run", *arguments).splitlines())
    return frames, last["summary"]


@pytest.fixture(scope="module")
def plain():
    return run(*RING)


def test_capture_changes_no_result_and_no_identity(tmp_path, plain):
    frames, summary = run(*RING, "--store", tmp_path / "a")
    assert run(*RING, "--store", tmp_path / "b", "--trace", tmp_path / "t", "--trace-level", "semantic")[1] == summary
    assert Store(tmp_path / "a").identities() == Store(tmp_path / "b").identities()
    stored = load_run(Store(tmp_path / "a"))
    assert (frames, summary) == (
        plain[0],
        plain[1] | {"terminal": "Retired", "cycles": 24, "execution": stored.identity},
    )
    for name, values in {"ingress": stored.chords, "readout": stored.readout, "flags32": stored.flags32}.items():
        assert values.tolist() == [frame[name] for frame in frames]


def test_a_cycle_limit_stops_the_run(tmp_path, plain):
    frames, summary = run(*RING, "--engine", "emulator", "--cycle-limit", 5, "--store", tmp_path)
    assert frames == plain[0][:5]
    assert (summary["frames"], summary["terminal"], summary["cycles"]) == (5, "StoppedByLimit", 5)
    stored = load_run(Store(tmp_path))
    assert (stored.stopped, stored.flashes, len(stored.chords)) == (True, 5, 24)
    assert (stored.execution.progress.retirement, stored.execution.stream_outputs[0].closed) == (None, False)
    assert run(*RING, "--cycle-limit", 24) == (plain[0], plain[1] | {"terminal": "Retired", "cycles": 24})


class Clocked(decima8.Golden):
    flashes = 0

    def play(self, batch):
        self.flashes += len(batch)
        return replace(super().play(batch), cycles=np.full(len(batch), 10))


@pytest.mark.parametrize(("limit", "flashes"), [(1, 1), (30, 3), (31, 4), (1000, 24)])
def test_nothing_runs_past_the_stop_on_a_clock(limit, flashes):
    fabric = Clocked(decima8.load_bake(RING[1]))
    with decima8.Tape(RING[3]) as tape:
        traces = play(fabric, tape, Playback(RING[1], RING[3], "auto", 0, 0, False, 0), cycle_limit=limit)
        assert sum(map(len, traces)) == fabric.flashes == flashes


def test_the_rtl_is_timed_by_its_clock(tmp_path, plain):
    rtl = [*RING, "--engine", "rtl", "--store", tmp_path]
    _, whole = run(*rtl, "--digest", "--trace", tmp_path / "trace")
    ends = [json.loads(line)["cycle"] for line in (tmp_path / "trace").read_text().splitlines()[1:]]
    assert (len(ends), ends[-1]) == (24, whole["cycles"])
    frames, summary = run(*rtl, "--cycle-limit", ends[2] + 1)
    assert (frames, summary["terminal"], summary["cycles"]) == (plain[0][:4], "StoppedByLimit", ends[3])
    assert load_run(Store(tmp_path), summary["execution"]).request.pacing == "core_clock"


def test_the_lines_of_a_trace(tmp_path):
    decima8.save_bake(small_run.BAKE, tmp_path / "bake")
    decima8.save_tape(small_run.CHORDS[:1], tmp_path / "tape")
    inputs = ["--bake", tmp_path / "bake", "--tape", tmp_path / "tape", "--engine", "golden"]
    text = succeed("run", *inputs, "--jsonl", tmp_path / "out", "--trace", "-", "--trace-level", "semantic")
    firings = [{"actor": 4, "firing": 0}, {"actor": 6, "firing": 0}]
    events = [{"event": name, **it} for name in ("ActorCommitted", "ActorRetired", "TokenPublished") for it in firings]
    events[4]["value"], events[5]["value"] = "0x1234", "0x00000001f0000021"
    chord = {"event": "TokenPublished", "stream_input": 0, "sequence": 0, "value": "0xf0000021"}
    assert list(map(json.loads, text.splitlines())) == [
        {"trace": {"level": "semantic", "first_actor": 4, "readout_actor": 6}},
        {"cycle": 0, "delta": 1, "events": [chord]},
        {"cycle": 1, "delta": 0, "events": events},
    ]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["--trace", "t", "--trace-level", "microarchitecture", "--store", "s"], 1, "no engine gives a microarch"),
        (["--trace", "t", "--store", RING[1]], 1, "is not a store"),
        (["--trace", RING[3]], 1, "is an input"),
        (["--trace", "t", "--jsonl", "./t"], 2, "different places"),
        (["--trace-level", "firing"], 2, "needs --trace"),
    ],
)
def test_a_refused_run_leaves_nothing(tmp_path, arguments, code, words):
    done = cli("run", *RING, *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (code, "", [])
    assert words in done.stderr


def test_list_show_and_verify(tmp_path):
    store = shutil.copytree(RELEASED, tmp_path / "store")
    listed = json.loads(succeed("artifact", "list", "--store", store))
    found = {each["schema"]: each for each in listed["artifacts"]}
    assert (len(found), len(listed["blobs"]), found["loom.simulation_execution"]["version"]) == (6, 2, "3.1")
    shown = json.loads(succeed("artifact", "show", "--store", store))
    assert shown.pop("content")["terminal"] == {"type": "Retired"}
    assert shown == found["loom.simulation_execution"]
    assert json.loads(succeed("artifact", "verify", "--store", store, shown["identity"][:6]))["ok"]

    damaged = store / found["loom.simulation_runtime_input"]["identity"]
    damaged.write_bytes(damaged.read_bytes()[:-1] + b"\1")
    done = cli("artifact", "verify", "--store", store)
    assert (done.returncode, len(json.loads(done.stdout)["faults"])) == (1, 3)  # The request and execution need it.
    assert f"{damaged}: it is corrupt" in done.stderr


def test_saif(tmp_path):
    succeed("artifact", "saif", "--store", RELEASED, "--out", tmp_path / "out", "--clock-mhz", 100)
    text = (tmp_path / "out").read_text()
    assert "(TIMESCALE 1 ps)\n(DURATION 90000)" in text
    assert r"(net\$1 (T0 0) (T1 55000) (TX 20000) (TZ 15000)" in text


def test_saif_refusals(tmp_path):
    identity = small_run.record(Store(tmp_path), signals=None).identity
    for arguments, words in [
        (["--out", tmp_path / "out"], "has no signal activity"),
        (["--out", tmp_path / identity], "is part of the store"),
        (["--out", tmp_path / "out", "--clock-mhz", "nan"], "--clock-mhz"),
    ]:
        done = cli("artifact", "saif", "--store", tmp_path, *arguments)
        assert done.returncode
        assert words in done.stderr
    assert not (tmp_path / "out").exists()
