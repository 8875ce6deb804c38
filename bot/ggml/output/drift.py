"""Pairs the cases of two revisions of a tool, although their keys were added or renamed in between."""

from collections import defaultdict
from collections.abc import Iterable

from ...record.cells import Cell

Group = dict[tuple[str, frozenset[str]], list[Cell]]


def match(base: Iterable[Cell], head: Iterable[Cell]) -> dict[Cell, Cell]:
    """For each of head's cells that has one, base's: exactly, else by shared keys if that is unambiguous."""
    old, new = dict.fromkeys(base), dict.fromkeys(head)
    pairs = {cell: cell for cell in new if cell in old}
    old_groups, new_groups = (_by_keys(cell for cell in side if cell not in pairs) for side in (old, new))
    taken: set[Cell] = set()
    for (op, new_keys), new_cells in new_groups.items():
        for (old_op, old_keys), old_cells in old_groups.items():
            if op == old_op and old_keys != new_keys:
                pairs |= _by_shared_keys(
                    [cell for cell in old_cells if cell not in taken],
                    [cell for cell in new_cells if cell not in pairs],
                    (old_keys, new_keys),
                )
                taken.update(pairs.values())
    return pairs


def _by_keys(cells: Iterable[Cell]) -> Group:
    groups: Group = defaultdict(list)
    for cell in cells:
        groups[cell.op, frozenset(cell.params)].append(cell)
    return groups


# What each old key of test-backend-ops became. The values must then agree too.
_RENAMED = {"hs": ("hsk", "hsv"), "type_KV": ("type_K", "type_V"), "nr": ("nr23",), "v": ("k_v",)}


def _by_shared_keys(
    old: list[Cell], new: list[Cell], keys: tuple[frozenset[str], frozenset[str]]
) -> dict[Cell, Cell]:
    shared = [(key, key) for key in sorted(keys[0] & keys[1])]
    for before, afters in _RENAMED.items():
        shared += [(before, after) for after in afters if before in keys[0] - keys[1] and after in keys[1]]
        shared += [(after, before) for after in afters if before in keys[1] - keys[0] and after in keys[0]]
    sides: tuple[dict[tuple[str, ...], list[Cell]], ...] = (defaultdict(list), defaultdict(list))
    for index, cells in enumerate((old, new)):
        for cell in cells:
            sides[index][tuple(_comparable(pair[index], cell) for pair in shared)].append(cell)
    return {
        sides[1][values][0]: cells[0]
        for values, cells in sides[0].items()
        if len(cells) == len(sides[1].get(values, ())) == 1
    }


def _comparable(key: str, cell: Cell) -> str:
    value = cell.params[key]
    if key in ("v", "k_v"):  # a flag became a size
        return "0" if value == "0" else "view" if key == "k_v" or value == "1" else value
    return value.removeprefix("[").removesuffix(",1]") if key == "nr23" and value.endswith(",1]") else value
