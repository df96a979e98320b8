import json
import os
import signal
import subprocess
import sys
import termios
import time

import psutil
import pytest

import decima8
from tests.support import CONFORMANCE, DECIMA8, DIGITS, WORKLOADS, case_arguments, cli, still_running

RING = case_arguments("ring-3x2")
LONG = ["--bake", WORKLOADS / "mesh-256.d8p", "--tape", WORKLOADS / "random.vsb"]


def lines(*arguments):
    done = cli("run", *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_every_field_is_what_the_api_gives():
    *frames, last = lines(*case_arguments("mesh-8x8"), "--reset", "0x0a", "--reset-every-frames", 7, "--limit", 50)
    golden = decima8.Golden(decima8.load_bake(CONFORMANCE / "mesh-8x8.d8p"))
    trace = golden.run(decima8.load_tape(CONFORMANCE / "mesh-8x8.vsb")[:50], reset_mask=10, reset_every=7)
    plain = ["ingress", "readout", "flags32", "bus_clip", "collide_mask16", "auto_reset_mask16", "winner_domain_mask16"]
    assert frames == [
        {"frame": number, "status": 0}
        | {name: getattr(result, name) for name in plain}
        | {name: [each._asdict() for each in getattr(result, name)] for name in ("fired_patterns", "winners")}
        for number, result in enumerate(trace)
    ]
    assert last["summary"] == {
        "frames": 50,
        "ok": 50,
        "errors": 0,
        "active_tiles": 64,
        "fired_patterns": sum(len(frame["fired_patterns"]) for frame in frames),
        "reset_every_frames": 7,
        "periodic_resets": 7,
        "tape_format": "raw8",
    }


def test_events_only_keeps_the_frames_with_a_winner():
    *frames, summary = lines(*RING, "--digest")
    events = [frame for frame in frames if frame["winners"]]
    assert 0 < len(events) < len(frames)
    assert lines(*RING, "--digest", "--events-only") == [*events, summary]


def test_count():
    report = json.loads(cli("count", *RING, "--dense", "--per-tile").stdout)
    swarm = decima8.Emulator(decima8.load_bake(RING[1]), count=True)
    swarm.run(decima8.load_tape(RING[3]))
    assert report.pop("per_tile")["sop"] == swarm.counts().per_tile["sop"].tolist()
    assert report == swarm.counts().totals() | {"parity": True, "mac": 24 * 6 * 64}


def test_a_long_run_shows_progress_on_a_terminal(tmp_path):
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    arguments = [*LONG, "--bake", WORKLOADS / "dense-4096.d8p", "--engine", "golden", "--jsonl", tmp_path / "out"]
    with subprocess.Popen([DECIMA8, "run", *arguments], stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b" frames/s" not in shown:
            shown += os.read(screen, 1000)
        process.terminate()
    os.close(screen)
    assert b"/20.0k" in shown


def test_jsonl_goes_to_a_file(tmp_path):
    assert lines(*RING, "--jsonl", tmp_path / "out.jsonl") == []
    assert (tmp_path / "out.jsonl").read_text() == cli("run", *RING).stdout


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["run", *RING, "--bake", "nowhere.d8p"], 1, "nowhere.d8p: No such file"),
        (["run", *RING, "--bake", CONFORMANCE / "bad/crc.d8p"], 1, "crc.d8p: BakeCRCFail"),
        (["run", *RING, "--bake", "."], 1, "Is a directory"),
        (["run", *RING, "--tape", RING[1]], 1, "a bake, not a tape"),
        (["run", *RING, "--jsonl", "nowhere/out.jsonl"], 1, "nowhere/out.jsonl: No such file"),
        (["run", *RING, "--jsonl", "/dev/full"], 1, "No space left"),
        (["run", *RING, "--reset", "0x10000"], 2, "--reset"),
        (["run", *RING, "--limit", "-1"], 2, "--limit"),
        (["run", *RING, "--width", 8], 2, "--engine rtl"),
        (["run", *RING, "--engine", "rtl", "--width", 2], 1, "TopologyMismatch: a 3x2 grid does not fit"),
        (["check", *RING, "--verilog", "nowhere.v"], 1, "nowhere.v: No such file"),
        (["check", *RING, "--top", "a; b"], 1, "not the name of a Verilog module"),
        (["export", "--width", 200, "--height", 1, "--out", "x"], 1, "not 200x1"),
        (["export", "--width", 8, "--height", 8, "--out", RING[1]], 1, "File exists"),
        (["validate", "/dev/zero"], 1, "BakeBadMagic"),
        (["frobnicate"], 2, "No such command"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(arguments, code, words, tmp_path):
    done = cli(*arguments, cwd=tmp_path)
    assert done.returncode == code
    assert words in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_an_input_is_never_overwritten(tmp_path):
    decima8.save_tape([[1] * 8], tmp_path / "t.vsb")
    done = cli("run", *RING, "--tape", tmp_path / "t.vsb", "--jsonl", "t.vsb", cwd=tmp_path)
    assert (done.returncode, (tmp_path / "t.vsb").read_bytes()) == (1, bytes([1] * 8))


@pytest.mark.parametrize("engine", ["emulator", "rtl"])
def test_validate(engine):
    assert cli("validate", RING[1], "--engine", engine).stdout.startswith("OK: 3x2")
    done = cli("validate", CONFORMANCE / "bad/magnitude.d8p", "--engine", engine)
    assert (done.returncode, done.stdout) == (1, "BakeReservedNonZero\n")
    assert "has magnitude" in done.stderr


def test_a_closed_pipe_ends_the_run_quietly():
    with subprocess.Popen([DECIMA8, "run", *LONG], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b'{"frame":0,')
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_the_old_output_and_no_simulator(number, tmp_path):
    out = tmp_path / "out.jsonl"
    out.write_text("old")
    arguments = [*LONG, "--bake", DIGITS / "digits-256.d8p", "--engine", "rtl", "--jsonl", out]
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    settings = {"stderr": subprocess.PIPE, "env": os.environ | {"TMPDIR": str(scratch)}}
    with subprocess.Popen([DECIMA8, "run", *arguments], **settings) as process:
        while not list(scratch.glob("*/replies.bin")):
            assert process.poll() is None
            time.sleep(0.02)
        family = psutil.Process(process.pid).children(recursive=True)
        assert "batch_shell" in [each.name() for each in family]
        process.send_signal(number)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 128 + number
    assert (out.read_text(), sorted(tmp_path.rglob("*"))) == ("old", [out, scratch])
    assert still_running(family) == []


def test_a_progress_bar_starts_no_process():
    program = "import psutil; from decima8.host.progress import progress; print(*progress('ab', unit='letters'))"
    program += "; print(psutil.Process().children())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "a b\n[]\n"
