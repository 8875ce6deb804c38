"""Chooses what tonight's commit is compared with: the anchor, and each suite's last measured commit."""

import hashlib
from dataclasses import dataclass

import numpy as np

from ..bisect.comparer import Comparer
from ..build.git import attempt, find_commit
from ..config.suites import AnySuite
from ..errors import InputError
from ..history.night import Night
from ..history.timeline import Timeline


@dataclass(frozen=True)
class Bases:
    anchor: str
    previous: dict[str, list[str]]  # the suites of each commit, the latest commit first
    problems: list[str]


def choose_bases(comparer: Comparer, timeline: Timeline, head: str) -> Bases:
    last = _last_measured(timeline)
    anchor, problems = _choose_anchor(comparer, last, head)
    nights = {suite.name: _last_night_of(suite, timeline) or last for suite in comparer.job.suites}
    previous: dict[str, list[str]] = {}
    for night in reversed(timeline.nights):
        suites = [name for name, own in nights.items() if own is night]
        if not suites and (nights or night is not last):  # a runner that only builds has no suites
            continue
        # After history was rewritten, the comparison starts where the two branches parted.
        commit = attempt(comparer.repository.store, "merge-base", night.commit, head)
        if commit:
            previous.setdefault(commit, []).extend(suites)
        else:
            problems.append(
                f"the last commit measured, {night.commit[:8]}, is gone; a loss since then may not show"
            )
    return Bases(anchor, previous, problems)


def digest_of(suite: AnySuite) -> str:
    """Tells a night with the suite's usual cells from one that `--set` or `--model` narrowed."""
    return hashlib.sha256(repr((suite.grids, suite.models)).encode()).hexdigest()[:8]


def _last_night_of(suite: AnySuite, timeline: Timeline) -> Night | None:
    """Gives the last night that measured these very cells in full, or else the suite under another config."""
    digest = digest_of(suite)
    other_cells = None
    for night in reversed(timeline.nights):
        if night.measured_suites is None:
            if night.measured:
                return other_cells or night
        elif night.measured_suites.get(suite.name) == digest:
            return night
        elif suite.name in night.measured_suites:
            other_cells = other_cells or night
    return other_cells


def _last_measured(timeline: Timeline) -> Night | None:
    """Gives the last night that was measured in whole, or else in part."""
    has_figures = ~np.isnan(timeline.figures("threshold_pct")).all(axis=1)
    in_whole = [earlier for earlier in timeline.nights if earlier.measured]
    in_part = [timeline.nights[index] for index in np.flatnonzero(has_figures)]
    nights = in_whole or in_part
    return nights[-1] if nights else None


def _choose_anchor(comparer: Comparer, last: Night | None, head: str) -> tuple[str, list[str]]:
    """Gives the pinned anchor or the last night's, and a problem if that one is gone."""
    repository = comparer.repository
    pinned = comparer.job.settings.nightly.anchor
    if pinned:
        try:
            return repository.resolve(pinned).commit or head, []
        except InputError as error:
            raise InputError(f"[nightly] anchor: {error}") from error
    kept = last.anchor if last else head
    if find_commit(repository.store, kept):
        return kept, []
    if (repository.store / "shallow").exists():
        raise InputError(f"the anchor {kept[:8]} is not in this shallow clone; try `git fetch --unshallow`")
    return head, [f"the anchor {kept[:8]} is no longer in the repository; {head[:8]} takes its place"]
