"""What llama-bench prints. Its formats name settings differently; here they get the markdown's names."""

import functools
import re
from collections.abc import Mapping
from pathlib import PureWindowsPath

from ..cells import Cell
from .log import Log, Row, measurement
from .records import Record

_SHORT_NAMES = {
    "model_type": "model",
    "backends": "backend",
    "n_gpu_layers": "ngl",
    "flash_attn": "fa",
    "n_threads": "threads",
    "split_mode": "sm",
    "use_mmap": "mmap",
    "use_direct_io": "dio",
    "no_kv_offload": "nkvo",
    "devices": "dev",
    "tensor_split": "ts",
    "embeddings": "embd",
    "tensor_buft_overrides": "ot",
    "no_op_offload": "nopo",
    "no_host": "noh",
    "build_commit": "build",
    "gpu_info": "device",
    "cpu_info": "cpu",
}
_JSON_WORDS = {"True": "1", "False": "0", "None": ""}
_NOT_SETTINGS = re.compile(
    r"(avg|stddev|samples)_.*|n_(prompt|gen|depth)|test(_time)?|t/s|params|build_number"
)
_TEST = r"(?:pp ?\d+(?:\+tg ?\d+)?|tg ?\d+)(?: @ d\d+)?"
_HEADER = re.compile(r"\bmodel\b.*\btest\b.*t/s")
_TEST_NAME = re.compile(_TEST)
_LINE = re.compile(r".{6,}")
# A rendered table that was pasted has no pipes, and only its first columns hold spaces.
_PASTED_ROW = re.compile(
    rf"(?P<model>.{{1,200}}?)\s+(?P<size>[\d.]+ [GM]iB)\s+[\d.]+ [BM]\s+(?P<others>.{{0,300}}?)\s*"
    rf"(?P<test>{_TEST})\s+(?P<rate>.*)"
)
# The deviation must follow: a figure without it may have lost digits. The sign between is often mangled.
_RATE = re.compile(r"[*\s]*(\d+(?:[.,]\d+)?)[*\s]*(?:[^\d.,]+\d|\|)")
_FOOTER = re.compile(r"build: (\w+) \(\d+\)")
_MAX_LINE = 2000


def test_name(prompt: int, generate: int, depth: int) -> str:
    name = "+".join(f"{word}{count}" for word, count in (("pp", prompt), ("tg", generate)) if count)
    return f"{name} @ d{depth}" if depth else name


def read_record(record: Record, log: Log) -> None:
    """One row of its csv, json, jsonl or sql output."""
    try:
        name = test_name(*(int(record.get(key) or 0) for key in ("n_prompt", "n_gen", "n_depth")))
    except (ValueError, TypeError, OverflowError):
        name = ""
    rate = measurement(record["avg_ts"])
    if not name or rate is None:
        log.warn("has rows without a test or a rate, which are left out")
        return
    keys = _setting_keys(tuple(record))
    _add(log, name, rate, dict(_settings(keys, tuple(map(str, map(record.get, keys))))))


@functools.lru_cache(64)
def _setting_keys(keys: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(key for key in keys if not _NOT_SETTINGS.fullmatch(key))


@functools.lru_cache(1024)  # a long log repeats few combinations
def _settings(keys: tuple[str, ...], values: tuple[str, ...]) -> Mapping[str, str]:
    given = {key: _JSON_WORDS.get(value, value) for key, value in zip(keys, values, strict=True)}
    model = {"model": given.get("model_type", "")}
    if size := measurement(given.get("model_size")):
        model["size"] = f"{size / 2**30:.2f} GiB" if size >= 2**30 else f"{size / 2**20:.2f} MiB"
    if given.get("model_filename"):
        model["file"] = PureWindowsPath(given["model_filename"]).name
    return model | {
        _SHORT_NAMES.get(key, key): value
        for key, value in given.items()
        if value and not key.startswith("model_")
    }


def _add(log: Log, name: str, rate: float, settings: dict[str, str]) -> None:
    identity = (name, *settings, *settings.values())
    log.add(identity, Row("llama-bench", Cell(name, {}), "unchecked", [rate], "", settings))


def read_tables(text: str, log: Log) -> None:
    """Each table is read by its own header. Tables under different captions stay apart."""
    header: list[str] = []
    captions: dict[str, str] = {}
    section = "1"
    pending: list[tuple[str, float, dict[str, str]]] = []  # until the footer names their build
    for match in _LINE.finditer(text if "t/s" in text else ""):
        line = match[0][:_MAX_LINE].strip(" \t>")
        if "t/s" in line and _HEADER.search(line):
            header = _fields(line) if "|" in line else line.split()
            if caption := _caption(text, match.start()):
                section = captions.setdefault(caption, str(len(captions) + 1))
        elif footer := _FOOTER.search(line):
            _flush(pending, log, {"build": footer[1]})
        elif header and ("pp" in line or "tg" in line) and (row := _read_row(line, header, log)):
            pending.append((row[0], row[1], row[2] | {"table": section}))
    if pending:
        log.warn("has no 'build:' line after its last table: the run was cut off, or this is part of it")
        _flush(pending, log, {})
    if header:
        log.why_empty = "its llama-bench table has no rows"


def _flush(pending: list[tuple[str, float, dict[str, str]]], log: Log, build: dict[str, str]) -> None:
    for name, rate, settings in pending:
        _add(log, name, rate, settings | build)
    pending.clear()


def _caption(text: str, header_start: int) -> str:
    above = text[max(header_start - 300, 0) : header_start].strip().rpartition("\n")[2]
    return "" if _FOOTER.search(above) or above.startswith("|") else above


def _fields(line: str) -> list[str]:
    inner = line[line.find("|") + 1 :] if line.rstrip().endswith("|") else line.removeprefix("|")
    return [field.strip(" \t*`") for field in inner.removesuffix("|").split("|")]


def _read_row(line: str, header: list[str], log: Log) -> tuple[str, float, dict[str, str]] | None:
    if "|" in line:
        fields = dict(zip(header, _fields(line), strict=False))
        ending = "|" if line.endswith("|") else ""
    elif pasted := _PASTED_ROW.fullmatch(line) if "iB" in line else None:
        fields = dict(zip(header[3:-2], pasted["others"].split(), strict=False))
        fields |= {key: pasted[key] for key in ("model", "size", "test")} | {"t/s": pasted["rate"]}
        ending = ""
    else:
        return None
    if not _TEST_NAME.fullmatch(test := fields.get("test", "")):
        return None
    figure = _RATE.match(fields.get("t/s", "") + ending)
    if not figure or (rate := measurement(figure[1])) is None:
        log.warn(f"is cut off or damaged in the row of {test}, which is left out")
        return None
    settings = {key: fields[key] for key in _setting_keys(tuple(fields))}
    return test.replace("pp ", "pp").replace("tg ", "tg"), rate, settings
