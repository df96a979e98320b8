"""Runs a short regression against each mutant, to show that it can tell a wrong core from a right one."""

import tomllib
from contextlib import ExitStack
from importlib import resources
from typing import NamedTuple

from decima8.contract.errors import Decima8Error
from decima8.hdl.protocol import CORE_MODULE, TOP_MODULE
from decima8.hdl.shape import CoreShape
from decima8.host.cluster import Cluster
from decima8.host.progress import progress
from decima8.testbench.bench import Bench, Verilog
from decima8.testbench.check import lockstep
from decima8.testbench.pin_suite import run_pin_suite
from decima8.testbench.rtl import Simulation
from decima8.testbench.scoreboard import Mismatch
from decima8.testbench.signoff.jobs import Job
from decima8.testbench.signoff.mutants import Mutant, sample, switchable
from decima8.testbench.signoff.twins import unchanged_module

CORE = CoreShape(8, 8, 2)
#: The share of faults that must be caught.
GOAL = 0.95
#: The jobs' kinds, counts and flashes. Quick ones come first, since the first mismatch ends a trial.
_REGRESSION = (("sessions", 15, 30), ("fuzz", 100, 0), ("sessions", 150, 40), ("fuzz", 1000, 0))


class Trial(NamedTuple):
    design: Verilog
    #: With none, the design is as exported.
    mutant: Mutant | None


class Verdict(NamedTuple):
    mutant: Mutant
    #: The mismatch that showed it, if any did.
    caught: str | None
    #: A module that is proven to do the same with it. Then it is no fault, and counts neither way.
    equivalent_in: str | None
    #: Or else why the regression cannot see it, if that is known.
    explanation: str | None


def _work(trial: Trial) -> tuple[str | None, str | None]:
    switch = (f"+mutant={trial.mutant.line}",) if trial.mutant else ()
    bench = Bench(trial.design, plus_args=switch)
    try:
        if not trial.mutant or trial.mutant.module.startswith(CORE_MODULE):
            with ExitStack() as resources:
                fabric = lockstep(bench, Simulation(bench, resources))
                for seed, (kind, count, flashes) in enumerate(_REGRESSION):
                    Job(bench, kind, seed, count, flashes).play(fabric)  # type: ignore[arg-type]
        run_pin_suite(Bench(trial.design, TOP_MODULE, plus_args=switch), 1, None)
    except Mismatch as mismatch:
        return str(mismatch), None
    return None, trial.mutant and unchanged_module(Bench(CORE).verilog().decode(), trial.mutant)


def explanations() -> dict[tuple[str, str, str], str]:
    """By module, line of Verilog and change."""
    survivors = tomllib.loads((resources.files(__package__) / "survivors.toml").read_text())["survivor"]
    return {(each["module"], each["line"], each["change"]): each["reason"] for each in survivors}


def mutate(count: int, seed: int, cluster: Cluster) -> list[Verdict]:
    verilog = Bench(CORE).verilog().decode()
    mutants = sample(verilog, count, seed)
    design = Verilog(f"{len(mutants)} mutants of {CORE}", switchable(verilog, mutants).encode())
    trials = [Trial(design, mutant) for mutant in (None, *mutants)]
    outcomes = {}
    for trial, outcome in progress(cluster.results(_work, trials), total=len(trials), unit="mutants"):
        if outcome[0] and not trial.mutant:
            raise Decima8Error(f"the core fails with no mutant in it: {outcome[0]}")
        outcomes[trial.mutant] = outcome
    known = explanations()
    return [Verdict(each, *outcomes[each], known.get((each.module, each.text, each.new))) for each in mutants]
