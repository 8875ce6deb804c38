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


# A table leaves out each of these columns while it has this value.
_DEFAULTS = {
    "n_batch": "2048",
    "n_ubatch": "512",
    "type_k": "f16",
    "type_v": "f16",
    "n_cpu_moe": "0",
    "sm": "layer",
    "main_gpu": "0",
    "nkvo": "0",
    "fa": "0",
    "dev": "auto",
    "ts": "0.00",
    "ot": "none",
    "mmap": "1",
    "dio": "0",
    "embd": "0",
    "nopo": "0",
    "noh": "0",
    "cpu_mask": "0x0",
    "cpu_strict": "0",
    "poll": "50",
}
_LAST_KNOWN_WITHOUT_AUTO = 9222  # soon after this build, `fa` got the default -1


def hidden_defaults(build_number: int) -> dict[str, str]:
    return _DEFAULTS | {"fa": "-1"} if build_number > _LAST_KNOWN_WITHOUT_AUTO else _DEFAULTS


def test_name(prompt: int, generate: int, depth: int) -> str:
    """Returns the name that llama-bench's tables give a test, such as `pp512+tg128 @ d4096`."""
    parts = []
    if prompt:
        parts.append(f"pp{prompt}")
    if generate:
        parts.append(f"tg{generate}")
    name = "+".join(parts)
    return f"{name} @ d{depth}" if depth else name


def _test_of(record: Record) -> str:
    """Returns the name of a record's test; empty if it has none that can be read."""
    if "@pp" in str(record.get("test")):  # ik_llama.cpp's own kind of test
        return str(record["test"])
    try:
        prompt = int(record.get("n_prompt") or 0)
        generate = int(record.get("n_gen") or 0)
        depth = int(record.get("n_depth") or 0)
        return test_name(prompt, generate, depth)
    except (ValueError, TypeError, OverflowError):
        return ""


def read_record(record: Record, log: Log) -> None:
    name = _test_of(record)
    rate = measurement(record["avg_ts"])
    if not name or rate is None:
        log.leave_out("has rows without a test or a rate")
        return
    number = str(record.get("build_number"))
    if number.isdecimal() and len(number) < 10:
        log.build_numbers[str(record.get("build_commit"))] = int(number)
    keys = setting_keys(tuple(record))
    values = tuple(map(str, map(record.get, keys)))
    add_rate(log, name, rate, _settings(keys, values))


def add_rate(log: Log, name: str, rate: float, settings: Settings) -> None:
    """Adds a rate to the row of this test and these settings, which is made if it is new."""
    identity = (name, settings)
    known = log.rows.get(identity)
    if known:
        known.repeat([rate])
    else:
        row = Row("llama-bench", Cell(name, {}), "unchecked", [rate], settings=dict(settings), unit="t/s")
        log.add(identity, row)


@functools.lru_cache(64)
def setting_keys(keys: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the columns that say how a test was run, without those of the test and its results."""
    return tuple(key for key in keys if not _NOT_SETTINGS.fullmatch(key))


@functools.lru_cache(1024)  # a long log repeats few combinations
def _settings(keys: tuple[str, ...], values: tuple[str, ...]) -> Settings:
    """Returns a record's settings, named and formatted as in llama-bench's tables."""
    given = {key: _JSON_WORDS.get(value, value) for key, value in zip(keys, values, strict=True)}
    settings = {"model": given.get("model_type", "")}
    size = measurement(given.get("model_size"))
    if size:
        settings["size"] = _format_size(size)
    if given.get("model_filename"):
        settings["file"] = PureWindowsPath(given["model_filename"]).name
    for key, value in given.items():
        if value and not key.startswith("model_"):
            settings[_SHORT_NAMES.get(key, key)] = value
    return tuple(settings.items())


def _format_size(size: float) -> str:
    if size >= 2**30:
        return f"{size / 2**30:.2f} GiB"
    return f"{size / 2**20:.2f} MiB"
