"""Tries resized cases on base, several at once, and records nothing."""

import os
import queue
from dataclasses import replace
from pathlib import Path

from ...errors import CannotMeasure
from ...measure.probe_process import ProbeFault, ProbeProcess
from ...measure.protocol import Greeting
from ...measure.turns import Participant, run_once
from ...process.child import Command
from ...record import Cell

UNTIMED = {"KERNELDELTA_UNTIMED": "1"}  # tells a probe that others use the device too
_MOST_AT_ONCE = 6


class Trials:
    def __init__(self, command: Command, log: Path, timeout: float) -> None:
        self.at_once = min(max((os.cpu_count() or 1) // 2, 1), _MOST_AT_ONCE)
        self._command = replace(command, env={**command.env, **UNTIMED})
        self._log = log
        self._timeout = timeout
        self._idle: queue.SimpleQueue[tuple[ProbeProcess, Greeting]] = queue.SimpleQueue()

    def works(self, cell: Cell) -> bool:
        """Several threads may ask at once."""
        try:
            probe, greeting = self._idle.get_nowait()
        except queue.Empty:
            probe, greeting = self._start()
        participant = Participant(probe, greeting, is_ours=True)
        run_once(cell, participant, check=True)
        if probe.alive:
            self._idle.put((probe, greeting))
        return participant.side.outcome == "pass"

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get()[0].stop(grace=0)

    def _start(self) -> tuple[ProbeProcess, Greeting]:
        try:
            probe = ProbeProcess(self._command, self._log, self._timeout)
            return probe, probe.receive(Greeting)
        except ProbeFault as fault:
            summary = "the probe of base does not start"
            raise CannotMeasure(summary, log=str(self._log), detail=fault.detail) from fault
