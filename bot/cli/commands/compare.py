from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from .. import options


class Faster(Enum):
    higher = "higher"
    lower = "lower"


def compare(
    base: Annotated[Path, Argument(metavar="BASE", help="A log, a SQLite file, or a folder of repeats.")],
    head: Annotated[Path | None, Argument(metavar="HEAD", help="Leave it out if BASE holds both.")] = None,
    baseline: Annotated[
        str | None,
        Option("--baseline", "-b", metavar="NAME", help="Base's commit, column or caption, of several."),
    ] = None,
    compared: Annotated[
        str | None,
        Option("--compare", "-c", metavar="NAME", help="Head's commit, column or caption, of several."),
    ] = None,
    figure: Annotated[
        list[str] | None, Option("--figure", metavar="COLUMN", help="The column to judge. Repeatable.")
    ] = None,
    faster: Annotated[
        Faster | None, Option("--faster", help="Which is faster, if the figure's name does not say.")
    ] = None,
    key: Annotated[
        list[str] | None, Option("--key", metavar="COLUMN", help="A column that names a case. Repeatable.")
    ] = None,
    threshold: options.Threshold = None,
    out: options.Out = None,
    output_format: options.OutputFormat = options.Format.term,
) -> None:
    """Judge saved output of llama.cpp's tools or other benchmarks, or any table of figures."""
    from ...config.arguments import parse_threshold
    from ...formats.figures import Choice
    from ...logs.compare import compare_logs
    from ...record import Pair
    from ..results import deliver, output_folder

    choice = Choice(figure or (), faster.value if faster else None, key or ())
    run = compare_logs(base, head, Pair(baseline, compared), parse_threshold(threshold), choice)
    raise Exit(deliver(run, output_format, out and output_folder(out), save_run=True))
