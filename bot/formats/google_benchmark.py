"""The JSON of Google Benchmark."""

from ..record.cells import Cell
from .log import Log, Row, measurement
from .records import Record, from_json

_MICROSECONDS = {"ns": 1e-3, "us": 1, "ms": 1e3, "s": 1e6}
_OLD_AGGREGATES = ("_mean", "_median", "_stddev")  # before version 1.5, only the name tells


def read_json(text: str) -> Log:
    """Reads what a benchmark printed with --benchmark_format=json."""
    log = Log()
    for record in filter(is_benchmark, from_json(text)):
        read_record(record, log)
    return log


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
    scale = _MICROSECONDS.get(str(record.get("time_unit", "ns")))
    if record.get("error_occurred"):
        row.outcome = "fail"
        row.detail = str(record.get("error_message", ""))
    elif record.get("skipped"):
        row.outcome = "unsupported"
        row.detail = str(record.get("skip_message", ""))
    elif time and scale:
        row.values = [min(time * scale, 1e14)]
    else:
        log.warn("has benchmarks without a time, which are left out")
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
