"""What a tuning found, as stored in tune.json. Here a candidate goes by its label, such as `TILE=32`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ..errors import InputError
from ..judge.results import Verdict
from ..record import Cell, Problem, Revision, Run, storage
from ..record.storage import TUNING_FILE
from ..record.text import mend_text
from .rules import Form, Line
from .standings import Axes

TUNING_FORMAT = 1


@dataclass
class Candidate:
    label: str
    values: dict[str, str]
    verdict: Verdict
    finding: str  # the first line of its report
    tree: str | None = None
    same_as: str = ""  # the candidate that was measured in its place
    was_measured: bool = False
    problems: list[Problem] = field(default_factory=list)
    first_fault: str = ""


@dataclass
class Figure:
    """From fresh launches."""

    faster_pct: float
    interval_pct: tuple[float, float] | None


@dataclass
class ShapeResult:
    suite: str
    cell: Cell
    axes: Axes
    threshold_pct: float
    is_reached: bool
    estimates: dict[str, float]  # of the screening, in percent, by candidate
    ties: list[str]  # as good as the best, or as base where that stays
    best: str = ""  # empty where base stays
    figure: Figure | None = None  # of the rule's value


@dataclass
class SimplerRule:
    form: Form
    lines: list[Line]
    winners: int
    losers: int
    worst: Cell
    at_worst: Figure | None


@dataclass
class RunnerTuning:
    runner: str
    arch: str
    device: str
    candidates: list[Candidate]
    shapes: list[ShapeResult] = field(default_factory=list)
    form: Form | None = None
    lines: list[Line] = field(default_factory=list)
    simpler: list[SimplerRule] = field(default_factory=list)
    confirmation: Run | None = None
    has_typed_kinds: bool = False  # its types are the plugin's own, such as ggml's
    patch: str = ""  # the name of its file
    notes: list[str] = field(default_factory=list)
    finished: bool = False
    between: list[ShapeResult] = field(default_factory=list)  # where a first rule was found wanting

    @property
    def has_measured(self) -> bool:
        return self.finished and any(candidate.was_measured for candidate in self.candidates)

    def values_of(self, label: str) -> dict[str, str]:
        return next((candidate.values for candidate in self.candidates if candidate.label == label), {})


@dataclass(kw_only=True)
class Tuning:
    format: int = TUNING_FORMAT
    kerneldelta: str
    base: Revision
    names: list[str]
    reproduce: list[str]
    runners: list[RunnerTuning]


_TUNING = TypeAdapter(Tuning)


def is_tuning(path: Path) -> bool:
    """Whether the path is a tuning's folder or file. The file may have been renamed."""
    if path.is_dir():
        return (path / TUNING_FILE).exists()
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(2**14)
    return b'"names"' in start and b'"created"' not in start.partition(b'"names"')[0]


def save(tuning: Tuning, folder: Path) -> None:
    storage.write_atomically(folder / TUNING_FILE, _TUNING.dump_json(mend_text(tuning)) + b"\n")


def load(path: Path) -> Tuning:
    file = path / TUNING_FILE if path.is_dir() else path
    if file.stat().st_size > storage.MAX_RUN_BYTES:
        raise InputError(f"{file}: larger than the limit of {storage.MAX_RUN_BYTES >> 20} MiB")
    try:
        document = json.loads(file.read_bytes(), parse_constant=int)  # which refuses NaN
        if document["format"] != TUNING_FORMAT:
            raise InputError(f"{file}: tuning format {document['format']!r} is unknown; upgrade kerneldelta")
        for runner in document["runners"]:
            run = runner["confirmation"]
            runner["confirmation"] = run and storage.parse(json.dumps(run).encode(), str(file))
        return _TUNING.validate_python(mend_text(document))
    except (ValueError, KeyError, TypeError, RecursionError, ValidationError) as error:
        raise InputError(f"{file}: not a whole {TUNING_FILE}, as `tune --out` writes it") from error


def merge(tunings: Sequence[Tuning]) -> Tuning:
    first = tunings[0]
    runners: list[RunnerTuning] = []
    trees: dict[str, str | None] = {}
    for tuning in tunings:
        if (tuning.base.tree, set(tuning.names)) != (first.base.tree, set(first.names)):
            raise InputError("these tunings have different bases, or vary different names")
        for runner in tuning.runners:
            for candidate in runner.candidates:
                if trees.setdefault(candidate.label, candidate.tree) != candidate.tree:
                    raise InputError(f"these tunings built {candidate.label} from different sources")
            runners += [] if runner in runners else [runner]
    return replace(first, runners=runners)
