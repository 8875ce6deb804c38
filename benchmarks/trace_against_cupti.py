"""Holds the traces of a stored CUDA run against what NVIDIA's CUPTI sees of the same cells.

    python benchmarks/trace_against_cupti.py RUN CUDA_FOLDER

CUDA_FOLDER has CUPTI's and CUDA's headers under `include`, and libcupti under `lib`.
"""

import bisect
import statistics
import subprocess
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from kerneldelta.binaries.elf import stable_name
from kerneldelta.binaries.programs import Programs
from kerneldelta.engine.reopening import reopen
from kerneldelta.measure.kinds import measuring_hooks
from kerneldelta.progress import Progress
from kerneldelta.record import storage
from kerneldelta.record.code_changes import MAX_NAME


class CuptiWatcher:
    has_seen_enough = False
    extra_seconds = 60

    def __init__(self, library, folder, suite):
        self.log = folder / f"{suite}.log"
        self._library, self._records = library, folder / f"{suite}.cupti"
        self._spans = []

    def wrap(self, command):
        variables = {"CUDA_INJECTION64_PATH": str(self._library), "CUPTI_LOG": str(self._records)}
        return replace(command, env={**command.env, **measuring_hooks().tracing_variables, **variables})

    def started(self):
        pass

    def watch(self, cell, execute):
        time.sleep(0.002)  # CUPTI's clock is the system's, but only nearly
        start = time.time_ns()
        execute(1)
        self._spans.append((start - 10**6, time.time_ns() + 10**6, cell))
        time.sleep(0.002)

    def failed(self, cell, fault):
        pass

    def times(self):
        """Gives each cell's launches, with their nanoseconds."""
        lines = [line.split(maxsplit=9) for line in self._records.read_text().splitlines()]
        names = Programs(None).demangle({stable_name(line[9]) for line in lines})
        times = defaultdict(Counter)
        for *figures, symbol in lines:
            start, *sizes, shared, ns = map(int, figures)
            _, end, cell = self._spans[
                max(bisect.bisect(self._spans, start, key=lambda span: span[0]) - 1, 0)
            ]
            if self._spans[0][0] <= start <= end:
                name = names[stable_name(symbol)][:MAX_NAME]
                times[cell][name, tuple(sizes[:3]), tuple(sizes[3:]), shared] += ns
        return times


def compile_injection(cuda, folder):
    library = folder / "cupti.so"
    cupti = next(cuda.glob("lib/libcupti.so*"))
    source = Path(__file__).with_suffix(".cpp")
    options = [
        "-shared",
        "-fPIC",
        f"-I{cuda}/include",
        "-I/usr/local/cuda/include",
        f"-Wl,-rpath,{cupti.parent}",
    ]
    subprocess.run(["c++", *options, source, cupti, "-o", library], check=True)
    return library


def main(stored, cuda):
    run = storage.load(stored)
    (part,) = run.parts
    with reopen(run, part.runner, Progress()) as reopened, ThreadPoolExecutor(4) as pool:
        library = compile_injection(cuda, reopened.logs)

        def under_cupti(suite):
            traces = {each.cell: each.trace.head for each in suite.cells_and_points if each.trace}
            if not traces:
                return []
            watcher = CuptiWatcher(library, reopened.logs, suite.name)
            reopened.adapter(suite.name).execute("head", list(traces), watcher)
            times = watcher.times()
            return [(cell, ours or [], times[cell]) for cell, ours in traces.items()]

        cells = [each for of_a_suite in pool.map(under_cupti, part.suites) for each in of_a_suite]
    differing, share_errors = 0, []
    for cell, ours, theirs in cells:
        layouts = {kernel.layout for kernel in ours}
        if layouts != theirs.keys():
            differing += 1
            print(
                f"{cell}\n  only ours: {layouts - theirs.keys()}\n  only CUPTI's: {theirs.keys() - layouts}"
            )
        elif len(ours) > 1 and ours[0].share:
            share_errors.append(abs(ours[0].share - theirs[ours[0].layout] / theirs.total()))
    print(
        f"{len(cells) - differing} of {len(cells)} cells have the same names, grids, blocks and shared bytes"
    )
    print(f"{sum(not theirs for _, _, theirs in cells)} of them launch nothing")
    if share_errors:
        print(f"The largest kernel's share is off by {statistics.median(share_errors):.2f} at the median")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
