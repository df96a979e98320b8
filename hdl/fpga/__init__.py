"""From a core to a bitstream, on open tools."""
