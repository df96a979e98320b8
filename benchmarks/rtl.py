"""How many cycles the core takes, and how fast the bench checks it."""

import decima8
from benchmarks.suite import WORKLOADS, seconds, show

_FLASHES = 4792


def _checked_per_second(flashes: int, plus_args: list[str]) -> float:
    bake = decima8.load_bake(WORKLOADS["digits-4096"].bake.with_name("digits-256.d8p"))
    tape = decima8.load_tape(WORKLOADS["digits-4096"].tape)[:flashes]
    with decima8.Rtl(core=decima8.CoreShape.choose(32, 8), plus_args=plus_args) as core:
        fabric = decima8.Lockstep(core)
        fabric.bake(bake)
        return flashes / min(seconds(fabric.run, tape, reset_every=8) for _ in range(3))


def report() -> None:
    whole, every_cycle = _checked_per_second(_FLASHES, []), _checked_per_second(_FLASHES // 8, ["+every_cycle"])
    rows = [("whole transactions", whole, whole / every_cycle), ("every clock cycle", every_cycle, 1.0)]
    show("Lockstep checking of digits-256 on a 32x8 core", ("cocotb awaits", "flashes/s", "ratio"), rows)

    table = []
    with decima8.Rtl(core=decima8.CoreShape(128, 32, 16)) as core:
        fabric = decima8.Lockstep(core)
        for name, workload in WORKLOADS.items():
            tape = decima8.load_tape(workload.tape)[:_FLASHES]
            fabric.bake(decima8.load_bake(workload.bake))
            before = core.registers()["busy_cycles"]
            took = seconds(fabric.run, tape, reset_every=workload.reset_every)
            table.append((name, (core.registers()["busy_cycles"] - before) / len(tape), len(tape) / took))
    show(f"The core {core.shape}, over {_FLASHES} flashes", ("workload", "cycles a flash", "flashes/s checked"), table)
