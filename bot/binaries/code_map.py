"""Where head's changed code lies. A trace needs that, and a record does not keep it."""

from dataclasses import dataclass, field
from pathlib import Path

from ..record.code_changes import Resources


@dataclass(frozen=True, slots=True)
class FunctionSite:
    symbol: str
    binary: Path
    address: int
    size: int


@dataclass
class CodeMap:
    binaries: list[Path] = field(default_factory=list)  # all of head's host binaries
    functions: list[FunctionSite] = field(default_factory=list)  # that were changed or added
    unplaced: list[Path] = field(
        default_factory=list
    )  # binaries that differ in what no function accounts for
    resources: dict[str, dict[str, Resources]] = field(default_factory=dict)  # by kernel symbol, then arch
    replaced: set[str] = field(default_factory=set)  # base's functions and kernels that differ or are gone
