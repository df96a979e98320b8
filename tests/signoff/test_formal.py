"""The quick proofs. `make formal` runs them all."""

from contextlib import ExitStack
from dataclasses import replace

import pytest

import decima8
from decima8.testbench.formal.equivalence import NotEquivalent, prove_equivalent
from decima8.testbench.formal.harness import Bug
from decima8.testbench.formal.prover import PROOFS, prepare
from decima8.testbench.gate.mapping import map_onto
from tests.support import cli


@pytest.mark.full
def test_proofs_hold_are_not_vacuous_and_notice_their_bugs(tmp_path):
    names = ["delta", "accumulator", "bus", "vsb"]
    done = cli("formal", *names, "--out", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [line.split()[:2] for line in done.stdout.splitlines()[::2]] == [["pass", name] for name in names]
    for name in names:
        assert list((tmp_path / name / "cover").rglob("trace*.vcd"))


@pytest.mark.full
def test_a_harmless_change_does_not_count_as_a_caught_bug(tmp_path):
    proof = PROOFS["bus"]
    harmless = replace(proof, bug=Bug("a wire is spare", "endmodule", "wire spare; endmodule"))
    with ExitStack() as running:
        assert not prepare(harmless, "bug", tmp_path)(running).passed


def test_an_unknown_proof_is_wrong_usage():
    done = cli("formal", "buss")
    assert done.returncode == 2
    assert "there is no proof 'buss'; there are rows" in done.stderr


@pytest.mark.full
def test_the_netlist_equals_the_verilog():
    done = cli("equiv", "--width", 2, "--height", 1)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout.split(" flip-flops")[0].split()[-1]) > 4000


@pytest.mark.long
def test_a_netlist_with_one_gate_changed_does_not():
    mapping = map_onto(decima8.CoreShape(2, 1, 1), None, macros=False)
    with pytest.raises(NotEquivalent, match="the netlist and the Verilog differ in "):
        prove_equivalent(mapping, mapping.read("netlist.v").replace(b" XOR2X1 ", b" XNOR2X1 ", 1))
