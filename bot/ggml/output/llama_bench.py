"""The records of llama-bench's csv, json, jsonl and sql. Their settings get the names of its tables."""

import functools
import re
from pathlib import PureWindowsPath

from ...formats.log import Log, Row, measurement
from ...formats.records import Record
from ...record.cells import Cell

Settings = tuple[tuple[str, str], ...]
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


def test_name(prompt: int, generate: int, depth: int) -> str:
    name = "+".join(f"{word}{count}" for word, count in (("pp", prompt), ("tg", generate)) if count)
    return f"{name} @ d{depth}" if depth else name


def read_record(record: Record, log: Log) -> None:
    try:
        name = test_name(*(int(record.get(key) or 0) for key in ("n_prompt", "n_gen", "n_depth")))
    except (ValueError, TypeError, OverflowError):
        name = ""
    if "@pp" in str(record.get("test")):  # ik_llama.cpp's own kind of test
        name = str(record["test"])
    rate = measurement(record["avg_ts"])
    if not name or rate is None:
        log.warn("has rows without a test or a rate, which are left out")
        return
    keys = setting_keys(tuple(record))
    add_rate(log, name, rate, _settings(keys, tuple(map(str, map(record.get, keys)))))


def add_rate(log: Log, name: str, rate: float, settings: Settings) -> None:
    if known := log.rows.get((name, settings)):
        known.repeat([rate])
    else:
        log.add((name, settings), Row("llama-bench", Cell(name, {}), "unchecked", [rate], "", dict(settings)))


@functools.lru_cache(64)
def setting_keys(keys: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(key for key in keys if not _NOT_SETTINGS.fullmatch(key))


@functools.lru_cache(1024)  # a long log repeats few combinations
def _settings(keys: tuple[str, ...], values: tuple[str, ...]) -> Settings:
    given = {key: _JSON_WORDS.get(value, value) for key, value in zip(keys, values, strict=True)}
    model = {"model": given.get("model_type", "")}
    if size := measurement(given.get("model_size")):
        model["size"] = f"{size / 2**30:.2f} GiB" if size >= 2**30 else f"{size / 2**20:.2f} MiB"
    if given.get("model_filename"):
        model["file"] = PureWindowsPath(given["model_filename"]).name
    others = {
        _SHORT_NAMES.get(key, key): value
        for key, value in given.items()
        if value and not key.startswith("model_")
    }
    return tuple((model | others).items())
