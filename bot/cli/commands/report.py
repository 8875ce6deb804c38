from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit

from .. import options

if TYPE_CHECKING:
    from ...record import Run


def report(
    runs: Annotated[
        list[Path], Argument(metavar="RUN...", help="run.json files, their folders, or a history's runs.")
    ],
    threshold: options.Threshold = None,
    out: options.Out = None,
    output_format: options.OutputFormat = options.Format.term,
) -> None:
    """Merge and render stored runs."""
    from ...config.arguments import parse_threshold
    from ...judge.verdict import set_threshold
    from ...record import storage
    from ..results import deliver, output_folder

    percent = parse_threshold(threshold)
    merged = storage.merge(list(map(_load, runs)))
    if percent:
        set_threshold(merged, percent)
    raise Exit(deliver(merged, output_format, out and output_folder(out), save_run=True))


def _load(path: Path) -> "Run":
    from ...record.storage import load

    if path.suffix != ".zst":
        return load(path)
    from ...history.store import read_run

    return read_run(path)
