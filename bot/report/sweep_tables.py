"""The tables of a suite's sweeps: where it moved, and its cliffs."""

from collections.abc import Sequence

from ..judge.results import Band, SweepResult, Verdict
from . import figures
from .blocks import FASTER, NOTED, QUIET, SLOWER, Row, Table
from .headline import MARKS

_LEVELS: dict[Verdict, int] = {"slower": SLOWER, "faster": FASTER}
_MAX_CLIFFS = 5  # of one sweep


def band_table(sweeps: Sequence[SweepResult]) -> Table:
    table = Table(["range", "result", "up to"], text_columns=2)
    for result in sweeps:
        for verdict, level in _LEVELS.items():
            bands = [band for band in result.bands if band.verdict == verdict]
            if not bands:
                continue
            most = max((band.extreme_pct for band in bands), key=figures.factor)
            finding = f"{MARKS[verdict]} {verdict} for {result.sweep.axis} = {_spans(bands)}"
            texts = [result.sweep.line, finding, figures.size_of(most)]
            table.rows.append(
                Row(texts, (level, -figures.factor(most)), sum(band.measured for band in bands))
            )
    return table


def cliff_table(sweeps: Sequence[SweepResult]) -> Table:
    table = Table(["range", "cliff on head", "since"], text_columns=3)
    for result in sweeps:
        axis = result.sweep.axis
        for cliff in result.cliffs[:_MAX_CLIFFS]:
            what = f"{axis}={cliff.value} takes {cliff.ratio:.1f}× the time of {axis}={cliff.larger}"
            since = "new" if cliff.new else "already in base"
            level = NOTED if cliff.new else QUIET
            table.rows.append(Row([result.sweep.line, what, since], (level, -cliff.ratio)))
    return table


def _spans(bands: Sequence[Band]) -> str:
    """Writes "8, 33–48 and 65–96"."""
    spans = [str(band.first) if band.first == band.last else f"{band.first}–{band.last}" for band in bands]
    if len(spans) == 1:
        return spans[0]
    return f"{', '.join(spans[:-1])} and {spans[-1]}"
