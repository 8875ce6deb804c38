"""Writes each launch of a race down as it ends, so that an interrupted tuning goes on where it stopped."""

import contextlib
from collections import defaultdict
from pathlib import Path

from pydantic import TypeAdapter

from ..measure.adapter import Observation

_ENTRY = TypeAdapter(tuple[str, str, Observation])


class Journal:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._earlier: dict[tuple[str, str], list[Observation]] = defaultdict(list)
        for line in file.read_bytes().splitlines() if file.exists() else ():
            with contextlib.suppress(ValueError):  # a kill may have cut it off
                candidate, suite, observation = _ENTRY.validate_json(line)
                self._earlier[candidate, suite].append(observation)

    @property
    def launches(self) -> int:
        """That an earlier attempt has left."""
        return sum(map(len, self._earlier.values()))

    def earlier(self, candidate: str, suite: str) -> list[Observation]:
        return self._earlier.get((candidate, suite), [])

    def note(self, candidate: str, suite: str, observation: Observation) -> None:
        sides = (observation.launch.base, observation.launch.head)
        if all(side.outcome != "refused" for side in sides):  # that may be a crowded device's doing
            with contextlib.suppress(OSError, ValueError), self._file.open("ab") as file:
                file.write(b"\n" + _ENTRY.dump_json((candidate, suite, observation)))

    def discard(self) -> None:
        self._file.unlink(missing_ok=True)
