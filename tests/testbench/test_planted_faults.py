"""The checks must fail when the RTL is wrong."""

import shlex

import numpy as np
import pytest

import decima8
from decima8.testbench.bench import Bench
from tests.support import WRONG_COMPARISON, case_arguments, cli, planted


def test_a_users_copy_of_the_core_passes(tmp_path):
    done = cli("check", *case_arguments("mesh-5x3"), "--verilog", planted(tmp_path), cwd=tmp_path)
    assert (done.returncode, done.stdout[:27]) == (0, "OK: 200 frames, no mismatch")
    assert not (tmp_path / "build").exists()


def test_a_wrong_comparison_is_named_repeated_and_recorded(tmp_path):
    verilog = planted(tmp_path, *WRONG_COMPARISON)
    # Odd columns share that datapath. Tile 5 counts up by one, and the top of its corridor is reached on frame 3.
    weights = [[1] + [0] * 7] + [[0] * 8] * 7
    bake = decima8.Bake.build(4, 2, lo=3, hi=[9] * 5 + [4, 9, 9], routing=decima8.Route.BUS_R, weights=weights)
    decima8.save_bake(bake, tmp_path / "b.d8p")
    decima8.save_tape([[1] + [0] * 7] * 2 + [[0] * 8] + [[2] + [0] * 7] * 9, tmp_path / "t.vsb")

    done = cli("check", "--bake", "b.d8p", "--tape", "t.vsb", "--verilog", verilog, cwd=tmp_path)
    first, repeat, waveform, minimal, report = done.stdout.splitlines()
    assert done.returncode == 1
    assert first == "MISMATCH: frame 3, tile 5 (x=1, y=1), locked: golden has 1, RTL has 0"
    assert waveform.split() == ["waveform:", "build/mismatch.fst"]
    assert first in (tmp_path / report.split()[1]).read_text()
    assert (tmp_path / "build/mismatch.fst").stat().st_size > 2000

    bake, tape = (
        decima8.load_bake(tmp_path / "build/mismatch/bake.d8p"),
        decima8.load_tape(tmp_path / "build/mismatch/tape.vsb"),
    )
    assert (bake.tile_count, np.count_nonzero(bake.weights), np.count_nonzero(tape)) == (2, 1, len(tape))
    assert len(tape) <= 3
    replayed = cli(*shlex.split(minimal, comments=True)[2:], cwd=tmp_path)
    assert replayed.returncode == 1
    assert "tile 1 (x=1, y=0), locked: golden has 1, RTL has 0" in replayed.stdout
    mended = cli("replay", "build/mismatch/case.json", "--verilog", planted(tmp_path / "build"), cwd=tmp_path)
    assert (mended.returncode, mended.stdout) == (0, "OK: 3 events, no mismatch.\n")

    again = cli(*shlex.split(repeat)[2:], cwd=tmp_path)
    assert (again.returncode, again.stdout.splitlines()[0]) == (1, first)


@pytest.mark.long
def test_a_core_that_hangs_is_a_mismatch(tmp_path):
    verilog = planted(tmp_path, "decima8_core_sequencer", r"vsb__oe <= _\w+;", "vsb__oe <= 0;")
    done = cli("check", *case_arguments("ring-3x2"), "--verilog", verilog, cwd=tmp_path)
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "MISMATCH: frame 0, the core hangs")


@pytest.mark.full
def test_a_loader_that_ignores_the_crc_is_caught(tmp_path):
    verilog = planted(tmp_path, "decima8_core_loader_framer", "faults__crc <= 1'h1;", "faults__crc <= 0;")
    blob = bytearray(decima8.encode_bake(decima8.Bake.build(1, 1)))
    blob[-1] ^= 1
    with decima8.Rtl(core=Bench(verilog)) as core, pytest.raises(decima8.Mismatch, match=r"accepted .* BakeCRCFail"):
        decima8.Lockstep(core).bake(bytes(blob))


@pytest.mark.long
def test_contention_on_the_vsb_fails_the_pin_tests(tmp_path):
    verilog = planted(tmp_path, "decima8", r"\.oe\(core__vsb__oe\)", ".oe(vsb_phase[1])")
    done = cli("check", "--verilog", verilog, "--top", "decima8", "--waveform", tmp_path / "pins.fst")
    assert done.returncode == 1
    assert "drove the VSB outside WRITE" in done.stdout
    assert (tmp_path / "pins.fst").stat().st_size > 2000


def test_verilog_that_does_not_compile_gets_the_tools_words(tmp_path):
    (tmp_path / "bad.v").write_text("module decima8_core(;\nendmodule\n")
    done = cli("check", *case_arguments("ring-3x2"), "--verilog", tmp_path / "bad.v")
    assert done.returncode == 1
    assert f"{tmp_path}/bad.v:1:21: syntax error" in done.stderr
