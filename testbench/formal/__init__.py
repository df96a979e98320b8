"""Proofs about the RTL, and about its mapped netlist."""
