import json
import re

import pytest

from decima8 import CoreShape, InputError
from decima8.hdl import protocol
from decima8.hdl.datasheet import LINT_WAIVERS, datasheet
from decima8.hdl.export import export
from decima8.host import process, tools
from tests.support import ROOT, cli


@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 3, 4), (8, 8, 2), (128, 32, 16)], ids=str)
def test_three_tools_read_the_export(shape, tmp_path):
    out = tmp_path / "new folder"
    done = cli("export", "--width", shape[0], "--height", shape[1], "--engines", shape[2], "--out", out)
    assert done.stdout.splitlines()[:2] == [str(out / "decima8.v"), str(out / "decima8.md")]
    lint = ["verilator", "--lint-only", "--quiet", "--default-language", "1364-2005", *LINT_WAIVERS, "decima8.v"]
    assert process.run("Verilator", lint, cwd=out, env=tools.environment()) == ""
    icarus = ["iverilog", "-g2005", "-Wall", "-o", "out.vvp", "decima8.v"]
    assert process.run("Icarus", icarus, cwd=out, env=tools.environment()) == ""
    tools.yosys("read_verilog decima8.v\nhierarchy -check -top decima8\nproc\ncheck -assert\nwrite_json out.json", out)

    modules = json.loads((out / "out.json").read_text())["modules"]
    for module, ports in ((protocol.TOP_MODULE, protocol.PINS), (protocol.CORE_MODULE, protocol.CORE_PORTS)):
        found = {name: (port["direction"], len(port["bits"])) for name, port in modules[module]["ports"].items()}
        assert found == {port.name: (port.direction, port.width) for port in ports}
    text = (out / "decima8.v").read_text()
    assert not re.search(r"\binitial\b|^ *reg [^;]*=|'[bh]x", text, re.MULTILINE), "no initial or unknown values"
    assert "\\$" not in text, "every signal has a name to show in a waveform"


@pytest.mark.long
def test_the_full_core_maps_onto_the_resources_of_an_ecp5_85f(tmp_path):
    export(CoreShape(128, 32, 16), tmp_path)
    tools.yosys("read_verilog decima8.v\nsynth_ecp5 -top decima8\ntee -q -o cells.json stat -json", tmp_path)
    cells = json.loads((tmp_path / "cells.json").read_text())["design"]["num_cells_by_type"]
    assert 0 < cells["DP16KD"] <= 208
    assert cells["MULT18X18D"] <= 156
    assert cells["TRELLIS_FF"] < 84_000
    assert cells["LUT4"] + 2 * cells["CCU2C"] + 6 * cells["TRELLIS_DPR16X4"] < 84_000


def test_the_manual_holds_the_current_datasheet():
    assert (ROOT / "docs/datasheet.md").read_text() == datasheet(CoreShape(128, 32, 16))


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((129, 1, 1), "not 129x1"),
        ((1, 0, 1), "not 1x0"),
        ((8, 8, 3), "1, 2, 4, 8 engines, not 3"),
        ((8, 8, 16), "not 16"),
    ],
)
def test_bad_parameters_are_named(shape, message):
    with pytest.raises(InputError, match=message):
        CoreShape(*shape)
