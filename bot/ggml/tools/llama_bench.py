"""Runs llama-bench, and keeps its raw samples."""

import itertools
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...config.suites import LlamaBenchSuite
from ...errors import CannotMeasure
from ...formats import records
from ...formats.log import measurement
from ...hardware import host
from ...hardware.monitor import AMPLE_WINDOW
from ...measure.adapter import SuiteContext, Survey
from ...measure.tools.one_shot import OneShotAdapter, Sides
from ...measure.tools.tool import Output, Tool
from ...record import ARMS, Arm, Pair, Side
from ...record.cells import Cell, expand
from ..output.llama_bench import test_name
from .options import as_options, device_options, without_dev

_TRIAL = ("-p", "64", "-n", "8", "-r", "1")
_MOST_REPETITIONS = 10_000
_NO_DEV = "invalid parameter for argument: -dev"
# The tool warms up once, but a GPU's graph is captured on the second call: in the first timed repetition.
_DISCARDED_REPETITIONS = 1


@dataclass(frozen=True)
class _Test:
    prompt: int
    generate: int
    depth: int


class LlamaBenchAdapter(OneShotAdapter):
    def __init__(self, suite: LlamaBenchSuite, context: SuiteContext) -> None:
        self._models = {model.name: model for model in context.models_of(suite)}
        files = [path for model in self._models.values() for path in model.files]
        super().__init__(suite, Tool(suite, context, files))
        self.unit = "t/s"
        self._suite, self._context = suite, context
        self._lacks_dev = False
        self._tests: dict[Cell, _Test] = {}
        self._seconds: dict[Cell, float] = {}  # of the quickest repetition seen
        for model, grid in itertools.product(self._models, suite.grids):
            for point in expand({"op": [""], "prompt": ["512"], "generate": ["128"], "depth": ["0"]} | grid):
                prompt, generate, depth = (_count(point, key) for key in ("prompt", "generate", "depth"))
                for test in (_Test(prompt, 0, depth), _Test(0, generate, depth)):
                    if test.prompt or test.generate:
                        name = test_name(test.prompt, test.generate, test.depth)
                        self._tests[Cell(name, {"model": model} | point.params)] = test

    def survey(self) -> Survey:
        seconds = 2 * sum(map(self._seconds_a_launch, self._models))
        counts = sorted({self.method.looks[0], self.method.looks[-1]})
        minutes = " to ".join(f"{seconds * count / 60:.1f}" for count in counts)
        self._context.builder.progress.say(
            f"{self._suite.name}: expect {minutes} minutes for {' to '.join(map(str, counts))} launches "
            "(an estimate from a short trial)"
        )
        return Survey(list(self._tests), self.tool.processes)

    def batches(self, cells: Sequence[Cell]) -> Iterator[Sequence[Cell]]:
        groups: dict[object, list[Cell]] = defaultdict(list)
        for cell in cells:
            groups[*cell.params.items(), self._tests[cell].depth].append(cell)
        return iter(groups.values())

    def measure(self, arm: Arm, cells: Sequence[Cell]) -> Sides:
        """Rows are flushed in order, so after a crash the first that is missing caused it."""
        sides: Sides = {}
        pending = sorted(cells, key=lambda cell: not self._tests[cell].prompt)
        while pending:
            tests = [self._tests[cell] for cell in pending]
            options = ["-p", ",".join(str(test.prompt) for test in tests if test.prompt) or "0"]
            options += ["-n", ",".join(str(test.generate) for test in tests if test.generate) or "0"]
            options += ["-d", str(tests[0].depth)] if tests[0].depth else []
            options += ["-r", str(self._suite.repetitions + _DISCARDED_REPETITIONS)]
            output = self._run(arm, pending[0].params, options)
            found = list(self._sides(output))[: len(pending)]
            found += [output.failure()] if len(found) < len(pending) else []
            sides |= dict(zip(pending, found, strict=False))
            pending = pending[len(found) :]
        for cell in (cell for cell in cells if sides[cell].samples):
            seconds = (self._tests[cell].prompt or self._tests[cell].generate) / max(sides[cell].samples)
            self._seconds[cell] = min(seconds, self._seconds.get(cell, seconds))
        return sides

    def joules(self, cell: Cell) -> Pair[float] | None:
        """For a test whose usual repetitions end too soon. A depth is refilled between any two."""
        test, found = self._tests[cell], {}
        if test.depth or cell not in self._seconds:
            return None
        repetitions = min(math.ceil(AMPLE_WINDOW * 1.25 / self._seconds[cell]), _MOST_REPETITIONS)
        repetitions += _DISCARDED_REPETITIONS
        options = ["-p", str(test.prompt), "-n", str(test.generate), "-r", str(repetitions)]
        for arm in self._order.sample(ARMS, 2):
            found[arm] = next(
                (side.joules for side in self._sides(self._run(arm, cell.params, options))), None
            )
        base, head = found["base"], found["head"]
        return Pair(base, head) if base and head else None

    def _run(self, arm: Arm, params: dict[str, str], options: Sequence[str]) -> Output:
        model = ["-m", str(self._models[params["model"]].files[0])]
        settings = as_options({key: value for key, value in params.items() if key != "model"})
        device = device_options(self._context, [*settings, *(self._suite.command or "").split()])
        arguments = [*model, *settings, *options, "-o", "jsonl"]
        output = self.tool.run(arm, [*(without_dev(device) if self._lacks_dev else device), *arguments])
        predates_dev = _NO_DEV in output.stderr and "--device" not in output.stdout  # its usage text
        if predates_dev and not self._lacks_dev:
            self._lacks_dev = True  # for both arms, which must be placed alike
            output = self.tool.run(arm, [*without_dev(device), *arguments])
        if "asserts enabled" in output.stderr or "debug build" in output.stderr:
            raise CannotMeasure(f"llama-bench of {arm} is a debug build; use -DCMAKE_BUILD_TYPE=Release")
        for row in itertools.islice(records.from_json(output.stdout), 1):
            if not row.get("gpu_info") and self._context.env["KERNELDELTA_ARCH"] not in ("", host.CPU_ARCH):
                raise CannotMeasure(f"llama-bench of {arm} found no GPU", output.last_words)
            process = self.tool.processes[arm]
            process.device = str(row.get("gpu_info") or row.get("cpu_info"))[:200]
            process.details = {"backends": str(row.get("backends"))[:200]}
        return output

    def _sides(self, output: Output) -> Iterator[Side]:
        printed = 0
        for line in output.stdout.splitlines(keepends=True):
            printed += len(line.encode())
            for row in records.from_json(line):
                tokens = measurement(row.get("n_prompt")) or measurement(row.get("n_gen")) or 1
                samples = row.get("samples_ns")
                times = list(filter(None, map(measurement, samples if isinstance(samples, list) else [])))
                times = times[_DISCARDED_REPETITIONS:] or times
                side = Side(
                    "unchecked" if times else "refused", [max(tokens * 1e9 / ns, 1e-9) for ns in times]
                )
                # A row is printed as its last repetition ends. A depth is filled between repetitions.
                ended = next((when for size, when in output.growth if size >= printed), time.monotonic())
                window = times[-1:] if row.get("n_depth") else times
                joules = self._context.monitor.joules(ended - sum(window) / 1e9, ended)
                side.joules = joules and joules / tokens / len(window)
                yield side

    def _seconds_a_launch(self, model: str) -> float:
        cells = [cell for cell in self._tests if cell.params["model"] == model]
        started = time.monotonic()
        output = self._run("base", cells[0].params, _TRIAL)
        start_up, rates = time.monotonic() - started, [side.samples for side in self._sides(output)]
        if len(rates) != 2 or not all(rates):
            log = str(self.tool.log("base"))
            raise CannotMeasure(f"llama-bench of base cannot run {model}", output.last_words, log)
        tests = [self._tests[cell] for cell in cells]
        work = sum((test.prompt + test.depth) / rates[0][0] + test.generate / rates[1][0] for test in tests)
        return start_up * len(list(self.batches(cells))) + work * (
            self._suite.repetitions + _DISCARDED_REPETITIONS + 1
        )


def _count(point: Cell, key: str) -> int:
    if not (value := point.params.pop(key)).isdecimal():
        raise CannotMeasure(f"{key}={value} is not a number of tokens")
    return int(value)
