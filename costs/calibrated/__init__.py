"""One core's energy at emulator speed: the events of its circuit, and costs fitted to gate-level runs."""
