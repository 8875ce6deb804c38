"""Runs llama-bench, and keeps its raw samples."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...build.sources import BASE
from ...config.suites import LlamaBenchSuite
from ...errors import CannotMeasure
from ...formats import records
from ...formats.log import measurement
from ...hardware import host
from ...hardware.monitor import AMPLE_WINDOW
from ...measure.adapter import SuiteContext, Survey
from ...measure.energy import plausible_joules
from ...measure.tools.one_shot import OneShotAdapter, Sides
from ...measure.tools.tool import Output, Tool
from ...record import Pair, Side
from ...record.cells import Cell, expand
from ..devices import CPU, ggml_device
from ..models import Model
from ..output.llama_bench import test_name
from .llama_bench_rows import repetitions_ns, seconds_to_load, timed_rows
from .options import as_options, device_options, predates_dev, without_dev

_DEFAULT_GRID = {"op": [""], "prompt": ["512"], "generate": ["128"], "depth": ["0"]}
_TRIAL = ("-p", "64", "-n", "8", "-r", "1")
_HIGHEST_RATE = 1e14  # tokens a second; a record holds no more
_MOST_REPETITIONS = 10_000
# The tool warms up once, but a GPU's graph is captured on the second call: in the first timed repetition.
_DISCARDED_REPETITIONS = 1


@dataclass(frozen=True)
class _Test:
    """In tokens. Either `prompt` or `generate` is 0."""

    prompt: int
    generate: int
    depth: int


class LlamaBenchAdapter(OneShotAdapter):
    def __init__(self, suite: LlamaBenchSuite, models: Sequence[Model], context: SuiteContext) -> None:
        files = [path for model in models for path in model.files]
        super().__init__(suite, Tool(suite, context, files))
        self._suite = suite
        self._context = context
        self._monitors = [context.monitor, *context.other_monitors]
        self._models = {model.name: model for model in models}
        self._tests = _tests_of(suite, list(self._models))
        self._quickest_seconds: dict[Cell, float] = {}  # of one repetition
        self._lacks_dev = False

    def survey(self, candidates: Sequence[str]) -> Survey:
        seconds = (1 + len(candidates)) * sum(map(self._seconds_a_launch, self._models))
        counts = sorted({self.method.looks[0], self.method.looks[-1]})
        minutes = " to ".join(f"{seconds * count / 60:.1f}" for count in counts)
        self._context.builder.progress.say(
            f"{self._suite.name}: expect {minutes} minutes for {' to '.join(map(str, counts))} launches "
            "(an estimate from a short trial)"
        )
        return Survey(
            list(self._tests), self.method, self_checks=1, unit="t/s", processes=self.tool.processes
        )

    def batches(self, cells: Sequence[Cell]) -> Iterator[Sequence[Cell]]:
        groups: dict[object, list[Cell]] = defaultdict(list)
        for cell in cells:
            groups[tuple(cell.params.items()), self._tests[cell].depth].append(cell)
        return iter(groups.values())

    def measure(self, arm: str, cells: Sequence[Cell]) -> Sides:
        """Runs the batch. Rows are printed in order, so after a crash the first that is missing caused it."""
        sides: Sides = {}
        pending = sorted(cells, key=lambda cell: not self._tests[cell].prompt)  # prompts come first
        while pending:
            options = _test_options([self._tests[cell] for cell in pending], self._suite.repetitions)
            output = self._run(arm, pending[0].params, options)
            found = list(self._sides(output))[: len(pending)]
            self._add_costs(arm, output, found)
            if len(found) < len(pending):
                found.append(output.failure())
            sides |= dict(zip(pending, found, strict=False))
            pending = pending[len(found) :]
        for cell, side in sides.items():
            if side.samples:
                test = self._tests[cell]
                seconds = (test.prompt + test.generate) / max(side.samples)
                self._quickest_seconds[cell] = min(seconds, self._quickest_seconds.get(cell, seconds))
        return sides

    def joules(self, candidate: str, cell: Cell) -> Pair[float] | None:
        """Repeats a short test until it fills a window. A depth is refilled in between, so it cannot be."""
        test = self._tests[cell]
        if test.depth or cell not in self._quickest_seconds:
            return None
        repetitions = math.ceil(AMPLE_WINDOW * 1.25 / self._quickest_seconds[cell])
        options = _test_options([test], min(repetitions, _MOST_REPETITIONS))
        found = {}
        for arm in self._order.sample([BASE, candidate], 2):
            for side in self._sides(self._run(arm, cell.params, options)):
                found[arm] = side.joules
        base, head = found.get(BASE), found.get(candidate)
        return Pair(base, head) if base and head else None

    def _run(self, arm: str, params: dict[str, str], options: Sequence[str]) -> Output:
        model = ["-m", str(self._models[params["model"]].files[0])]
        settings = as_options({key: value for key, value in params.items() if key != "model"})
        given = [*settings, *self.tool.argv(arm)]
        device = device_options(self._context.env[arm], given, separator="/")  # a comma means one test each
        arguments = [*model, *settings, *options, "-o", "jsonl"]
        output = self.tool.run(
            arm, [*(without_dev(device, given) if self._lacks_dev else device), *arguments]
        )
        if predates_dev(output.stdout, output.stderr) and not self._lacks_dev:
            self._lacks_dev = True  # for every arm, since all must be placed alike
            output = self.tool.run(arm, [*without_dev(device, given), *arguments])
        self._note_build(arm, output)
        return output

    def _note_build(self, arm: str, output: Output) -> None:
        """Records the arm's device, and refuses a build whose timings would mislead."""
        if "asserts enabled" in output.stderr or "debug build" in output.stderr:
            raise CannotMeasure(f"llama-bench of {arm} is a debug build; use -DCMAKE_BUILD_TYPE=Release")
        row = next(records.from_json(output.stdout), None)
        if row is None:
            return
        needs_gpu = self._context.env[arm]["KERNELDELTA_ARCH"] not in ("", host.CPU_ARCH)
        if needs_gpu and not row.get("gpu_info"):
            raise CannotMeasure(f"llama-bench of {arm} found no GPU", output.last_words)
        process = self.tool.processes[arm]
        process.device = str(row.get("gpu_info") or row.get("cpu_info"))[:200]
        process.details = {"backends": str(row.get("backends"))[:200]}

    def _add_costs(self, arm: str, output: Output, sides: Sequence[Side]) -> None:
        """Gives each test the peak memory and the time to load of the process that ran them."""
        if not sides:
            return
        row, printed = next(timed_rows(output))
        load_seconds = seconds_to_load(row, printed - output.started, self.tool.argv(arm))
        on_gpu = bool(row.get("gpu_info")) and ggml_device(self._context.env[arm]) != CPU
        peaks = [monitor.peak_bytes(output.started, output.ended) for monitor in self._monitors]
        device_bytes = sum(peak or 0 for peak in peaks) or None
        for side in sides:
            side.load_seconds = load_seconds
            side.memory_bytes = device_bytes if on_gpu else output.host_bytes
            side.host_memory_bytes = output.host_bytes if on_gpu else None

    def _sides(self, output: Output) -> Iterator[Side]:
        for row, printed in timed_rows(output):
            yield self._side_of(row, printed)

    def _side_of(self, row: records.Record, ended: float) -> Side:
        tokens = measurement(row.get("n_prompt")) or measurement(row.get("n_gen")) or 1
        times_ns = _kept_times(row)
        if not times_ns:
            return Side("refused")
        rates = [max(tokens * 1e9 / ns, 1e-9) for ns in times_ns]
        if max(rates) > _HIGHEST_RATE:
            return Side("refused", detail=f"it reported {max(rates):.3g} tokens a second")
        side = Side("unchecked", rates)
        steady_ns = times_ns[-1:] if row.get("n_depth") else times_ns  # a depth is filled in between
        joules = [monitor.joules(ended - sum(steady_ns) / 1e9, ended) for monitor in self._monitors]
        if joules[0]:  # another card that was idle gives none
            side.joules = plausible_joules(sum(filter(None, joules)) / tokens / len(steady_ns))
        return side

    def _seconds_a_launch(self, model: str) -> float:
        """Estimates one arm's time for all of a model's tests, from a short trial of base."""
        cells = [cell for cell in self._tests if cell.params["model"] == model]
        started = time.monotonic()
        output = self._run(BASE, cells[0].params, _TRIAL)
        start_up = time.monotonic() - started
        rates = [side.samples[0] for side in self._sides(output) if side.samples]
        if len(rates) != 2:
            log = str(self.tool.log(BASE))
            raise CannotMeasure(f"llama-bench of base cannot run {model}", output.last_words, log)
        prompt_rate, generation_rate = rates
        tests = [self._tests[cell] for cell in cells]
        work = sum(
            (test.prompt + test.depth) / prompt_rate + test.generate / generation_rate for test in tests
        )
        runs_of_a_test = 1 + _DISCARDED_REPETITIONS + self._suite.repetitions  # with the tool's own warm-up
        return start_up * len(list(self.batches(cells))) + work * runs_of_a_test


def _tests_of(suite: LlamaBenchSuite, models: Sequence[str]) -> dict[Cell, _Test]:
    tests = {}
    for model in models:
        points = [point for grid in suite.grids for point in expand(_DEFAULT_GRID | grid)]
        for point in points:
            params = dict(point.params)
            prompt, generate, depth = (
                _tokens(key, params.pop(key)) for key in ("prompt", "generate", "depth")
            )
            for test in (_Test(prompt, 0, depth), _Test(0, generate, depth)):
                if test.prompt or test.generate:
                    name = test_name(test.prompt, test.generate, test.depth)
                    tests[Cell(name, {"model": model} | params)] = test
    return tests


def _tokens(key: str, value: str) -> int:
    if not value.isdecimal():
        raise CannotMeasure(f"{key}={value} is not a number of tokens")
    return int(value)


def _test_options(tests: Sequence[_Test], repetitions: int) -> list[str]:
    """The options for tests of one depth."""
    prompts = [str(test.prompt) for test in tests if test.prompt]
    generations = [str(test.generate) for test in tests if test.generate]
    options = ["-p", ",".join(prompts) or "0", "-n", ",".join(generations) or "0"]
    if tests[0].depth:
        options += ["-d", str(tests[0].depth)]
    return [*options, "-r", str(repetitions + _DISCARDED_REPETITIONS)]


def _kept_times(row: records.Record) -> list[float]:
    """A row's nanoseconds, without the first repetition unless it is the only one."""
    times = repetitions_ns(row)
    return times[_DISCARDED_REPETITIONS:] or times
