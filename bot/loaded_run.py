"""A stored run for scripts: its verdict, and its cells as a DataFrame."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from .history.store import read_any_run
from .judge.verdict import judge
from .record import Run
from .report.spreadsheet import CELL_COLUMNS, cell_rows

_FIGURES = ("base", "head", "faster_pct", "interval_low_pct", "interval_high_pct")


@dataclass(frozen=True, eq=False)
class LoadedRun:
    verdict: str
    cells: pd.DataFrame  # the columns of `--format csv`, and one for each parameter, such as `param_n`
    record: Run


def load(path: str | PathLike[str]) -> LoadedRun:
    judgement = judge(read_any_run(Path(path)))
    cells = pd.DataFrame(list(cell_rows(judgement)), columns=list(CELL_COLUMNS))
    cells = cells.astype(dict.fromkeys(_FIGURES, "float64") | {"launches": "Int64"})
    params = pd.DataFrame([check.cell.params for suite in judgement.suites for check in suite.checks])
    return LoadedRun(judgement.verdict, cells.join(params.add_prefix("param_")), judgement.run)
