"""The DECIMA-8 core in Amaranth, and its export to Verilog. docs/hardware.md has the block diagram."""
