"""Measures a suite through the probe protocol."""

import contextlib
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..config.suites import Suite
from ..errors import CannotMeasure
from ..ggml.model_shapes import grids_of
from ..process.child import Command, describe_exit
from ..record import ARMS, Arm, Launch, Method, ModelWork, Pair, Problem, Process
from ..record.cells import MAX_CELLS, WILDCARD, Cell, Grid, expand
from .adapter import HeadBroken, Observation, SuiteContext, Survey
from .energy import joules_of
from .libraries import LibraryGuard, mapped_files
from .pacing import Pace
from .probe_process import ProbeFault, ProbeProcess
from .protocol import Greeting, Prepared, Values
from .turns import Player, bind_to_base_limit, play

Seat = Literal["base", "head", "twin"]  # the twin is a second process of base
_MAX_HANGS_IN_A_ROW = 8  # past this the device or the probe is gone, and each cell costs a timeout
_START_ATTEMPTS = 2


@dataclass(frozen=True)
class _Running:
    probe: ProbeProcess
    greeting: Greeting

    def player(self) -> Player:
        return Player(self.probe, self.greeting)


def _arm_of(seat: Seat) -> Arm:
    return "head" if seat == "head" else "base"


class ProbeAdapter:
    unit: Literal["us", "t/s"] = "us"
    self_checks = 3

    def __init__(
        self,
        suite: Suite,
        context: SuiteContext,
        commands: Pair[Command],
        own_libraries: str = "",
        models: Sequence[ModelWork] = (),
        problems: Sequence[Problem] = (),
    ) -> None:
        self._models = list(models)
        self.problems = problems
        self.method = Method()
        self._suite, self._context, self._commands = suite, context, commands
        base, head = context.arms.base, context.arms.head
        self._guards = Pair(LibraryGuard(base, head, own_libraries), LibraryGuard(head, base, own_libraries))
        self._processes = Pair(Process(), Process())
        self._running: dict[Seat, _Running] = {}
        self._paces: dict[Cell, Pace | None] = {}
        self._beyond_head: set[Cell] = set()  # it crashed, hung or declined
        self._order = random.Random()
        self._hangs = 0
        self._only_head_ended_badly: list[bool] = []  # by launch

    def survey(self) -> Survey:
        self._start(["base", "head", "twin"])  # these serve the first launch too
        base, head = self._processes.base, self._processes.head
        if base.device != head.device and self._context.arms.base.env == self._context.arms.head.env:
            raise CannotMeasure(f"base runs on '{base.device}' but head on '{head.device}'")
        asked = grids_of(self._models, self._suite.grids) if self._models else self._suite.grids
        grids = (grid for written in asked for grid in self._without_wildcards(written))
        cells = list(dict.fromkeys(cell for grid in grids for cell in expand(grid)))
        if len(cells) > MAX_CELLS:
            raise CannotMeasure(f"{len(cells):,} cells are over the limit of {MAX_CELLS:,}")
        return Survey(cells, self._processes, models=self._models)

    def launch(self, cells: Sequence[Cell], self_checks: Sequence[Cell]) -> Iterator[Observation]:
        """Where a GPU puts a cell's memory follows from the cells before it, and can show in the time.
        So the twin's cells come first, and head runs them too: compared processes share their past."""
        wanted, twinned = set(cells), set(self_checks)
        self._start(["base", "head", "twin"] if twinned else ["base", "head"])
        for cell in dict.fromkeys([*self_checks, *cells]):
            seats: list[Seat] = ["base"]
            seats += ["head"] if cell in wanted or cell not in self._beyond_head else []
            seats += ["twin"] if cell in twinned else []
            yield from (seen for seen in self._measure(cell, seats) if seen.self_check or cell in wanted)
        self._verify_libraries(list(self._running))  # again, for those loaded on first use
        self._end_probes()

    def joules(self, cell: Cell) -> Pair[float] | None:
        self._start(ARMS)
        found = {}
        for arm in self._order.sample(ARMS, 2):
            player = self._running[arm].player()
            with player.attempt():
                player.prepared = player.probe.ask(f"prepare {cell}", Prepared)
                found[arm] = joules_of(player, self._context.monitor)
        base, head = found.get("base"), found.get("head")
        return Pair(base, head) if base and head else None

    def close(self) -> None:
        while self._running:
            self._running.popitem()[1].probe.stop(grace=0)

    def _end_probes(self) -> None:
        """A damaged heap may show only now. GPU runtimes fail here at random too, so once is not enough."""
        probes = {seat: running.probe for seat, running in self._running.items() if running.probe.alive}
        for probe in probes.values():
            probe.hang_up()
        endings = {seat: probe.stop() for seat, probe in probes.items()}
        self.close()
        head = endings.pop("head", 0)
        self._only_head_ended_badly.append(head != 0 and set(endings.values()) == {0})
        if self._only_head_ended_badly == [True] * self.method.looks[0]:
            message = f"the probe of head fails at the end of its input: it {describe_exit(head)}"
            raise HeadBroken(message, probes["head"].recent_output(), str(self._log("head")))

    def _measure(self, cell: Cell, seats: list[Seat]) -> Iterator[Observation]:
        self._start(seats)
        players = [self._running[seat].player() for seat in seats]
        self._paces[cell] = play(cell, players, self._paces.get(cell), self._order)
        base = players[0]
        if "head" in seats and players[1].out:
            self._beyond_head.add(cell)
        for seat, other in zip(seats[1:], players[1:], strict=True):
            bind_to_base_limit(base.side, other.side)
            details = (
                Pair(base.prepared.details, other.prepared.details)
                if base.prepared and other.prepared
                else None
            )
            yield Observation(cell, Launch(base.side, other.side), seat == "twin", details)
        self._hangs = self._hangs + 1 if any(player.side.outcome == "timeout" for player in players) else 0
        if self._hangs == _MAX_HANGS_IN_A_ROW:
            raise CannotMeasure(f"gave up after {_MAX_HANGS_IN_A_ROW} cells in a row timed out")

    def _start(self, seats: Sequence[Seat]) -> None:
        """Starts the probes that are not running, all at once and in random order."""
        faults: dict[Seat, tuple[ProbeFault, str]] = {}
        for _ in range(_START_ATTEMPTS):
            missing = [
                seat for seat in seats if not (seat in self._running and self._running[seat].probe.alive)
            ]
            faults = self._greet(self._order.sample(missing, len(missing)))
            if not faults:
                return
        seat = "head" if list(faults) == ["head"] else min(set(faults) - {"head"})
        fault, output = faults[seat]
        whose = "neither arm's probe starts" if {"base", "head"} <= set(faults) else None
        message = f"{whose or f'the probe of {_arm_of(seat)} does not start'}: {fault.detail}"
        blamed = seat == "head" and fault.outcome in ("crash", "timeout")
        raise (HeadBroken if blamed else CannotMeasure)(message, output, str(self._log(seat)))

    def _greet(self, seats: list[Seat]) -> dict[Seat, tuple[ProbeFault, str]]:
        faults: dict[Seat, tuple[ProbeFault, str]] = {}
        starting: dict[Seat, ProbeProcess] = {}
        try:
            for seat in seats:
                try:
                    starting[seat] = ProbeProcess(
                        self._commands[_arm_of(seat)], self._log(seat), self._suite.timeout
                    )
                except ProbeFault as fault:
                    faults[seat] = (fault, "")
            for seat, probe in list(starting.items()):
                try:
                    self._running[seat] = _Running(probe, probe.receive(Greeting))
                    del starting[seat]
                except ProbeFault as fault:
                    faults[seat] = (fault, probe.recent_output())
        finally:
            for probe in starting.values():
                probe.stop(grace=0)
        self._verify_libraries([seat for seat in seats if seat not in faults])
        return faults

    def _verify_libraries(self, seats: list[Seat]) -> None:
        for arm in ARMS:
            if arm in seats and (running := self._running[arm]).probe.alive:
                process = self._processes[arm]
                process.device, process.details = running.greeting.device[:200], running.greeting.details
                own = self._guards[arm].verify(mapped_files(running.probe.pid))
                process.libraries = sorted({*process.libraries, *own})

    def _without_wildcards(self, grid: Grid) -> Iterator[Grid]:
        """`*` is every value that either arm lists for that operation."""
        for op in grid["op"]:
            yield {
                key: [op]
                if key == "op"
                else [each for value in values for each in self._values(op, key, value)]
                for key, values in grid.items()
            }

    def _values(self, op: str, key: str, value: str) -> list[str]:
        if value != WILDCARD:
            return [value]
        listed = []
        for running in (self._running[arm] for arm in ARMS):
            if "values" in running.greeting.requests:
                with contextlib.suppress(ProbeFault):
                    listed += running.probe.ask(f"values {op} {key}", Values).values
        if not listed:
            raise CannotMeasure(f"{key} = \"*\" needs a probe that lists the values of '{key}' for {op}")
        return listed

    def _log(self, seat: Seat) -> Path:
        return self._context.logs / f"{self._suite.name}-{seat}.log"
