"""Lays a suite's shapes out as heat maps. templates/heat_map.js draws them, and decides nothing."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..record import Cell, Sweep
from .axes import choose_axes, row_label
from .data import Fields
from .hooks import report_hooks
from .shapes import FINDINGS, STATUSES, Shape, SuiteShapes

_MOST_LISTED = 300  # shapes that share no axes

# A map has a title, the labels of its columns, and rows. A row has a label and a square for each column.
# A square lists the places of its shapes, the worst first.
Map = Fields


def shape_fields(shape: Shape, suite: SuiteShapes) -> Fields:
    return {
        "name": f"{suite.name}: {shape.cell}",
        "status": shape.status,
        "rank": STATUSES.index(shape.status),
        "pct": None if shape.faster_pct is None else round(shape.faster_pct, 2),
        "entry": shape.entry,
        "sentence": shape.sentence(suite.unit)[:400],
    }


def mapped(suite: SuiteShapes) -> Fields:
    """Gives the shapes and their maps, without those that are only checked, and right."""
    shapes = [shape for shape in suite.shapes if shape.status != "checked"]
    lines = [(sweep, suite.along(sweep)) for sweep in suite.sweeps]
    swept = {
        shape.cell for sweep, line in lines for value, shape in line.items() if value not in sweep.elsewhere
    }
    listed = [shape for shape in shapes if shape.cell not in swept]
    places = {shape.cell: place for place, shape in enumerate(shapes)}
    maps = [_of_a_sweep(sweep, line, places) for sweep, line in lines if line]
    maps += (
        _of_grids(suite, listed, places)
        if suite.shares_axes and _has_figures(suite)
        else _as_a_list(listed, places)
    )
    if suite.mean:
        maps.append({"title": "geometric mean", "columns": [""], "rows": [["all shapes", [[len(shapes)]]]]})
        shapes.append(suite.mean)
    for each in maps:
        each["title"] = f"{suite.name}: {each['title']}"
    return {"shapes": [shape_fields(shape, suite) for shape in shapes], "maps": maps}


def _has_figures(suite: SuiteShapes) -> bool:
    return all(shape.status != "checked" for shape in suite.shapes)


def _of_a_sweep(sweep: Sweep, line: dict[int, Shape], places: dict[Cell, int]) -> Map:
    """A square for each band, and for each stretch between them."""
    columns, squares = [], []
    known = {value: shape for value, shape in line.items() if shape.cell in places}
    for _, stretch in itertools.groupby(
        known, lambda value: known[value].status in FINDINGS and known[value].status
    ):
        first, *rest = values = list(stretch)
        columns.append(f"{sweep.axis}={first}–{rest[-1]}" if rest else f"{sweep.axis}={first}")
        worst_first = sorted((known[value] for value in values), key=lambda shape: shape.badness)
        squares.append([places[shape.cell] for shape in worst_first])
    return {"title": str(sweep.line), "columns": columns, "rows": [["", squares]]}


def _of_grids(suite: SuiteShapes, shapes: Sequence[Shape], places: dict[Cell, int]) -> Iterator[Map]:
    families: dict[tuple[str, ...], dict[Cell, int]] = defaultdict(dict)
    for shape in shapes:
        cell = report_hooks().with_axes(suite.kind, shape.cell, (suite.table_rows, suite.table_columns))
        families[cell.op, *sorted(cell.params)][cell] = places[shape.cell]
    alone = []
    for family in families.values():
        rows, columns = choose_axes(list(family), suite.table_rows, suite.table_columns)
        if not (rows or columns):
            alone += [[str(cell), [[place]]] for cell, place in family.items()]
            continue
        tables: dict[str, dict[str, dict[str, int]]] = defaultdict(lambda: defaultdict(dict))
        for cell, place in family.items():
            fixed = {key: value for key, value in cell.params.items() if key not in (rows, columns)}
            label = row_label(rows, cell.params[rows]) if rows else ""
            tables[str(Cell(cell.op, fixed))][label][cell.params.get(columns, "")] = place
        yield from (_grid(title, table, columns) for title, table in tables.items())
    if alone:
        yield {"title": "single shapes", "columns": [""], "rows": alone}


def _grid(title: str, table: dict[str, dict[str, int]], axis: str) -> Map:
    values = list(dict.fromkeys(value for row in table.values() for value in row))
    if all(value.isdecimal() for value in values):
        values.sort(key=int)
    rows = [
        [label, [[row[value]] if value in row else [] for value in values]] for label, row in table.items()
    ]
    return {"title": title, "columns": [f"{axis}={value}" if axis else "" for value in values], "rows": rows}


def _as_a_list(shapes: Sequence[Shape], places: dict[Cell, int]) -> Iterator[Map]:
    worst_first = sorted(shapes, key=lambda shape: shape.badness)
    found = [shape for shape in worst_first if shape.status in FINDINGS]
    others = [shape for shape in worst_first if shape.status not in FINDINGS]
    for title, own in (("cases with findings", found), ("other cases", others)):
        if len(own) > _MOST_LISTED:
            title += f", the first {_MOST_LISTED} of {len(own):,}"
        if own:
            rows = [[str(shape.cell), [[places[shape.cell]]]] for shape in own[:_MOST_LISTED]]
            yield {"title": title, "columns": [""], "rows": rows}
