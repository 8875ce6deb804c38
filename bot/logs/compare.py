"""Makes a run record of two sides' logs."""

from datetime import UTC, datetime
from pathlib import Path

from .. import __version__
from ..errors import InputError
from ..formats.log import Kind, Log, Row
from ..record import ARMS, Pair, Part, Plan, PlannedRunner, Revision, Run
from .doubts import doubts
from .files import builds_in, only_build, read_side, rival_builds
from .pairing import make_suite

_RUNNER = "local"


def compare_logs(paths: Pair[Path], builds: Pair[str | None], threshold: float | None) -> Run:
    base = read_side(paths.base)
    sides = Pair(base, base if paths.head == paths.base else read_side(paths.head))
    sides = Pair(*(only_build(sides[arm], name) if (name := builds[arm]) else sides[arm] for arm in ARMS))
    _refuse_mixed_builds(paths, sides)
    rows = Pair(_by_kind(sides.base), _by_kind(sides.head))
    if not rows.base.keys() & rows.head.keys():
        raise InputError(
            f"{paths.base} holds {' and '.join(rows.base)} rows, but {paths.head} {' and '.join(rows.head)}"
        )
    kinds = list(rows.base | rows.head)
    part = Part(_RUNNER, finished=True)
    for kind in kinds:
        suite = make_suite(kind, Pair(*(rows[arm].get(kind, []) for arm in ARMS)), threshold, 1 / len(kinds))
        suite.required = kind in rows.base and kind in rows.head
        part.suites.append(suite)
    part.problems = list(doubts(sides, part.suites))
    options = [
        word for flag, name in (("-b", builds.base), ("-c", builds.head)) if name for word in (flag, name)
    ]
    options += ["--threshold", f"{threshold:g}"] if threshold else []
    return Run(
        kerneldelta=__version__,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        base=Revision(builds.base or str(paths.base)),
        head=Revision(builds.head or str(paths.head)),
        reproduce=["kerneldelta", "compare", str(paths.base), str(paths.head), *options],
        plan=Plan([PlannedRunner(_RUNNER, [suite.name for suite in part.suites])]),
        parts=[part],
    )


def builds_to_compare(path: Path, named: Pair[str | None]) -> Pair[str | None]:
    """For one file that holds both sides: with two commits in it, the earlier one is base."""
    if named.base and named.head:
        return named
    logs = read_side(path)
    builds = builds_in(logs)
    if len(builds) != 2:
        raise InputError(
            f"{path}: give a second file, or choose two of its commits with -b and -c; "
            f"it has: {', '.join(builds[:20]) or 'none'}"
        )
    if chosen := named.base or named.head:
        (other,) = set(builds) - set(builds_in(only_build(logs, chosen))) or {chosen}
        return Pair(named.base or other, named.head or other)
    return Pair(*builds)


def _refuse_mixed_builds(paths: Pair[Path], sides: Pair[dict[Path, Log]]) -> None:
    """A run that was appended to an old log would be compared with the wrong one, or with none."""
    if set(builds_in(sides.base)) == set(builds_in(sides.head)):
        return
    for arm, option in zip(ARMS, ("-b", "-c"), strict=True):
        for log in sides[arm].values():
            if builds := rival_builds(log):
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
