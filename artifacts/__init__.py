"""Loom simulation artifacts, their store, and the signal activity that they carry."""
