"""The contract in plain Python and NumPy: dense, unoptimised, and meant to be read beside it."""
