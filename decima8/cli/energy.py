"""The commands about energy: `energy` and `calibrate`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

import decima8
from decima8.cli.engines import Line, liberty_option, line_options, rams_option
from decima8.cli.options import (
    PATH,
    CoreChoice,
    Playback,
    bundle,
    core_options,
    distinct,
    given,
    optional_playback_options,
)

if TYPE_CHECKING:
    from decima8.artifacts.runs import Run
    from decima8.costs.accounting import AnyTable
    from decima8.costs.report import EnergyReport

_INPUTS = ("bake", "tape")
_clock_option = click.option(
    "--clock-mhz", type=click.FloatRange(1e-6, 1e6), default=50.0, metavar="F", help="It sets latency and leakage."
)


class GatePricing(NamedTuple):
    liberty: Path | None
    clock_mhz: float
    spef: Path | None
    wire_load: str | None
    wire_ff: float | None
    ram_costs: Path | None
    nets: Path | None


_gate_options = bundle(
    "gates",
    GatePricing,
    liberty_option,
    _clock_option,
    click.option("--spef", type=PATH, metavar="FILE", help="Price wires by this file's capacitances,"),
    click.option("--wire-load", metavar="NAME", help="or by this wire load of the library,"),
    click.option("--wire-ff", type=float, metavar="C", help="or at C femtofarads for each pin that they drive."),
    click.option("--ram-costs", type=PATH, metavar="FILE", help="The prices of RAM macros, in JSON."),
    click.option("--nets", type=PATH, metavar="FILE", help="Write each net's energy here, as CSV."),
)


def _refuse(names: tuple[str, ...], why: str) -> None:
    for name in filter(given, names):
        raise click.UsageError(f"--{name.replace('_', '-')} {why}", click.get_current_context())


@click.command()
@optional_playback_options
@click.option("--store", type=PATH, metavar="DIR", help="Price a stored run instead of a bake and a tape.")
@click.option("--execution", metavar="ID", help="Which run, if the store has several. A prefix will do.")
@click.option("--target", metavar="NAME", help="A bundled cost table. The default is reference, or a run's own gates.")
@click.option("--costs", type=PATH, metavar="FILE", help="A cost table of your own, or one from `calibrate`.")
@line_options
@_gate_options
@click.option("--out", type=PATH, default="-", metavar="FILE", help="Where to write; - for standard output.")
@click.option("--html", type=PATH, metavar="FILE", help="Write a self-contained report here too.")
@click.option("--list-targets", is_flag=True, help="List the bundled cost tables instead.")
def energy(
    playback: Playback,
    store: Path | None,
    execution: str | None,
    target: str | None,
    costs: Path | None,
    line: Line,
    gates: GatePricing,
    out: Path,
    html: Path | None,
    list_targets: bool,
) -> None:
    """Estimate the energy that a tape or a stored run takes, as JSON. With --port, a board times it."""
    from decima8.cli.files import open_output

    if target is not None and costs is not None:
        raise click.UsageError("give --target or --costs, not both")
    if store:
        _refuse(Playback._fields, "does not go with --store, whose run has its own bake, tape and resets")
    else:
        _refuse(("execution",), "needs --store")
    if line.port is None:
        _refuse(("baud",), "needs --port")
    distinct(out=out, html=html, nets=gates.nets)
    with ExitStack() as resources:
        inputs = playback.bake, playback.tape, costs, gates.liberty, gates.spef, gates.ram_costs
        file = open_output(resources, out, *inputs)
        if list_targets:
            file.write(_target_list().encode())
            return
        page = html and open_output(resources, html, *inputs)
        run = _load_run(store, execution) if store else None
        if run and run.implementation and target is None and costs is None:
            _refuse(Line._fields, "does not go with the price of gates: give --target or --costs too")
            report = _gate_report(run, gates)
        else:
            _refuse(GatePricing._fields, "prices gates, so it needs a gate-level run in --store, and no table")
            report = _table_report(run or playback, _table(target, costs), line)
        file.write(report.to_json().encode())
        if page:
            page.write(_html(run or playback, report).encode())
    if str(out) != "-":
        click.echo(f"{out}: {report.headline()}", err=True)


def _html(source: Playback | Run, report: EnergyReport) -> str:
    from decima8.cli.files import open_bake
    from decima8.cli.playback import reset_policy
    from decima8.dashboard.pages import RunReport

    if isinstance(source, Playback):
        bake, names, resets = open_bake(source.bake), source.names, reset_policy(source)
    else:
        bake, names, resets = source.bake, ("its bake", f"run {source.identity[:12]}"), source.policy
    page = RunReport(bake, names, resets, "emulator")
    count = min(page.frames, report.flashes)
    if isinstance(source, Playback):
        with decima8.Tape(source.tape, source.tape_format, count) as tape:
            chords = next(tape.chunks(count))
    else:
        chords = source.chords[:count]
    page.add(next(decima8.Emulator(bake).stream([chords], resets, states=True)))
    return page.html(report.flashes, report)


def _target_list() -> str:
    from tabulate import tabulate

    from decima8.costs.table import bundled_table, targets

    rows = [(each.name, each.sop_pj, each.ac_pj, each.source) for each in map(bundled_table, targets())]
    return tabulate(rows, ("target", "pJ a SOP", "pJ an AC", "source"), missingval="-") + "\n"


def _load_run(store: Path, execution: str | None) -> Run:
    from decima8.artifacts.runs import load_run
    from decima8.artifacts.store import Store

    return load_run(Store(store), execution)


def _table(target: str | None, costs: Path | None) -> AnyTable:
    from decima8.costs.table import bundled_table

    return decima8.load_table(costs) if costs else bundled_table("reference" if target is None else target)


def _table_report(source: Playback | Run, table: AnyTable, line: Line) -> EnergyReport:
    from decima8.cli.files import naming
    from decima8.cli.playback import open_tape, play
    from decima8.costs import accounting

    measured = None
    if not isinstance(source, Playback):
        chords = source.chords[: source.flashes]
        if line.port is not None:
            with line.open() as board:
                measured = board.measure(source.bake, chords, source.policy)
        played = accounting.count(source.bake, chords, source.policy, table)
        return accounting.report(played, table, source.policy.every, measured)
    if missing := [f"--{name}" for name in _INPUTS if getattr(source, name) is None]:
        raise click.UsageError(f"missing {' and '.join(missing)}", click.get_current_context())
    with naming(source.bake):
        bake = decima8.load_bake(source.bake)
        emulator = accounting.counter(bake, table)
    with open_tape(source) as tape:
        if line.port is not None:
            with naming(source.bake), line.open() as board:
                board.bake(bake)
                measured = board.timing(play(board, tape, source))
        for _ in play(emulator, tape, source):
            pass
    return accounting.report(emulator, table, source.reset_every_frames, measured)


def _gate_report(run: Run, gates: GatePricing) -> EnergyReport:
    from decima8.cli.files import protect_inputs
    from decima8.costs import macros, stored, wires
    from decima8.costs.power import Surroundings

    if sum(each is not None for each in (gates.spef, gates.wire_load, gates.wire_ff)) > 1:
        raise click.UsageError("give one of --spef, --wire-load and --wire-ff")
    library, around = stored.library_of(run, gates.liberty), Surroundings()
    if gates.spef:
        around = Surroundings(wires.read_spef(gates.spef))
    elif gates.wire_load is not None:
        around = Surroundings(wires.named_wire_load(library, gates.wire_load))
    elif gates.wire_ff is not None:
        around = Surroundings(wires.per_fanout(gates.wire_ff * 1e-15))
    rams = macros.read_ram_table(gates.ram_costs) if gates.ram_costs else macros.HOROWITZ
    priced = stored.price_gates(run, library, gates.clock_mhz, around, rams)
    if gates.nets:
        protect_inputs(gates.nets, gates.liberty, gates.spef, gates.ram_costs)
        priced.nets.write_csv(gates.nets)
    return stored.gate_report(run, priced)


@click.command()
@core_options(required=True)
@liberty_option
@rams_option
@_clock_option
@click.option("--runs", type=click.IntRange(16, 10_000), default=128, help="Gate-level runs; a quarter are held out.")
@click.option("--seed", type=click.IntRange(0), default=1, help="It draws their bakes and tapes.")
@click.option("--out", required=True, type=PATH, metavar="FILE", help="The cost table to write.")
def calibrate(
    core: CoreChoice, liberty: Path | None, macros: bool | None, clock_mhz: float, runs: int, seed: int, out: Path
) -> None:
    """Fit a cost table to gate-level runs of one core, for `energy --costs`. It takes minutes."""
    from decima8.cli.files import open_output
    from decima8.testbench.gate.calibration import calibrate as fit

    with ExitStack() as resources:
        file, shape = open_output(resources, out, liberty), decima8.CoreShape.choose(*core)
        table = fit(shape, liberty=liberty, macros=macros, clock_mhz=clock_mhz, runs=runs, seed=seed)
        file.write(table.model_dump_json(indent=2).encode() + b"\n")
    click.echo(table.held_out.describe(), err=True)
