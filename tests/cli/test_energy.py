import json

import pytest

import decima8
from decima8.costs.accounting import estimate_energy
from decima8.costs.table import targets
from tests.support import DIGITS, cli

BAKE, TAPE = DIGITS / "digits-256.d8p", DIGITS / "digits.vsb"
PLAY = ("--bake", BAKE, "--tape", TAPE)
MINE = '{"version": 1, "name": "mine", "source": "made up", "sop_pj": 2, "step_ns": 10}'


def test_the_command_agrees_with_python():
    done = cli("energy", *PLAY, "--reset-every-frames", 7)
    expected = estimate_energy(decima8.load_bake(BAKE), decima8.load_tape(TAPE), "reference", reset_every=7)
    assert json.loads(done.stdout) == expected.to_dict()


def test_a_target_without_figures_is_no_failure():
    done = cli("energy", *PLAY, "--target", "xylo")
    assert (done.returncode, json.loads(done.stdout)["basis"]) == (0, "unavailable")


def test_a_table_of_one_s_own_and_an_output_file(tmp_path):
    (tmp_path / "mine.json").write_text(MINE)
    done = cli("energy", *PLAY, "--limit", 8, "--costs", "mine.json", "--out", "report.json", cwd=tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())
    assert (done.stdout, report["target"], report["latency"]["total_ns"]) == ("", "mine", 80)
    assert report["energy"]["total_pj"] == 2 * report["ops"]["sop"] > 0


def test_the_list_of_targets():
    assert [line.split()[0] for line in cli("energy", "--list-targets").stdout.splitlines()[2:]] == targets()


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ((), 2, "missing --bake and --tape"),
        ((*PLAY, "--target", "odin", "--costs", "mine.json"), 2, "not both"),
        ((*PLAY, "--target", "loihi"), 1, "the known ones are ecp5, "),
        ((*PLAY, "--costs", "absent.json"), 1, "absent.json: No such file"),
        ((*PLAY, "--costs", "mine.json"), 1, "mine.json is an input"),
        (("--bake", TAPE, "--tape", TAPE), 1, "digits.vsb: Bake"),
    ],
)
def test_a_refusal_leaves_the_output_alone(arguments, code, message, tmp_path):
    (tmp_path / "mine.json").write_text(MINE)
    done = cli("energy", *arguments, "--out", "mine.json", cwd=tmp_path)
    assert done.returncode == code
    assert message in done.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == [MINE]
