"""Finds the two sides of a comparison, in two paths or in one."""

from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from ..formats.figures import Choice
from ..formats.log import Log
from ..record import ARMS, Pair, Problem
from . import recognise
from .files import builds_in, only_build, read_side, text_of
from .one_paste import split_paste
from .side_by_side import Arms, read_side_by_side

_LARGEST_PASTE = 2**22  # characters; a larger file is split by its commits alone


@dataclass
class Sides:
    logs: Pair[dict[Path, Log]]
    labels: Pair[str]
    builds: Pair[str | None] = field(default_factory=lambda: Pair(None, None))  # that -b and -c name again
    problems: list[Problem] = field(default_factory=list)


def of_two_paths(paths: Pair[Path], named: Pair[str | None], choice: Choice) -> Sides:
    base = read_side(paths.base, choice)
    head = read_side(paths.head, choice, may_have_died=True)
    logs = Pair(
        only_build(base, named.base) if named.base else base,
        only_build(head, named.head) if named.head else head,
    )
    sides = Sides(logs, Pair(*(named[arm] or str(paths[arm]) for arm in ARMS)), named)
    _warn_of_a_newer_base(sides)
    return sides


def of_one_path(path: Path, named: Pair[str | None], choice: Choice) -> Sides:
    """Tries columns, captions, commits and then repeated rows."""
    try:
        text = (None if path.is_dir() else text_of(path)) or ""
        is_a_paste = 0 < len(text) <= _LARGEST_PASTE
        arms = _of_columns(text, named, choice) if is_a_paste else None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if arms:
        return _of_arms(path, arms, named)
    logs = read_side(path, choice)
    builds = builds_in(logs)
    has_commits = len(builds) > 1
    if has_commits and (named.base or named.head):
        return _of_commits(path, logs, named)
    try:
        arms, is_named = (split_paste(text, named, choice) if is_a_paste else None) or (None, False)
    except InputError as error:
        if not has_commits:
            raise InputError(f"{path}: {error}") from error
        is_named = False
    if arms and (is_named or not has_commits):
        return _of_arms(path, arms, named)
    return _of_commits(path, logs, named, by_number=bool(text))


def _of_columns(text: str, named: Pair[str | None], choice: Choice) -> Arms | None:
    """Reads the tables with a column for each arm, and with them any runs of each arm in the same text."""
    arms, rest = read_side_by_side(text, named, choice) or (None, "")
    if arms is None:
        return None
    try:
        runs, _ = split_paste(rest, named, choice) or (None, False)
        if runs is None and recognise.read(rest, choice).rows:
            arms.logs.head.warn("has a table of one arm alone, which is not judged")
    except InputError as error:
        tell = arms.logs.head.warn if named.base and named.head else arms.logs.head.leave_out
        tell(f"has other tables that cannot be paired, since it {error}")
        return arms
    if runs:
        for arm in ARMS:
            runs.logs[arm].rows = arms.logs[arm].rows | runs.logs[arm].rows
            runs.logs[arm].warnings += arms.logs[arm].warnings
            runs.logs[arm].lacks_rows |= arms.logs[arm].lacks_rows
    return Arms(runs.logs, arms.labels) if runs else arms


def _of_arms(path: Path, arms: Arms, named: Pair[str | None]) -> Sides:
    logs = Pair(*({path.with_name(f"{path.name} ({arm})"): arms.logs[arm]} for arm in ARMS))
    for arm in ARMS:  # a part of a paste seldom has a footer of its own
        arms.logs[arm].warnings = [each for each in arms.logs[arm].warnings if "'build:'" not in each]
    return Sides(logs, arms.labels, named)


def _of_commits(path: Path, logs: dict[Path, Log], named: Pair[str | None], by_number: bool = False) -> Sides:
    """Of two commits the first is base, unless `by_number` finds that it is the later build."""
    builds, problems = builds_in(logs), []
    base, head = named.base, named.head
    if not (base and head):
        if len(builds) != 2:
            raise InputError(
                f"{path}: give a second file, or choose two of its commits with -b and -c; "
                f"it has: {', '.join(builds[:20]) or 'none'}"
            )
        numbers = _build_numbers(logs)
        if base or head:
            (other,) = set(builds) - set(builds_in(only_build(logs, str(base or head)))) or {builds[0]}
            base, head = base or other, head or other
        elif by_number and numbers.get(builds[0], 0) > numbers.get(builds[1], 0) > 0:
            head, base = builds
            advice = f"For the reverse, give -b {head} -c {base}"
            problems.append(
                Problem.of("warning", f"{base} is taken for base, as the earlier build", advice=advice)
            )
        else:
            base, head = builds
    sides = Sides(
        Pair(only_build(logs, base), only_build(logs, head)), Pair(base, head), Pair(base, head), problems
    )
    _warn_of_a_newer_base(sides)
    return sides


def _build_numbers(logs: dict[Path, Log]) -> dict[str, int]:
    numbers = {commit: number for log in logs.values() for commit, number in log.build_numbers.items()}
    return {commit: numbers[commit] for commit in builds_in(logs) if numbers.get(commit)}


def _warn_of_a_newer_base(sides: Sides) -> None:
    base, head = (list(_build_numbers(sides.logs[arm]).values()) for arm in ARMS)
    if base and head and min(base) > max(head):
        summary = f"base has the higher build number, {min(base)} against {max(head)}"
        sides.problems.append(Problem.of("warning", summary, advice="Check that the sides are not swapped"))
