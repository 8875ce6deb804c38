"""Gives one rule for each architecture, from the tunings of several cards."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from .record import RunnerTuning, Tuning
from .rules import Line, Rule


@dataclass(frozen=True)
class ArchRule:
    arch: str
    boards: list[RunnerTuning]
    source: RunnerTuning | None  # the board whose rule it is

    @property
    def lines(self) -> list[Line]:
        return self.source.lines if self.source else []

    @property
    def is_disputed(self) -> bool:
        return self.source is None and any(board.lines for board in self.boards)


def rules_by_architecture(tuning: Tuning) -> list[ArchRule]:
    """Of several boards, it takes the rule with the most winners that loses on none of the others."""
    groups: dict[str, list[RunnerTuning]] = defaultdict(list)
    for runner in tuning.runners:
        groups[_name_of(runner, tuning.runners)].append(runner)
    rules = []
    for arch, boards in groups.items():
        harmless = [
            board for board in boards if board.lines and all(_is_harmless(board, each) for each in boards)
        ]
        source = max(
            harmless, key=lambda board: sum(bool(shape.best) for shape in board.shapes), default=None
        )
        rules.append(ArchRule(arch, boards, source))
    return rules


def _name_of(runner: RunnerTuning, everyone: Sequence[RunnerTuning]) -> str:
    """`cuda` and `cpu` stand for many architectures, which only the device's name tells apart."""
    arch = runner.arch or runner.runner
    devices = {other.device for other in everyone if (other.arch or other.runner) == arch}
    return arch if arch.startswith("gfx") or len(devices) == 1 else f"{arch} {runner.device}"


def _is_harmless(board: RunnerTuning, other: RunnerTuning) -> bool:
    broken = {candidate.label for candidate in other.candidates if candidate.verdict == "broken"}
    if not broken.isdisjoint(line.candidate for line in board.lines):
        return False
    if other is board or not other.has_measured:
        return True
    assert board.form
    measured_as = {candidate.label: candidate.same_as or candidate.label for candidate in other.candidates}
    for shape in (*other.shapes, *other.between):
        line = Rule(board.form, board.lines).line_for(shape.cell)
        estimate = shape.estimates.get(measured_as.get(line.candidate, "")) if line else 0
        if estimate is None or estimate < -shape.threshold_pct:
            return False
    return True
