"""Energies worked out by hand from toy.lib."""

import csv
import json

import pytest

from decima8.costs.liberty import read_library
from decima8.costs.netlist import PowerError, read_netlist
from decima8.costs.power import Surroundings, gate_energy
from decima8.costs.wires import named_wire_load, per_fanout, read_spef
from tests.costs.toy import CLOCK, TOY, cell, counts, femto, netlist, price

CHAIN = netlist(
    cell("INV", "core.a", A="in", Y="mid"),
    cell("INV", "core.a", A="mid", Y="d"),
    cell("DFF", "core.b", CK="clk", D="d", Q="q"),
    outputs=["q"],
)
WAVES = {"in": "001111000", "mid": "110000111", "d": "001111000", "q": "000110000"}
SPEF = """*SPEF "IEEE 1481-1998"
*DESIGN_FLOW "PIN_CAP NONE"
*BUS_DELIMITER < >
*C_UNIT 10 FF
*NAME_MAP
*1 mid
*2 clk // The root.
*PORTS
*2 I
*D_NET *1 0.3
*CAP
*END
*D_NET *2 0.1:0.2:0.9
*END
/* *D_NET *1 99
*D_NET *1 99 */
*R_NET in 0
*D_NET d 0
*D_NET q 0.1
*D_NET bus<3> 0.4
"""


def column(ledger, label, name):
    return dict(zip(ledger.labels[label], ledger.columns[name].tolist(), strict=True))


def test_a_chain():
    result = price(CHAIN, WAVES)
    # Toggles x fF x 2 fJ: clk 8 x 5, in 2 x 2, mid 2 x 2, d 2 x 1, and q has no load.
    assert result.total.switching_j == femto(80 + 8 + 8 + 4)
    # mid rises once into 2 fF from a sharp edge, 4 + 2, and falls, 1. It falls in 10 ps, so d's rise is 4 + 1 + 1.
    # Q is high for a quarter of the time, so a toggle of D is 6/4 + 2 x 3/4.
    internal = column(result.nets, "net", "internal_j")
    assert [internal[net] for net in ("in", "mid", "d", "q", "clk")] == femto([0, 7, 7 + 2 * 3, 2 * 7, 4 * 5])
    assert [result.total.internal_j, result.total.leakage_j, result.total.total_j] == femto([54, 16, 170])
    assert [result.clock.switching_j, result.clock.internal_j] == femto([80, 20])
    assert list(result.modules) == ["core.b", "core.a", ""]
    assert [line.total_j for line in result.modules.values()] == femto([80 + 40 + 10, 20 + 14 + 6, 0])
    assert result.cells.columns["total_j"] == femto([16 + 7 + 3, 4 + 7 + 3, 130])
    assert result.watts == pytest.approx(170e-9)
    assert set(result.unpriced) == {"wires", "clock tree", "glitches", "pads", "pins without internal power data"}
    assert result.notes == ()


def test_an_output_is_shared_among_the_inputs_that_it_follows():
    design = netlist(cell("NAND", A="a", B="b", Y="y"))
    result = price(design, {"a": "010100000", "b": "011110000", "y": "101011111"})
    # A: 4 toggles while B is high half the time. B: 2 toggles while A is high a quarter of the time. So 4 to 1.
    assert result.total.internal_j == femto(4 * (0.8 * 10 + 0.2 * 20))
    assert result.total.leakage_j == femto(12 / 8 + 4 * 7 / 8)
    assert result.total.switching_j == femto(2 * (4 * 3 + 2 * 1))


@pytest.mark.parametrize(
    ("change", "toggles"),
    [(a + b, 1 if a + b in ("01", "10") else 0.5 * ((a in "01") != (b in "01"))) for a in "01XZ" for b in "01XZ"],
)
def test_the_sixteen_transitions(change, toggles):
    design = netlist(cell("TBUF", A="0", EN="1", Y="bus"), cell("TBUF", A="1", EN="0", Y="bus"))
    result = price(design, {"bus": change[0] * 8 + change[1]})
    assert result.cells.columns["switching_j"] == femto([toggles, toggles])
    assert any("X or Z" in note for note in result.notes) == (toggles == 0.5)
    assert result.unpriced["cells without leakage data"] == "TBUF"
    assert result.unpriced["pins without internal power data"] == "TBUF/A, TBUF/EN, TBUF/Y"


def test_constant_signals_are_not_missing():
    result = price(CHAIN, {"in": "0" * 9, "mid": "1" * 9, "d": "X" * 9, "q": "Z" * 9})
    assert (result.nets_annotated, result.nets_in_use) == (5, 5)
    assert result.total.total_j == femto(100 + 16)


def test_low_annotation_is_an_error_and_a_small_gap_is_listed():
    with pytest.raises(PowerError, match=r"covers 4 of the 5 nets of chip.*lacks q\."):
        price(CHAIN, {name: wave for name, wave in WAVES.items() if name != "q"})
    design = netlist(*(cell("DFF", CK="clk", D=f"d{k}") for k in range(200)))
    waves = {f"d{k}": "0" * 9 for k in range(200)}
    assert price(design, dict(list(waves.items())[1:])).unpriced["nets without activity"] == "d0"
    with pytest.raises(PowerError, match="lacks the clock: clk"):
        gate_energy(design, read_library(TOY), counts(waves), period=1e-8)


def test_awkward_names_match():
    names = {"in": "a.b$c[3]", "mid": "$abc$1.x"}
    design = netlist(cell("INV", A=names["in"], Y=names["mid"]))
    assert price(design, {"\\a.b$c [3]": WAVES["in"], "$abc$1.x": WAVES["mid"]}).total.internal_j == femto(4 + 1)


def test_bits_of_vectors_and_aliases():
    wires = {
        "p": {"bits": [2, 3, "0"]},
        "p_0": {"bits": [4]},
        "up": {"bits": [5, 6], "upto": 1, "offset": 4},
        "alias": {"bits": [3]},
    }
    top = {"ports": {"p": {"direction": "input", "bits": [2, 3, "0"]}}, "netnames": wires, "cells": {}}
    design = read_netlist(json.dumps({"modules": {"top": top, "INV": {"attributes": {"blackbox": "1"}}}}).encode())
    found = {name: design.nets[design.find(name)] for name in ("p_1", "alias", "p_0", "p[0]", "up_4")}
    assert found == {"p_1": "p[1]", "alias": "p[1]", "p_0": "p_0", "p[0]": "p[0]", "up_4": "up[4]"}
    assert design.find("p[2]") is None


def test_clock_buffers_are_the_clock():
    design = netlist(cell("INV", A="clk", Y="leaf"), cell("DFF", CK="leaf", D="0"), cell("TAP"))
    result = price(design, {"leaf": "101010101"})
    assert [result.clock.switching_j, result.clock.internal_j] == femto([16 * (2 + 5), 4 * (9 + 1) + 4 * 5])
    assert "clock tree" not in result.unpriced
    assert result.unpriced["cells not in the library"] == "1 TAP"


def test_slews_and_loads_from_outside():
    design = netlist(cell("INV", A="in", Y="mid"), outputs=["mid"])
    result = price(design, WAVES, surroundings=Surroundings(input_slew=50e-12, output_load=20e-15))
    assert [result.total.switching_j, result.total.internal_j] == femto([4 * 22, 4 + 20 + 5 + 1])
    assert result.notes[0].startswith("1 cells, with 100.0% of the internal energy")


def test_wire_loads():
    small = named_wire_load(read_library(TOY), "small")
    design = netlist(*(cell("DFF", CK="clk", D="d" if k < 2 else "0") for k in range(5)))
    # Fanout 5 is 8 + 2 x 4 long, and fanout 2 is 5 long, at 0.5 fF.
    for wires, farads in ((small, [25 + 8, 2 + 2.5]), (per_fanout(3e-15), [25 + 15, 2 + 6])):
        result = price(design, WAVES, surroundings=Surroundings(wires))
        assert result.nets.columns["capacitance_f"] == femto(farads)
        assert "wires" not in result.unpriced
    with pytest.raises(PowerError, match="no wire load 'big': it has small"):
        named_wire_load(read_library(TOY), "big")


@pytest.mark.parametrize(("pins", "farads"), [("NONE", [7, 2, 5, 1, 1]), ("INPUT_OUTPUT", [5, 2, 3, 1, 1])])
def test_spef(tmp_path, pins, farads):
    (tmp_path / "a.spef").write_text(SPEF.replace("NONE", pins))
    spef = read_spef(tmp_path / "a.spef")
    assert spef.farads["bus[3]"] == femto(4)
    found = column(price(CHAIN, WAVES, surroundings=Surroundings(spef)).nets, "net", "capacitance_f")
    assert [found[net] for net in ("clk", *WAVES)] == femto(farads)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("10 FF", "10 NF", "line 4: .*PF or FF"),
        ("*1 0.3", "*7 0.3", r"line 10: .*\*7 is not in the name map"),
        ("*1 0.3", "*1 -0.3", "-0.3 is not a capacitance"),
        ("*C_UNIT 10 FF", "", r"\*C_UNIT before it"),
        (SPEF, "module x;", "not a SPEF file"),
        ("*1 mid", "*1 other", "the SPEF file covers 4 of the 5 nets.*lacks mid"),
    ],
)
def test_bad_spef(tmp_path, old, new, problem):
    (tmp_path / "a.spef").write_text(SPEF.replace(old, new))
    with pytest.raises(PowerError, match=problem):
        price(CHAIN, WAVES, surroundings=Surroundings(read_spef(tmp_path / "a.spef")))


def test_json_and_csv(tmp_path):
    result = price(CHAIN, WAVES, flashes=2)
    report = json.loads(json.dumps(result.to_json(top=2)))
    assert report["estimate"] is True
    totals = [report[per]["total"]["total_j"] for per in ("per_window", "per_flash", "per_cycle")]
    assert totals == femto([170, 85, 42.5])
    assert [(row["net"], row["driver"]) for row in report["per_window"]["top_nets"]] == [("clk", ""), ("d", "u1")]
    assert price(CHAIN, WAVES).to_json()["per_flash"] is None
    result.nets.write_csv(tmp_path / "nets.csv")
    rows = csv.DictReader((tmp_path / "nets.csv").read_text().splitlines())
    joules = {row["net"]: float(row["total_j"]) for row in rows}
    assert [joules[net] for net in ("clk", *WAVES)] == femto([100, 8, 15, 17, 14])


@pytest.mark.parametrize(
    ("attempt", "problem"),
    [
        (lambda: price(CHAIN, WAVES, period=0), "period must be more than zero"),
        (lambda: price(CHAIN, WAVES, flashes=-1), "flashes must be zero or more"),
        (lambda: price(CHAIN, WAVES, surroundings=Surroundings(clock="ck")), "no clock named ck"),
        (lambda: Surroundings(output_load=float("nan")), "output load must be zero or more"),
        (lambda: per_fanout(-1), "per fanout must be zero or more"),
        (lambda: price(netlist(cell("XOR", A="clk")), {}), "toy has no cell XOR"),
        (lambda: price(netlist(cell("INV", I="clk")), {}), "no one-bit pin I"),
        (lambda: gate_energy(CHAIN, read_library(TOY), counts({"clk": CLOCK[0]}), period=1), "activity is empty"),
        (lambda: read_netlist(b"module x;"), "not Yosys JSON"),
        (lambda: read_netlist(b'{"modules": {"a": {}}}'), "lacks 'netnames'"),
        (lambda: read_netlist(b'{"modules": {"a": {}, "b": {}}}'), "2 top modules"),
    ],
)
def test_refusals(attempt, problem):
    with pytest.raises(PowerError, match=problem):
        attempt()
