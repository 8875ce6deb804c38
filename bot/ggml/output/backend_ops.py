"""What test-backend-ops prints, in its test, perf and support modes."""

import itertools
import re
from collections.abc import Hashable, Iterator

from ...formats.log import Kind, Log, Row, measurement
from ...formats.records import Record
from ...record import Outcome
from ...record.cells import Cell

# Streams that were merged put other text before and after a case, so nothing here is anchored to a line.
# Those that scan the whole log do not start with \b, which would keep `re` from skipping ahead.
# A terminal may have wrapped the parameters once.
_PARAMETERS = re.compile(r"\((?P<params>(?:\w++=[^()\n]{0,2000}+(?:\n[^()\s]{0,2000}+)?)?)\)")
_NAME = re.compile(rf"(?P<op>[A-Z](?<!\w.)[A-Z0-9_]{{1,60}}+){_PARAMETERS.pattern}")
_CASE = re.compile(
    rf"{_NAME.pattern}\n?:"
    r"(?: ++\d++ runs - ++(?P<us>[\d.,]++) us/run| (?P<word>OK)\n)?"  # the usual results, which save a search
)
_BOUNDARY = re.compile(
    r"Backend \d+/\d+(?:: (?P<backend>[^\s]+)| \((?P<old_backend>[^)\n]+)\))"
    r"|Backend [\w:.-]+: |Failing tests:|/\d+ (?:tests|backends) passed"
)
_RESULT = re.compile(
    r"[ -](?P<us>[\d.,]++) ?us/run|\b(?P<word>not supported|NOT SUPPORTED|SUPPORTED|OK|FAIL)(?=\s|$)"
)
_FAILURE = re.compile(r"\[\w+\] (?:ERR|NMSE) = \S+ > \S+|\[\w+\] (?:NaN|inf)[^()\n]*|sentinel mismatch: \S+")
_PARAMETER = re.compile(r"(\w+)=((?:\[[^\]]*\]|[^,])*(?:,(?!\w+=)[^,]*)*)")
_WORDS: dict[str, tuple[Kind, Outcome]] = {
    "OK": ("test", "pass"),
    "FAIL": ("test", "fail"),
    "SUPPORTED": ("support", "unchecked"),
    "NOT SUPPORTED": ("support", "unsupported"),
}
_MODES: dict[str, Kind] = {"test": "test", "perf": "perf", "support": "support"}
_FLAGS = {"1": True, "true": True, "0": False, "false": False}
_SETTINGS = (("backend", "backend_name"), ("build", "build_commit"), ("device", "device_description"))
_FAILING = "Failing tests:"
_FAILURE_REACH = 400  # characters before the name


def _add(
    log: Log,
    kind: Kind,
    case: tuple[str, str],
    result: tuple[Outcome, float | None, str],
    settings: dict[str, str],
) -> None:
    (op, params), (outcome, us, detail) = case, result
    identity = (kind, op, params, *settings.values())
    known = log.rows.get(identity)
    if known and known.outcome == outcome != "unsupported":
        known.repeat([us] if us else [])
        return
    cell = known.cell if known else Cell(op, dict(_PARAMETER.findall(params)))
    log.add(identity, Row(kind, cell, outcome, [us] if us else [], detail, settings, f"{op}({params})"))


def _sections(text: str) -> Iterator[tuple[int, int, dict[str, str]]]:
    """The start, end and backend of each."""
    settings: dict[str, str] = {}
    start = 0
    for boundary in _BOUNDARY.finditer(text):
        yield start, boundary.start(), settings
        if backend := boundary["backend"] or boundary["old_backend"]:
            settings = {"backend": backend}
        start = boundary.start()
    yield start, len(text), settings


def _cases(text: str, log: Log) -> Iterator[tuple[re.Match[str], int, dict[str, str]]]:
    """Each with where its result must end, and its backend. A list of failures goes straight to the log."""
    for start, end, settings in _sections(text):
        if text.startswith(_FAILING, start):
            for listed in _NAME.finditer(text, start, end):
                _add(log, "test", _name(listed), ("fail", None, ""), settings)
        for case, following in itertools.pairwise(itertools.chain(_CASE.finditer(text, start, end), [None])):
            assert case
            yield case, following.start() if following else end, settings


def _name(case: re.Match[str]) -> tuple[str, str]:
    return case["op"], case["params"].replace("\n", "")


def _result_after(case: re.Match[str], text: str, end: int) -> re.Match[str] | None:
    """A line break in it stands between two streams' words, or inside a word that a terminal wrapped."""
    return _RESULT.search(text, case.end(), end) or _RESULT.search(text[case.end() : end].replace("\n", ""))


def read_console(text: str, log: Log) -> None:
    unsupported: dict[Hashable, tuple[tuple[str, str], dict[str, str]]] = {}
    previous_end = 0
    for case, end, settings in _cases(text, log) if _PARAMETERS.search(text) else ():
        name = _name(case)
        if not (result := case if case["us"] or case["word"] else _result_after(case, text, end)):
            log.warn(f"is cut off or interrupted: there is no result after a case of {case['op']}")
            continue
        if result["us"]:
            if us := measurement(result["us"]):
                _add(log, "perf", name, ("unchecked", us, ""), settings)
        elif result["word"] == "not supported":
            unsupported[name, *settings.values()] = (name, settings)
        else:
            kind, outcome = _WORDS[result["word"]]
            start = max(previous_end, case.start() - _FAILURE_REACH)
            detail = _failure(text, start, max(result.start(), case.end())) if outcome == "fail" else ""
            _add(log, kind, name, (outcome, None, detail), settings)
        previous_end = max(result.end(), case.end())
    # Both modes word it alike, so the other rows tell which this was.
    timed = any(row.kind == "perf" for row in log.rows.values())
    for name, where in unsupported.values():
        _add(log, "perf" if timed else "test", name, ("unsupported", None, ""), where)
    _read_ending(text, log)


def _read_ending(text: str, log: Log) -> None:
    if all(row.outcome != "fail" for row in log.rows.values()):
        log.unnamed_failures = bool(re.search(r"Backend [\w:.-]+: FAIL", text))
    if re.search(r"Testing \d+ (devices|backends)", text) and "backends passed" not in text:
        log.warn("is cut off: it has no closing 'backends passed' line")
    elif "backends passed" in text:
        log.why_empty = (
            "test-backend-ops ran no case: its filter or its -b matched nothing, or it found no GPU"
        )


def _failure(text: str, start: int, end: int) -> str:
    found = _FAILURE.search(text, start, end)
    return found[0].strip() if found else ""


def read_record(record: Record, log: Log) -> None:
    """One row of its sql or csv output."""
    kind = _MODES.get(str(record.get("test_mode")))
    if kind is None or "op_name" not in record:
        return
    message = str(record.get("error_message") or "")
    us = measurement(record.get("time_us")) if kind == "perf" else None
    outcome: Outcome = "unchecked"
    supported = _FLAGS.get(str(record.get("supported")).lower())
    passed = _FLAGS.get(str(record.get("passed", not message)).lower())
    if supported is None or (passed is None and kind == "test"):
        log.warn("has rows whose 'supported' or 'passed' is neither 0 nor 1, which are left out")
        return
    if not supported:
        outcome, message = "unsupported", ""
    elif kind == "test":
        outcome = "pass" if passed else "fail"
    elif kind == "perf" and us is None:
        log.why_empty = (
            "the csv of test-backend-ops perf has no timings; run it with --output sql, or without"
        )
        return
    settings = {key: str(value) for key, name in _SETTINGS if (value := record.get(name))}
    result = (outcome, us, message if outcome == "fail" else "")
    _add(log, kind, (str(record["op_name"]), str(record["op_params"])), result, settings)
