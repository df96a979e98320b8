"""What each workload would cost on each bundled target. These are estimates from cost tables, not timings."""

import decima8
from benchmarks.suite import WORKLOADS, show
from decima8.costs.accounting import account
from decima8.costs.table import bundled_table, targets


def report() -> None:
    priced = [name for name in targets() if bundled_table(name).sop_pj is not None]
    operations, energies = [], []
    for name, workload in WORKLOADS.items():
        emulator = decima8.Emulator(decima8.load_bake(workload.bake), count=True)
        emulator.run(decima8.load_tape(workload.tape), reset_every=workload.reset_every)
        counts = emulator.counts()
        reference = account(counts).per_flash
        ops = (reference[op] for op in ("mac", "sop", "effective_macs", "ac"))
        operations.append([name, *ops, 100 * counts.sop_over_mac])
        picojoules = [reference["dense_pj"], *(account(counts, target).per_flash["total_pj"] for target in priced)]
        energies.append([name, *(None if each is None else each / 1000 for each in picojoules)])
    show("Operations a flash", ("workload", "MAC", "SOP", "effective MACs", "AC", "SOP / MAC, %"), operations)
    show("Estimated nanojoules a flash", ("workload", "reference, dense", *priced), energies, ".2f")
    print("\nNo device was measured. All targets but reference carry one-bit spikes; DECIMA-8 carries 4-bit levels.")
    print(f"No figure is available for {', '.join(name for name in targets() if name not in priced)}.")
