"""Runs cases on one arm, untimed and several at once."""

import queue
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ...errors import CannotMeasure
from ...measure.probe_process import ProbeFault, ProbeProcess
from ...measure.protocol import Greeting
from ...measure.turns import Participant, check_alone, run_once
from ...process.child import Command
from ...record import Cell

UNTIMED = {"KERNELDELTA_UNTIMED": "1"}  # tells a probe that others use the device too


class Trials:
    """Several threads may use it at once."""

    def __init__(self, arm: str, command: Command, log: Path, timeout: float, at_once: int) -> None:
        self.at_once = at_once
        self._arm = arm
        self._command = replace(command, env={**command.env, **UNTIMED})
        self._log = log
        self._timeout = timeout
        self._idle: queue.SimpleQueue[tuple[ProbeProcess, Greeting]] = queue.SimpleQueue()

    def works(self, cell: Cell) -> bool:
        return self._use_a_probe(lambda one: run_once(cell, one, check=True)).side.outcome == "pass"

    def check(self, cell: Cell) -> Participant:
        return self._use_a_probe(lambda one: check_alone(cell, one))

    def _use_a_probe(self, action: Callable[[Participant], None]) -> Participant:
        try:
            probe, greeting = self._idle.get_nowait()
        except queue.Empty:
            probe, greeting = self._start()
        participant = Participant(probe, greeting, is_ours=True)
        action(participant)
        if probe.alive:
            self._idle.put((probe, greeting))
        return participant

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get()[0].stop(grace=0)

    def _start(self) -> tuple[ProbeProcess, Greeting]:
        try:
            probe = ProbeProcess(self._command, self._log, self._timeout)
            return probe, probe.receive(Greeting)
        except ProbeFault as fault:
            summary = f"the probe of {self._arm} does not start"
            raise CannotMeasure(summary, log=str(self._log), detail=fault.detail) from fault
