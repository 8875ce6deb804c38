"""How a regression is named, alike in the night's report, its issue and the dashboard."""

import shlex
from collections.abc import Sequence

from ..bisect import rendering
from ..history.night import Regression
from ..history.readings import BUILD
from ..report import figures
from ..report.templating import with_templates_of

_LONGEST_TITLE = 200


def title(group: Sequence[Regression]) -> str:
    """Names regressions that have one cause, each on its own runner."""
    first = group[0]
    runners = ", ".join(sorted({regression.runner for regression in group}))
    subjects = list(dict.fromkeys(subject for regression in group for subject in regression.latest))
    what = str(subjects[0]) if len(subjects) == 1 else figures.counted(len(subjects), "shape")
    since = f" since {first.culprit[:8]}" if first.culprit else ""
    broken = any(regression.kind == "broken" for regression in group)
    if broken and BUILD in subjects:
        text = f"The build fails on {runners}{since}"
    elif broken and any(regression.kind != "broken" for regression in group):
        text = f"Broken on {runners}{since}: {tally(group)}"
    elif broken:
        text = f"Broken on {runners}{since}: {what}"
    else:
        slower = (
            f"The environment of {runners} is slower"
            if first.kind == "environment"
            else f"Slower on {runners}"
        )
        text = f"{slower}{since}: {what}, {'by' if len(subjects) == 1 else 'up to'} {_largest_loss(group)}"
    return text[:_LONGEST_TITLE]


def tally(group: Sequence[Regression]) -> str:
    """Writes "1 broken, 11 slower by up to 20.0%"."""
    broken = {subject for each in group if each.kind == "broken" for subject in each.latest}
    losses = [each for each in group if each.kind != "broken"]
    slower = {subject for each in losses for subject in each.latest}
    counts = [f"{len(broken):,} broken"] if broken else []
    if slower:
        counts.append(
            f"{len(slower):,} slower by {'up to ' if len(slower) > 1 else ''}{_largest_loss(losses)}"
        )
    return ", ".join(counts)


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
    goes_on = "; the search goes on" if regression.searching else ""
    return f"No culprit in {regression.good[:8]}..{regression.bad[:8]}: {regression.reason}{goes_on}."


def reproduction(regression: Regression) -> str:
    base, head = regression.good[:12], regression.bad[:12]
    if regression.culprit:
        base, head = f"{regression.culprit[:12]}~1", regression.culprit[:12]
    words = ["kerneldelta", "run", "--base", base, "--head", head, "--runner", regression.runner]
    for suite in dict.fromkeys(subject.suite for subject in regression.latest if subject.suite):
        words += ["--suite", suite]
    return shlex.join(words)


def _largest_loss(group: Sequence[Regression]) -> str:
    changes = []
    for regression in group:
        for affected in regression.affected:
            changes += [affected.first.faster_pct or 0, affected.latest.faster_pct or 0]
    return figures.size_of(min(changes))


TEMPLATES = with_templates_of(
    __package__,
    rendering.TEMPLATES,
    change=figures.change_of,
    heading=title,
    cause=cause,
    reproduction=reproduction,
)
