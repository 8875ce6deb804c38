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
    """ROCm's own, or else the newest: an old one does not know a new architecture."""
    rocm = Path(os.environ.get("ROCM_PATH", "/opt/rocm")) / "llvm/bin" / name
    versioned = (f"{name}-{version}" for version in range(_NEWEST_LLVM, _OLDEST_LLVM, -1))
    return next(filter(None, map(shutil.which, [str(rocm), *versioned, name])), None)


class Programs:
    """They read what a pull request built, so they run in its sandbox."""

    def __init__(self, sandbox: Sandbox | None) -> None:
        self._sandbox = sandbox

    def demangle(self, symbols: Collection[str]) -> dict[str, str]:
        names = {symbol: symbol for symbol in symbols}
        mangled = [symbol for symbol in names if symbol.startswith("_Z")]
        if mangled and (program := find_llvm("llvm-cxxfilt") or shutil.which("c++filt")):
            for batch in _batches(mangled):
                if len(lines := self._run([program, *batch]).splitlines()) == len(batch):
                    names.update(zip(batch, lines, strict=True))
        return names

    def respellings(self, base: Set[str], head: Set[str]) -> dict[str, str]:
        """Base's symbol for each of head's that is the same C++ name, mangled in another way.

        Clang 18, for one, began to spell out the types of some template arguments.
        """
        if not (base - head and head - base):
            return {}
        names = self.demangle(base ^ head)
        in_base = {names[symbol]: symbol for symbol in sorted(base - head)}
        in_head = {names[symbol]: symbol for symbol in sorted(head - base)}
        return {symbol: in_base[name] for name, symbol in in_head.items() if name in in_base}

    def disassemble(self, code_object: bytes, functions: Iterable[str]) -> str:
        """Empty without a disassembler that knows the architecture."""
        if not (program := find_llvm("llvm-objdump")):
            return ""
        return "".join(
            self._run([program, f"--disassemble-symbols={','.join(batch)}", "input"], code_object)
            for batch in _batches(functions)
        )

    def _run(self, argv: Sequence[str], content: bytes = b"") -> str:
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "input").write_bytes(content)
            sandbox = self._sandbox and self._sandbox.allowing(read=[Path(folder)])
            try:
                result = child.capture(child.Command(argv, Path(folder), sandbox=sandbox), _TIMEOUT)
            except OSError:
                return ""
        return result.stdout if result.code == 0 else ""


def _batches(symbols: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    length = 0
    for symbol in filter(_SYMBOL.fullmatch, symbols):
        if (length := length + len(symbol) + 1) > _LONGEST_COMMAND:
            yield batch
            batch, length = [], len(symbol)
        batch.append(symbol)
    if batch:
        yield batch
