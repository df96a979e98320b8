"""cocotb tests at the pins. Each is a plain function that drives a `Lockstep`; `pin_suite` runs them."""

import random
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import cocotb
import numpy as np
from cocotb.task import bridge, resume

from decima8.contract.bake import Bake
from decima8.contract.blob import encode_bake
from decima8.contract.constants import ALL_DOMAINS, LANES, Route
from decima8.contract.errors import BakeError, NotBaked, Status
from decima8.contract.nibbles import pack_nibbles
from decima8.contract.tlv import join, split
from decima8.hdl.protocol import MIN_SCLK_PERIOD, Opcode, Phase
from decima8.testbench.driver import CoreDriver
from decima8.testbench.pins import Pins, cycles
from decima8.testbench.scoreboard import Lockstep
from decima8.testbench.script import Answer, request
from decima8.testbench.sessions import play_rough_session
from decima8.testbench.stimulus import random_bake

#: Each test that passes adds a line to this file: how many flashes it compared.
TALLY = "flashes.txt"
NAMES: list[str] = []
_unfinished: list[str] = []

#: One tile that adds up lane 0, fires at 20, and from then on drives the chord.
COUNTER = Bake.build(
    1, 1, lo=20, hi=999, pattern=7, routing=Route.BUS_R | Route.BUS_W, weights=np.diag([1] + [0] * (LANES - 1))
)
CHORD = np.array([9, 8, 7, 6, 5, 4, 3, 15], np.uint8)
PACKED = pack_nibbles(CHORD).tobytes()


class Rig:
    """What a test gets: the fabric in lockstep, and the pins beneath it."""

    def __init__(self, shell: Any, pins: Pins) -> None:
        self.shell, self.pins = shell, pins
        self.rng = np.random.default_rng(random.getrandbits(64))
        self.core = CoreDriver(self)
        self.fabric = Lockstep(self.core)

    def do[T](self, action: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        """Let the simulation run until a driver's coroutine is done."""

        async def act() -> T:
            return await action(*arguments)

        return resume(act)()

    def exchange(self, script: bytes) -> Answer:
        return self.do(self.pins.exchange, script)

    def warm_up(self) -> None:
        """Leave `COUNTER` one flash short of firing."""
        self.fabric.bake(COUNTER)
        self.fabric.run([CHORD] * 2)


def pin_test(scenario: Callable[[Rig], None], period: float | None = None) -> Any:
    name = scenario.__name__ + (f"_sclk_{period}".replace(".", "_") if period else "")
    NAMES.append(name)

    async def test(shell: Any) -> None:
        if _unfinished:  # A core that hangs would take minutes over each test.
            raise RuntimeError(f"not run, since {_unfinished[0]} failed")
        _unfinished.append(name)
        shell.waves.value = "waves" in cocotb.plusargs
        pins = await Pins.start(shell, period or random.uniform(MIN_SCLK_PERIOD, 2 * MIN_SCLK_PERIOD))

        def play() -> int:
            rig = Rig(shell, pins)
            scenario(rig)
            return rig.fabric.flashes

        flashes = await bridge(play)()
        _unfinished.clear()
        with Path(TALLY).open("a") as tally:
            print(flashes, file=tally)

    return cocotb.test(name=name)(test)


def random_session(rig: Rig) -> None:
    play_rough_session(rig.fabric, rig.rng, (min(3, rig.core.shape.width), min(2, rig.core.shape.height)), 25)


fastest, drifting, slow = (pin_test(random_session, period) for period in (MIN_SCLK_PERIOD, 6.37, 41.3))


@pin_test
def events_before_a_bake_are_refused(rig: Rig) -> None:
    with suppress(NotBaked):
        rig.fabric.flash(CHORD)
    with suppress(NotBaked):
        rig.fabric.reset_domain(1)
    with suppress(BakeError):
        rig.fabric.bake()
    assert rig.core.registers()["status"] == Status.BakeNoBlob


@pin_test
def commands_cut_short_do_nothing(rig: Rig) -> None:
    rig.warm_up()
    rig.fabric.stage(encode_bake(COUNTER))
    for command in (request(Opcode.RESET_DOMAIN, ALL_DOMAINS), request(Opcode.BAKE), request(Opcode.STAGE)):
        for bits in range(8 * len(command)):
            rig.do(rig.pins.spi.transfer, command, bits)
    assert rig.fabric.flash(CHORD).fired == [0]
    rig.fabric.bake()


@pin_test
def unknown_opcodes_and_other_devices_are_ignored(rig: Rig) -> None:
    rig.warm_up()
    for opcode in set(range(256)) - set(Opcode):
        rig.do(rig.pins.spi.transfer, bytes([opcode]) + request(Opcode.RESET_DOMAIN, ALL_DOMAINS))
    rig.do(rig.pins.spi.clock_out, request(Opcode.RESET_DOMAIN, ALL_DOMAINS))
    assert rig.fabric.flash(CHORD).fired == [0]


@pin_test
def a_blob_cut_within_a_byte_leaves_the_running_bake(rig: Rig) -> None:
    rig.warm_up()
    blob = encode_bake(Bake.build(1, 1))
    rig.do(rig.pins.spi.transfer, request(Opcode.STAGE) + blob, 8 * len(blob) + random.randrange(1, 8))
    rig.do(rig.pins.spi.frame, request(Opcode.BAKE))
    assert rig.core.registers()["status"] == Status.BakeBadLen
    assert rig.fabric.flash(CHORD).fired == [0]


@pin_test
def a_blob_in_pieces_between_flashes(rig: Rig) -> None:
    rig.warm_up()
    blob = encode_bake(Bake.build(1, 1, bake_id=5))
    for start in range(0, len(blob), 37):
        rig.fabric.stage(blob[start : start + 37], append=start > 0)
        rig.fabric.flash(CHORD)
    rig.fabric.bake()
    assert rig.fabric.flash(CHORD).readout == [0] * LANES


def _during_a_flash(rig: Rig, command: bytes, *, offered: bool = False) -> None:
    """R12: the flash in which `COUNTER` fires must end before `command` clears it."""
    if not offered:
        rig.do(rig.pins.vsb.offer, PACKED)
    rig.do(rig.pins.spi.frame, command)
    assert rig.do(rig.pins.spi.frame, request(Opcode.REGISTERS, 1), 1) == b"\x01", "`busy` must be set"
    assert rig.do(rig.pins.vsb.collect) == PACKED
    assert rig.core.state().thr_cur.tolist() == [0]


@pin_test
def a_reset_waits_for_the_flash(rig: Rig) -> None:
    rig.warm_up()
    _during_a_flash(rig, request(Opcode.RESET_DOMAIN, 1))


@pin_test
def a_reset_that_waits_spares_other_domains(rig: Rig) -> None:
    rig.warm_up()
    rig.do(rig.pins.vsb.offer, PACKED)
    rig.do(rig.pins.spi.frame, request(Opcode.RESET_DOMAIN, ALL_DOMAINS - 1))
    rig.do(rig.pins.vsb.collect)
    rig.fabric.golden.flash(CHORD)
    assert rig.core.state() == rig.fabric.golden.state()


@pin_test
def a_bake_waits_for_the_flash(rig: Rig) -> None:
    rig.warm_up()
    rig.fabric.stage(encode_bake(Bake.build(1, 1, bake_id=5)))
    _during_a_flash(rig, request(Opcode.BAKE))
    assert rig.core.registers()["bake_id"] == 5


@pin_test
def a_blob_that_does_not_begin_with_topology_is_baked_or_refused_whole(rig: Rig) -> None:
    """R11 allows either."""
    rig.warm_up()
    header, (topology, limit, *rest) = split(encode_bake(Bake.build(1, 1, bake_id=5)))
    rig.do(rig.pins.spi.frame, request(Opcode.STAGE) + join(header, [limit, topology, *rest]))
    rig.do(rig.pins.spi.frame, request(Opcode.BAKE))
    registers = rig.core.registers()
    assert (registers["status"], registers["bake_id"]) in ((Status.OK, 5), (Status.BakeMissingTLV, 0))


@pin_test
def a_blob_that_streams_in_during_flashes_disturbs_none(rig: Rig) -> None:
    """Row 0 locks, so that row 1 has to multiply, while other weights arrive."""
    width, height = min(4, rig.core.shape.width), min(2, rig.core.shape.height)
    parent = np.arange(width * height) < max(1, width * (height - 1))
    routing = np.where(parent, Route.BUS_R | Route.S | Route.E, Route.BUS_W)
    weights = np.where(parent[:, None, None], 1, rig.rng.integers(-1, 2, (width * height, LANES, LANES)))
    rig.fabric.bake(Bake.build(width, height, lo=parent * 1, hi=parent * 9999, routing=routing, weights=weights))
    golden, blob = rig.fabric.golden, encode_bake(random_bake(rig.rng, width, height))

    async def flash_while_staging() -> None:
        staging = cocotb.start_soon(rig.pins.spi.frame(request(Opcode.STAGE) + blob))
        while not staging.done():
            chord = rig.rng.integers(0, 8, LANES, np.uint8) | 1
            await rig.pins.vsb.offer(pack_nibbles(chord).tobytes())
            assert (
                await rig.pins.vsb.collect() == pack_nibbles(np.array(golden.flash(chord).readout, np.uint8)).tobytes()
            )

    rig.do(flash_while_staging)
    assert rig.core.state() == golden.state()


@pin_test
def resets_that_wait_all_happen_and_a_waiting_blob_is_kept(rig: Rig) -> None:
    rig.warm_up()
    rig.do(rig.pins.vsb.offer, PACKED)
    rig.do(rig.pins.spi.frame, request(Opcode.RESET_DOMAIN, 1))
    _during_a_flash(rig, request(Opcode.RESET_DOMAIN, 2), offered=True)
    rig.fabric.golden.reset_domain(1)
    rig.fabric.stage(encode_bake(Bake.build(1, 1, bake_id=5)))
    rig.do(rig.pins.vsb.offer, PACKED)
    rig.do(rig.pins.spi.frame, request(Opcode.BAKE))
    rig.do(rig.pins.spi.frame, request(Opcode.STAGE) + bytes(8))
    rig.do(rig.pins.vsb.collect)
    assert rig.core.registers()["bake_id"] == 5


@pin_test
def hardware_reset_in_any_phase_leads_to_not_baked(rig: Rig) -> None:
    async def interrupt(phase: Phase) -> None:
        await rig.pins.vsb.offer(PACKED)
        finishing = cocotb.start_soon(rig.pins.vsb.collect())
        while rig.shell.vsb_phase.value != phase:
            await rig.shell.vsb_phase.value_change
        finishing.cancel()
        await rig.pins.reset()

    for phase in Phase:
        rig.warm_up()
        rig.do(interrupt, phase)
        registers = rig.core.registers()
        assert (registers["flags32"], registers["bake_id"]) == (0, 0)
        rig.fabric.restart()


@pin_test
def the_rest_of_a_frame_after_reset_is_no_command(rig: Rig) -> None:
    async def reset_within_a_frame() -> None:
        rig.shell.cfg_cs_n.value = 0
        await rig.pins.reset()
        await rig.pins.spi.clock_out(request(Opcode.BAKE))
        await cycles(5)
        rig.shell.cfg_cs_n.value = 1
        await cycles(5)

    rig.do(reset_within_a_frame)
    assert rig.core.registers()["status"] == Status.OK
