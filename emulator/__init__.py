"""The event-driven engine, on Numba. docs/emulator.md explains how it works."""
