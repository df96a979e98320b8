"""The command `node`."""

import json
import math
import re
from pathlib import Path

import click

import decima8
from decima8.cli.engines import Engine, engine_options
from decima8.cli.options import PATH


def address(text: str) -> tuple[str, int]:
    """
    >>> address("9901"), address("[::1]:7")
    (('127.0.0.1', 9901), ('::1', 7))
    """
    match = re.fullmatch(r"(?:\[?(.*?)\]?:)?([0-9]{1,5})", text)
    if not match or int(match[2]) > 0xFFFF:
        raise ValueError(f"{text!r} is not PORT or HOST:PORT")
    return match[1] or "127.0.0.1", int(match[2])


@click.command()
@click.option("--bake", required=True, type=PATH, help="The personality, a .d8p file.")
@click.option("--listen", type=address, default="127.0.0.1:9901", metavar="[HOST:]PORT", help="Port 0 is any free one.")
@click.option("--send", type=address, default="127.0.0.1:9902", metavar="[HOST:]PORT", help="The next node.")
@click.option(
    "--upstream", is_flag=True, help="The sender is upstream's node: mask 0xFFFF is no reset, and tags repeat."
)
@click.option("--limit", type=click.IntRange(0), default=0, metavar="N", help="Stop after N packets; 0 for never.")
@engine_options
def node(
    bake: Path, listen: tuple[str, int], send: tuple[str, int], upstream: bool, limit: int, engine: Engine
) -> None:
    """Serve UDP packet_v1: flash what comes, and send the results on. When it stops, it prints its counts."""
    from decima8.cli.files import naming
    from decima8.contract.blob import read_blob

    engine.check()
    if not send[1] or send == listen:
        raise click.UsageError("--send needs a port that is neither 0 nor this node's own")
    with naming(bake):
        decima8.decode_bake(blob := read_blob(bake))
    with naming(bake), engine.open(blob) as fabric, decima8.Node(fabric, listen, send, upstream=upstream) as serving:
        try:
            click.echo("Listening on {}:{}, sending to {}:{}".format(*serving.address, *send), err=True)
            while (left := (limit or math.inf) - serving.counts["received"]) > 0:
                serving.poll(most=int(min(left, 1 << 30)))
        finally:
            click.echo(json.dumps(serving.counts))
