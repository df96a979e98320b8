"""Gate-level runs: the core mapped onto a cell library, simulated in lockstep with golden."""
