"""The `symlab` command."""

import logging
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from ..errors import SymlabError
from ..pipeline.driver import InterruptedSweepError
from ..terminal import err
from . import export, inspect, keys, maintain, publish, run

app = typer.Typer(
    help="What does symmetry buy a learner? Run, watch and query sweeps of teacher-student experiments.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (
    *(run.run, inspect.status, inspect.query, export.export, keys.keys),
    *(maintain.verify, maintain.gc, maintain.merge, maintain.init),
    *(publish.publish, publish.redraw, publish.unpack),
):
    app.command()(_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"symlab {version('symlab')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None: ...


def main() -> None:
    logging.basicConfig(format="warning: %(message)s")
    arguments = sys.argv[1:]
    split = arguments.index("--") if "--" in arguments and arguments[0] == "run" else len(arguments)
    try:
        app(arguments[:split], prog_name="symlab", obj=arguments[split + 1 :])
    except InterruptedSweepError as error:
        err.print(str(error))
        sys.exit(130)
    except SymlabError as error:
        err.print(f"error: {error}")
        sys.exit(1)
    except BrokenPipeError:  # The output went to a reader, such as `head`, that has seen enough.
        sys.exit(0)
    except OSError as error:
        err.print(f"error: {error.filename or 'a file'}: {error.strerror or error}")
        sys.exit(1)
