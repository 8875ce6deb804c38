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
    """Returns how the GPU kernels and host functions of two files or two folders differ.

    Whatever cannot be read is listed as unread. The sandbox confines LLVM's programs.
    """
    try:
        files = {_printable(name): paths for name, paths in pair_files(base, head).items()}
        strays = stray_links(base, head)
    except (TooManyFiles, OSError) as error:
        return CodeChanges(unread=[Unread(_printable(head.name), _printable(str(error)))])
    programs = Programs(sandbox)
    comparison = _Comparison(programs)
    for name in strays:
        comparison.unread.append(Unread(_printable(name), "a link that leads out of the folder"))
    for name, paths in files.items():
        comparison.add(name, paths)
    changes = kernels.describe(comparison.differences, files, programs)
    binaries = sorted(comparison.binaries, key=_most_changed_first)
    if len(binaries) > MAX_BINARIES:
        changes.notes.append(f"{MAX_BINARIES} of {len(binaries):,} host binaries are listed")
    changes.binaries = binaries[:MAX_BINARIES]
    _demangle_functions(changes.binaries, programs)
    # Shorter names first, so that gfx906 comes before gfx1100.
    architectures = sorted(comparison.counts.values(), key=lambda arch: (len(arch.name), arch.name))
    changes.architectures = architectures[:MAX_ARCHITECTURES]
    changes.unread = list(dict.fromkeys(comparison.unread))[:MAX_BINARIES]
    return changes


def _most_changed_first(binary: HostBinary) -> tuple[bool, int]:
    return binary.change == "unchanged", -binary.differing_functions


def _demangle_functions(binaries: list[HostBinary], programs: Programs) -> None:
    functions = []
    for binary in binaries:
        functions += binary.functions
    names = programs.demangle({function.name for function in functions})
    for function in functions:
        function.name = names[function.name][:MAX_NAME]


class _Comparison:
    """Collects what differs, one pair of files at a time."""

    def __init__(self, programs: Programs) -> None:
        self._programs = programs
        self.counts: dict[str, Architecture] = {}
        self.differences: list[kernels.Difference] = []
        self.binaries: list[HostBinary] = []
        self.unread: list[Unread] = []

    def add(self, name: str, paths: Pair[Path | None]) -> None:
        """Compares base's and head's copy of one file. One of the two may be missing."""
        faults_before = len(self.unread)
        with contextlib.ExitStack() as stack:
            sides: dict[str, Binary] = {}
            for arm in ARMS:
                path = paths[arm]
                if path:
                    with self._faults_noted(name, f" in {arm}"):
                        sides[arm] = stack.enter_context(opened(path))
            if len(self.unread) > faults_before:
                return
            base = sides.get("base")
            head = sides.get("head")
            found = Pair(self._kernels(name, "base", base), self._kernels(name, "head", head))
            fully_read = len(self.unread) == faults_before
            self.differences += kernels.differences(name, found, fully_read, self.counts, self._programs)
            base_host = base.host if base else None
            head_host = head.host if head else None
            with self._faults_noted(name):
                self._add_host(name, base_host, head_host)

    def _kernels(self, name: str, arm: str, binary: Binary | None) -> list[Kernel]:
        """Returns the kernels that can be read, and lists the rest of the GPU code as unread."""
        if binary is None:
            return []
        found: list[Kernel] = []
        with self._faults_noted(name, f" in {arm}"):
            self.unread += [Unread(name, form) for form in binary.other_gpu_code()]
            for index, content in enumerate(binary.code_objects()):
                with self._faults_noted(name, f" in {arm}"):
                    found += read_kernels(content, index)
        return found

    def _add_host(self, name: str, base: Elf | None, head: Elf | None) -> None:
        if base and head:
            respelled = self._programs.respellings(base.symbol_names, head.symbol_names)
            if respelled:
                head = Elf(head.content, respelled)
            binary = compare_host(name, base, head)
            binary.functions = binary.functions[:MAX_FUNCTIONS]
            self.binaries.append(binary)
        elif base:
            self.binaries.append(HostBinary(name, "removed", len(base.content), None))
        elif head:
            self.binaries.append(HostBinary(name, "added", None, len(head.content)))

    @contextlib.contextmanager
    def _faults_noted(self, name: str, where: str = "") -> Iterator[None]:
        """Catches any error of the block, and lists the file as unread with that reason."""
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
    """Returns the text shortened and as valid Unicode. A file's name can hold bytes that JSON cannot."""
    return os.fsencode(text).decode(errors="replace")[:MAX_NAME]
