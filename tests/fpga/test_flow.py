import json
import re
import signal
import subprocess
from dataclasses import replace
from importlib import metadata

import psutil
import pytest
from filelock import FileLock

from decima8 import CoreShape
from decima8.cli.fpga import fpga
from decima8.hdl.fpga import fit
from decima8.hdl.fpga.boards import BOARDS, ICEBREAKER, ULX3S
from decima8.hdl.fpga.flow import build
from decima8.hdl.fpga.tops import sources
from decima8.hdl.protocol import PINS
from decima8.host.errors import ToolError
from tests.support import DECIMA8, cli, still_running

SMALLEST = ("--width", 1, "--height", 1)
#: Each family's synchronisation word.
PREAMBLES = {"ulx3s-85f": "ffffbdb3", "icebreaker": "7eaa997e"}


def test_each_board_has_its_own_core():
    assert list(fpga.params[0].type.choices) == list(BOARDS)
    assert [ULX3S.shape(), ULX3S.shape(height=4), ULX3S.shape(8, 8)] == [
        CoreShape(128, 32, 16),
        CoreShape(128, 4, 16),
        CoreShape(8, 8, 2),
    ]
    assert [ICEBREAKER.shape(), ICEBREAKER.shape(16)] == [CoreShape(32, 8, 1, True), CoreShape(16, 8, 1, True)]
    for board in BOARDS.values():
        fit.check_shape(board, board.shape())
        assert board.pll(board.oscillator_mhz, board.clock_mhz).mhz == pytest.approx(board.clock_mhz, rel=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("icebreaker --width 128 --height 32", "iCE40UP5K: it needs at least 2,981,888 bits of RAM of 1,176,736"),
        ("icebreaker --engines 2", "a compact core has 1 engine, not 2"),
        ("ulx3s-85f --width 0", "not 0x32"),
        ("icebreaker --clock-mhz 500", "MHz, not 500"),
    ],
)
def test_refusals_come_before_any_work(arguments, message, tmp_path):
    done = cli("fpga", "--board", *arguments.split(), "--out", tmp_path / "out")
    assert done.returncode == 1
    assert message in done.stderr
    assert not (tmp_path / "out").exists()


def test_cells_count_against_their_resources():
    cells = {"LUT4": 10, "CCU2C": 3, "TRELLIS_DPR16X4": 2, "PFUMX": 9, "TRELLIS_FF": 7, "DP16KD": 208}
    used = {"luts": 28, "flip_flops": 7, "block_rams": 208, "multipliers": 0, "sprams": 0}
    assert fit.check_cells(ULX3S, ULX3S.core, cells) == used
    with pytest.raises(fit.TooLarge, match=r"5,281 flip-flops \(SB_DFF\*\) of 5,280, and 5 SPRAMs"):
        fit.check_cells(ICEBREAKER, ICEBREAKER.core, {"SB_DFF": 5000, "SB_DFFESR": 281, "SB_SPRAM256KA": 5})


def test_packing_can_show_that_logic_cells_are_short():
    log = "Info: Device utilisation:\nInfo: \t         ICESTORM_LC:    {}/   5280   100%\n"
    fit.check_packing(ICEBREAKER, ICEBREAKER.core, log.format(5280))
    with pytest.raises(fit.TooLarge, match=r"5,281 logic cells \(ICESTORM_LC\) of 5,280"):
        fit.check_packing(ICEBREAKER, ICEBREAKER.core, log.format(5281))


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    def missing(package):
        raise metadata.PackageNotFoundError(package)

    monkeypatch.setattr(metadata, "version", missing)
    with pytest.raises(
        ToolError, match=re.escape("ecp5 is not installed: in decima8's checkout, run `pip install '.[fpga]'`")
    ):
        build(ULX3S, ULX3S.core, tmp_path)


def test_two_builds_cannot_share_a_folder(tmp_path):
    with FileLock(tmp_path / "work/.lock"):
        done = cli("fpga", "--board", "icebreaker", *SMALLEST, "--out", tmp_path)
    assert (done.returncode, done.stderr) == (1, f"decima8: another build is running in {tmp_path}\n")


def test_the_ulx3s_has_every_pin_of_the_contract_and_pulls_them_idle():
    text = sources(ULX3S, ULX3S.shape(1, 1), ULX3S.pll(25, 60))["top.lpf"]
    sites = re.findall(r'SITE "(\w+)"', text)
    assert len(sites) == len(set(sites))
    for name, _, width, _ in (pin for pin in PINS if pin.name not in ("clk", "rst")):
        pulls = re.findall(rf'IOBUF PORT "{name}_0__io\S*" .*PULLMODE=(\w+)', text)
        assert pulls == ["UP" if name == "cfg_cs_n" else "DOWN"] * width


def test_ctrl_c_leaves_no_tool_running(tmp_path):
    def tools_at_work():
        return [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(tmp_path / "work")]

    command = map(str, [DECIMA8, "fpga", "--board", "ulx3s-85f", *SMALLEST, "--out", tmp_path])
    with subprocess.Popen(list(command), stderr=subprocess.PIPE, text=True) as flow:
        assert any("Yosys: mapping memories" in line for line in flow.stderr)
        assert tools_at_work()
        flow.send_signal(signal.SIGINT)
        assert flow.stderr.read().endswith("decima8: interrupted\n")
    assert flow.returncode == 130
    assert still_running(tools_at_work()) == []
    assert not list(tmp_path.glob("work/*.json")), "Yosys was left to finish"


@pytest.mark.parametrize(
    "name", [pytest.param("icebreaker", marks=pytest.mark.full), pytest.param("ulx3s-85f", marks=pytest.mark.long)]
)
def test_a_small_bitstream(name, tmp_path):
    board, out = BOARDS[name], tmp_path / "new folder"
    done = cli("fpga", "--board", name, *SMALLEST, "--clock-mhz", 12.02, "--seed", 2, "--out", out)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == [str(out / board.bitstream), str(out / "report.json")]
    assert re.findall(r"(?m)^\[\d+:\d\d\] \S+: (packing|placing|routing)$", done.stderr) == [
        "packing",
        "placing",
        "routing",
    ]
    assert bytes.fromhex(PREAMBLES[name]) in (out / board.bitstream).read_bytes()[:100]

    report = json.loads((out / "report.json").read_text())
    clock = board.pll(board.oscillator_mhz, 12.02).mhz
    assert report["fmax_mhz"] >= report["clock_mhz"] == pytest.approx(clock)
    assert (report["board"], report["seed"], report["baud"], report["core"]["width"]) == (name, 2, 3_000_000, 1)
    assert all(0 <= report[resource] <= capacity for resource, capacity in report["capacities"].items())
    assert 1000 < report["flip_flops"] < report["logic_cells"] >= report["luts"] > 1000
    path = report["critical_path"]
    assert path["logic_ns"] + path["routing_ns"] == pytest.approx(1000 / report["fmax_mhz"], rel=0.05)
    derived = re.search(r"PASS at (\S+) MHz", (out / f"{board.nextpnr.name}.log").read_text())
    assert float(derived[1]) == pytest.approx(clock, rel=0.002), "nextpnr reads the PLL's settings as we do"


@pytest.mark.long
def test_missed_timing_leaves_logs_and_no_bitstream(tmp_path):
    for stale in ("decima8.bit", "report.json"):
        (tmp_path / stale).write_text("from an earlier build")
    done = cli("fpga", "--board", "ulx3s-85f", *SMALLEST, "--clock-mhz", 300, "--out", tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert re.search(
        r"misses timing at 300 MHz, and reaches [\d.]+: the critical path runs from \S+ to \S+", done.stderr
    )
    assert {path.name for path in tmp_path.iterdir()} == {"work", "yosys.log", "nextpnr-ecp5.log"}


@pytest.mark.long
def test_a_device_that_packing_overfills_is_refused(tmp_path):
    """The iCE5LP4K has the same package, but 3,520 logic cells and 4 multipliers."""
    smaller = replace(ICEBREAKER, nextpnr_options=ICEBREAKER.nextpnr_options.replace("--up5k", "--u4k"))
    with pytest.raises(fit.TooLarge, match=r"logic cells \(ICESTORM_LC\) of 3,520|ICESTORM_DSP of 4"):
        build(smaller, smaller.shape(2, 2), tmp_path)
    assert "main analytical placer" not in (tmp_path / "nextpnr-ice40.log").read_text()
