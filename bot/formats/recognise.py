"""Reads a log of any known tool and format, as people save and paste them."""

import itertools
import re
from collections.abc import Iterable

from ..errors import InputError
from . import backend_ops, google_benchmark, llama_bench, llama_bench_tables, records
from .log import Log

MAX_LOG_BYTES = 100 * 2**20
_TERMINAL_CODES = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]")
_DEVICE = re.compile(r"Device \d+: ([^,\n]{1,100}), (gfx\w+|compute capability [\d.]+)")
_DESCRIPTION = re.compile(r"Device description: (.{1,100})")
_UNOPTIMISED = ("asserts enabled", "debug build", "Library was built as DEBUG")
_ERROR = re.compile(r"error|fault\b|failed|abort|assert", re.IGNORECASE)
_HARMLESS = ("rocBLAS error", "get_repo_", "error_message")
_ERROR_REACH = 2**20  # characters at each end of a log


def as_text(content: bytes) -> str:
    plain = _TERMINAL_CODES.sub(b"", content).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return plain.decode("utf-8-sig", errors="replace").replace("\xa0", " ").replace("\u202f", " ")


def read(text: str) -> Log:
    log = Log()
    read_records(
        itertools.chain(records.from_sql(text), records.from_csv(text), records.from_json(text)), log
    )
    if not log.rows:  # llama-bench can print one run in two formats at once
        backend_ops.read_console(text, log)
        llama_bench_tables.read_tables(text, log)
    elif not re.search(r"(\);|[\"}\]\w`]|\n[,; ]+)\s*\Z", text[-200:]) or _ends_inside_a_record(text):
        log.warn("is cut off: its last record is incomplete")
    if any(words in text for words in _UNOPTIMISED):
        log.warn("is from a debug build, so its timings say little")
    if banner := _banner(text[:_ERROR_REACH]):
        for settings in {id(row.settings): row.settings for row in log.rows.values()}.values():
            settings |= banner | settings
    return log


def _ends_inside_a_record(text: str) -> bool:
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
        elif "name" in record and ("real_time" in record or "run_type" in record):
            google_benchmark.read_record(record, log)


def _banner(text: str) -> dict[str, str]:
    devices = _DEVICE.findall(text)
    names = _DESCRIPTION.findall(text) or [name for name, _ in devices]
    found = {"device": names, "architecture": [arch for _, arch in devices]}
    return {key: ", ".join(dict.fromkeys(map(str.strip, values))) for key, values in found.items() if values}


def require_rows(text: str, log: Log) -> None:
    if log.rows:
        return
    if "\0" in text[:1000]:
        raise InputError("is binary or UTF-16, as PowerShell's > writes; save it as UTF-8")
    if not text.strip():
        raise InputError("is empty")
    known = "holds no output of test-backend-ops, llama-bench or Google Benchmark (--benchmark_format=json)"
    cause = log.why_empty or next(iter(log.warnings), known)
    error = first_error(text)
    raise InputError(f"{cause}. It shows this error: {error}" if error else cause)


def first_error(text: str) -> str:
    for line in (*text[:_ERROR_REACH].splitlines(), *text[-_ERROR_REACH:].splitlines()):
        if _ERROR.search(line) and not any(words in line for words in _HARMLESS):
            return " ".join(line.split())[:300]
    return ""
