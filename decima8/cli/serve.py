"""The command `serve`."""

from pathlib import Path
from threading import Thread

import click

import decima8
from decima8.cli.options import PATH, Playback, given, optional_playback_options


@click.command()
@optional_playback_options
@click.option("--costs", type=PATH, multiple=True, metavar="FILE", help="Offer this cost table too.")
@click.option("--port", type=click.IntRange(0, 0xFFFF), default=8808, help="On 127.0.0.1. 0 is any free one.")
def serve(playback: Playback, costs: tuple[Path, ...], port: int) -> None:
    """Show the fabric in a local page. With no bake or tape, it opens on the digits."""
    from decima8.cli.files import open_bake
    from decima8.cli.playback import open_tape, reset_policy
    from decima8.costs.accounting import AnyTable
    from decima8.costs.table import bundled_table, targets
    from decima8.dashboard.server import open_server
    from decima8.dashboard.session import Playing, chords_of
    from decima8.dashboard.views import readable
    from decima8.host.examples import EXAMPLES

    digits = EXAMPLES / "digits"
    if not (playback.tape or given("reset_every_frames")):
        playback = playback._replace(reset_every_frames=8)
    playback = playback._replace(
        bake=playback.bake or digits / "digits-4096.d8p", tape=playback.tape or digits / "digits.vsb"
    )
    bake = open_bake(playback.bake)
    with open_tape(playback) as tape:
        playing = Playing(playback.bake.name, bake, playback.tape.name, chords_of(tape), reset_policy(playback))
    tables: dict[str, AnyTable] = {name: bundled_table(name) for name in ("reference", *targets())}
    tables |= {f"{table.name} ({readable(str(path))})": table for path in costs for table in [decima8.load_table(path)]}
    server = open_server(playing, tables, port)
    decima8.Emulator(bake).flash([0] * 8)  # Any compiling comes before the address.
    # The connections' threads become daemons too, so Ctrl-C waits for no page. There is nothing to save.
    (serving := Thread(target=server.serve_forever, daemon=True)).start()
    click.echo(f"http://127.0.0.1:{server.socket.getsockname()[1]}/")
    serving.join()
