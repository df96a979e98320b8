"""The commands for a new installation: `setup` and `examples`."""

from pathlib import Path

import click

import decima8
from decima8.cli.options import PATH


@click.command()
def setup() -> None:
    """Fetch Verilator, Icarus and OSU018, and compile Yosys and the emulator. It needs no root."""
    from decima8.host import cells, process, tools

    tools.prepare_yosys()
    decima8.Emulator(decima8.Bake.build(1, 1)).flash([0] * 8)
    for name, arguments in (("Verilator", ["verilator", "--version"]), ("Icarus", ["iverilog", "-V"])):
        click.echo(process.run(name, arguments, env=tools.environment()).splitlines()[0])
    click.echo(process.run("Yosys", [*tools.YOSYS, "-V"], env=tools.prepare_yosys()).strip())
    if cells.can_fetch():
        click.echo(f"The cell library is {cells.default_liberty()}")
    click.echo(f"The simulators are in {tools.simulators() / 'bin'}")


@click.command()
@click.option("--out", type=PATH, default="examples", metavar="DIR", help="The folder to write into.")
def examples(out: Path) -> None:
    """Copy out the bundled examples. A file that you have changed is never replaced."""
    from decima8.host.examples import EXAMPLES
    from decima8.host.files import atomic_write

    files = {out / file.relative_to(EXAMPLES): file.read_bytes() for file in EXAMPLES.glob("[!_]*/[!_]*")}
    for path, contents in files.items():
        if path.exists() and path.read_bytes() != contents:
            raise decima8.InputError(f"{path} is there already, with other contents")
    for path, contents in sorted(files.items()):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as file:
                file.write(contents)
        click.echo(path)
