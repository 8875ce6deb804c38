"""How a regression is named, alike in the night's report, its issue and the dashboard."""

import shlex
from collections.abc import Sequence

from ..history.night import Regression
from ..history.readings import BUILD
from ..report import figures

_LONGEST_TITLE = 200


def title(group: Sequence[Regression]) -> str:
    """For regressions with one cause, each on its own runner."""
    first = group[0]
    runners = ", ".join(sorted({each.runner for each in group}))
    subjects = list(dict.fromkeys(subject for each in group for subject in each.latest))
    what = str(subjects[0]) if len(subjects) == 1 else figures.counted(len(subjects), "shape")
    cause = f" since {first.culprit[:8]}" if first.culprit else ""
    if any(each.kind == "broken" for each in group):
        text = (
            f"The build fails on {runners}{cause}"
            if BUILD in subjects
            else f"Broken on {runners}{cause}: {what}"
        )
        return text[:_LONGEST_TITLE]
    readings = (reading for each in group for item in each.affected for reading in (item.first, item.latest))
    size = figures.size_of(min(reading.faster_pct or 0 for reading in readings))
    where = (
        f"The environment of {runners} is slower" if first.kind == "environment" else f"Slower on {runners}"
    )
    return f"{where}{cause}: {what}, {'up to' if subjects[1:] else 'by'} {size}"[:_LONGEST_TITLE]


def cause(regression: Regression) -> str:
    if regression.kind == "environment":
        changed = (
            "; ".join(regression.environment_changes) or "nothing that is recorded; check clocks and cooling"
        )
        return (
            f"No commit is to blame: the anchor {regression.good[:8]} itself runs slower. Changed: {changed}."
        )
    if regression.culprit:
        return f"{regression.culprit_subject}, confirmed by a fresh run against its parent."
    span = f"{regression.good[:8]}..{regression.bad[:8]}"
    return (
        f"No culprit in {span}: {regression.reason}{'; the search goes on' if regression.searching else ''}."
    )


def reproduction(regression: Regression) -> str:
    base, head = regression.good[:12], regression.bad[:12]
    if regression.culprit:
        base, head = f"{regression.culprit[:12]}~1", regression.culprit[:12]
    suites = dict.fromkeys(subject.suite for subject in regression.latest if subject.suite)
    words = ["kerneldelta", "run", "--base", base, "--head", head, "--runner", regression.runner]
    return shlex.join([*words, *(word for suite in suites for word in ("--suite", suite))])
