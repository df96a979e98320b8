"""The CFG command decoder (§3.3). `protocol.COMMANDS` lists what it understands."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from decima8.hdl import layouts
from decima8.hdl.gadgets import register
from decima8.hdl.layouts import CFG, CFG_EVENTS, INSPECTION_LATENCY, STAGING, record
from decima8.hdl.protocol import COMMANDS, REGISTERS, TILE_RECORD, WINNER_RECORD, Opcode
from decima8.hdl.shape import CoreShape


class CfgDecoder(wiring.Component):
    """Takes a request byte in any cycle, so a port without back-pressure can feed it.

    A command acts on its last argument byte: a frame cut short before that does nothing, and so
    do unknown opcodes and surplus bytes. A STAGE frame that begins while `bake_waiting` is dropped
    whole, since it would overwrite the blob that waits. A reply starts `INSPECTION_LATENCY` cycles
    after its command, pauses as long before each record, and goes on until the frame ends.
    """

    def __init__(self, shape: CoreShape) -> None:
        super().__init__(
            {
                "cfg": In(CFG),
                "bake_waiting": In(1),
                "registers": In(record(REGISTERS)),
                "events": Out(CFG_EVENTS),
                "staging": Out(STAGING),
                "inspect": Out(layouts.inspection(shape)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        cfg, events = self.cfg, self.events
        taken, byte = cfg.select & cfg.request.valid, cfg.request.payload
        opcode = Signal(8)
        missing = Signal(range(5))
        earlier = register(24, "earlier")
        # The latest four bytes. A command's arguments are the top ones.
        arguments = Cat(earlier, byte)
        with m.If(taken):
            m.d.sync += earlier.eq(arguments[8:])
        m.d.comb += self.staging.byte.payload.eq(byte), events.reset_domain.payload.eq(arguments[16:])

        # The reply is byte `offset` of record `item`, in row `y` where that matters.
        item = Signal(8)
        offset = Signal(8)
        y = Signal(8)
        pause = Signal(range(INSPECTION_LATENCY + 1))
        record_ends = self._reply(m, opcode, item, offset, y)

        with m.FSM() as fsm:
            with m.State("OPCODE"), m.If(taken):
                m.d.sync += opcode.eq(byte)
                m.next = "IGNORE"
                with m.Switch(byte):
                    with m.Case(Opcode.STAGE, Opcode.STAGE_MORE), m.If(~self.bake_waiting):
                        m.d.comb += self.staging.restart.eq(byte == Opcode.STAGE)
                        m.next = "BLOB"
                    with m.Case(Opcode.BAKE):
                        m.d.comb += events.bake.eq(1)
                    for code, command in COMMANDS.items():
                        if command.arguments:
                            with m.Case(code):
                                m.d.sync += missing.eq(sum(argument.size for argument in command.arguments))
                                m.next = "ARGUMENTS"

            with m.State("ARGUMENTS"):
                with m.If(~cfg.select):
                    m.next = "OPCODE"
                with m.Elif(taken & (missing != 1)):
                    m.d.sync += missing.eq(missing - 1)
                with m.Elif(taken):
                    m.d.sync += item.eq(byte), offset.eq(0), y.eq(byte), pause.eq(INSPECTION_LATENCY)
                    m.next = "REPLY"
                    with m.Switch(opcode):
                        with m.Case(Opcode.RESET_DOMAIN):
                            m.d.comb += events.reset_domain.valid.eq(1)
                            m.next = "IGNORE"
                        with m.Case(Opcode.SET_TAG):
                            m.d.sync += events.tag.eq(arguments)
                            m.next = "IGNORE"
                        with m.Case(Opcode.REGISTERS):
                            m.d.sync += offset.eq(byte)
                        with m.Case(Opcode.TILES):
                            m.d.sync += item.eq(arguments[16:24])
                        with m.Case(Opcode.FIRED):
                            m.d.sync += offset.eq(arguments[16:24])

            with m.State("BLOB"):
                m.d.comb += self.staging.byte.valid.eq(taken)
                with m.If(~cfg.select):
                    m.next = "OPCODE"

            with m.State("REPLY"):
                with m.If(~cfg.select):
                    m.next = "OPCODE"
                with m.Elif(pause != 0):
                    m.d.sync += pause.eq(pause - 1)
                with m.Elif(cfg.reply.ready & record_ends):
                    m.d.sync += item.eq(item + 1), offset.eq(0), pause.eq(INSPECTION_LATENCY)
                with m.Elif(cfg.reply.ready):
                    m.d.sync += offset.eq(offset + 1)

            with m.State("IGNORE"), m.If(~cfg.select):
                m.next = "OPCODE"

        m.d.comb += self.inspect.en.eq(fsm.ongoing("REPLY")), cfg.reply.valid.eq(fsm.ongoing("REPLY") & (pause == 0))
        return m

    def _reply(self, m: Module, opcode: Signal, item: Signal, offset: Signal, y: Signal) -> Value:
        """Drive the reply byte. Return whether it is the last of a record."""
        inspect, payload = self.inspect, self.cfg.reply.payload
        winner = Signal(record(WINNER_RECORD))
        tile = Signal(record(TILE_RECORD))
        ends = Signal()
        m.d.comb += inspect.at.x.eq(item), inspect.at.y.eq(y), inspect.domain.eq(item)
        m.d.comb += [winner[field.name].eq(inspect.winner[field.name]) for field in WINNER_RECORD]
        m.d.comb += [tile[field.name].eq(getattr(inspect, field.name)) for field in TILE_RECORD]
        with m.Switch(opcode):
            for code, source in ((Opcode.WINNERS, winner.as_value()), (Opcode.TILES, tile.as_value())):
                with m.Case(code):
                    m.d.comb += payload.eq(source.word_select(offset[:3], 8)), ends.eq(offset == len(source) // 8 - 1)
            with m.Case(Opcode.FIRED):
                m.d.comb += payload.eq(inspect.fired_row.word_select(offset, 8))
            with m.Default():
                m.d.comb += payload.eq(self.registers.as_value().word_select(offset, 8))
        return ends
