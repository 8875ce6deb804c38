"""How the machine code of two builds differs. Lists are cut to these limits; counts are always whole."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

MAX_KERNELS = 100_000
MAX_FAMILIES = 10_000
MAX_ARCHITECTURES = 100
MAX_BINARIES = 500
MAX_FUNCTIONS = 30  # of one binary
MAX_NAME = 1000

ChangeKind = Literal["changed", "added", "removed"]


@dataclass(frozen=True, slots=True)
class Resources:
    vgprs: int
    sgprs: int
    vgpr_spills: int
    sgpr_spills: int
    scratch_bytes: int  # of one thread
    lds_bytes: int  # of one workgroup, without what the launch adds
    code_bytes: int  # without its callees
    occupancy: int | None  # the waves a SIMD that its VGPRs allow


@dataclass(slots=True)
class KernelChange:
    name: str
    family: str  # the name without template arguments and parameters
    arch: str
    binary: str
    base: Resources | None
    head: Resources | None
    instructions: dict[str, tuple[int, int]] = field(default_factory=dict)  # base and head, where they differ

    @property
    def change(self) -> ChangeKind:
        if self.base is None:
            return "added"
        return "removed" if self.head is None else "changed"

    def growth(self, figure: str) -> int:
        """How much one of its resources grew. An added kernel grows from nothing; a removed one does not."""
        if self.head is None:
            return 0
        before = getattr(self.base, figure, None) or 0
        after = getattr(self.head, figure) or 0
        return after - before

    @property
    def concern(self) -> tuple[float, ...]:
        """A key to sort by, larger being worse: new spills, lost occupancy, new scratch, then size."""
        relative_growth = 0.0
        if self.base:
            relative_growth = abs(self.growth("code_bytes")) / max(self.base.code_bytes, 1)
        return (
            max(self.growth("vgpr_spills"), 0),
            max(-self.growth("occupancy"), 0),
            max(self.growth("scratch_bytes"), 0),
            self.change == "changed",
            relative_growth,
            abs(self.growth("vgprs")),
        )


@dataclass(slots=True)
class FamilyChange:
    """Counts the instances of one kernel template that differ on one architecture."""

    name: str
    arch: str
    changed: int = 0
    added: int = 0
    removed: int = 0
    spill_more: int = 0
    fewer_waves: int = 0


def count_families(kernels: Iterable[KernelChange]) -> list[FamilyChange]:
    """One count for each family and architecture, in the order in which they first come."""
    families: dict[tuple[str, str], FamilyChange] = {}
    for kernel in kernels:
        family = families.setdefault((kernel.family, kernel.arch), FamilyChange(kernel.family, kernel.arch))
        family.changed += kernel.change == "changed"
        family.added += kernel.change == "added"
        family.removed += kernel.change == "removed"
        family.spill_more += kernel.growth("vgpr_spills") > 0
        family.fewer_waves += kernel.growth("occupancy") < 0
    return list(families.values())


@dataclass(slots=True)
class Architecture:
    name: str
    changed: int = 0
    added: int = 0
    removed: int = 0
    unchanged: int = 0

    @property
    def differing(self) -> int:
        return self.changed + self.added + self.removed


@dataclass(slots=True)
class FunctionChange:
    name: str
    base_bytes: int | None
    head_bytes: int | None


@dataclass(slots=True)
class HostBinary:
    name: str
    # `data`: every function is the same, but constants or imports are not.
    change: Literal["changed", "added", "removed", "data", "unchanged"]
    base_bytes: int | None
    head_bytes: int | None
    differing_functions: int = 0
    functions: list[FunctionChange] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Unread:
    """Code that could not be compared, and so may have changed."""

    binary: str
    reason: str
    damaged: bool = False  # rather than of a form that is not supported


@dataclass(slots=True)
class CodeChanges:
    architectures: list[Architecture] = field(default_factory=list)
    kernels: list[KernelChange] = field(default_factory=list)  # worst first
    binaries: list[HostBinary] = field(default_factory=list)  # those that differ first
    unread: list[Unread] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    families: list[FamilyChange] = field(default_factory=list)  # worst first, of all kernels that differ

    def __post_init__(self) -> None:
        self.families = self.families or count_families(self.kernels)  # the first release stored none

    @property
    def is_the_same_code(self) -> bool:
        """Whether there are binaries, each was read, and neither code nor constants differ."""
        is_alike = bool(self.binaries) and all(binary.change == "unchanged" for binary in self.binaries)
        return is_alike and not (self.kernels or self.unread)
