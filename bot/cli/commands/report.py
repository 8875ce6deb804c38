from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from .. import options


def report(
    runs: Annotated[
        list[Path], Argument(metavar="RUN...", help="run.json files, their folders, or a history's runs.")
    ],
    threshold: options.Threshold = None,
    out: options.Out = None,
    output_format: options.OutputFormat = options.Format.term,
) -> None:
    """Merge and render stored runs, or tunings."""
    from ...config.arguments import parse_threshold
    from ...errors import InputError
    from ...history.store import read_any_run
    from ...judge.verdict import set_threshold
    from ...record.merging import merge
    from ...tune import record
    from ..results import deliver, deliver_tuning, output_folder

    percent = parse_threshold(threshold)
    if any(map(record.is_tuning, runs)):
        if percent or not all(map(record.is_tuning, runs)):
            raise InputError(
                "a tuning merges only with tunings, and at its own threshold; its run.json is an ordinary run"
            )
        tuning = record.merge([record.load(path) for path in runs])
        raise Exit(deliver_tuning(tuning, output_format, output_folder(out) if out else None))
    merged = merge([read_any_run(path) for path in runs])
    if percent:
        set_threshold(merged, percent)
    folder = output_folder(out) if out else None
    raise Exit(deliver(merged, output_format, folder, save_run=True))
