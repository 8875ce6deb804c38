"""The entry point: registers the commands, and turns failures into messages and exit codes."""

import gc
import importlib
import io
import pkgutil
import signal
import sys
import traceback
from typing import Annotated, NoReturn

import typer

from .. import __version__
from ..errors import EXIT_BAD_INPUT, EXIT_BUG, EXIT_BY_VERDICT, CannotMeasure, InputError
from . import commands
from .options import refuse_empty_values

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
# Each file of `commands` has a function of its own name, or a Typer of that name for a group.
for module in pkgutil.iter_modules(commands.__path__):
    command = getattr(importlib.import_module(f"{commands.__name__}.{module.name}"), module.name)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=module.name)
    else:
        app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"kerneldelta {__version__}")
        raise typer.Exit


@app.callback()
def _describe(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """A regression bot for GPU kernels: two revisions in, a measured verdict out.

    Exit codes: 0 same, faster or inconclusive; 1 broken or slower; 2 bad usage, config or input;
    3 unmeasured; 4 a bug in kerneldelta.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    gc.set_threshold(100_000)  # at the default, a large report spends a quarter of its time collecting
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        refuse_empty_values(sys.argv[1:])
        app(prog_name="kerneldelta")
    except InputError as error:
        _fail(str(error), EXIT_BAD_INPUT)
    except CannotMeasure as error:
        _fail(f"{error}\n{error.excerpt}", EXIT_BY_VERDICT["unmeasured"])
    except OSError as error:  # the machine's doing, as with a full disk
        place = f": {error.filename}" if error.filename else ""
        _fail(f"{error.strerror or error}{place}", EXIT_BY_VERDICT["unmeasured"])
    except Exception:
        traceback.print_exc()
        _fail("this is a bug in kerneldelta, not a verdict; please report the lines above", EXIT_BUG)


def _fail(message: str, code: int) -> NoReturn:
    from ..progress import as_log_line

    for line in f"error: {message}".strip().splitlines():
        print(as_log_line(line), file=sys.stderr)
    sys.exit(code)
