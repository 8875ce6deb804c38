"""Run records made from stated effects, for tests of judging and rendering."""

import random

from kerneldelta.record import (
    Build,
    CellRecord,
    Launch,
    Machine,
    Pair,
    Part,
    Plan,
    PlannedRunner,
    Process,
    Revision,
    Run,
    Side,
    SuiteRecord,
)
from kerneldelta.record.cells import Cell


def cell_record(slowdown=1.0, *, launches=9, noise=0.001, base="pass", head="pass", op="MUL_MAT", **params):
    params = {key: str(value) for key, value in params.items()}
    rng = random.Random(f"{op}{params}{slowdown}")

    def side(outcome, time):
        samples = [round(time * rng.gauss(1, noise), 3)] if outcome in ("pass", "unchecked", "fail") else []
        figures = {"pass": (1e-7, 5e-4), "fail": (0.5, 5e-4)}.get(outcome, (None, None))
        return Side(outcome, samples, 10, *figures)

    taken = [Launch(side(base, 100), side(head, 100 * slowdown)) for _ in range(launches)]
    return CellRecord(Cell(op, params), 2, 0.01 / 120, taken)


def grid(slowdowns=None, types=("iq4_nl", "q5_0", "q4_0"), widths=(48, 64, 96, 128)):
    slowdowns = slowdowns or {}
    return [
        cell_record(slowdowns.get((name, n), 1), type=name, m=4096, n=n) for name in types for n in widths
    ]


def part(cells, runner="local", suite="mul_mat", **fields):
    processes = Pair(Process("Radeon Graphics"), Process("Radeon Graphics"))
    suites = [SuiteRecord(suite, "probe", 2, 0.001, processes=processes, cells=cells)] if cells else []
    defaults = {
        "finished": True,
        "builds": {"base": Build("built"), "head": Build("built")},
        "machine": Machine("Linux", toolchain={"ROCm": "7.1"}),
    }
    return Part(runner, suites=suites, **(defaults | fields))


def run(*parts, runners=None, controls=(), base="a1b2c3d4" * 5, head="e4f5a6b7" * 5):
    return Run(
        kerneldelta="0.1.0",
        created="2026-01-01T00:00:00+00:00",
        base=Revision("main", base),
        head=Revision("topic", head),
        reproduce=["kerneldelta", "run", "--base", base[:8], "--head", head[:8]],
        plan=Plan(runners or [PlannedRunner("local", ["mul_mat"], "gfx1151")], list(controls)),
        parts=list(parts),
    )
