"""Makes a run record of two sides' logs."""

from pathlib import Path

from ..errors import InputError
from ..formats.log import Kind, Log, Row
from ..record import ARMS, Pair, Part, Plan, PlannedRunner, Revision, Run, SuiteRecord, new_run
from .doubts import doubts
from .files import builds_in, only_build, read_side, rival_builds
from .pairing import make_suite

_RUNNER = "local"


def compare_logs(paths: Pair[Path], builds: Pair[str | None], threshold: float | None) -> Run:
    """Compares two files or folders of logs. `builds` choose a commit in each, where they hold several."""
    sides = _read_sides(paths, builds)
    _refuse_mixed_builds(paths, sides)
    suites = _make_suites(paths, sides, threshold)
    command = ["compare", str(paths.base), str(paths.head)]
    if builds.base:
        command += ["-b", builds.base]
    if builds.head:
        command += ["-c", builds.head]
    if threshold:
        command += ["--threshold", f"{threshold:g}"]
    return new_run(
        Revision(builds.base or str(paths.base)),
        Revision(builds.head or str(paths.head)),
        Plan([PlannedRunner(_RUNNER, [suite.name for suite in suites])]),
        [Part(_RUNNER, finished=True, suites=suites, problems=list(doubts(sides, suites)))],
        command=command,
        scope=None,
    )


def builds_to_compare(path: Path, named: Pair[str | None]) -> Pair[str | None]:
    """Chooses the sides of one file that holds both. With two commits in it, the earlier one is base."""
    if named.base and named.head:
        return named
    logs = read_side(path)
    builds = builds_in(logs)
    if len(builds) != 2:
        raise InputError(
            f"{path}: give a second file, or choose two of its commits with -b and -c; "
            f"it has: {', '.join(builds[:20]) or 'none'}"
        )
    chosen = named.base or named.head
    if chosen:
        (other,) = set(builds) - set(builds_in(only_build(logs, chosen))) or {chosen}
        return Pair(named.base or other, named.head or other)
    return Pair(*builds)


def _read_sides(paths: Pair[Path], builds: Pair[str | None]) -> Pair[dict[Path, Log]]:
    base = read_side(paths.base)
    head = base if paths.head == paths.base else read_side(paths.head)
    if builds.base:
        base = only_build(base, builds.base)
    if builds.head:
        head = only_build(head, builds.head)
    return Pair(base, head)


def _make_suites(
    paths: Pair[Path], sides: Pair[dict[Path, Log]], threshold: float | None
) -> list[SuiteRecord]:
    """Makes a suite of each kind of row."""
    base, head = _by_kind(sides.base), _by_kind(sides.head)
    if not base.keys() & head.keys():
        raise InputError(
            f"{paths.base} holds {' and '.join(base)} rows, but {paths.head} {' and '.join(head)}"
        )
    kinds = list(base | head)
    suites = []
    for kind in kinds:
        suite = make_suite(kind, Pair(base.get(kind, []), head.get(kind, [])), threshold, 1 / len(kinds))
        suite.required = kind in base and kind in head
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


def _by_kind(logs: dict[Path, Log]) -> dict[Kind, list[list[Row]]]:
    found: dict[Kind, list[list[Row]]] = {}
    for log in logs.values():
        for kind in dict.fromkeys(row.kind for row in log.rows.values()):
            found.setdefault(kind, []).append([row for row in log.rows.values() if row.kind == kind])
    return found
