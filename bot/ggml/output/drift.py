"""Pairs the cases of two revisions of a tool, although their keys were added or renamed in between."""

from collections import defaultdict
from collections.abc import Iterable

from ...record.cells import Cell

# What each old key of test-backend-ops became. The values must then agree too.
_RENAMED = {"hs": ("hsk", "hsv"), "type_KV": ("type_K", "type_V"), "nr": ("nr23",), "v": ("k_v",)}


def match(base: Iterable[Cell], head: Iterable[Cell]) -> dict[Cell, Cell]:
    """Maps head's cells to their partners in base. A cell without a partner is left out.

    The partner is the equal cell, or else the one that agrees on all shared keys, if that is unambiguous.
    """
    base_cells = dict.fromkeys(base)
    head_cells = dict.fromkeys(head)
    pairs = {cell: cell for cell in head_cells if cell in base_cells}
    base_groups = _by_op_and_keys(cell for cell in base_cells if cell not in pairs)
    head_groups = _by_op_and_keys(cell for cell in head_cells if cell not in pairs)
    taken: set[Cell] = set()
    for (head_op, head_keys), head_group in head_groups.items():
        for (base_op, base_keys), base_group in base_groups.items():
            if head_op != base_op or head_keys == base_keys:
                continue
            free_base = [cell for cell in base_group if cell not in taken]
            free_head = [cell for cell in head_group if cell not in pairs]
            pairs |= _match_by_keys(free_base, free_head, _shared_keys(base_keys, head_keys))
            taken.update(pairs.values())
    return pairs


def _by_op_and_keys(cells: Iterable[Cell]) -> dict[tuple[str, frozenset[str]], list[Cell]]:
    groups = defaultdict(list)
    for cell in cells:
        groups[cell.op, frozenset(cell.params)].append(cell)
    return groups


def _shared_keys(base_keys: frozenset[str], head_keys: frozenset[str]) -> list[tuple[str, str]]:
    """Returns base's and head's name of each key that both have. Either side can be the older revision."""
    shared = [(key, key) for key in sorted(base_keys & head_keys)]
    only_base = base_keys - head_keys
    only_head = head_keys - base_keys
    for old_key, new_keys in _RENAMED.items():
        for new_key in new_keys:
            if old_key in only_base and new_key in head_keys:
                shared.append((old_key, new_key))
            if old_key in only_head and new_key in base_keys:
                shared.append((new_key, old_key))
    return shared


def _match_by_keys(base: list[Cell], head: list[Cell], shared: list[tuple[str, str]]) -> dict[Cell, Cell]:
    """Maps head's cells to base's, where exactly one on each side has the same values of the shared keys."""
    base_groups = _by_values(base, [base_key for base_key, _ in shared])
    head_groups = _by_values(head, [head_key for _, head_key in shared])
    pairs = {}
    for values, base_group in base_groups.items():
        head_group = head_groups.get(values, [])
        if len(base_group) == 1 and len(head_group) == 1:
            pairs[head_group[0]] = base_group[0]
    return pairs


def _by_values(cells: list[Cell], keys: list[str]) -> dict[tuple[str, ...], list[Cell]]:
    groups = defaultdict(list)
    for cell in cells:
        values = tuple(_comparable(key, cell) for key in keys)
        groups[values].append(cell)
    return groups


def _comparable(key: str, cell: Cell) -> str:
    """Returns a parameter's value in a form that is the same before and after its key was renamed."""
    value = cell.params[key]
    # The flag `v` became the size `k_v`.
    if key == "v" and value == "1":
        return "view"
    if key == "k_v" and value != "0":
        return "view"
    # `nr=4` became `nr23=[4,1]`.
    if key == "nr23" and value.endswith(",1]"):
        return value.removeprefix("[").removesuffix(",1]")
    return value
