"""LLVM's demangler and disassembler."""

import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from pathlib import Path

from ..process import child
from ..process.sandbox import Sandbox

_TIMEOUT = 60
_LONGEST_COMMAND = 24_000
_SYMBOL = re.compile(r"[\w.$]{1,4000}", re.ASCII)
_NEWEST_LLVM, _OLDEST_LLVM = 30, 14


def find_llvm(name: str) -> str | None:
    """Returns the path of an LLVM program: ROCm's own, or else the newest.

    An old one does not know a new architecture.
    """
    rocm = Path(os.environ.get("ROCM_PATH", "/opt/rocm")) / "llvm/bin" / name
    versioned = [f"{name}-{version}" for version in range(_NEWEST_LLVM, _OLDEST_LLVM, -1)]
    for candidate in [str(rocm), *versioned, name]:
        path = shutil.which(candidate)
        if path:
            return path
    return None


class Programs:
    """Runs LLVM's programs. They read what a pull request built, so they run in its sandbox."""

    def __init__(self, sandbox: Sandbox | None) -> None:
        self._sandbox = sandbox

    def demangle(self, symbols: Collection[str]) -> dict[str, str]:
        """Returns the C++ name of each symbol. One that cannot be demangled keeps its own."""
        names = {symbol: symbol for symbol in symbols}
        mangled = [symbol for symbol in names if symbol.startswith("_Z")]
        if not mangled:
            return names
        program = find_llvm("llvm-cxxfilt") or shutil.which("c++filt")
        if not program:
            return names
        for batch in _batches(mangled):
            lines = self._run([program, *batch]).splitlines()
            if len(lines) == len(batch):
                names.update(zip(batch, lines, strict=True))
        return names

    def respellings(self, base: Set[str], head: Set[str]) -> dict[str, str]:
        """Returns base's symbol for each of head's that is the same C++ name, mangled in another way.

        Clang 18, for one, began to spell out the types of some template arguments.
        """
        only_base = base - head
        only_head = head - base
        if not only_base or not only_head:
            return {}
        names = self.demangle(only_base | only_head)
        in_base = {names[symbol]: symbol for symbol in sorted(only_base)}
        in_head = {names[symbol]: symbol for symbol in sorted(only_head)}
        return {symbol: in_base[name] for name, symbol in in_head.items() if name in in_base}

    def disassemble(self, code_object: bytes, functions: Iterable[str]) -> str:
        """Returns the functions' disassembly; empty without a disassembler that knows the architecture."""
        program = find_llvm("llvm-objdump")
        if not program:
            return ""
        listings = []
        for batch in _batches(functions):
            argv = [program, f"--disassemble-symbols={','.join(batch)}", "input"]
            listings.append(self._run(argv, code_object))
        return "".join(listings)

    def _run(self, argv: Sequence[str], content: bytes = b"") -> str:
        """Returns a program's output, or "" if it fails. It finds `content` in a file named `input`."""
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "input").write_bytes(content)
            sandbox = None
            if self._sandbox:
                sandbox = self._sandbox.allowing(read=[Path(folder)])
            try:
                result = child.capture(child.Command(argv, Path(folder), sandbox=sandbox), _TIMEOUT)
            except OSError:
                return ""
        return result.stdout if result.code == 0 else ""


def _batches(symbols: Iterable[str]) -> Iterator[list[str]]:
    """Splits symbols into lists that fit a command line. Those with unusual characters are left out."""
    batch: list[str] = []
    length = 0
    for symbol in filter(_SYMBOL.fullmatch, symbols):
        length += len(symbol) + 1
        if length > _LONGEST_COMMAND:
            yield batch
            batch = []
            length = len(symbol)
        batch.append(symbol)
    if batch:
        yield batch
