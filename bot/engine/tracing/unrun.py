"""Keeps count of the changed code that no timed cell has been seen to run."""

from ...measure.tracer.session import Reach
from .book import TraceBook


class Unrun:
    def __init__(self, book: TraceBook, candidate: str) -> None:
        changed = book.changed[candidate]
        self._book = book
        self._candidate = candidate
        self._function_names = changed.functions
        self._kernels = changed.families(book.architectures(candidate))
        self._families = set(self._kernels.values())
        self._functions = set(range(len(changed.functions))) - book.never_left(candidate)
        self._something_ran = False

    def __bool__(self) -> bool:
        return bool(self._kernels or self._functions)

    @property
    def decides_the_verdict(self) -> bool:
        return bool(self._families) or (bool(self) and not self._something_ran)

    @property
    def names(self) -> list[str]:
        """Those on which the verdict hangs, or else all."""
        urgent = [name for name, family in self._kernels.items() if family in self._families]
        return urgent or [*self._kernels, *(self._function_names[place] for place in self._functions)]

    def is_met_by(self, reach: Reach) -> bool:
        kernels, functions = self._met(reach)
        return bool(kernels or functions)

    def verdict_is_met_by(self, reach: Reach) -> bool:
        kernels, functions = self._met(reach)
        is_the_first = not self._something_ran and bool(kernels or functions)
        return is_the_first or any(self._kernels[name] in self._families for name in kernels)

    def strike_off(self, reach: Reach) -> None:
        kernels, functions = self._met(reach)
        self._something_ran |= bool(kernels or functions)
        self._functions -= functions
        for name in kernels:
            self._families.discard(self._kernels.pop(name))

    def _met(self, reach: Reach) -> tuple[set[str], set[int]]:
        kernels = {name for name in self._book.names_of(reach.launches or ()) if name in self._kernels}
        return kernels, self._functions & self._book.functions_of(self._candidate, reach.functions or ())
