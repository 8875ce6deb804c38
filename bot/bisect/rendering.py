"""What the reports of bisect and nightly share: templates, and the step from markdown to each format."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..history.readings import Reading, Subject
from ..report import data, figures, html, spreadsheet, terminal
from ..report.templating import with_templates_of

_MOST_ROWS = 40


def _amount(value: float | None, unit: str) -> str:
    return "" if value is None else f"{figures.amount(value)} {unit.replace('us', 'µs')}"


def _outcome(reading: Reading) -> str:
    if reading.faster_pct is not None:
        return figures.change_of(reading.faster_pct)
    return reading.detail[:200] or ("works" if reading.works else reading.verdict)


def _interval(reading: Reading) -> str:
    return figures.interval(reading.interval_pct)


TEMPLATES = with_templates_of(__package__, amount=_amount, outcome=_outcome, interval=_interval)
TEMPLATES.globals["most_rows"] = _MOST_ROWS


def fields_of(subject: Subject, reading: Reading) -> data.Fields:
    return {
        "suite": subject.suite or None,
        "op": subject.cell and subject.cell.op,
        "params": subject.cell and subject.cell.params,
        "unit": reading.unit or None,
        "base": reading.base,
        "head": reading.head,
        "faster_pct": reading.faster_pct,
        "interval_pct": reading.interval_pct,
        "verdict": reading.verdict,
        "reason": reading.detail or None,
    }


@dataclass(frozen=True)
class Report:
    title: str
    markdown: str
    fields: data.Fields
    table: Sequence[Sequence[object]]  # with its header

    def render(self, output_format: str) -> str:
        if output_format == "json":
            return data.as_json(self.fields)
        if output_format == "csv":
            return spreadsheet.as_csv(self.table)
        if output_format == "html":
            return html.page(self.title, self.markdown)
        if output_format == "term":
            return "".join(f"{line}\n" for line in terminal.draw(self.markdown))
        return self.markdown
