"""The commands that gather evidence on many cores at once: `regress`, `coverage` and `mutate`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

import decima8
from decima8.cli.options import PATH, Command, CoreChoice, bundle, cluster_options, core_options
from decima8.host.cluster import Cluster

if TYPE_CHECKING:
    from decima8.testbench.bench import Verilog

_seed_option = click.option("--seed", type=click.IntRange(0, 999_999), default=1, help="It decides all that is random.")


class Design(NamedTuple):
    core: CoreChoice
    verilog: Path | None
    top: str | None

    def chosen(self) -> decima8.CoreShape | Verilog | None:
        from decima8.testbench.bench import Verilog

        if self.verilog and self.core.given:
            raise click.UsageError("a core from --verilog gives its own size")
        if self.verilog:
            return Verilog.read(self.verilog)
        if self.top is not None:
            raise click.UsageError("--top needs --verilog")
        return decima8.CoreShape.choose(*self.core) if self.core.given else None


def design_options(command: Command) -> Command:
    return bundle(
        "design",
        Design,
        core_options(default="several cores"),
        click.option("--verilog", type=PATH, help="Take the module decima8_core in this file, instead of our own."),
        click.option("--top", metavar="NAME", help="And drive this module of it at its SPI and VSB pins."),
    )(command)


def _out_option(name: str) -> Command:
    return click.option("--out", type=PATH, default=f"build/{name}", metavar="DIR", help="Where the results go.")


@click.command()
@click.option("--flashes", type=click.IntRange(0, 10**9), default=1_000_000, metavar="N", help="On random fabrics.")
@click.option("--blobs", type=click.IntRange(0, 10**8), default=10_000, metavar="N", help="Mutated, for the loader.")
@_seed_option
@design_options
@cluster_options
@_out_option("regress")
def regress(flashes: int, blobs: int, seed: int, design: Design, cluster: Cluster, out: Path) -> None:
    """Check many random fabrics, blobs and core shapes against golden. If interrupted, run it again to resume."""
    from tabulate import tabulate

    from decima8.testbench.signoff import regression

    started, jobs = time.monotonic(), regression.plan(flashes, blobs, seed, design.chosen(), design.top)
    if not jobs:
        raise click.UsageError("with no flashes and no blobs there is nothing to run")
    results = regression.regress(jobs, out, cluster)
    failures = {job: result.failure for job, result in results.items() if result.failure}
    for job, failure in failures.items():
        click.echo(f"{job}\n{failure}\n")

    def row(core: str | None) -> list[object]:
        chosen = [result for job, result in results.items() if core in (None, str(job.bench.design))]
        sums = map(sum, zip(*((*each.tally, round(each.seconds), bool(each.failure)) for each in chosen), strict=True))
        return [core or "all", len(chosen), *sums]

    headers = ("core", "jobs", "flashes", "bakes", "fuzzed blobs", "seconds", "failures")
    click.echo(
        tabulate(map(row, [*dict.fromkeys(str(job.bench.design) for job in results), None]), headers, intfmt=",")
    )
    click.echo(f"\n{time.monotonic() - started:.0f} s. JUnit: {out / regression.JUNIT}")
    if failures:
        raise decima8.Decima8Error(f"{len(failures)} jobs failed, and {len(jobs) - len(results)} were not run")


@click.command()
@click.option("--effort", type=click.IntRange(1, 10_000), default=100, metavar="PERCENT", help="Of bakes and blobs.")
@_seed_option
@design_options
@cluster_options
@_out_option("coverage")
def coverage(effort: int, seed: int, design: Design, cluster: Cluster, out: Path) -> None:
    """Measure functional, line and toggle coverage, into one HTML page with the test plan."""
    from decima8.cli.files import output_folder
    from decima8.hdl.protocol import TOP_MODULE
    from decima8.host.files import write_text
    from decima8.testbench.signoff import coverpoints, report
    from decima8.testbench.signoff.coverage import OURS, measure, whole

    chosen = design.chosen()
    output_folder(out)
    subjects = (whole(chosen, design.top if design.verilog else TOP_MODULE),) if chosen else OURS
    found = measure(subjects, seed, effort, cluster)
    write_text(out / "index.html", report.page(found))
    total = len(coverpoints.POINTS)
    click.echo(
        f"Coverpoints: {total - len(found.missed)} of {total}" + "".join(f"\n  missed {each}" for each in found.missed)
    )
    for each in found.designs:
        lines, toggles = ("{} of {}".format(*each.tally(kind)) for kind in ("line", "toggle"))
        waived = sum(bool(hole.waiver) for hole in each.holes)
        click.echo(f"{each.name}: lines and branches {lines}, {waived} waived; toggles {toggles}")
    click.echo(f"Report: {out / 'index.html'}")
    # One core of another size cannot reach every point, and the waivers are for our own.
    if not chosen and (found.missed or found.unwaived):
        raise decima8.Decima8Error(f"{len(found.missed)} coverpoints and {len(found.unwaived)} lines are not covered")


@click.command()
@click.option("--count", type=click.IntRange(1, 2000), default=250, metavar="N", help="How many mutants to draw.")
@_seed_option
@cluster_options
@_out_option("mutate")
def mutate(count: int, seed: int, cluster: Cluster, out: Path) -> None:
    """Plant one fault at a time in the exported Verilog, and count how many the regression catches."""
    import json

    from decima8.cli.files import output_folder
    from decima8.host.files import write_text
    from decima8.testbench.signoff import mutation

    output_folder(out)
    verdicts = mutation.mutate(count, seed, cluster)
    records = [each._asdict() | {"mutant": str(each.mutant)} for each in verdicts]
    write_text(out / "mutants.json", json.dumps(records, indent=1) + "\n")
    faults = [each for each in verdicts if not each.equivalent_in]
    survivors = [each for each in faults if not each.caught]
    for each in survivors:
        click.echo(f"Survived: {each.mutant}\n  {each.explanation or 'NOT EXPLAINED'}")
    share, unexplained = 1 - len(survivors) / max(1, len(faults)), sum(not each.explanation for each in survivors)
    click.echo(
        f"Of {len(verdicts)} mutants, {len(verdicts) - len(faults)} are proven equivalent. Of the other {len(faults)}, "
        f"{len(faults) - len(survivors)} are caught ({share:.1%}). All: {out / 'mutants.json'}"
    )
    if share < mutation.GOAL or unexplained:
        raise decima8.Decima8Error(f"the goal is {mutation.GOAL:.0%}, and {unexplained} survivors are not explained")
