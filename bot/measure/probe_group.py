"""The probes of one suite that run side by side: starts them, vouches for them and ends them."""

import copy
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from ..build.sources import BASE
from ..config.suites import Suite
from ..errors import CannotMeasure
from ..process.child import Command
from ..record import Process
from .adapter import CandidateBroken, SuiteContext
from .libraries import LibraryGuard, runs_python
from .probe_process import ProbeFault, ProbeProcess
from .protocol import Greeting
from .python.modules import ModuleGuard

TWIN = "twin"  # a second process of the baseline, for the self-check
_START_ATTEMPTS = 2


@dataclass(frozen=True)
class RunningProbe:
    process: ProbeProcess
    greeting: Greeting


@dataclass(frozen=True)
class _FailedStart:
    fault: ProbeFault
    output: str


class ProbeGroup:
    """A probe goes by its arm's name, or by TWIN."""

    def __init__(
        self,
        suite: Suite,
        context: SuiteContext,
        commands: Mapping[str, Command],
        own_libraries: str,
        described: dict[str, Process],
        module_guards: Mapping[str, ModuleGuard],
    ) -> None:
        """`described` gets what each arm's probe says of itself."""
        self.running: dict[str, RunningProbe] = {}
        self.described = described
        described |= {name: Process() for name in context.arms if name not in described}
        self._begun: dict[str, ProbeProcess | ProbeFault] = {}
        self._suite = suite
        self._logs = context.logs
        self._commands = {**commands, TWIN: commands[BASE]}
        self._module_guards = module_guards
        arms = context.arms.values()
        self._guards = {arm.name: LibraryGuard(arm, arms, own_libraries) for arm in arms}

    def another_lane(self) -> "ProbeGroup":
        """A group with processes of its own. They have the same commands, so this one vouches for them."""
        lane = copy.copy(self)
        lane.running, lane.described, lane._begun = {}, {}, {}
        return lane

    def begin(self, names: Sequence[str]) -> None:
        """Starts those that are not running, in random order, and does not wait for them."""
        for name in random.sample(names, len(names)):
            if not self._is_alive(name) and name not in self._begun:
                try:
                    self._begun[name] = ProbeProcess(
                        self._commands[name], self.log(name), self._suite.timeout
                    )
                except ProbeFault as fault:
                    self._begun[name] = fault

    def start(self, names: Sequence[str]) -> None:
        """Returns once all of them are ready."""
        failures: dict[str, _FailedStart] = {}
        for _ in range(_START_ATTEMPTS):
            self.begin(names)
            failures = self._await_greetings()
            if not failures:
                return
        self._blame(failures)

    def verify_libraries(self, names: Sequence[str]) -> None:
        """Records what each of these probes said of itself, and checks the libraries that it has loaded."""
        for name, described in self.described.items():
            if name in names and self._is_alive(name):
                probe = self.running[name]
                described.device = probe.greeting.device[:200]
                described.details = probe.greeting.details
                if name in self._module_guards:
                    self._module_guards[name].verify(described)
                    if runs_python(probe.process.pid):
                        self._module_guards[name].require_a_witness(self._commands[name].argv)
                self._guards[name].verify(probe.process.pid, described)

    def hang_up(self) -> None:
        for probe in self.running.values():
            probe.process.hang_up()

    def end(self) -> dict[str, tuple[int | None, str]]:
        """Asks every probe to exit. Gives the exit code and last output of each that was still alive."""
        alive = {name: probe.process for name, probe in self.running.items() if probe.process.alive}
        self.hang_up()
        endings = {name: (process.stop(), process.recent_output()) for name, process in alive.items()}
        self.kill()
        return endings

    def kill(self) -> None:
        while self._begun:
            _, begun = self._begun.popitem()
            if isinstance(begun, ProbeProcess):
                begun.stop(grace=0)
        while self.running:
            _, probe = self.running.popitem()
            probe.process.stop(grace=0)

    def log(self, name: str) -> Path:
        return self._logs / f"{self._suite.name}-{name}.log"

    def _is_alive(self, name: str) -> bool:
        return name in self.running and self.running[name].process.alive

    def _await_greetings(self) -> dict[str, _FailedStart]:
        failures: dict[str, _FailedStart] = {}
        names = list(self._begun)
        for name in names:
            begun = self._begun[name]
            if isinstance(begun, ProbeFault):
                failures[name] = _FailedStart(begun, "")
            else:
                try:
                    self.running[name] = RunningProbe(begun, begun.receive(Greeting))
                except ProbeFault as fault:
                    failures[name] = _FailedStart(fault, begun.recent_output())
                    begun.stop(grace=0)
            del self._begun[name]
        self.verify_libraries([name for name in names if name not in failures])
        return failures

    def _blame(self, failures: Mapping[str, _FailedStart]) -> NoReturn:
        """Raises for the probes that do not start. A candidate is blamed only if the baseline starts."""
        for arm in failures.keys() & self._module_guards.keys():
            self._module_guards[arm].verify(Process())  # another arm's module may be why
        of_baseline = [name for name in (BASE, TWIN) if name in failures]
        of_candidates = sorted(failures.keys() - of_baseline)
        name = (of_baseline or of_candidates)[0]
        fault, output, log = failures[name].fault, failures[name].output, str(self.log(name))
        if BASE in failures and of_candidates:
            summary = "neither arm's probe starts"
        else:
            summary = f"the probe of {BASE if of_baseline else name} does not start"
        if not of_baseline and fault.outcome in ("crash", "timeout"):
            raise CandidateBroken(name, summary, output, log, fault.detail)
        raise CannotMeasure(summary, output, log, detail=fault.detail)
