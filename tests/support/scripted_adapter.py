"""Obeys a project's behaviour.json as the scripted probe does, but starts no process.

For tests of what is done with a comparison, which need dozens of them.
"""

import json
import os
import random
from collections import Counter

from kerneldelta.errors import CannotMeasure
from kerneldelta.measure.adapter import CandidateBroken, Observation, Survey
from kerneldelta.record import Launch, Method, Process, Side
from kerneldelta.record.cells import expand

_FAULTS = {"crash": "crash", "hang": "timeout", "unsupported": "unsupported", "busy": "refused"}


class ScriptedAdapter:
    def __init__(self, suite, context):
        self._cells = list(dict.fromkeys(cell for grid in suite.grids for cell in expand(grid)))
        self._context = context
        self._behaviours = {
            name: json.loads((arm.root / "behaviour.json").read_text()) for name, arm in context.arms.items()
        }
        self._random = random.Random(0)
        self._turns = Counter()

    def survey(self, candidates):
        if self._behaviours["base"].get("start"):
            raise CannotMeasure("base's probe did not start")
        for name in candidates:
            if self._behaviours[name].get("start"):
                raise CandidateBroken(name, f"{name}'s probe did not start", "", "")
        processes = {name: Process("scripted") for name in self._behaviours}
        return Survey(self._cells, Method(), self_checks=3, processes=processes)

    def launch(self, candidates, cells, self_checks):
        for cell in self_checks:
            yield Observation(cell, Launch(self._side("base", cell), self._side("base", cell)), None)
        for cell in cells:
            base = self._side("base", cell)
            for name in candidates:
                yield Observation(cell, Launch(base, self._side(name, cell)), name)

    def joules(self, candidate, cell):
        return None

    def execute(self, arm, cells, watcher):
        pass

    def only_screen(self, cells):
        pass

    def untimed_work(self):
        return []

    def close(self):
        pass

    def _side(self, arm, cell):
        variables = {**os.environ, **self._context.env[arm]}
        words = {*str(cell).split(), f"arch={variables['KERNELDELTA_ARCH']}"}
        rules = [rule for key, rule in self._behaviours[arm].items() if set(key.split()) <= words]
        time = 100 * float(variables.get("TIME_FACTOR", 1))
        for rule in rules:
            if rule in _FAULTS:
                return Side(_FAULTS[rule])
            if not isinstance(rule, str):
                time *= rule
        if "two speeds" in rules:
            self._turns[cell] += 1
            time *= 1.25 if self._turns[cell] % 2 else 0.75
        samples = [time * self._random.gauss(1, 0.001) for _ in range(4)]
        if "wrong" in rules:
            return Side("fail", samples, error=0.5, limit=1e-4)
        return Side("pass", samples, error=1e-7, limit=1e-4)
