"""SnnDL's ISnnComputeCore contract: the protocol, two cores, a host and a conformance suite."""

from decima8.emulator.compute.conformance import CHECKS, Candidate, Violation, check_core
from decima8.emulator.compute.fabric_core import Decima8Core
from decima8.emulator.compute.host import Host
from decima8.emulator.compute.lif_core import LifCore
from decima8.emulator.compute.protocol import ComputeCore, Context, FireEvent, NeuronState, SpikeEvent, SynapticEvent

__all__ = [
    "CHECKS",
    "Candidate",
    "ComputeCore",
    "Context",
    "Decima8Core",
    "FireEvent",
    "Host",
    "LifCore",
    "NeuronState",
    "SpikeEvent",
    "SynapticEvent",
    "Violation",
    "check_core",
]
