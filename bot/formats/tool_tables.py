"""Describes the tables of other benchmark tools, and makes tables of their JSON."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from .records import from_json
from .tables import Table


@dataclass(frozen=True)
class Description:
    """Each text is a regular expression for the whole of a column's name."""

    tool: str
    sign: str  # a column by which its tables are known
    figures: Mapping[str, str]  # each with its unit; with none, a column's name or the values tell
    keys: str = ""  # the columns that name a case
    keys_before: str = ""  # or else all before this one
    name: str = ""  # the column that is the cell's operation
    heading: int = 0  # or else the markdown heading of this level
    keeps_best: bool = False  # of several rows for one case
    idle_without: Mapping[str, str] = field(default_factory=dict)  # a figure is void where this key is 0
    settings_line: str = ""  # a word of the line above it that lists `name = value`
    prints_as_it_runs: bool = False  # and nothing marks its end, so a missing row may be a cut
    total: str = ""  # the column of the time of all calls


DESCRIPTIONS = (
    Description(
        "llama-batched-bench",
        sign="S t/s",
        figures={"S_PP t/s": "t/s", "S_TG t/s": "t/s"},
        keys="PP|TG|B",
        idle_without={"S_PP t/s": "PP", "S_TG t/s": "TG"},
        settings_line="n_kv_max",
        prints_as_it_runs=True,
    ),
    Description(
        "llama-sweep-bench",
        "S_PP t/s",
        {"S_PP t/s": "t/s", "S_TG t/s": "t/s"},
        keys="PP|TG|N_KV",
        settings_line="n_kv_max",
        prints_as_it_runs=True,
    ),
    Description("llama.cpp", "llama_perf", {"t/s": "t/s"}, name="llama_perf"),
    # With several solutions, it prints each and then the winner.
    Description(
        "hipblaslt-bench",
        "hipblaslt-.*",
        {"us": "us"},
        keys_before="hipblaslt-.*",
        keeps_best=True,
        prints_as_it_runs=True,
    ),
    Description(
        "rocblas-bench", "rocblas-.*", {"us": "us"}, keys_before="rocblas-.*", prints_as_it_runs=True
    ),
    Description("rocprof", "TotalDurationNs", {"AverageNs": "ns"}, name="Name", total="TotalDurationNs"),
    Description("pytest-benchmark", r"Name \(time in \w+\)", {"Median": ""}, name=r"Name \(time in \w+\)"),
    Description("nvbench", "Skipped", {r"GPU Time \(sec\)": "s"}, keys_before="Skipped", name="Benchmark"),
    Description("nvbench", "Noise", {"GPU Time": ""}, keys_before="Samples", heading=2),
)

_PERF_LINE = re.compile(
    r"llama_(?:perf_context_print|print_timings): +(prompt eval|eval) time =.*, +(\S+) tokens per second\)"
)
_BATCHED_COLUMNS = {"PP": "pp", "TG": "tg", "B": "pl", "S_PP t/s": "speed_pp", "S_TG t/s": "speed_tg"}
_NVBENCH_TIMES = ("nv/cold/time/gpu/mean", "nv/batch/time/gpu/mean", "nv/cpu_only/time/cpu/mean")


def tables_of_other_forms(text: str) -> Iterator[Table]:
    """Gives JSON and single lines as tables with the columns that the same tools print."""
    rates = [list(found) for found in _PERF_LINE.findall(text) if found[1] not in ("inf", "nan", "-nan")]
    if rates:
        yield Table(["llama_perf", "t/s"], rates)
    if '"speed_pp"' in text:
        lines = [record for record in from_json(text) if "speed_pp" in record]
        rows = [[*(str(line.get(key)) for key in _BATCHED_COLUMNS.values()), ""] for line in lines]
        yield Table([*_BATCHED_COLUMNS, "S t/s"], rows)
    start = re.search(r'"benchmarks"\s*:\s*(?=\[)', text)
    if start:
        with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
            benchmarks = json.JSONDecoder().raw_decode(text, start.end())[0]
            yield from [*_of_pytest(benchmarks), *_of_nvbench(benchmarks)]


def _of_pytest(benchmarks: list[dict[str, Any]]) -> Iterator[Table]:
    timed = [each for each in benchmarks if "stats" in each]
    name = "name" if len({each["name"] for each in timed}) == len(timed) else "fullname"
    if timed:
        yield Table(
            ["Name (time in s)", "Median"],
            [[str(each[name]), str(each["stats"]["median"])] for each in timed],
        )


def _of_nvbench(benchmarks: list[dict[str, Any]]) -> Iterator[Table]:
    for benchmark in benchmarks:
        for state in benchmark.get("states") or ():
            axes = dict(re.findall(r"(\S[^=]*?)=(.*?)(?= \S+=|$)", state["name"]))
            summaries = {each["tag"]: each["data"] for each in state.get("summaries") or ()}
            data: list[dict[str, Any]] = next(
                (summaries[tag] for tag in _NVBENCH_TIMES if tag in summaries), []
            )
            seconds = next((str(each["value"]) for each in data if each["name"] == "value"), "")
            row = [
                str(benchmark["name"]),
                *axes.values(),
                "Yes" if state.get("is_skipped") else "No",
                seconds,
            ]
            yield Table(["Benchmark", *axes, "Skipped", "GPU Time (sec)"], [row])
