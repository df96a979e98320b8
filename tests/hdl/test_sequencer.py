import pytest

from decima8 import Status
from decima8.hdl.protocol import Phase
from decima8.hdl.sequencer import Sequencer
from tests.hdl.harness import pulse, simulate, until


def record(dut, log):
    """A process that notes each order to the array and each change of phase, and watches `oe`."""
    orders = {
        "tick": dut.array.tick,
        "auto_reset": dut.array.auto_reset,
        "reset": dut.array.reset_domain.valid,
        "swap": dut.array.swap_bake,
    }

    async def watch(ctx):
        before = Phase.IDLE
        async for _, _, phase, oe, *given in ctx.tick().sample(dut.vsb.phase, dut.vsb.oe, *orders.values()):
            assert oe == (phase == Phase.WRITE)
            log.extend([Phase(phase).name] * (phase != before))
            log.extend(name for name, is_given in zip(orders, given, strict=True) if is_given)
            before = phase

    return watch


async def flash(ctx, dut):
    ctx.set(dut.vsb.req, 1)
    await until(ctx, dut.vsb.phase == Phase.TURNAROUND)
    await ctx.tick().repeat(20)
    assert ctx.get(dut.vsb.phase) == Phase.TURNAROUND, "WRITE must wait until the Conductor lets go"
    ctx.set(dut.vsb.req, 0)
    await until(ctx, dut.vsb.oe)
    await pulse(ctx, dut.vsb.ack)
    await until(ctx, dut.ready)


@pytest.mark.parametrize(
    ("verdict", "double_strait", "expected", "status"),
    [
        (Status.OK, 0, "swap READ tick TURNAROUND WRITE auto_reset IDLE", Status.OK),
        (Status.OK, 1, "swap READ tick auto_reset tick TURNAROUND WRITE auto_reset IDLE", Status.OK),
        (Status.BakeCRCFail, 0, "READ TURNAROUND WRITE auto_reset IDLE", Status.NotBaked),
    ],
)
def test_the_order_of_a_flash(verdict, double_strait, expected, status):
    dut, log = Sequencer(), []

    async def bench(ctx):
        ctx.set(dut.verdict, verdict)
        ctx.set(dut.double_strait, double_strait)
        await pulse(ctx, dut.events.bake)
        await until(ctx, dut.ready)
        assert ctx.get(dut.status) == verdict
        await flash(ctx, dut)
        assert ctx.get(dut.status) == status

    simulate(dut, bench, processes=[record(dut, log)])
    assert log == expected.split()


def test_resets_wait_for_a_flash_and_merge():
    dut, log = Sequencer(), []

    async def conductor(ctx):
        await pulse(ctx, dut.events.bake)
        await until(ctx, dut.ready)
        await flash(ctx, dut)

    async def cfg(ctx):
        await until(ctx, dut.vsb.phase == Phase.READ)
        for mask in (0x0001, 0x0100):
            ctx.set(dut.events.reset_domain.payload, mask)
            await pulse(ctx, dut.events.reset_domain.valid)
        await until(ctx, dut.array.reset_domain.valid)
        assert ctx.get(dut.array.reset_domain.payload) == 0x0101

    simulate(dut, conductor, cfg, processes=[record(dut, log)])
    assert log[-2:] == ["IDLE", "reset"]
    assert log.count("reset") == 1
