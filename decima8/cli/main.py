"""The command group, and the one place where errors become messages and exit codes.

Commands import their machinery when they run, so that `--help` is quick.
"""

import atexit
import gc
import logging
import os
import signal
import sys

import click

from decima8.cli import (
    artifact,
    authoring,
    board_sim,
    checking,
    energy,
    export,
    fpga,
    node,
    playing,
    proving,
    serve,
    signoff,
    starting,
    sweep,
)
from decima8.host.errors import Decima8Error


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 100})
@click.version_option(package_name="decima8")
def commands() -> None:
    """Run, check and export the DECIMA-8 neuromorphic fabric.

    Exit codes: 0 success; 1 a refusal, a mismatch or a failed run; 2 wrong usage.
    """


for command in (
    playing.run,
    playing.count,
    energy.energy,
    energy.calibrate,
    playing.validate,
    authoring.bake,
    authoring.inspect,
    authoring.lint,
    authoring.import_,
    authoring.train,
    artifact.artifact,
    checking.check,
    checking.replay,
    signoff.regress,
    signoff.coverage,
    signoff.mutate,
    proving.formal,
    proving.equiv,
    node.node,
    serve.serve,
    sweep.sweep,
    board_sim.board_sim,
    export.export,
    fpga.fpga,
    starting.setup,
    starting.examples,
):
    commands.add_command(command)


def _fail(message: object, code: int = 1) -> int:
    click.echo(f"decima8: {message}", err=True)
    return code


def main() -> int:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("decima8").setLevel(logging.INFO)
    # Numba's imports make many objects and little garbage. Searching them, as they come and at exit, slows a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Leave through the `with` blocks, which stop simulators and remove half-written files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with commands.make_context("decima8", sys.argv[1:]) as context:
            commands.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except BrokenPipeError:  # The reader has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return _fail("interrupted", 128 + signal.SIGINT)
    except Decima8Error as error:
        return _fail(error)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error)
    return 0
