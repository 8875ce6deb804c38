"""Reads base's GPU libraries while head is still being built, which takes seconds off their comparison."""

import contextlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from .binary import Binary, opened
from .device_code import KernelReader
from .trees import files_with_gpu_code

_MOST_FILES = 4  # each stays open, and its kernels in memory


class ReadAhead:
    def __init__(self) -> None:
        self._open_files = contextlib.ExitStack()
        self._binaries: dict[Path, Binary] = {}
        self._readers: dict[Path | None, KernelReader] = {}

    def read(self, root: Path, is_worth_it: Callable[[], bool]) -> None:
        """The build must be finished. A fault is left for the comparison to find."""
        with contextlib.suppress(Exception):
            by_size = sorted(files_with_gpu_code(root), key=lambda path: -path.stat().st_size)
            for path in by_size[:_MOST_FILES]:
                binary = self._binaries[path] = self._open_files.enter_context(opened(path))
                reader = self._readers[path] = KernelReader()
                for index, content in enumerate(binary.code_objects()):
                    if not is_worth_it():
                        return
                    reader.read(content, index)
                if binary.host:
                    binary.host.read_tables()

    def opened(self, path: Path) -> AbstractContextManager[Binary]:
        return contextlib.nullcontext(self._binaries[path]) if path in self._binaries else opened(path)

    def reader_for(self, base: Path | None) -> KernelReader:
        """Gives one for a single comparison with this file of base."""
        return self._readers[base].copy() if base in self._readers else KernelReader()

    def close(self) -> None:
        self._binaries.clear()
        self._readers.clear()
        self._open_files.close()
