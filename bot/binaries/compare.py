"""Compares the machine code of two files or two builds."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from ..process.sandbox import Sandbox
from ..record import ARMS, Pair
from ..record.code_changes import (
    MAX_ARCHITECTURES,
    MAX_BINARIES,
    MAX_FUNCTIONS,
    MAX_NAME,
    Architecture,
    CodeChanges,
    HostBinary,
    Unread,
)
from . import kernels
from .binary import Binary, opened
from .code_objects import Kernel, read_kernels
from .elf import Damaged, Elf, Unsupported
from .host import compare_host
from .programs import Programs
from .trees import TooManyFiles, pair_files, stray_links


def compare_builds(base: Path, head: Path, sandbox: Sandbox | None = None) -> CodeChanges:
    """Whatever cannot be read is listed as unread. The sandbox confines LLVM's programs."""
    try:
        files = {_printable(name): paths for name, paths in pair_files(base, head).items()}
        strays = stray_links(base, head)
    except (TooManyFiles, OSError) as error:
        return CodeChanges(unread=[Unread(_printable(head.name), _printable(str(error)))])
    programs = Programs(sandbox)
    comparison = _Comparison(programs)
    comparison.unread += [Unread(_printable(name), "a link that leads out of the folder") for name in strays]
    for name, paths in files.items():
        comparison.add(name, paths)
    changes = kernels.describe(comparison.differences, files, programs)
    binaries = sorted(
        comparison.binaries, key=lambda each: (each.change == "unchanged", -each.differing_functions)
    )
    if len(binaries) > MAX_BINARIES:
        changes.notes.append(f"{MAX_BINARIES} of {len(binaries):,} host binaries are listed")
    functions = [function for binary in binaries[:MAX_BINARIES] for function in binary.functions]
    names = programs.demangle({function.name for function in functions})
    for function in functions:
        function.name = names[function.name][:MAX_NAME]
    architectures = sorted(comparison.counts.values(), key=lambda each: (len(each.name), each.name))
    changes.architectures = architectures[:MAX_ARCHITECTURES]
    changes.binaries = binaries[:MAX_BINARIES]
    changes.unread = list(dict.fromkeys(comparison.unread))[:MAX_BINARIES]
    return changes


class _Comparison:
    def __init__(self, programs: Programs) -> None:
        self._programs = programs
        self.counts: dict[str, Architecture] = {}
        self.differences: list[kernels.Difference] = []
        self.binaries: list[HostBinary] = []
        self.unread: list[Unread] = []

    def add(self, name: str, paths: Pair[Path | None]) -> None:
        faults_before = len(self.unread)
        with contextlib.ExitStack() as stack:
            sides: dict[str, Binary] = {}
            for arm in ARMS:
                with self._faults_noted(name, f" in {arm}"):
                    if path := paths[arm]:
                        sides[arm] = stack.enter_context(opened(path))
            if len(self.unread) > faults_before:
                return
            found = Pair(*(self._kernels(name, arm, sides[arm]) if arm in sides else [] for arm in ARMS))
            whole = len(self.unread) == faults_before
            self.differences += kernels.differences(name, found, whole, self.counts, self._programs)
            with self._faults_noted(name):
                self._add_host(name, sides)

    def _kernels(self, name: str, arm: str, binary: Binary) -> list[Kernel]:
        found: list[Kernel] = []
        with self._faults_noted(name, f" in {arm}"):
            self.unread += [Unread(name, form) for form in binary.other_gpu_code()]
            for index, content in enumerate(binary.code_objects()):
                with self._faults_noted(name, f" in {arm}"):
                    found += read_kernels(content, index)
        return found

    def _add_host(self, name: str, sides: dict[str, Binary]) -> None:
        base, head = (sides[arm].host if arm in sides else None for arm in ARMS)
        if base and head:
            if respelled := self._programs.respellings(base.symbol_names, head.symbol_names):
                head = Elf(head.content, respelled)
            self.binaries.append(compare_host(name, base, head))
            del self.binaries[-1].functions[MAX_FUNCTIONS:]
        elif base:
            self.binaries.append(HostBinary(name, "removed", len(base.content), None))
        elif head:
            self.binaries.append(HostBinary(name, "added", None, len(head.content)))

    @contextlib.contextmanager
    def _faults_noted(self, name: str, where: str = "") -> Iterator[None]:
        try:
            yield
        except Unsupported as error:
            self.unread.append(Unread(name, _printable(str(error))))
        except OSError as error:
            self.unread.append(Unread(name, f"{error.strerror}{where}", damaged=True))
        except Exception as error:  # on arbitrary bytes, the parsers fail in arbitrary ways
            cause = str(error) if isinstance(error, Damaged) else "it is cut off or malformed"
            self.unread.append(Unread(name, _printable(f"damaged{where}: {cause}"), damaged=True))


def _printable(text: str) -> str:
    """A file's name can hold bytes that JSON cannot."""
    return os.fsencode(text).decode(errors="replace")[:MAX_NAME]
