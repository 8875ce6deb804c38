"""Makes a run record of two sides' logs."""

from collections import Counter
from pathlib import Path

from ..errors import InputError
from ..formats.figures import Choice
from ..formats.log import Kind, Log, Row
from ..record import ARMS, Pair, Part, Plan, PlannedRunner, Revision, Run, SuiteRecord, new_run
from .alignment import align
from .doubts import doubts
from .files import builds_in, rival_builds
from .pairing import make_suite
from .sides import of_one_path, of_two_paths

_RUNNER = "local"


def compare_logs(
    base: Path, head: Path | None, named: Pair[str | None], threshold: float | None, choice: Choice
) -> Run:
    """Compares two files or folders of logs, or the two runs in one. `named` choose among several."""
    paths = Pair(base, head or base)
    sides = of_two_paths(paths, named, choice) if head else of_one_path(base, named, choice)
    _refuse_mixed_builds(paths, sides.logs)
    align(Pair(*(list(sides.logs[arm].values()) for arm in ARMS)))
    suites = _make_suites(paths, sides.logs, threshold)
    command = ["compare", str(base), *([str(head)] if head else [])]
    for arm, option in zip(ARMS, ("-b", "-c"), strict=True):
        command += [option, str(sides.builds[arm])] if sides.builds[arm] else []
    if threshold:
        command += ["--threshold", f"{threshold:g}"]
    problems = [*sides.problems, *doubts(sides.logs, suites)]
    return new_run(
        Revision(sides.labels.base),
        Revision(sides.labels.head),
        Plan([PlannedRunner(_RUNNER, [suite.name for suite in suites])]),
        [Part(_RUNNER, finished=True, suites=suites, problems=problems)],
        command=[*command, *choice.options()],
        scope=None,
    )


def _make_suites(
    paths: Pair[Path], sides: Pair[dict[Path, Log]], threshold: float | None
) -> list[SuiteRecord]:
    """Makes a suite of each kind of row, in each unit."""
    base, head = _by_kind(sides.base), _by_kind(sides.head)
    if head and not base.keys() & head.keys():
        held = [" and ".join(f"{kind} rows in {unit}" for kind, unit in side) for side in (base, head)]
        raise InputError(f"{paths.base} holds {held[0]}, but {paths.head} {held[1]}")
    keys = list(base | head)
    units_of = Counter(kind for kind, _ in keys)
    suites = []
    for key in keys:
        kind, unit = key
        suite = make_suite(kind, unit, Pair(base.get(key, []), head.get(key, [])), threshold, 1 / len(keys))
        suite.name += f" in {unit}" if units_of[kind] > 1 else ""
        suite.required = key in base and key in head
        suites.append(suite)
    return suites


def _refuse_mixed_builds(paths: Pair[Path], sides: Pair[dict[Path, Log]]) -> None:
    """Refuses a log with several runs in it, one of which would be compared with the wrong one."""
    if set(builds_in(sides.base)) == set(builds_in(sides.head)):
        return
    for arm, option in zip(ARMS, ("-b", "-c"), strict=True):
        for log in sides[arm].values():
            builds = rival_builds(log)
            if builds:
                raise InputError(
                    f"{paths[arm]} has the same rows from several builds; choose one with {option}: "
                    f"{', '.join(builds[:20])}"
                )


def _by_kind(logs: dict[Path, Log]) -> dict[tuple[Kind, str], list[list[Row]]]:
    found: dict[tuple[Kind, str], list[list[Row]]] = {}
    for log in logs.values():
        own: dict[tuple[Kind, str], list[Row]] = {}
        for row in log.rows.values():
            own.setdefault((row.kind, row.unit), []).append(row)
        for key, rows in own.items():
            found.setdefault(key, []).append(rows)
    return found
