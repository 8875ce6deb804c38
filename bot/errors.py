"""The failures that a user is told about, and the exit code of each outcome."""

import difflib
from collections.abc import Iterable

EXIT_BY_VERDICT = {"same": 0, "faster": 0, "inconclusive": 0, "broken": 1, "slower": 1, "unmeasured": 3}
EXIT_BAD_INPUT = 2
EXIT_BUG = 4  # Python's own exit code 1 would read as a regression


class InputError(Exception):
    """Bad usage, configuration or input file. The message names the cause."""


class MeasuringError(Exception):
    """Ends a suite or a run, and becomes a problem in its report.

    `summary` is short enough for the report's first line. `excerpt` is from the file that `log` names.
    """

    def __init__(
        self, summary: str, excerpt: str = "", log: str = "", *, detail: str = "", advice: str = ""
    ) -> None:
        super().__init__(as_message(summary, detail, advice))
        self.summary = summary
        self.detail = detail
        self.advice = advice
        self.excerpt = excerpt
        self.log = log


class CannotMeasure(MeasuringError):
    """A suite or a machine can give no result, through no fault of head."""


def as_message(summary: str, detail: str = "", advice: str = "") -> str:
    """Joins the parts of a problem as "summary: detail. Advice"."""
    message = f"{summary}: {detail}" if detail else summary
    return f"{message}. {advice}" if advice else message


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    """Ends a message about a misspelt name with the nearest valid one, or all of them."""
    names = sorted(valid)
    nearest = difflib.get_close_matches(wrong, names, n=1, cutoff=0.5)
    if nearest:
        return f"did you mean '{nearest[0]}'?"
    return f"choose from: {', '.join(names)}" if names else "there are none"
