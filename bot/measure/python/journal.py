"""Reads what an arm's Python processes have written down. kernels/python and kdprobe.py write it."""

import contextlib
from pathlib import Path

from pydantic import BaseModel, ValidationError

_MOST_BYTES_AT_ONCE = 2**26


class _Entry(BaseModel):
    module: str = ""
    file: str = ""
    cell: str = ""
    kernels: list[str] = []


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.modules: set[tuple[str, Path]] = set()  # each name with its file
        self.kernels: dict[str, list[Path]] = {}  # the files of Triton's, by cell
        self._lines: set[bytes] = set()  # each process repeats most of them
        self._read_up_to = 0
        path.touch()

    def read_on(self) -> set[tuple[str, Path]]:
        """Gives the modules that are new."""
        with self.path.open("rb") as file:
            file.seek(self._read_up_to)
            whole_lines, newline, _ = file.read(_MOST_BYTES_AT_ONCE).rpartition(b"\n")
        self._read_up_to += len(whole_lines + newline)
        new = set()
        for line in set(whole_lines.splitlines()) - self._lines:
            self._lines.add(line)
            with contextlib.suppress(ValidationError):
                entry = _Entry.model_validate_json(line)
                if entry.module:
                    new.add((entry.module, Path(entry.file)))
                else:
                    self.kernels[entry.cell] = [Path(name) for name in entry.kernels]
        self.modules |= new
        return new
