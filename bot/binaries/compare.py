"""Compares the machine code of two files or two builds."""

import contextlib
import os
import re
from collections.abc import Collection, Iterator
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
from .binary import Binary
from .code_map import CodeMap, FunctionSite
from .code_objects import Kernel
from .compiler_variation import Recompile, excused_kernels
from .constants import has_changed_variables
from .device_code import KernelReader
from .elf import Damaged, Elf, Unsupported
from .host import compare_host, functions_by_name
from .names import without_signature
from .programs import Programs
from .read_ahead import ReadAhead
from .trees import TooManyFiles, pair_files, stray_links

_EXCUSE = "counts as unchanged: compiled again, both arms' sources gave the same code"
# The rare paths that a compiler moves out of a function, and what initialises static variables.
_NEVER_TIMED = re.compile(
    r"\.cold$|^_GLOBAL__sub_I_|__static_initialization_and_destruction|^__cxx_global_var"
)


def compare_builds(base: Path, head: Path, sandbox: Sandbox | None = None) -> CodeChanges:
    return compare_and_map(base, head, sandbox)[0]


def compare_and_map(
    base: Path,
    head: Path,
    sandbox: Sandbox | None,
    leftovers: Collection[Path] = (),
    read_ahead: ReadAhead | None = None,
    recompile: Recompile | None = None,
) -> tuple[CodeChanges, CodeMap]:
    """Returns how the GPU kernels and host functions of two files or two folders differ, and where.

    Whatever cannot be read is listed as unread. The sandbox confines LLVM's programs.
    `leftovers` are files that the other side need not have.
    With `recompile`, a kernel that may differ by the compiler's chance is compiled again.
    """
    try:
        files = {_printable(name): paths for name, paths in pair_files(base, head).items()}
        strays = stray_links(base, head)
    except (TooManyFiles, OSError) as error:
        return CodeChanges(unread=[Unread(_printable(head.name), _printable(str(error)))]), CodeMap()
    files = {
        name: paths
        for name, paths in files.items()
        if (paths.base and paths.head) or (paths.base or paths.head) not in leftovers
    }
    programs = Programs(sandbox)
    comparison = _Comparison(programs, read_ahead or ReadAhead(), recompile)
    for name in strays:
        comparison.unread.append(Unread(_printable(name), "a link that leads out of the folder"))
    for name, paths in files.items():
        comparison.add(name, paths)
    comparison.map.replaced |= {
        each.kernels.base.symbol for each in comparison.differences if each.kernels.base
    }
    changes = kernels.describe(comparison.differences, files, programs)
    for name in programs.demangle({kernel.symbol for kernel in comparison.excused}).values():
        changes.notes.append(f"{without_signature(name)[:MAX_NAME]} {_EXCUSE}")
    binaries = sorted(comparison.binaries, key=_most_changed_first)
    if len(binaries) > MAX_BINARIES:
        changes.notes.append(f"{MAX_BINARIES} of {len(binaries):,} host binaries are listed")
    changes.binaries = binaries[:MAX_BINARIES]
    _demangle_functions(changes.binaries, programs)
    # Shorter names first, so that gfx906 comes before gfx1100.
    architectures = sorted(comparison.counts.values(), key=lambda arch: (len(arch.name), arch.name))
    changes.architectures = architectures[:MAX_ARCHITECTURES]
    changes.unread = list(dict.fromkeys(comparison.unread))[:MAX_BINARIES]
    return changes, comparison.map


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

    def __init__(self, programs: Programs, read_ahead: ReadAhead, recompile: Recompile | None) -> None:
        self._programs = programs
        self._read_ahead = read_ahead
        self._recompile = recompile
        self.excused: list[Kernel] = []
        self.counts: dict[str, Architecture] = {}
        self.differences: list[kernels.Difference] = []
        self.binaries: list[HostBinary] = []
        self.unread: list[Unread] = []
        self.map = CodeMap()

    def add(self, name: str, paths: Pair[Path | None]) -> None:
        """Compares base's and head's copy of one file. One of the two may be missing."""
        faults_before = len(self.unread)
        with contextlib.ExitStack() as stack:
            sides: dict[str, Binary] = {}
            for arm in ARMS:
                path = paths[arm]
                if path:
                    with self._faults_noted(name, f" in {arm}"):
                        sides[arm] = stack.enter_context(self._read_ahead.opened(path))
            if len(self.unread) > faults_before:
                return
            base = sides.get("base")
            head = sides.get("head")
            reader = self._read_ahead.reader_for(paths.base)
            found = Pair(self._kernels(name, "base", base, reader), self._kernels(name, "head", head, reader))
            for kernel in found.head:
                self.map.resources.setdefault(kernel.symbol, {})[kernel.arch] = kernel.resources
            found = self._without_variation(found)
            fully_read = len(self.unread) == faults_before
            self.differences += kernels.differences(name, found, fully_read, self.counts, self._programs)
            base_host = base.host if base else None
            head_host = head.host if head else None
            with self._faults_noted(name):
                symbols = {kernel.symbol for kernel in (*found.base, *found.head)}
                self._add_host(name, base_host, head_host, paths.head, symbols)

    def _without_variation(self, found: Pair[list[Kernel]]) -> Pair[list[Kernel]]:
        """Gives base head's code for each kernel that differs by the compiler's chance alone."""
        excused = excused_kernels(found, self._recompile) if self._recompile else []
        self.excused += excused
        of_head = {(kernel.arch, kernel.symbol): kernel for kernel in excused}
        return Pair([of_head.get((each.arch, each.symbol), each) for each in found.base], found.head)

    def _kernels(self, name: str, arm: str, binary: Binary | None, reader: KernelReader) -> list[Kernel]:
        """Returns the kernels that can be read, and lists the rest of the GPU code as unread."""
        if binary is None:
            return []
        found: list[Kernel] = []
        with self._faults_noted(name, f" in {arm}"):
            self.unread += [Unread(name, form) for form in binary.other_gpu_code()]
            for index, content in enumerate(binary.code_objects()):
                with self._faults_noted(name, f" in {arm}"):
                    found += reader.read(content, index)
        return found

    def _add_host(
        self, name: str, base: Elf | None, head: Elf | None, path: Path | None, kernel_symbols: set[str]
    ) -> None:
        if base and head:
            respelled = self._programs.respellings(base.symbol_names, head.symbol_names)
            if respelled:
                head = Elf(head.content, respelled)
            binary = compare_host(name, base, head, kernel_symbols)
        elif base:
            binary = HostBinary(name, "removed", len(base.content), None)
        elif head:
            binary = HostBinary(name, "added", None, len(head.content))
        else:
            return
        if head and path and head.linked:
            self._place(binary, base, head, path)
        self.map.replaced |= {each.name for each in binary.functions if each.base_bytes is not None}
        binary.functions = binary.functions[:MAX_FUNCTIONS]
        self.binaries.append(binary)

    def _place(self, binary: HostBinary, base: Elf | None, head: Elf, path: Path) -> None:
        self.map.binaries.append(path)
        if binary.change == "unchanged":
            return
        functions = functions_by_name(head)
        sites = [
            FunctionSite(function.name, path, symbol.address, symbol.size)
            for function in binary.functions
            for symbol in functions.get(function.name, ())
            if not _NEVER_TIMED.search(function.name)
        ]
        self.map.functions += sites
        if not sites or head.stripped or (base and has_changed_variables(base, head)):
            self.map.unplaced.append(path)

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
