"""What test-backend-ops prints, in its test, perf and support modes."""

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
_SETTING_COLUMNS = {"backend": "backend_name", "build": "build_commit", "device": "device_description"}
_FAILING = "Failing tests:"
_FAILURE_REACH = 400  # characters before the name

_Name = tuple[str, str]  # a case's op, and the text of its parameters


def case_named(op: str, params: str) -> Cell:
    return Cell(op, dict(_PARAMETER.findall(params)))


def _add(
    log: Log,
    kind: Kind,
    name: _Name,
    settings: dict[str, str],
    outcome: Outcome,
    us: float | None = None,
    detail: str = "",
) -> None:
    """Adds one result to the log. The parameters are parsed only the first time that a case is seen."""
    op, params = name
    values = [us] if us else []
    identity = (kind, op, params, *settings.values())
    known = log.rows.get(identity)
    if known and known.outcome == outcome and outcome != "unsupported":
        known.repeat(values)
        return
    cell = known.cell if known else case_named(op, params)
    log.add(identity, Row(kind, cell, outcome, values, detail, settings, name=f"{op}({params})"))


def _sections(text: str) -> Iterator[tuple[int, int, dict[str, str]]]:
    """Splits the text at backends and totals. Yields each section's start, end and backend setting."""
    settings: dict[str, str] = {}
    start = 0
    for boundary in _BOUNDARY.finditer(text):
        yield start, boundary.start(), settings
        backend = boundary["backend"] or boundary["old_backend"]
        if backend:
            settings = {"backend": backend}
        start = boundary.start()
    yield start, len(text), settings


def _cases(text: str, log: Log) -> Iterator[tuple[re.Match[str], int, dict[str, str]]]:
    """Yields each case, the position by which its result must end, and its backend setting.

    The cases in a closing list of failures have no result, so they are added to the log here.
    """
    for start, end, settings in _sections(text):
        if text.startswith(_FAILING, start):
            for listed in _NAME.finditer(text, start, end):
                _add(log, "test", _name(listed), settings, "fail")
        previous = None
        for case in _CASE.finditer(text, start, end):
            if previous:
                yield previous, case.start(), settings
            previous = case
        if previous:
            yield previous, end, settings


def _name(case: re.Match[str]) -> _Name:
    return case["op"], case["params"].replace("\n", "")


def _result_after(case: re.Match[str], text: str, end: int) -> re.Match[str] | None:
    """Finds a result that does not directly follow its case.

    A line break can separate the words of two streams, or split a word that a terminal wrapped.
    So the search is made with the line breaks, and then without them.
    """
    result = _RESULT.search(text, case.end(), end)
    if result:
        return result
    return _RESULT.search(text[case.end() : end].replace("\n", ""))


def read_console(text: str, log: Log) -> None:
    """Adds the cases of the default, human-readable output to the log."""
    if _PARAMETERS.search(text):  # saves the slower searches in the log of another tool
        _read_cases(text, log)
    _read_ending(text, log)


def _read_cases(text: str, log: Log) -> None:
    unsupported: dict[Hashable, tuple[_Name, dict[str, str]]] = {}
    previous_end = 0
    for case, end, settings in _cases(text, log):
        name = _name(case)
        includes_result = case["us"] or case["word"]
        result = case if includes_result else _result_after(case, text, end)
        if result is None:
            log.leave_out(f"is cut off or interrupted: there is no result after a case of {case['op']}")
            continue
        if result["us"]:
            us = measurement(result["us"])
            if us:
                _add(log, "perf", name, settings, "unchecked", us)
            else:
                log.leave_out(f"has a case of {case['op']} without a time")
        elif result["word"] == "not supported":
            unsupported[name, settings.get("backend")] = (name, settings)
        else:
            kind, outcome = _WORDS[result["word"]]
            detail = ""
            if outcome == "fail":
                start = max(previous_end, case.start() - _FAILURE_REACH)
                detail = _failure(text, start, max(result.start(), case.end()))
            _add(log, kind, name, settings, outcome, detail=detail)
        previous_end = max(result.end(), case.end())
    # The test and perf modes both print "not supported", so the other rows tell which mode this was.
    timed = any(row.kind == "perf" for row in log.rows.values())
    for name, settings in unsupported.values():
        _add(log, "perf" if timed else "test", name, settings, "unsupported")


def _read_ending(text: str, log: Log) -> None:
    """Notes what the closing lines show: failures that no row names, a cut-off run, or a run of no cases."""
    if all(row.outcome != "fail" for row in log.rows.values()):
        log.unnamed_failures = bool(re.search(r"Backend [\w:.-]+: FAIL", text))
    if re.search(r"Testing \d+ (devices|backends)", text) and "backends passed" not in text:
        log.warn_of_a_cut("is cut off: it has no closing 'backends passed' line")
    elif "backends passed" in text:
        log.why_empty = (
            "test-backend-ops ran no case: its filter or its -b matched nothing, or it found no GPU"
        )


def _failure(text: str, start: int, end: int) -> str:
    """Returns the reason for a failure that is printed between two positions, if there is one."""
    found = _FAILURE.search(text, start, end)
    return found[0].strip() if found else ""


def read_record(record: Record, log: Log) -> None:
    """Adds one row of the sql or csv output to the log."""
    kind = _MODES.get(str(record.get("test_mode")))
    if kind is None or "op_name" not in record:
        return
    message = str(record.get("error_message") or "")
    us = measurement(record.get("time_us")) if kind == "perf" else None
    outcome: Outcome = "unchecked"
    supported = _FLAGS.get(str(record.get("supported")).lower())
    passed = _FLAGS.get(str(record.get("passed", not message)).lower())
    if supported is None or (passed is None and kind == "test"):
        log.leave_out("has rows whose 'supported' or 'passed' is neither 0 nor 1")
        return
    if not supported:
        outcome = "unsupported"
    elif kind == "test":
        outcome = "pass" if passed else "fail"
    elif kind == "perf" and us is None:
        if "time_us" in record:
            log.leave_out(f"has a case of {record['op_name']} without a time")
        log.why_empty = (
            "the csv of test-backend-ops perf has no timings; run it with --output sql, or without"
        )
        return
    settings = {key: str(record[column]) for key, column in _SETTING_COLUMNS.items() if record.get(column)}
    name = (str(record["op_name"]), str(record["op_params"]))
    detail = message if outcome == "fail" else ""
    _add(log, kind, name, settings, outcome, us, detail)
