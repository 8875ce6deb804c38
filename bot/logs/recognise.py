"""Reads a log of any known tool and format, as people save and paste them."""

import itertools
import re
from collections.abc import Iterable

from ..errors import InputError
from ..formats import google_benchmark, records
from ..formats.log import Log
from ..formats.symptoms import first_error
from ..ggml.output import backend_ops, llama_bench, llama_bench_tables
from ..ggml.output.banner import devices_in

_UNOPTIMISED = ("asserts enabled", "debug build", "Library was built as DEBUG")
_BANNER_REACH = 2**20  # characters


def read(text: str) -> Log:
    log = Log()
    read_records(
        itertools.chain(records.from_sql(text), records.from_csv(text), records.from_json(text)), log
    )
    printed = Log() if log.rows else log
    backend_ops.read_console(text, printed)
    llama_bench_tables.read_tables(text, printed)
    if printed is not log and printed.rows:
        _add_other_runs(printed, log)
    elif printed is not log and _ends_inside_a_record(text):
        log.warn("is cut off: its last record is incomplete")
    if any(words in text for words in _UNOPTIMISED):
        log.warn("is from a debug build, so its timings say little")
    if banner := devices_in(text[:_BANNER_REACH]):
        for settings in {id(row.settings): row.settings for row in log.rows.values()}.values():
            settings |= banner | settings
    return log


def _add_other_runs(printed: Log, log: Log) -> None:
    """llama-bench can print one run in two formats at once."""
    known = {(row.cell, f"{value:.2f}") for row in log.rows.values() for value in row.values}
    for identity, row in printed.rows.items():
        if not any((row.cell, f"{value:.2f}") in known for value in row.values):
            log.add(identity, row)


def _ends_inside_a_record(text: str) -> bool:
    if not re.search(r"(\);|[\"}\]\w`]|\n[,; ]+)\s*\Z", text[-200:]):
        return True
    last = text[-20_000:].rstrip().rpartition("\n")[2]
    open_sql = last.startswith("INSERT") and not last.endswith(";")
    open_json = text.count("{") > text.count("}") or (text[:99].lstrip().startswith("[") and "]" not in last)
    return open_sql or open_json or last.count('"') % 2 == 1


def read_records(found: Iterable[records.Record], log: Log) -> None:
    for record in found:
        if "avg_ts" in record:
            llama_bench.read_record(record, log)
        elif "op_params" in record:
            backend_ops.read_record(record, log)
        elif google_benchmark.is_benchmark(record):
            google_benchmark.read_record(record, log)


def require_rows(text: str, log: Log) -> None:
    if log.rows:
        return
    if "\0" in text[:1000]:
        raise InputError("is binary or UTF-16, as PowerShell's > writes; save it as UTF-8")
    if not text.strip():
        raise InputError("is empty")
    known = "holds no output of test-backend-ops, llama-bench or Google Benchmark (--benchmark_format=json)"
    if "avg_ts" in text:
        known = "has no complete record of llama-bench"
    elif re.search(r" ± \d+\.\d\d \||(pp|tg)\d+[ |]+[\d.]+ ±", text):
        known = "has rows of llama-bench without their table's header, or with lines that a terminal wrapped"
    cause = log.why_empty or next(iter(log.warnings), known)
    error = first_error(text)
    raise InputError(f"{cause}. It shows this error: {error}" if error else cause)
