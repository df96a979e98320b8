"""The `decima8` command."""
