"""Writes and ranks single cells, and lists them in tables."""

from collections.abc import Mapping, Sequence

from ..judge.results import CellResult, CheckResult, SuiteResult
from ..record import Cell
from . import figures
from .blocks import BROKEN, FASTER, NOTED, QUIET, REPEATED, SLOWER, WORRYING, Rank, Row, Table
from .escaping import Markdown, bold, joined
from .headline import MARKS, fault_word

_LEVELS = {"slower": SLOWER, "faster": FASTER, "added": NOTED, "removed": NOTED}
_UNTIMED_WORDS = {"added": "new", "removed": "removed"}
_OUTCOME_WORDS: dict[str, str] = {"unchecked": "runs"}
_BEFORE_ANY_CELL = -1e9  # a place within a level


class CellWriter:
    """Writes the cells of one suite."""

    def __init__(self, suite: SuiteResult) -> None:
        self._suite = suite
        self._broken = {check.cell: check for check in suite.checks if check.status == "broken"}

    def rank(self, result: CellResult) -> Rank:
        """Ranks a cell by its verdict, and then by the size of its change."""
        change = result.change
        place = -figures.factor(change.faster_pct or 0)
        if result.muted:
            return QUIET, place
        if result.cell in self._broken:
            return BROKEN, place
        if change.worrying:
            return WORRYING, place
        if change.screened:
            return REPEATED, place
        return _LEVELS.get(change.verdict, QUIET), place

    def entry(self, result: CellResult) -> Markdown:
        """Writes a cell's change, or what stands in its place."""
        change = result.change
        muted = "(muted)" if result.muted else ""
        if result.cell in self._broken:
            return joined([MARKS["broken"], bold(fault_word(self._broken[result.cell])), muted])
        if change.faster_pct is None:
            return joined([_UNTIMED_WORDS.get(change.verdict, "–"), muted])
        figure = Markdown(figures.change_of(change.faster_pct, unit=""))
        if not muted and (change.verdict == "slower" or change.verdict == "faster"):
            return joined([MARKS[change.verdict], bold(figure)])
        doubt = "?" if change.verdict == "inconclusive" else ""
        return joined([figure, doubt, muted])

    def listing(self, results: Sequence[CellResult], repeated: bool = False) -> Table:
        """Gives a row to each cell. `repeated` rows are for cells that another table shows too."""
        unit = figures.unit(self._suite.unit)
        shared = _shared_params([result.cell for result in results])
        title = " ".join(f"{key}={value}" for key, value in shared.items()) or "cell"
        header = [title, f"base {unit}", f"head {unit}", "% faster"]
        if self._suite.replicated:
            header += ["95% interval", "launches"]
        table = Table(header)
        for result in results:
            texts = self._listed(result, shared)
            level, place = self.rank(result)
            if repeated:
                table.rows.append(Row(texts, (REPEATED + level, place)))
            else:
                table.rows.append(Row(texts, (level, place), cells=1))
        return table

    def _listed(self, result: CellResult, shared: Mapping[str, str]) -> list[object]:
        own_params = {key: value for key, value in result.cell.params.items() if key not in shared}
        name = str(Cell(result.cell.op, own_params))
        if result.control:
            name += " (control)"
        texts: list[object] = [
            name,
            figures.amount(result.base),
            figures.amount(result.head),
            self.entry(result),
        ]
        if self._suite.replicated:
            texts += [figures.interval(result.change.interval_pct), result.change.launches]
        return texts


def check_table(checks: Sequence[CheckResult], level: int) -> Table:
    table = Table(["cell", "base", "head", "detail"], text_columns=4)
    for index, check in enumerate(checks):
        base = _OUTCOME_WORDS.get(check.base, check.base)
        head = _OUTCOME_WORDS.get(check.head, check.head)
        if check.status == "broken":
            head = bold(fault_word(check) if check.head == "refused" else head)
        table.rows.append(
            Row([check.cell, base, head, check.detail[:300]], (level, _BEFORE_ANY_CELL + index))
        )
    return table


def _shared_params(cells: Sequence[Cell]) -> Mapping[str, str]:
    """Gives the parameters on which several cells all agree, which the header then holds."""
    if len(cells) < 2:
        return {}
    first = cells[0].params
    return {
        key: value for key, value in first.items() if all(cell.params.get(key) == value for cell in cells)
    }
