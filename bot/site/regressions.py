"""The dashboard's entries for regressions."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ..history.night import Affected, Regression
from ..history.readings import Subject
from ..history.timeline import History
from ..nightly import wording
from ..record import Cell, Sweep
from ..report import figures
from ..report.data import Fields
from .latest import Latest


def shape_name(subject: Subject) -> str:
    return f"{subject.suite}: {subject.cell or 'geometric mean'}"


def entries(history: History, latest: Mapping[str, Mapping[str, Latest]]) -> list[Fields]:
    """Gives one for each cause: the broken ones first, and then the newest."""
    groups = sorted(history.by_cause(), key=lambda group: group[-1].found, reverse=True)
    groups.sort(key=lambda group: all(regression.kind != "broken" for regression in group))
    return [_entry(history, group, latest) for group in groups]


def _entry(history: History, group: list[Regression], latest: Mapping[str, Mapping[str, Latest]]) -> Fields:
    """If some of the group are still open, it describes only those."""
    shown = [regression for regression in group if history.status(regression) == "open"] or group
    first = shown[0]
    note = history.notes.get(first.id)
    return {
        "title": wording.title(shown),
        "cause": wording.cause(first),
        "causes": first.causes[:3],
        "status": history.status(first),
        "accepted": history.accepted(first),
        "found": str(first.found.date()),
        "culprit": first.culprit,
        "issue": note.issue if note else None,
        "pull": note.pull_request if note else None,
        "parts": [
            {
                "id": regression.id,
                "runner": regression.runner,
                "kind": regression.kind,
                "tally": wording.tally([regression]),
                "shapes": list(_shapes(regression, latest.get(regression.runner, {}))),
            }
            for regression in sorted(shown, key=lambda each: (each.kind != "broken", each.runner))
        ],
    }


def _shapes(regression: Regression, suites: Mapping[str, Latest]) -> Iterator[Fields]:
    """Gives the worst first. Neighbours in a swept range make one, under the name of their worst."""
    lines: dict[tuple[str, int], list[Affected]] = defaultdict(list)
    items: list[tuple[str, Affected]] = []
    for affected in regression.affected:
        subject = affected.subject
        place = next(
            (
                place
                for place, sweep in enumerate(_sweeps(subject.suite, suites))
                if _is_on(sweep, subject.cell)
            ),
            None,
        )
        if place is None:
            items.append((str(subject), affected))
        else:
            lines[subject.suite, place].append(affected)
    for (suite, place), members in lines.items():
        items += _ranges(suite, _sweeps(suite, suites)[place], members)
    for label, affected in sorted(items, key=lambda item: _loss(item[1])):
        reading = affected.first
        size = reading.detail if reading.faster_pct is None else figures.change_of(_loss(affected))
        name = shape_name(affected.subject) if affected.subject.suite else None
        yield {"label": label[:300], "name": name, "size": size[:300]}


def _loss(affected: Affected) -> float:
    """As it was last measured, or else when it was found."""
    is_still_there = affected.latest.verdict == "slower"
    return (affected.latest if is_still_there else affected.first).faster_pct or 0


def _sweeps(suite: str, suites: Mapping[str, Latest]) -> list[Sweep]:
    return next((each.sweeps for each in suites[suite].against.values()), []) if suite in suites else []


def _is_on(sweep: Sweep, cell: Cell | None) -> bool:
    value = cell.params.get(sweep.axis, "") if cell else ""
    return value.isdecimal() and sweep.first <= int(value) <= sweep.last and cell == sweep.cell_at(int(value))


def _ranges(suite: str, sweep: Sweep, members: Sequence[Affected]) -> Iterator[tuple[str, Affected]]:
    """Inside a band only the screened points are measured, so only such a point can end one."""
    by_value = {int(each.subject.cell.params[sweep.axis]): each for each in members if each.subject.cell}
    measured = sorted({*by_value, *(int(point.cell.params[sweep.axis]) for point in sweep.points)})
    for is_affected, stretch in itertools.groupby(measured, by_value.__contains__):
        first, *rest = values = list(stretch)
        if is_affected:
            span = f"{first}–{rest[-1]}" if rest else str(first)
            label = f"{suite}: {Cell(sweep.line.op, sweep.line.params | {sweep.axis: span})}"
            yield label, min((by_value[value] for value in values), key=_loss)
