"""What `export` writes beside the Verilog, each read by a real tool."""

import os
import re
import shutil
import struct
import sys
from pathlib import Path

import numpy as np
import pytest

import decima8
from decima8.contract.nibbles import pack_nibbles
from decima8.hdl import protocol
from decima8.hdl.datasheet import LINT_WAIVERS
from decima8.hdl.protocol import Opcode
from decima8.host import process, tools
from decima8.host.cells import default_liberty
from tests.support import CONFORMANCE, bad_blob, cli

BLOB = (CONFORMANCE / "mesh-5x3.d8p").read_bytes()
TAPE = decima8.load_tape(CONFORMANCE / "mesh-5x3.vsb")[:30]
CORE = ("--width", 5, "--height", 3, "--engines", 4)
STATE, CFG, CFG_END, FLASH, WAIT = 0x00, 0x04, 0x08, 0x0C, 0x10
ASYNCHRONOUS = {"vsb_req", "vsb_ack", "vsb[*]", "cfg_cs_n", "cfg_sclk", "cfg_mosi"}
OUTPUTS = {"ready", "pattern_fired", "vsb_phase[*]", "vsb[*]", "cfg_miso"}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    done = cli("export", *CORE, "--wishbone", "--clock-mhz", 50, "--out", folder)
    assert sorted(done.stdout.splitlines()) == sorted(map(str, folder.iterdir()))
    return folder


def tool(*command, cwd):
    return process.run(str(command[0]), command, cwd=cwd, env=tools.environment())


def simulate(out, folder, name):
    """The numbers that a bench prints. Icarus has four states, so an unknown one fails."""
    sources = out / "decima8.v", out / f"decima8_{name}.v", Path(__file__).with_name(f"{name}_bench.v")
    tool("iverilog", "-g2005", "-s", f"{name}_bench", "-o", "bench.vvp", *sources, cwd=folder)
    lines = tool("vvp", "-n", "bench.vvp", cwd=folder).splitlines()
    return [int(line, 16) for line in lines if "$finish" not in line]


def word(levels):
    return int.from_bytes(pack_nibbles(np.array(levels, np.uint8)).tobytes(), "little")


def test_the_wrapper_is_optional_and_a_core_can_be_compact(tmp_path):
    done = cli("export", "--width", 8, "--height", 2, "--compact", "--out", tmp_path)
    names = [Path(line).name.removeprefix("decima8") for line in done.stdout.splitlines()]
    assert names == [".v", ".md", ".sdc", ".xdc", ".lpf", ".core", ".h", "_example.v"]
    assert not any("wishbone" in file.read_text().lower() for file in tmp_path.iterdir())
    assert "8x2, P=1, compact" in (tmp_path / "decima8.v").read_text()


@pytest.mark.parametrize("clock", ["0", "-5", "nan", "inf"])
def test_a_bad_clock_is_refused_before_anything_is_written(clock, tmp_path):
    done = cli("export", *CORE, "--clock-mhz", clock, "--out", tmp_path / "out")
    assert (done.returncode, done.stderr) == (1, f"decima8: a clock is 0.001 to 10000 MHz, not {clock}\n")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("language", [("c", "c89"), ("c++", "c++17")], ids=lambda language: language[0])
def test_the_header_compiles_and_holds_the_datasheet_s_values(language, out, tmp_path):
    values = {
        "WIDTH": 5,
        "HEIGHT": 3,
        "ENGINES": 4,
        "PHASE_TURNAROUND": 3,
        "OP_BAKE": 3,
        "OP_FIRED": 0x13,
        "OP_SET_TAG_ARGUMENT_BYTES": 4,
        "REG_STATUS": 0,
        "REG_FLAGS32": 2,
        "REG_READOUT": 10,
        "REG_TAG_SIZE": 4,
        "WINNER_PRIORITY": 4,
        "WINNER_BYTES": 5,
        "TILE_LOCKED": 2,
        "TILE_BYTES": 3,
        "STATUS_OK": 0,
        "STATUS_BAKE_BAD_TLV_LEN": 6,
        "STATUS_BAKE_CRC_FAIL": 7,
        "WB_READY": 1,
        "WB_NO_REPLY": 0x100,
        "WB_STATE": STATE,
        "WB_CFG": CFG,
        "WB_CFG_END": CFG_END,
        "WB_FLASH": FLASH,
        "WB_WAIT": WAIT,
        "REG_BYTES": sum(field.size for field in protocol.REGISTERS),
    }
    checks = [f"typedef char is_{name}[DECIMA8_{name} == {value} ? 1 : -1];" for name, value in values.items()]
    (tmp_path / "use.c").write_text("\n".join(['#include "decima8.h"'] * 2 + checks) + "\n")
    flags = ["-x", language[0], f"-std={language[1]}", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only"]
    assert tool("gcc", *flags, f"-I{out}", "use.c", cwd=tmp_path) == ""


@pytest.mark.parametrize("module", ["decima8_example", "decima8_wishbone"])
def test_the_wrappers_pass_lint(module, out, tmp_path):
    files = out / "decima8.v", out / f"{module}.v"
    lint = ["--lint-only", "--quiet", "--default-language", "1364-2005", *LINT_WAIVERS, "--top-module", module]
    assert tool("verilator", *lint, *files, cwd=tmp_path) == ""
    assert tool("iverilog", "-g2005", "-Wall", "-s", module, "-o", "out.vvp", *files, cwd=tmp_path) == ""
    assert not re.search(r"\binitial\b|^ *reg [^;]*=", files[1].read_text(), re.MULTILINE)


def test_the_example_flashes_as_golden_does(out, tmp_path):
    (tmp_path / "blob.hex").write_text(BLOB.hex("\n"))
    (tmp_path / "chords.hex").write_text("\n".join(f"{word(chord):x}" for chord in TAPE))
    expected = [word(readout) for readout in decima8.Golden(BLOB).run(TAPE).readout]
    assert len(set(expected)) > 5
    assert simulate(out, tmp_path, "example") == expected


class Master:
    """The steps of `wishbone_bench.v`, and what its reads must give."""

    def __init__(self):
        self.steps, self.expected = [], []

    def write(self, offset, value=0):
        self.steps.append(f"0{offset:02x}{value:08x}")

    def read(self, offset, expected, *, poll=False):
        self.steps.append(f"{1 + poll}{offset:02x}{0:08x}")
        self.expected.append(expected)

    def frame(self, *request, reply=b""):
        for byte in request:
            self.write(CFG, byte)
        for byte in reply:
            self.read(CFG, byte, poll=True)
        self.write(CFG_END)

    def bake(self, blob, status, state):
        self.frame(Opcode.STAGE, *blob)
        self.frame(Opcode.BAKE)
        self.read(WAIT, state)
        self.frame(Opcode.REGISTERS, 0, reply=[status])


def test_the_wishbone_wrapper_agrees_with_golden(out, tmp_path):
    bus, golden = Master(), decima8.Golden(BLOB)
    for offset, value in {STATE: 1, CFG: 0x100, CFG_END: 0, FLASH: 0, 0x1C: 0}.items():
        bus.read(offset, value)
    bus.write(CFG, Opcode.STAGE)
    bus.read(STATE, 0b101)
    bus.read(CFG, 0x100)  # A frame with no reply cannot hang the bus.
    bus.write(CFG_END)
    bus.write(FLASH, 0x1234_5678)
    bus.read(FLASH, 0)
    bus.frame(Opcode.REGISTERS, 0, reply=[decima8.Status.NotBaked])
    bus.bake(BLOB, decima8.Status.OK, 1)
    for number, chord in enumerate(TAPE):
        if number % 3 == 0:  # An event that follows a flash at once must not overtake it.
            bus.write(FLASH, word(chord[::-1]))
            bus.frame(Opcode.RESET_DOMAIN, 0x0F, 0x33)
            golden.flash(chord[::-1])
            golden.reset_domain(0x330F)
        bus.frame(Opcode.SET_TAG, number, 0, 0, 0)
        bus.write(FLASH, word(chord))
        result = golden.flash(chord)
        bus.read(FLASH, word(result.readout))
        bus.read(STATE, state := 1 | bool(result.fired_patterns) << 1)
        registers = struct.pack("<BBIIIB", 0, 0, result.flags32, number, word(result.readout), result.bus_clip)
        bus.frame(Opcode.REGISTERS, 0, reply=registers)
        if number == 10:
            bus.bake(bad_blob("magic"), decima8.Status.BakeBadMagic, state)
        tiles = [struct.pack("<h?", *tile) for tile in zip(golden.state().thr_cur, golden.state().locked, strict=True)]
        for y in range(3):
            bus.frame(Opcode.TILES, 0, y, reply=b"".join(tiles[5 * y : 5 * y + 5]))
    (tmp_path / "steps.hex").write_text("\n".join(bus.steps))
    assert simulate(out, tmp_path, "wishbone") == bus.expected
    assert "| 0x0C     | FLASH " in (out / "decima8.md").read_text()


def test_fusesoc_lints_the_example_and_gives_each_tool_its_constraints(out, tmp_path):
    homes = {f"XDG_{kind}_HOME": str(tmp_path) for kind in ("CACHE", "CONFIG", "DATA")}
    homes["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), tools.environment()["PATH"]])

    def fusesoc(folder, *options):
        command = [
            "fusesoc",
            "--cores-root",
            out,
            "run",
            "--work-root",
            folder,
            *options,
            "decima8:decima8:fabric_5x3_p4",
        ]
        process.run("FuseSoC", command, cwd=tmp_path, env=tools.environment() | homes)
        return set(
            re.findall(r"/(decima8\w*\.(?:v|sdc|xdc|lpf))\b", next((tmp_path / folder).glob("*.eda.yml")).read_text())
        )

    rtl = {"decima8.v", "decima8_wishbone.v"}
    assert fusesoc("lint", "--target", "lint") == rtl | {"decima8_example.v"}
    assert fusesoc("vivado", "--target", "synth", "--tool", "vivado", "--setup") == rtl | {"decima8.xdc"}


def test_each_dialect_bounds_every_pin(out):
    for dialect in ("sdc", "xdc"):
        text = (out / f"decima8.{dialect}").read_text()
        assert "create_clock -name clk -period 20.000 [get_ports clk]" in text
        bounds = re.findall(r"set_max_delay.* 20.000 .*-(from|to) \[get_ports \{(.*)\}", text)
        assert {way: set(ports.split()) for way, ports in bounds} == {"from": ASYNCHRONOUS, "to": OUTPUTS}
    text = (out / "decima8.lpf").read_text()
    assert 'FREQUENCY PORT "clk" 50 MHz;' in text
    assert set(re.findall(r'INPUT_SETUP PORT "(\S+)" 20.000 ns', text)) == ASYNCHRONOUS | {"rst"}
    assert set(re.findall(r'CLOCK_TO_OUT PORT "(\S+)" 20.000 ns', text)) == OUTPUTS


@pytest.mark.full
def test_opensta_times_every_pin_by_the_sdc(out, tmp_path):
    """The design is a flip-flop behind each pin, which is all that the constraints see."""
    assert shutil.which("sta"), "OpenSTA is missing: install the package opensta"
    shutil.copyfile(default_liberty(), tmp_path / "cells.lib")
    lines, queries = [f"module decima8({', '.join(pin.name for pin in protocol.PINS)});"], []
    for name, direction, width, _ in protocol.PINS:
        lines.append(f"{direction} {f'[{width - 1}:0]' * (width > 1)} {name};")
        bit = name + "[1]" * (width > 1)
        for way, pin in (("from", "D"), ("to", "Q")):
            if name != "clk" and direction != {"from": "output", "to": "input"}[way]:
                lines.append(f"DFFPOSX1 {way}_{name} (.CLK(clk), .{pin}({bit}));")
                queries.append(f"report_checks -{way} [get_ports {{{bit}}}]")
    (tmp_path / "pins.v").write_text("\n".join([*lines, "endmodule", ""]))
    script = ["read_liberty cells.lib", "read_verilog pins.v", "link_design decima8", f"read_sdc {out}/decima8.sdc"]
    (tmp_path / "run.tcl").write_text("\n".join([*script, *queries, ""]))
    log = process.run("OpenSTA", ["sta", "-no_init", "-no_splash", "-exit", "run.tcl"], cwd=tmp_path)
    assert not re.search("Error|Warning", log), log
    slacks = [float(slack) for slack in re.findall(r"(\S+) +slack \(MET\)", log)]
    assert len(slacks) >= len(queries), log
    assert all(19 < slack < 20 for slack in slacks)
