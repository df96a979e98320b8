"""Every command, given each kind of bad file, and an output that it cannot write."""

import shutil
import signal
import sys

import pytest

from decima8.cli.main import commands, main
from tests.support import ROOT

EXAMPLES = ROOT / "examples"
GOOD = {
    "BAKE": EXAMPLES / "mesh/mesh-4x4.d8p",
    "TAPE": EXAMPLES / "watch/watch.vsb",
    "LABELS": EXAMPLES / "watch/watch.labels",
    "TEXT": EXAMPLES / "relay/rising.toml",
}
PLAY, CORE = "--bake BAKE --tape TAPE", "--width 8 --height 8"
#: A word in capitals is a file of `GOOD`, or else FILE is one that is only ever bad. OUT and DIR are outputs.
USES = [
    f"run {PLAY} --jsonl OUT",
    f"run {PLAY} --html OUT",
    f"run {PLAY} --trace OUT",
    f"run {PLAY} --store DIR",
    f"run {PLAY} --engine gate --liberty FILE",
    f"count {PLAY}",
    f"energy {PLAY} --out OUT",
    f"energy {PLAY} --html OUT",
    f"energy {PLAY} --costs FILE",
    "energy --store FILE",
    f"calibrate {CORE} --out OUT",
    f"calibrate {CORE} --liberty FILE --out out",
    "validate BAKE",
    "bake TEXT --out OUT",
    "inspect BAKE --out OUT",
    "lint BAKE",
    "import BAKE --out OUT",
    "train --tape TAPE --labels LABELS --frames-per-sample 8 --width 32 --height 8 --out OUT",
    *(f"artifact {verb} --store FILE" for verb in ("list", "verify", "show", "saif --out out")),
    f"check {PLAY}",
    f"check {PLAY} --verilog FILE",
    "replay FILE",
    "regress --out DIR",
    "regress --verilog FILE",
    "coverage --out DIR",
    "coverage --verilog FILE",
    "mutate --out DIR",
    "formal --out DIR",
    "equiv --liberty FILE",
    "node --bake BAKE",
    f"serve {PLAY}",
    "serve --costs FILE",
    f"sweep {PLAY} --out DIR",
    f"sweep {PLAY} --liberty FILE",
    f"export {CORE} --out DIR",
    "fpga --board icebreaker --out DIR",
    "examples --out DIR",
]
TAKE_NO_FILE = {"board-sim", "setup"}


def spoilt(kinds):
    """Each use, with each of these words in turn; the first use of a command stands for its others."""
    seen = {}
    for use in USES:
        words = use.split()
        for at, word in enumerate(words):
            if word in kinds:
                seen.setdefault(" ".join(words[: 1 + (words[0] == "artifact")] + words[at - 1 : at + 1]), (use, word))
    return [pytest.param(*case, id=name) for name, case in seen.items()]


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    """Run a use in this process, with one word replaced. It must fail, in few words, and leave no file."""

    def run(use, word, path):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(signal, "signal", lambda *_: signal.SIG_DFL)
        before, files = {*tmp_path.rglob("*")}, GOOD | {word: path}
        monkeypatch.setattr(sys, "argv", ["decima8", *(str(files.get(each, each)) for each in use.split())])
        assert main() == 1
        assert [each for each in tmp_path.rglob("*") if each not in before and each.is_file()] == []
        message = capsys.readouterr().err
        assert message.startswith("decima8: ")
        assert len(message.splitlines()) == 1
        return message

    return run


def test_every_command_has_a_use():
    assert {use.split()[0] for use in USES} | TAKE_NO_FILE == set(commands.commands)


@pytest.mark.parametrize("fault", ["missing", "empty", "wrong", "huge"])
@pytest.mark.parametrize(("use", "word"), spoilt([*GOOD, "FILE"]))
def test_a_bad_input_is_named(refusal, tmp_path, use, word, fault):
    path = tmp_path / fault
    if fault == "wrong":
        shutil.copy(GOOD["TAPE" if word == "BAKE" else "BAKE"], path)
    elif fault != "missing":
        with path.open("wb") as file:
            file.truncate((fault == "huge") * (1 << 35))  # It takes no room.
    assert str(path) in refusal(use, word, path)


@pytest.mark.parametrize(("use", "word"), spoilt(["OUT", "DIR"]))
def test_an_output_that_cannot_be_written_is_named(refusal, tmp_path, use, word):
    (tmp_path / "file").touch()  # Even root cannot write beneath it.
    assert f"{tmp_path}/file" in refusal(use, word, tmp_path / "file/out")
