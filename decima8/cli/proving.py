"""The commands that prove: `formal` and `equiv`."""

import os
from pathlib import Path

import click

import decima8
from decima8.cli.engines import liberty_option
from decima8.cli.options import PATH, CoreChoice, core_options


@click.command()
@click.argument("names", nargs=-1)
@click.option("--out", type=PATH, default="build/formal", metavar="DIR", help="Where logs and traces go.")
def formal(names: tuple[str, ...], out: Path) -> None:
    """Run the proofs, or those named. Each must hold, reach its covers, and fail on a planted bug."""
    from concurrent.futures import ThreadPoolExecutor
    from contextlib import ExitStack

    from decima8.cli.files import output_folder
    from decima8.testbench.formal.prover import PROOFS, TASKS, prepare

    for name in set(names) - set(PROOFS):
        raise click.UsageError(f"there is no proof {name!r}; there are {', '.join(PROOFS)}")
    output_folder(out)
    proofs, failed = [PROOFS[name] for name in dict.fromkeys(names or PROOFS)], 0
    with ThreadPoolExecutor(os.process_cpu_count()) as pool, ExitStack() as running:
        running.callback(pool.shutdown, wait=False, cancel_futures=True)
        futures = [[pool.submit(prepare(proof, task, out), running) for task in TASKS] for proof in proofs]
        for proof, three in zip(proofs, futures, strict=True):
            proved, covered, bug = (future.result() for future in three)
            problems = {
                f"does not hold: {', '.join(proved.names) or 'no claim was proven'}": proved,
                "has a cover with no trace": covered,
                f"does not notice that {proof.bug.meaning}": bug,
            }
            wrong = [f"{problem}; see {outcome.folder}" for problem, outcome in problems.items() if not outcome.passed]
            reach = {"bounded": f"bounded, {proof.depth} cycles", "k-induction": f"induction, k={proof.depth}"}
            fine = (
                f"{reach.get(proof.method, proof.method)}; {len(covered.names)} covered; fails if {proof.bug.meaning}"
            )
            click.echo(f"{'FAIL' if wrong else 'pass'}  {proof.name:12} {proof.statement}")
            click.echo("\n".join(f"{'':19}{line}" for line in wrong or [fine]))
            failed += bool(wrong)
    if failed:
        raise decima8.Decima8Error(f"{failed} of {len(proofs)} proofs failed")


@click.command()
@core_options(default="4x4")
@liberty_option
def equiv(core: CoreChoice, liberty: Path | None) -> None:
    """Prove that a small core's exported Verilog and its mapped netlist are equivalent."""
    from decima8.testbench.formal.equivalence import MOST_TILES, prove_equivalent
    from decima8.testbench.gate.mapping import map_onto

    shape = decima8.CoreShape.choose(*core, smallest=(4, 4))
    if shape.width * shape.height > MOST_TILES:
        raise decima8.InputError(f"RAMs become flip-flops, so the limit is {MOST_TILES} tiles; {shape} has more")
    mapping = map_onto(shape, liberty, macros=False)
    proven = prove_equivalent(mapping)
    click.echo(
        f"OK: core {shape} equals its netlist on {mapping.library.name}: {proven.cells} cells, "
        f"{proven.flip_flops} flip-flops, {proven.points} signals proven equal."
    )
