"""Runs any command that prints a table of figures."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...build.cache import files_in
from ...build.sources import BASE
from ...config.suites import TableSuite
from ...errors import CannotMeasure, InputError
from ...formats import text
from ...formats.figures import Choice, read_figures
from ...formats.log import Log
from ...record import Cell, Problem, Side
from ..adapter import CandidateBroken, SuiteContext, Survey
from ..python.arms import PythonArms
from .one_shot import OneShotAdapter, Sides
from .tool import Output, Tool


class TableAdapter(OneShotAdapter):
    def __init__(self, suite: TableSuite, context: SuiteContext) -> None:
        super().__init__(suite, Tool(suite, context))
        self._choice = Choice(suite.figures, suite.faster, suite.keys)
        self._python = PythonArms(context)  # the command is often a Python program
        self._scratch = context.scratch
        self._listed: dict[str, Sides] = {}  # by arm
        self._by_caption = False  # several tables have the same rows

    def survey(self, candidates: Sequence[str]) -> Survey:
        """Runs each arm once to learn its rows, which also fills its caches."""
        logs = {arm: self._first_run(arm) for arm in (BASE, *candidates)}
        units = sorted({row.unit for log in logs.values() for row in log.rows.values() if row.values})
        if len(units) != 1:
            advice = "Give each unit a suite of its own, with `figures`"
            raise CannotMeasure(f"its figures are in {' and '.join(units) or 'no unit'}", advice=advice)
        rows = logs[BASE].rows.values()
        self._by_caption = len({row.cell for row in rows}) < len(rows)
        self._listed = {arm: self._sides(log) for arm, log in logs.items()}
        cells = list(dict.fromkeys(cell for sides in self._listed.values() for cell in sides))
        problems = [problem for arm, log in logs.items() for problem in self._gaps(arm, log)]
        return Survey(cells, self.method, 1, units[0], processes=self.tool.processes, problems=problems)

    def batches(self, cells: Sequence[Cell]) -> Iterator[Sequence[Cell]]:
        return iter([cells] if cells else [])

    def measure(self, arm: str, cells: Sequence[Cell]) -> Sides:
        output, log = self._run(arm)
        missing = Side("refused", detail="it printed no figure") if output.code == 0 else output.failure()
        return dict.fromkeys(self._listed[arm], missing) | (self._sides(log) if output.code == 0 else {})

    def _first_run(self, arm: str) -> Log:
        output, log = self._run(arm)
        if output.code == 0 and log.rows:
            return log
        cause = output.failure().detail if output.code != 0 else next(iter(log.warnings), log.why_empty)
        summary = f"the command of {arm} {'fails' if output.code != 0 else 'prints no table of figures'}"
        if arm == BASE or output.failure().out_of_memory:
            raise CannotMeasure(summary, output.last_words, str(self.tool.log(arm)), detail=_as_keys(cause))
        raise CandidateBroken(arm, summary, output.last_words, str(self.tool.log(arm)), _as_keys(cause))

    def _run(self, arm: str) -> tuple[Output, Log]:
        with tempfile.TemporaryDirectory(dir=self._scratch) as name:
            folder = Path(name)
            argv = [word.replace("{output}", str(folder / "output")) for word in self.tool.argv(arm)]
            command = self._python.command(arm, argv, steers_imports=True)
            command = replace(command, sandbox=command.sandbox and command.sandbox.allowing(write=[folder]))
            output = self.tool.run_command(
                arm, self.tool.watcher.wrap(command) if self.tool.watcher else command
            )
            written = "\n\n".join(map(_text_of, sorted(files_in(folder))))
        self._python.guards[arm].verify(self.tool.processes[arm])
        try:
            return output, read_figures(written or output.stdout, self._choice)
        except InputError as error:
            return output, Log(why_empty=str(error))

    def _sides(self, log: Log) -> Sides:
        sides = {}
        for row in log.rows.values():
            extra = row.settings if self._by_caption else {}
            sides[Cell(row.cell.op, row.cell.params | extra)] = row.side()
        return sides

    def _gaps(self, arm: str, log: Log) -> Iterator[Problem]:
        of_base = self._listed[BASE]
        lacking = len(of_base.keys() - self._listed[arm].keys())
        if log.lacks_rows:
            yield Problem.of("unmeasured", f"{arm} prints rows that cannot be read", log.warnings[0])
        elif lacking > len(of_base) / 2:
            yield Problem.of("unmeasured", f"{arm} lacks {lacking:,} of base's {len(of_base):,} rows")


def _text_of(path: Path) -> str:
    """The code under test has written it, so it may be a link or a pipe."""
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open("rb") as file:
        return text.as_text(file.read(text.MAX_LOG_BYTES))


def _as_keys(message: str) -> str:
    """Names the config's keys in place of `compare`'s options."""
    message = re.sub(r"--faster (\w+)", r'faster = "\1"', message)
    return re.sub(r"--(figure|key)\b", r"`\1s`", message)
