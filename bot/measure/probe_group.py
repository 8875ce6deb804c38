"""The probes of one suite that run side by side: starts them, vouches for them and ends them."""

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
from .libraries import LibraryGuard
from .probe_process import ProbeFault, ProbeProcess
from .protocol import Greeting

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
        self, suite: Suite, context: SuiteContext, commands: Mapping[str, Command], own_libraries: str
    ) -> None:
        self.running: dict[str, RunningProbe] = {}
        self.described = {name: Process() for name in context.arms}
        self._suite = suite
        self._logs = context.logs
        self._commands = {**commands, TWIN: commands[BASE]}
        arms = context.arms.values()
        self._guards = {arm.name: LibraryGuard(arm, arms, own_libraries) for arm in arms}

    def start(self, names: Sequence[str]) -> None:
        """Starts those that are not running, all at once and in random order."""
        failures: dict[str, _FailedStart] = {}
        for _ in range(_START_ATTEMPTS):
            missing = [name for name in names if not self._is_alive(name)]
            random.shuffle(missing)
            failures = self._try_starting(missing)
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
                self._guards[name].verify(probe.process.pid, described)

    def end(self) -> dict[str, tuple[int | None, str]]:
        """Asks every probe to exit. Gives the exit code and last output of each that was still alive."""
        alive = {name: probe.process for name, probe in self.running.items() if probe.process.alive}
        for process in alive.values():
            process.hang_up()
        endings = {name: (process.stop(), process.recent_output()) for name, process in alive.items()}
        self.kill()
        return endings

    def kill(self) -> None:
        while self.running:
            _, probe = self.running.popitem()
            probe.process.stop(grace=0)

    def log(self, name: str) -> Path:
        return self._logs / f"{self._suite.name}-{name}.log"

    def _is_alive(self, name: str) -> bool:
        return name in self.running and self.running[name].process.alive

    def _try_starting(self, names: Sequence[str]) -> dict[str, _FailedStart]:
        failures: dict[str, _FailedStart] = {}
        starting: dict[str, ProbeProcess] = {}
        try:
            for name in names:
                try:
                    starting[name] = ProbeProcess(self._commands[name], self.log(name), self._suite.timeout)
                except ProbeFault as fault:
                    failures[name] = _FailedStart(fault, "")
            for name, process in list(starting.items()):
                try:
                    self.running[name] = RunningProbe(process, process.receive(Greeting))
                    del starting[name]
                except ProbeFault as fault:
                    failures[name] = _FailedStart(fault, process.recent_output())
        finally:
            for process in starting.values():
                process.stop(grace=0)
        self.verify_libraries([name for name in names if name not in failures])
        return failures

    def _blame(self, failures: Mapping[str, _FailedStart]) -> NoReturn:
        """Raises for the probes that do not start. A candidate is blamed only if the baseline starts."""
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
