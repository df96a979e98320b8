import json

import pytest

import decima8
from decima8.testbench.bench import Bench, Verilog
from decima8.testbench.signoff import mutation, twins
from decima8.testbench.signoff.jobs import Job
from decima8.testbench.signoff.mutants import all_mutants, sample, switchable
from decima8.testbench.signoff.twins import unchanged_module
from tests.support import cli

#: Every command with arguments loads this count.
HARMLESS = "if (rst) missing <= 3'h0;", "3'h1"
DROPS_A_DRIVER = "decima8_core_array_drivers_scanner", "left_1_0[1] | left_1_1[1]"


def test_mutants_reach_every_module_with_logic_and_each_explanation_is_of_one():
    verilog = Bench(mutation.CORE).verilog().decode()
    mutants = all_mutants(verilog)
    assert len(mutants) > 2000
    assert all(each.new != each.old for each in mutants)
    assert set(mutation.explanations()) <= {(each.module, each.text, each.new) for each in mutants}
    assert sample(verilog, 9, 1) == sample(verilog, 9, 1) != sample(verilog, 9, 2)


@pytest.mark.full
def test_only_a_change_that_changes_nothing_is_proven_equivalent():
    verilog = Bench(mutation.CORE).verilog().decode()
    by_text = {(each.text, each.new): each for each in all_mutants(verilog) if each.module.endswith("_decoder")}
    assert unchanged_module(verilog, by_text[HARMLESS]) == "decima8_core_decoder"
    # The tag may be used before it is set.
    assert unchanged_module(verilog, by_text["if (rst) events__tag <= 32'd0;", "!(rst)"]) is None


@pytest.mark.full
def test_a_proof_that_runs_out_of_time_proves_nothing(monkeypatch):
    monkeypatch.setattr(twins, "_PATIENCE_SECONDS", 0)
    verilog = Bench(mutation.CORE).verilog().decode()
    (harmless,) = (each for each in all_mutants(verilog) if (each.text, each.new) == HARMLESS)
    assert unchanged_module(verilog, harmless) is None


@pytest.mark.full
def test_a_short_session_passes_the_core_and_catches_mutants():
    verilog = Bench(mutation.CORE).verilog().decode()
    mutants = [each for each in sample(verilog, 250, 1) if "_sweep_" in each.module][:5]
    # This one drops a driver, which a bus that clips would hide.
    mutants += [each for each in all_mutants(verilog) if (each.module, each.old) == DROPS_A_DRIVER]
    design = Verilog("six mutants", switchable(verilog, mutants).encode())

    def play(*switch):
        with decima8.Rtl(core=Bench(design, plus_args=switch)) as core:
            return Job(Bench(design), "sessions", 0, 15, 30).play(decima8.Lockstep(core))

    assert (len(mutants), play().bakes) == (6, 15)
    for mutant in mutants:
        with pytest.raises(decima8.Mismatch):
            play(f"+mutant={mutant.line}")


@pytest.mark.long
def test_a_few_mutants_are_caught(tmp_path):
    done = cli("mutate", "--count", 6, "--workers", 1, "--out", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [bool(each["caught"]) for each in json.loads((tmp_path / "mutants.json").read_text())] == [True] * 6
