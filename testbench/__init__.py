"""Simulates the exported Verilog under cocotb, and checks it against golden. See docs/verifying.md."""
