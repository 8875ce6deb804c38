"""Gives the suites launch after launch, until their cells are decided."""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence

from ..measure.budget import Budget
from ..progress import Progress
from ..record import Part, Problem
from .early_stop import EarlyStop
from .launches import SuiteLauncher

_CHECKPOINT_SECONDS = 15  # the most that a SIGKILL loses


def launch_until_decided(
    launchers: Sequence[SuiteLauncher],
    parts: Mapping[str, Part],
    progress: Progress,
    budget: Budget,
    checkpoint: Callable[[], None] = lambda: None,
    early_stop: EarlyStop | None = None,
) -> bool:
    """The one loop: each suite in turn gets a launch for the cells that are still in doubt.

    Says whether it has stopped early, at a loss.
    """
    budget.start()
    started = saved_at = time.monotonic()
    queue = deque(launcher for launcher in launchers if launcher.unfinished)
    done = expected = 0
    has_stopped = False

    def must_stop() -> bool:
        nonlocal has_stopped
        if early_stop and not has_stopped and any(each.has_a_loss for each in launchers):
            has_stopped = early_stop.is_due(time.monotonic() - started, done, expected - done)
        return has_stopped

    with progress.task("Measuring") as advance:

        def count_a_cell() -> None:
            nonlocal done
            done += 1
            advance(done, max(expected, done))
            if must_stop():
                launcher.cut_the_launch_short()

        while queue and not budget.spent:
            expected = done + sum(launcher.work_ahead() for launcher in queue)
            if must_stop():
                return True
            launcher = _next_in(queue, budget)
            queue.remove(launcher)
            partners = [other for other in queue if launcher.can_launch_with(other)]
            launcher.launch(partners, progress, budget, count_a_cell)
            waiting = [other for other in queue if other not in partners]
            queue = deque(each for each in (*waiting, launcher, *partners) if each.unfinished)
            if time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                checkpoint()
                saved_at = time.monotonic()
    _note_what_is_left(queue, parts, budget)
    return False


def _next_in(queue: Sequence[SuiteLauncher], budget: Budget) -> SuiteLauncher:
    """The change comes first. Late in a budget, a suite that has had no launch goes before any repeat."""
    if budget.seconds and budget.left < budget.seconds / 2:
        for launcher in queue:
            if launcher.is_yet_to_be_launched:
                return launcher
    is_screening_ahead = any(launcher.only_screens for launcher in queue)
    return next((launcher for launcher in queue if launcher.is_urgent and is_screening_ahead), queue[0])


def _note_what_is_left(queue: Sequence[SuiteLauncher], parts: Mapping[str, Part], budget: Budget) -> None:
    undone = [launcher.left_undone() for launcher in queue]
    for candidate, part in parts.items():
        left = [by_candidate[candidate] for by_candidate in undone if candidate in by_candidate]
        if left:
            summary = f"the budget of {budget.seconds:g} s ran out; shapes still undecided"
            advice = "Run again with a larger --budget, or with --only-moved and this run's folder"
            part.problems.append(Problem.of("warning", summary, ", ".join(left), advice))
