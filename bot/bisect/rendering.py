"""What the reports of bisect and nightly share: templates and fields."""

from ..history.readings import Reading, Subject
from ..report import data, figures
from ..report.templating import with_templates_of

_MOST_ROWS = 40


def _amount(value: float | None, unit: str) -> str:
    return "" if value is None else f"{figures.amount(value)} {figures.unit(unit)}"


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
