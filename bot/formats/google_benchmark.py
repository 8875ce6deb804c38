"""What Google Benchmark prints: JSON, CSV, or its table for people."""

import contextlib
import json
import re

from ..record.cells import Cell
from .columns import MICROSECONDS
from .log import Log, Row, measurement
from .records import Record, from_json

_OLD_AGGREGATES = ("_mean", "_median", "_stddev")  # before version 1.5, only the name tells
_PRINTED_HEADER = re.compile(r"Benchmark +Time +CPU +Iterations")
_PRINTED_ROW = re.compile(r"(\S.*?) +(?:(\S+) (ns|us|ms|s) +\S+ \3 +\d+|(ERROR OCCURRED|SKIPPED): '(.*)')")
_CONTEXT = re.compile(r'"context"\s*:\s*(?=\{)')
_CONTEXT_NAMES = {"hdp_name": "device", "hdp_gcn_arch_name": "architecture"}  # as rocPRIM has them
# Another in each run, or what only repeats that the device is another.
_NOT_SETTINGS = re.compile(r"date|executable|load_avg|caches|mhz_per_cpu|json_schema_version|hdp_.*")


def read_json(text: str) -> Log:
    """Reads what a benchmark printed with --benchmark_format=json."""
    log = Log()
    for record in filter(is_benchmark, from_json(text)):
        read_record(record, log)
    return log


def read_printed(text: str, log: Log) -> None:
    header = _PRINTED_HEADER.search(text) if "Iterations" in text else None
    for line in text[header.end() :].splitlines() if header else ():
        row = _PRINTED_ROW.match(re.sub(r"^\S+T[\d:.]+Z ", "", line[:2000]))
        if row and not row[1].endswith("_cv"):
            name, time, unit, failure, message = row.groups()
            record = {"name": name, "real_time": time, "time_unit": unit, "error_message": message}
            read_record(record | {"error_occurred": failure == "ERROR OCCURRED", "skipped": failure}, log)


def add_context(text: str, log: Log) -> None:
    """Gives the rows the settings under `context`, such as the device and the size of the input."""
    found = _CONTEXT.search(text, 0, 2**20)
    context: Record = {}
    with contextlib.suppress(ValueError, RecursionError):
        context = json.JSONDecoder().raw_decode(text, found.end())[0] if found else {}
    settings = {name: str(context[key]) for key, name in _CONTEXT_NAMES.items() if key in context}
    settings |= {key: str(value) for key, value in context.items() if not _NOT_SETTINGS.fullmatch(key)}
    for row in log.rows.values() if settings else ():
        if row.kind == "google-benchmark":
            row.settings = settings


def is_benchmark(record: Record) -> bool:
    return "name" in record and ("real_time" in record or "run_type" in record)


def read_record(record: Record, log: Log) -> None:
    """Adds one entry of `benchmarks` to the log. A mean counts only if its repetitions were left out."""
    name, aggregate = _name_and_aggregate(record)
    if aggregate and (aggregate != "mean" or name in log.rows):
        log.why_empty = "has aggregates of Google Benchmark, but no time and no mean"
        return
    row = Row("google-benchmark", Cell(name, {}), "unchecked", name=name)
    time = measurement(record.get("real_time"))
    scale = MICROSECONDS.get(str(record.get("time_unit", "ns")))
    if record.get("error_occurred") not in (None, False, "", "false"):
        row.outcome = "fail"
        row.detail = str(record.get("error_message", ""))
    elif record.get("skipped"):
        row.outcome = "unsupported"
        row.detail = str(record.get("skip_message", ""))
    elif time and scale:
        row.values = [min(time * scale, 1e14)]
    else:
        log.leave_out("has benchmarks without a time")
        return
    log.add(name, row)


def _name_and_aggregate(record: Record) -> tuple[str, str]:
    """Returns the benchmark's name, and which aggregate the entry is, such as "mean"; "" for a repetition."""
    name = str(record.get("run_name") or record["name"])
    if record.get("run_type") == "aggregate":
        return name, record.get("aggregate_name", "?")
    if "run_type" not in record and name.endswith(_OLD_AGGREGATES):
        name, _, aggregate = name.rpartition("_")
        return name, aggregate
    return name, ""
