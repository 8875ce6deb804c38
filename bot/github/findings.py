"""What the report job has found, in the words that it publishes."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..judge.results import Judgement
from ..report import headline, markdown
from ..report.blocks import Text
from ..report.escaping import bullets
from ..report.outline import report_blocks

REPORT_BYTES = 45_000  # leaves room under GitHub's 65,535 for the state and the earlier runs
_MAX_NOTES = 10


@dataclass(frozen=True)
class Findings:
    judgement: Judgement
    notes: Sequence[str] = ()  # why a job gave nothing
    awaited: Sequence[str] = ()  # runners that may yet report
    settled: bool = True  # the gate need not wait for them

    @property
    def title(self) -> str:
        return headline.title(self.judgement)

    @property
    def is_whole(self) -> bool:
        return not (self.notes or self.awaited or self.judgement.verdict == "unmeasured")

    @property
    def may_block(self) -> bool:
        """False where all that is wrong is the absence of optional runners."""
        runners = self.judgement.runners
        lacks_a_required_one = any(each.planned.required and each.verdict == "unmeasured" for each in runners)
        return self.judgement.verdict != "unmeasured" or lacks_a_required_one

    def report(self, max_bytes: int = REPORT_BYTES) -> str:
        lines = [note[:300] for note in self.notes[:_MAX_NOTES]]
        if len(self.notes) > _MAX_NOTES:
            lines.append(f"… and {len(self.notes) - _MAX_NOTES} more")
        return markdown.write(report_blocks(self.judgement, notes=[Text(bullets(lines))]), max_bytes).strip()
