"""Chooses the cells of a stored run that `--only-moved` measures again."""

from pathlib import Path

from ..errors import InputError
from ..judge.results import MOVED, Account, SuiteResult
from ..judge.verdict import judge
from ..record import Cell, storage


def cells_to_repeat(stored_run: Path) -> dict[str, list[Cell] | None]:
    """Gives the cells that moved, broke, stayed undecided or are missing, by suite.

    None stands for a whole suite, where some of its cells were never listed.
    """
    by_suite: dict[str, dict[Cell, None]] = {}
    whole = []
    for runner in judge(storage.load(stored_run)).runners:
        results = {suite.name: suite for suite in runner.suites}
        for account in runner.accounts:
            if account.unlisted_missing:
                whole.append(account.suite)
            elif account.suite in results:
                cells = _worth_repeating(results[account.suite], account)
                by_suite.setdefault(account.suite, {}).update(dict.fromkeys(cells))
    repeats: dict[str, list[Cell] | None] = {name: list(cells) for name, cells in by_suite.items() if cells}
    repeats |= dict.fromkeys(whole)
    if not repeats:
        raise InputError(
            f"--only-moved: no cell moved, broke, stayed undecided or is missing in {stored_run}"
        )
    return repeats


def _worth_repeating(suite: SuiteResult, account: Account) -> list[Cell]:
    cells = [
        result.cell for result in suite.cells if result.change.verdict in MOVED or result.change.worrying
    ]
    cells += [check.cell for check in suite.checks if check.status == "broken"]
    # A mean that no single cell accounts for needs all of its cells.
    if not cells and suite.mean and (suite.mean.verdict in MOVED or suite.mean.worrying):
        cells = [result.cell for result in suite.cells if result.counts_towards_mean]
    return cells + account.cells("undecided") + account.cells("missing")
