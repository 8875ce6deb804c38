"""Looks for cells that run the changed code which no planned cell runs."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

from ...measure.adapter import Adapter, Spare
from ...measure.kinds import measuring_hooks
from ...measure.tracer.session import Reach
from ...record import Cell
from .book import TraceBook
from .guesses import likeliest_first
from .unrun import Unrun

_SECONDS_FOR_THE_VERDICT = 30
_SECONDS_FOR_THE_REST = 4  # further instances of a family that ran, and further host functions
_MOST_FOR_THE_REST = 24


@dataclass(frozen=True)
class Ground:
    """The cells of one suite that could be timed as well."""

    suite: str
    adapter: Adapter
    spares: Sequence[Spare]


class Search:
    def __init__(self, book: TraceBook, candidate: str, unrun: Unrun, must_stop: Callable[[], bool]) -> None:
        self._book = book
        self._candidate = candidate
        self._unrun = unrun
        self._must_stop = must_stop
        self._lock = threading.Lock()
        self._count = 0

    def among(self, grounds: Sequence[Ground], pool: Executor) -> dict[str, list[Cell]]:
        """Gives the cells to add, by suite."""
        names = [measuring_hooks().readable_name(name) for name in self._unrun.names]
        jobs = {each.suite: pool.submit(self._search, each, names) for each in grounds if each.spares}
        return {suite: job.result() for suite, job in jobs.items() if job.result()}

    def _is_done(self, seconds: float) -> bool:
        if self._unrun.decides_the_verdict:
            return self._must_stop() or seconds > _SECONDS_FOR_THE_VERDICT
        has_enough = not self._unrun or self._count >= _MOST_FOR_THE_REST
        return self._must_stop() or has_enough or seconds > _SECONDS_FOR_THE_REST

    def _search(self, ground: Ground, names: Sequence[str]) -> list[Cell]:
        spares = {spare.cell: spare for spare in likeliest_first(ground.spares, names)}
        hits: list[tuple[Spare, Reach]] = []
        started = time.monotonic()

        def is_done() -> bool:
            return self._is_done(time.monotonic() - started)

        def consider(cell: Cell, reach: Reach) -> None:
            with self._lock:
                has_room = self._count < _MOST_FOR_THE_REST or self._unrun.verdict_is_met_by(reach)
                if has_room and self._unrun.is_met_by(reach):
                    self._unrun.strike_off(reach)
                    self._count += 1
                    hits.append((spares[cell], reach))

        self._book.trace(ground.suite, ground.adapter, self._candidate, list(spares), is_done, consider)
        forms = [form for spare, _ in hits for form in spare.forms]
        self._book.trace(ground.suite, ground.adapter, self._candidate, forms, self._must_stop)
        return [self._best_form(ground.suite, spare, reach) for spare, reach in hits]

    def _best_form(self, suite: str, spare: Spare, reach: Reach) -> Cell:
        """A larger form of the cell will do only if it runs all the same changed code."""
        changed = {kernel.name for kernel in self._book.changed[self._candidate].code.kernels}
        kernels = changed.intersection(self._book.names_of(reach.launches or ()))
        for form in spare.forms:
            own = self._book.reach(suite, self._candidate, form)
            has_the_kernels = own and kernels.issubset(self._book.names_of(own.launches or ()))
            if own and has_the_kernels and (reach.functions or set()) <= (own.functions or set()):
                return form
        return spare.cell
