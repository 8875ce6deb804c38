"""Reads a log of any known tool and format, as people save and paste them."""

import itertools
import re
from collections.abc import Iterable

from ..errors import InputError
from ..formats import google_benchmark, records
from ..formats.figures import Choice, read_figures
from ..formats.log import Log
from ..formats.symptoms import first_error
from ..ggml.output import backend_ops, llama_bench, llama_bench_tables
from ..ggml.output.banner import devices_in

_UNOPTIMISED = ("asserts enabled", "debug build", "Library was built as DEBUG", 'build_type": "debug"')
_BANNER_REACH = 2**20  # characters
_WHOLE_ENDING = re.compile(r"(\);|[\"}\]\w`]|\n[,; ]+|,\n)\s*\Z")  # after the last record
_TABLE_ROW = re.compile(r" ± \d+\.\d\d \||(pp|tg)\d+[ |]+[\d.]+ ±")


def read(text: str, choice: Choice | None = None) -> Log:
    """Returns the rows and warnings of a text, which may mix records with tables and console output."""
    log = Log() if choice and choice.figures else _read_own_formats(text)
    if not (log.rows or log.why_empty or log.warnings):
        log = read_figures(text, choice or Choice())
    if any(words in text for words in _UNOPTIMISED):
        log.warn("is from a debug build, so its timings say little")
    google_benchmark.add_context(text, log)
    _add_devices(text, log)
    return log


def _read_own_formats(text: str) -> Log:
    """Reads the tools that have a parser of their own."""
    log = Log()
    found = itertools.chain(records.from_sql(text), records.from_csv(text), records.from_json(text))
    read_records(found, log)
    if log.rows:
        printed = Log()
        _read_printed(text, printed)
        if printed.rows:
            _add_other_runs(printed, log)
        elif _ends_inside_a_record(text):
            log.warn_of_a_cut("is cut off: its last record is incomplete")
    else:
        _read_printed(text, log)
    return log


def _read_printed(text: str, log: Log) -> None:
    """Adds the rows of the formats that the tools print for people."""
    backend_ops.read_console(text, log)
    llama_bench_tables.read_tables(text, log)
    google_benchmark.read_printed(text, log)


def _add_devices(text: str, log: Log) -> None:
    """Gives the device and architecture of ggml's banner to the rows that do not name their own."""
    banner = devices_in(text[:_BANNER_REACH])
    if not banner:
        return
    # Many rows share one dictionary, which need be updated only once.
    distinct = {id(row.settings): row.settings for row in log.rows.values()}
    for settings in distinct.values():
        for key, value in banner.items():
            settings.setdefault(key, value)


def _add_other_runs(printed: Log, log: Log) -> None:
    """Adds the printed rows that the records lack. llama-bench can print one run in two formats at once."""
    known = set()
    for row in log.rows.values():
        for value in row.values:
            known.add((row.cell, f"{value:.2f}"))
    for identity, row in printed.rows.items():
        if not any((row.cell, f"{value:.2f}") in known for value in row.values):
            log.add(identity, row)


def _ends_inside_a_record(text: str) -> bool:
    if not _WHOLE_ENDING.search(text[-200:]):
        return True
    last_line = text[-20_000:].rstrip().rpartition("\n")[2]
    open_sql = last_line.startswith("INSERT") and not last_line.endswith(";")
    open_object = text.count("{") > text.count("}")
    open_array = text[:99].lstrip().startswith("[") and "]" not in last_line
    open_quote = last_line.count('"') % 2 == 1
    return open_sql or open_object or open_array or open_quote


def read_records(found: Iterable[records.Record], log: Log) -> None:
    """Adds each record to the log, with the parser of the tool whose columns it has."""
    for record in found:
        if "avg_ts" in record:
            llama_bench.read_record(record, log)
        elif "op_params" in record:
            backend_ops.read_record(record, log)
        elif google_benchmark.is_benchmark(record):
            google_benchmark.read_record(record, log)


def require_rows(text: str, log: Log) -> None:
    """Raises an InputError with the likely cause if the log has no rows."""
    if log.rows:
        return
    if "\0" in text[:1000]:
        raise InputError("is binary or UTF-16, as PowerShell's > writes; save it as UTF-8")
    if not text.strip():
        raise InputError("is empty")
    cause = _why_no_rows(text, log)
    error = first_error(text)
    if error:
        raise InputError(f"{cause}. It shows this error: {error}")
    raise InputError(cause)


def _why_no_rows(text: str, log: Log) -> str:
    if log.why_empty and not ("--figure" in log.why_empty and _TABLE_ROW.search(text)):
        return log.why_empty
    if log.warnings:
        return log.warnings[0]
    if "avg_ts" in text:
        return "has no complete record of llama-bench"
    if _TABLE_ROW.search(text):
        return "has rows of llama-bench without their table's header, or with lines that a terminal wrapped"
    return "holds no output of test-backend-ops, llama-bench or Google Benchmark, and no table of figures"
