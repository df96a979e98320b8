"""Our power figures against those of Debian's OpenSTA (the package `opensta`). docs/power.md tells the method."""

import json
import shutil

import numpy as np
import pytest

from decima8.costs.circuit import Circuit, Surroundings
from decima8.costs.netlist import read_netlist
from decima8.costs.power import gate_energy
from decima8.costs.timing import least_period
from decima8.costs.toggles import annotate
from decima8.hdl.shape import CoreShape
from decima8.host import process
from decima8.testbench.gate.engine import Gate
from decima8.testbench.gate.mapping import map_onto
from decima8.testbench.stimulus import random_bake, random_tape
from tests.costs.toy import TOY

pytestmark = pytest.mark.full
PERIOD = 20e-9
#: This release charges a rise and a fall for every transition, as `test_opensta_counts_internal_energy_twice` shows.
CHARGES_PER_TRANSITION = 2
POWER = 'foreach cell [get_cells *] {puts "@ [get_full_name $cell] [sta::instance_power $cell [sta::cmd_corner]]"}'


def opensta(folder, liberty, verilog, top, period, commands):
    """Run some commands on a design. Return each cell's internal, switching and leakage watts, and the log."""
    assert shutil.which("sta"), "OpenSTA is missing: install the package opensta"
    (folder / "cells.lib").write_bytes(liberty)
    (folder / "netlist.v").write_bytes(verilog)
    script = [
        "read_liberty cells.lib",
        "read_verilog netlist.v",
        f"link_design {top}",
        f"create_clock -period [sta::time_sta_ui {period}] clk",
        "set_input_delay 0 -clock clk [delete_from_list [all_inputs] [get_ports clk]]",
        *commands,
    ]
    (folder / "power.tcl").write_text("\n".join([*script, ""]))
    log = process.run("OpenSTA", ["sta", "-no_init", "-no_splash", "-exit", "power.tcl"], cwd=folder)
    assert "Error" not in log
    rows = [line.split() for line in log.splitlines() if line.startswith("@")]
    return {row[1]: [float(watts) for watts in row[2:5]] for row in rows}, log


def test_opensta_counts_internal_energy_twice(tmp_path):
    """A pin that toggles once a cycle, into no load, rises for 4 fJ and falls for 1 fJ: 2.5 fJ a cycle."""
    verilog = b"module top (clk, a, y); input clk, a; output y; INV u (.A(a), .Y(y)); endmodule"
    edges, kinds = ("rise", "fall"), {"input": 50, "output": 50, "slew_lower": 20, "slew_upper": 80}
    thresholds = [f"{kind}_threshold_pct_{edge} : {share};" for edge in edges for kind, share in kinds.items()]
    supply = "operating_conditions (typical) { voltage : 2; } default_operating_conditions : typical;"
    inverter = TOY.read_text().split("cell (NAND)")[0] + "}"
    liberty = inverter.replace("nom_voltage", " ".join([*thresholds, supply, "nom_voltage"])).encode()
    watts, _ = opensta(
        tmp_path, liberty, verilog, "top", 1e-6, ["set_power_activity -input -activity 1 -duty 0.5", POWER]
    )
    assert watts["u"][0] / 1e-9 == pytest.approx(2.5 * CHARGES_PER_TRANSITION)


def test_the_longest_path_agrees_with_opensta(tmp_path):
    mapping = map_onto(CoreShape(2, 1, 1), macros=False)
    circuit = Circuit(read_netlist(mapping.read("netlist.json")), mapping.library, Surroundings())
    commands = ['puts "slack [sta::worst_slack_cmd max]"']
    _, log = opensta(tmp_path, mapping.library.text, mapping.read("netlist.v"), circuit.netlist.name, PERIOD, commands)
    theirs = PERIOD - float(log.split("slack ")[1].split()[0])
    print(f"{least_period(circuit) * 1e9:.4f} ns against {theirs * 1e9:.4f} ns")
    assert least_period(circuit) == pytest.approx(theirs, rel=0.02)


def activity_commands(netlist, ports, counts):
    """OpenSTA reads no waveform, so it is told the toggles per cycle and the duty of each pin and each input."""
    toggles = annotate(netlist, counts)
    activity = [f"{rate} {duty}" for rate, duty in zip(toggles.total() / toggles.cycles, toggles.high, strict=True)]
    for cell in netlist.cells:
        for pin, [net] in cell.nets.items():
            yield f"sta::set_power_pin_activity [sta::find_pin {{{cell.name}/{pin}}}] {activity[net]}"
    for name, port in ports.items():
        bits = [f"{name}[{bit}]" for bit in range(len(port["bits"]))] if len(port["bits"]) > 1 else [name]
        for bit in bits if port["direction"] != "output" and name != "clk" else ():
            yield f"sta::set_power_input_port_activity [get_ports {{{bit}}}] {activity[netlist.find(bit)]}"


@pytest.mark.long
def test_a_core_agrees_with_opensta(tmp_path):
    rng = np.random.default_rng(1)
    with Gate(random_bake(rng, 2, 1), CoreShape(2, 1, 1), macros=False) as gate:
        gate.start_capture()
        gate.run(random_tape(rng, 8))
        counts = gate.finish()
    library, described = gate.mapping.library, gate.mapping.read("netlist.json")
    netlist = read_netlist(described)
    ours = gate_energy(netlist, library, counts, period=PERIOD)

    commands = [
        *activity_commands(netlist, json.loads(described)["modules"][netlist.name]["ports"], counts),
        'puts "clock load [[get_nets clk] capacitance rise [sta::cmd_corner] max]"',
        POWER,
    ]
    watts, log = opensta(tmp_path, library.text, gate.mapping.read("netlist.v"), netlist.name, PERIOD, commands)
    internal, switching, leakage = np.array([watts[name] for name in ours.cells.labels["cell"]]).T
    internal /= CHARGES_PER_TRANSITION
    clock_load = float(log.split("clock load ")[1].split()[0])

    # OpenSTA leaves out the nets that no cell drives. Of the clock's, the largest, it does give the load.
    driven = np.array(ours.nets.labels["driver"]) != ""
    our_switching = ours.nets.columns["switching_j"][driven].sum()
    our_internal = ours.cells.columns["internal_j"]
    inputs = np.array([len(library.cells[kind].pins) - 1 for kind in ours.cells.labels["type"]])
    gates = np.array([not library.cells[kind].states for kind in ours.cells.labels["type"]])
    comparisons = {
        "total": (our_switching + our_internal.sum() + ours.total.leakage_j, sum(internal + switching + leakage), 0.05),
        "switching": (our_switching, switching.sum(), 0.01),
        "clock switching": (ours.clock.switching_j, clock_load * library.voltage**2 / PERIOD, 0.01),
        "leakage": (ours.total.leakage_j, leakage.sum(), 0.01),
        "internal, flip-flops": (our_internal[~gates].sum(), internal[~gates].sum(), 0.05),
        "internal, buffers and inverters": (our_internal[inputs == 1].sum(), internal[inputs == 1].sum(), 0.05),
        # The two share a gate's transitions among its inputs in different ways, so this is only shown.
        "internal, other gates": (our_internal[gates & (inputs > 1)].sum(), internal[gates & (inputs > 1)].sum(), None),
    }
    print(f"\n{len(netlist.cells):,} cells, {ours.cycles:,.0f} cycles")
    for name, (joules, theirs, tolerance) in comparisons.items():
        found = joules / ours.seconds
        print(f"{name}: {found * 1e3:.4g} mW against {theirs * 1e3:.4g} mW, {found / theirs - 1:+.2%}")
        assert tolerance is None or found == pytest.approx(theirs, rel=tolerance), name
