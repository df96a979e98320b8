"""Runs a component in Amaranth's own simulator."""

from amaranth.sim import Simulator


def simulate(component, *benches, processes=()):
    simulator = Simulator(component)
    simulator.add_clock(1e-8)
    for bench in benches:
        simulator.add_testbench(bench)
    for process in processes:
        simulator.add_process(process)
    simulator.run()


def memory(port, contents):
    """A process that answers a `layouts.read_port` from a list."""

    async def serve(ctx):
        async for _, _, enabled, address in ctx.tick().sample(port.en, port.at):
            if enabled:
                ctx.set(port.data, contents[address])

    return serve


async def pulse(ctx, signal):
    ctx.set(signal, 1)
    await ctx.tick()
    ctx.set(signal, 0)


async def until(ctx, condition, limit=5000):
    """Tick until `condition` holds, and return how many cycles that took."""
    for cycles in range(limit):
        if ctx.get(condition):
            return cycles
        await ctx.tick()
    raise TimeoutError(condition)


def bits(flags):
    return sum(int(flag) << at for at, flag in enumerate(flags))
