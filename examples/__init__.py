"""Bakes and tapes to start from. `decima8 examples` copies them out."""
