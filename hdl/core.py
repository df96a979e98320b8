"""The core, with plain ports."""

from amaranth import Cat, Const, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from decima8.contract.constants import COLLIDE_SHIFT
from decima8.hdl.array import TileArray
from decima8.hdl.cfg import CfgDecoder
from decima8.hdl.layouts import CFG, VSB
from decima8.hdl.loader import Loader
from decima8.hdl.row_array import RowArray
from decima8.hdl.sequencer import Sequencer
from decima8.hdl.serial_array import SerialArray
from decima8.hdl.shape import CoreShape

#: A core's ports, from the Conductor's side.
CORE = wiring.Signature({"cfg": Out(CFG), "vsb": Out(VSB), "ready": In(1), "pattern_fired": In(1)})


class Core(wiring.Component):
    """A DECIMA-8 fabric that runs any bake that fits `shape`. All ports are synchronous.

    One cycle of reset brings it to NotBaked; no register or RAM needs an initial value.
    """

    def __init__(self, shape: CoreShape) -> None:
        self._shape = shape
        super().__init__(CORE.flip())

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape = self._shape
        m.submodules.decoder = decoder = CfgDecoder(shape)
        m.submodules.loader = loader = Loader(shape)
        m.submodules.sequencer = sequencer = Sequencer()
        array: TileArray = (SerialArray if shape.compact else RowArray)(shape)
        m.submodules.array = array
        wiring.connect(m, wiring.flipped(self.cfg), decoder.cfg)
        wiring.connect(m, wiring.flipped(self.vsb), sequencer.vsb)
        wiring.connect(m, decoder.staging, loader.staging)
        wiring.connect(m, decoder.events, sequencer.events)
        wiring.connect(m, decoder.inspect, array.inspect)
        wiring.connect(m, sequencer.array, array.control)
        wiring.connect(m, loader.writes, array.writes)
        result, settings = array.result, array.settings
        m.d.comb += [
            array.staged.eq(loader.settings),
            loader.empty.eq(sequencer.empty_staging),
            decoder.bake_waiting.eq(sequencer.bake_waiting),
            sequencer.verdict.eq(loader.verdict),
            sequencer.readout.eq(result.readout),
            sequencer.double_strait.eq(settings.double_strait),
            self.ready.eq(sequencer.ready),
            self.pattern_fired.eq(result.pattern_fired),
        ]

        flags = Cat(sequencer.baked, result.bus_clip.any(), result.collide_mask16.any())  # R6
        sources = {
            "status": sequencer.status,
            "busy": ~sequencer.ready,
            "flags32": Cat(flags, Const(0, COLLIDE_SHIFT - len(flags)), result.collide_mask16),
            "tag": sequencer.tag,
            "busy_cycles": sequencer.busy_cycles,
            "core_width": shape.width,
            "core_height": shape.height,
            "core_engines": shape.engines,
            **{name: view[name] for view in (result, settings) for name in view.shape().members},
        }
        m.d.comb += [decoder.registers[name].eq(sources[name]) for name in decoder.registers.shape().members]
        return m
