"""What the dashboard shows, as data for its scripts. Every verdict and table is made here, none there."""

import re
from collections import Counter
from pathlib import Path

from ..history.night import Night
from ..history.timeline import History
from ..report import figures
from ..report.charts import chart_of
from ..report.curves import swept_curve
from ..report.data import Fields
from ..report.maps import mapped
from ..report.shapes import STATUSES, Status, SuiteShapes
from . import regressions
from .latest import Latest, latest_suites

_WEB_ADDRESS = re.compile(r"https://[\w./-]+")
_COUNTED: tuple[Status, ...] = ("broken", "slower", "unmeasured", "undecided", "faster")
_MARKS = {"broken": "✖ ", "slower": "▼ ", "faster": "▲ "}


def overview(history: History, folder: Path) -> Fields:
    """Returns all but the series."""
    latest = {name: latest_suites(history, name, folder) for name in sorted(history.timelines)}
    nights = [timeline.nights[-1] for timeline in history.timelines.values()]
    addresses = (night.repository for night in nights if _WEB_ADDRESS.fullmatch(night.repository))
    return {
        "repository": next(addresses, ""),
        "regressions": regressions.entries(history, latest),
        "runners": [_runner(history, name, suites) for name, suites in latest.items()],
        "damaged": history.damaged,
    }


def _runner(history: History, name: str, suites: dict[str, Latest]) -> Fields:
    timeline = history.timelines[name]
    last = timeline.nights[-1]
    slowed_machine = Counter(
        subject.suite
        for regression in history.regressions.values()
        if (regression.runner, regression.kind, history.status(regression)) == (name, "environment", "open")
        for subject in regression.latest
    )
    return {
        "name": name,
        "arch": last.arch or name,
        "verdict": last.verdict,
        "problems": [problem[:300] for problem in last.problems[:3]],
        "nights": [_night(night) for night in timeline.nights],
        "columns": [regressions.shape_name(subject) for subject in timeline.columns],
        "suites": [
            {
                "name": suite,
                "night": next(place for place, night in enumerate(timeline.nights) if night is latest.night),
                **{against: _suite(own, slowed_machine[suite]) for against, own in latest.against.items()},
            }
            for suite, latest in suites.items()
        ],
    }


def _night(night: Night) -> Fields:
    return {
        "created": night.created.isoformat(timespec="seconds"),
        "commit": night.commit,
        "subject": night.subject,
        "previous": night.previous,
        "anchor": night.anchor,
        "changes": night.environment_changes,
    }


def _suite(suite: SuiteShapes, slowed_by_the_machine: int) -> Fields:
    fields = mapped(suite)
    curves = {f"{suite.name}: {sweep.line}": swept_curve(suite, sweep, "") for sweep in suite.sweeps}
    for each in fields["maps"]:
        if each["title"] in curves:
            each["chart"] = chart_of(curves[each["title"]]).spec
    return fields | {"tile": _tile(suite, slowed_by_the_machine)}


def _tile(suite: SuiteShapes, slowed_by_the_machine: int) -> Fields:
    """Sums a suite up for the overview. A loss of the environment is in both arms, so no map shows it."""
    counts = Counter(shape.status for shape in suite.shapes)
    facts: list[tuple[Status, str]] = []
    for status in (status for status in _COUNTED if counts[status]):
        changes = [shape.faster_pct or 0 for shape in suite.shapes if shape.status == status]
        size = figures.size_of(max(changes, key=figures.factor))
        up_to = (
            f", {'up to ' if counts[status] > 1 else 'by '}{size}" if status in ("slower", "faster") else ""
        )
        facts.append((status, f"{_MARKS.get(status, '')}{counts[status]:,} {status}{up_to}"))
    if suite.mean and suite.mean.status in _MARKS and not counts[suite.mean.status]:
        facts.append((suite.mean.status, f"{suite.mean.entry} on average"))
    if slowed_by_the_machine:
        facts.append(("slower", f"▼ {slowed_by_the_machine:,} slower by the environment"))
    facts.sort(key=lambda fact: STATUSES.index(fact[0]))
    status = facts[0][0] if facts else "same"
    only_checked = counts["checked"] == len(suite.shapes)
    quiet = f"{len(suite.shapes):,} {'checked' if only_checked else 'unchanged'}"
    losses = [shape.faster_pct or 0 for shape in suite.shapes if shape.status == status]
    return {
        "status": status,
        "rank": STATUSES.index(status),
        "pct": round(max(losses, key=figures.factor, default=0), 2),
        "facts": [words for _, words in facts] or [quiet],
    }
