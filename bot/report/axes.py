"""Chooses the parameters that go down and across a table of cells."""

from collections.abc import Sequence

from ..record import Cell
from .hooks import report_hooks


def choose_axes(cells: Sequence[Cell], rows: str, columns: str) -> tuple[str, str]:
    """Takes the configured axes; otherwise the plugin's usual ones, and then whatever varies.

    The cells have one operation and the same parameters. An axis for which nothing is left is empty.
    """
    hooks = report_hooks()
    params = cells[0].params
    varying = [key for key in params if len({cell.params[key] for cell in cells}) > 1]
    if columns not in params:
        columns = hooks.column_axis if hooks.column_axis in varying and hooks.column_axis != rows else ""
    free = [key for key in varying if key != columns]
    if rows not in params:
        rows = next(iter([key for key in free if hooks.is_row_axis(key)] or free), "")
    free = [key for key in free if key != rows]
    return rows, columns or (free[-1] if free else "")


def row_label(key: str, value: str) -> str:
    return value if report_hooks().is_row_axis(key) else f"{key}={value}"
