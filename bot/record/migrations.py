"""Fills in what earlier releases did not store, so that their runs are judged and shown as they were."""

from collections.abc import Iterator
from typing import Any

Document = dict[str, Any]

# The first method's runs stored only some of its parameters, and it lacked the rules that are off here.
_FIRST_METHOD = {
    "round_trim": 0.25,
    "printed_alpha": 0.05,
    "significant_beyond": 0.5,
    "disagreeing_beyond": 0.5,
    "worrying_beyond": 3,
    "mean_threshold": 0.5,
    "flaky_below": 0.5,
    "screenings": 3,
    "cliff_ratio": 1.25,
    "overwhelming_beyond": None,
    "worrying_estimate": None,
    "outlier_share": 0,
    "blame_alpha": None,
    "memory_failures": None,
    # Its runs hold no figure that these could apply to.
    "untouched_outliers_beyond": 4,
    "growth_launches": 3,
    "memory_floor_bytes": 8 * 2**20,
    "memory_share": 0.01,
    "load_floor_seconds": 0.1,
    "load_share": 0.1,
}


def bring_up_to_date(run: Document) -> None:
    """Changes a run's JSON in place. What is malformed is left for validation to name."""
    for part in _objects(run.get("parts")):
        for suite in _objects(part.get("suites")):
            if isinstance(suite.get("method"), dict):
                suite["method"] = _FIRST_METHOD | suite["method"]
        for problem in _objects(part.get("problems")):
            problem.setdefault("summary", _first_clause(str(problem.get("message"))))


def _first_clause(message: str) -> str:
    """The first release stored a problem as one text, whose start was its summary."""
    return message.partition(": ")[0].partition(". ")[0]


def _objects(listed: object) -> Iterator[Document]:
    if isinstance(listed, list):
        yield from (item for item in listed if isinstance(item, dict))
