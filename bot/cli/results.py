"""Hands a finished run to the user: its folder, its report and its exit code."""

import contextlib
import json
import os
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import EXIT_BY_VERDICT, InputError
from ..judge.thinning import save_readable
from ..judge.verdict import judge
from ..record import Run, storage
from ..report.charts import save_charts
from ..report.figures import counted
from ..report.output import RENDERERS, REPORT_FILE, save_report
from ..resources import cache_folder

if TYPE_CHECKING:
    from ..engine.forecast import Forecast
    from ..report.rendered import Report
    from ..tune.record import Tuning

_EARLIER_RUN_FILE = "earlier-run.json"


def output_folder(chosen: Path | None) -> Path:
    """Makes the folder. Call it before any work, so that a bad --out costs nothing."""
    if chosen is None:
        runs = cache_folder() / "runs"
        runs.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=runs))
    try:
        chosen.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=chosen).close()
    except OSError as error:
        raise InputError(f"--out: cannot write to {chosen}: {error.strerror}") from error
    return chosen.resolve()


def fresh_output_folder(chosen: Path | None) -> Path:
    """Makes the folder for a new measurement, and sets an earlier result aside.

    Its pass must not stand for a run that fails, or is killed, before it has saved anything.
    """
    folder = output_folder(chosen)
    with contextlib.suppress(FileNotFoundError):
        (folder / storage.RUN_FILE).replace(folder / _EARLIER_RUN_FILE)
    with contextlib.suppress(FileNotFoundError):
        (folder / storage.TUNING_FILE).replace(folder / f"earlier-{storage.TUNING_FILE}")
    for name in (REPORT_FILE, storage.PATCH_FILE):
        (folder / name).unlink(missing_ok=True)
    save_charts([], folder)
    return folder


def deliver(run: Run, output_format: str, folder: Path | None, save_run: bool = False) -> int:
    """Judges the run, prints its report and saves it. Gives the exit code."""
    judgement = judge(run)
    emit(RENDERERS[output_format](judgement))
    if folder:
        if save_run:
            save_readable(run, folder)
        save_report(judgement, folder)
        print(f"Saved {storage.RUN_FILE} and {REPORT_FILE} in {folder}", file=sys.stderr)
    return EXIT_BY_VERDICT[judgement.verdict]


def deliver_search(report: "Report", run: Run, output_format: str, folder: Path) -> None:
    """Prints and saves the report of a bisection or a night, with the run that it chiefly rests on."""
    emit(report.render(output_format))
    save_readable(run, folder)
    storage.write_atomically(folder / REPORT_FILE, report.markdown.encode(errors="replace"))


def deliver_tuning(tuning: "Tuning", output_format: str, folder: Path | None) -> int:
    """Prints and saves the report. Gives the exit code, which says only whether it has measured."""
    from ..tune import record
    from ..tune.report import report_tuning

    report = report_tuning(tuning)
    if folder:
        record.save(tuning, folder)
        save_charts(report.charts, folder)
        storage.write_atomically(folder / REPORT_FILE, report.markdown.encode(errors="replace"))
        if len(tuning.runners) == 1 and tuning.runners[0].confirmation:
            save_readable(tuning.runners[0].confirmation, folder)
    emit(report.render(output_format))
    if folder:
        print(f"Saved {storage.TUNING_FILE} and {REPORT_FILE} in {folder}", file=sys.stderr)
    return 0 if all(runner.has_measured for runner in tuning.runners) else EXIT_BY_VERDICT["unmeasured"]


def deliver_forecast(
    expected: "Forecast", output_format: str, first_line: str = "", **fields: object
) -> None:
    from ..engine.forecast import describe

    if output_format == "json":
        emit(json.dumps({"format": 1, **asdict(expected), **fields}, indent=2) + "\n")
        return
    lines = [first_line or describe(expected), ""]
    for suite in expected.suites:
        cells = "listed by the build" if suite.cells is None else counted(suite.cells, "cell")
        lines.append(f"- {suite.suite}: {cells}")
    emit("\n".join(lines) + "\n")


def emit(text: str) -> None:
    """Prints to stdout. A reader that stops early, such as `head`, must not change the exit code."""
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
