from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from .. import options


def compare(
    base: Annotated[Path, Argument(metavar="BASE", help="A log, a SQLite file, or a folder of repeats.")],
    head: Annotated[Path | None, Argument(metavar="HEAD", help="Leave it out if BASE holds both.")] = None,
    baseline: Annotated[
        str | None, Option("--baseline", "-b", metavar="COMMIT", help="Base's commit, of several in a file.")
    ] = None,
    compared: Annotated[
        str | None, Option("--compare", "-c", metavar="COMMIT", help="Head's commit, of several in a file.")
    ] = None,
    threshold: options.Threshold = None,
    out: options.Out = None,
    output_format: options.OutputFormat = options.Format.term,
) -> None:
    """Judge saved output of test-backend-ops, llama-bench or Google Benchmark."""
    from ...config.arguments import parse_threshold
    from ...logs.compare import builds_to_compare, compare_logs
    from ...record import Pair
    from ..results import deliver, output_folder

    builds = Pair(baseline, compared) if head else builds_to_compare(base, Pair(baseline, compared))
    run = compare_logs(Pair(base, head or base), builds, parse_threshold(threshold))
    raise Exit(deliver(run, output_format, out and output_folder(out), save_run=True))
