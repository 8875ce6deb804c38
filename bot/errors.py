"""The failures that a user is told about, and the exit code of each outcome."""

import difflib
from collections.abc import Iterable

EXIT_BY_VERDICT = {"same": 0, "faster": 0, "inconclusive": 0, "broken": 1, "slower": 1, "unmeasured": 3}
EXIT_BAD_INPUT = 2
EXIT_BUG = 4  # Python's own exit code 1 would read as a regression


class InputError(Exception):
    """Bad usage, configuration or input file. The message names the cause."""


class CannotMeasure(Exception):
    """A suite or a machine can give no result, through no fault of head."""

    def __init__(self, message: str, excerpt: str = "", log: str = "") -> None:
        super().__init__(message)
        self.excerpt = excerpt
        self.log = log


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    """The end of a message about a misspelt name: the nearest valid one, or all of them."""
    names = sorted(valid)
    if nearest := difflib.get_close_matches(wrong, names, n=1, cutoff=0.5):
        return f"did you mean '{nearest[0]}'?"
    return f"choose from: {', '.join(names)}" if names else "there are none"
