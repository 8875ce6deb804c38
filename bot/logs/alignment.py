"""Gives the same thing the same name on both sides: a table, a model, a unit or a hidden setting."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ..formats import columns
from ..formats.log import Log
from ..ggml.output.llama_bench import hidden_defaults
from ..record import Pair
from .arm_names import without_arm_words

Settings = dict[str, str]
_MOST_COMPARED = 100  # captions; more are paired in their order


def align(sides: Pair[list[Log]]) -> None:
    logs = [*sides.base, *sides.head]
    captions = _captions(logs[0])
    for log in logs:
        _rename_tables(log, captions)
    _show_defaults(logs)
    _rename_models(sides)
    _convert_units(logs)


def _settings_in(logs: Iterable[Log]) -> Iterator[Settings]:
    """Many rows share one dictionary, which is given only once."""
    for log in logs:
        yield from {id(row.settings): row.settings for row in log.rows.values()}.values()


def _captions(log: Log) -> list[str]:
    return list(dict.fromkeys(each["table"] for each in _settings_in([log]) if "table" in each))


def _rename_tables(log: Log, known: Sequence[str]) -> None:
    """Pairs the most alike captions first. Only where they tell nothing does the order count."""
    own = _captions(log)
    partners = {caption: caption for caption in own if caption in known}
    left, free = ([each for each in captions if each not in partners] for captions in (own, known))
    if len(left) == len(free) and len(left) <= _MOST_COMPARED:
        pairs = [(mine, theirs) for mine in left for theirs in free]
        pairs.sort(key=lambda pair: (-_likeness(*pair), left.index(pair[0]) != free.index(pair[1])))
        for mine, theirs in pairs:
            if mine not in partners and theirs not in partners.values():
                partners[mine] = theirs
                if len(own) > 1 and _likeness(mine, theirs) < 1:
                    log.warn(f"has its table '{mine[:60]}' paired with '{theirs[:60]}'")
    else:
        bare = {without_arm_words(caption, switches=False).lower(): caption for caption in free}
        partners |= {
            caption: bare.get(without_arm_words(caption, switches=False).lower(), caption) for caption in left
        }
    for settings in _settings_in([log]):
        if "table" in settings:
            settings["table"] = partners[settings["table"]]


def _likeness(one: str, other: str) -> float:
    """Takes "FA on" and "FA off" for two things, and "old, FA on" and "new, FA on" for one."""
    first, second = [without_arm_words(caption, switches=False).lower().split() for caption in (one, other)]
    return difflib.SequenceMatcher(None, first, second).ratio()


def _show_defaults(logs: Sequence[Log]) -> None:
    """Fills in a column that llama-bench has hidden, if a log has several values for it."""
    of_bench = [log for log in logs if any(row.kind == "llama-bench" for row in log.rows.values())]
    swept = {
        key
        for log in of_bench
        for key in hidden_defaults(0)
        if len({settings.get(key) for settings in _settings_in([log])}) > 1
    }
    for log in of_bench:
        for settings in _settings_in([log]):
            defaults = hidden_defaults(log.build_numbers.get(settings.get("build", ""), 0))
            for key in swept:
                settings.setdefault(key, defaults[key])


def _rename_models(sides: Pair[list[Log]]) -> None:
    """A build that learns a model's architecture prints another name for it. Its size stays."""
    base, head = _models_by_size(sides.base), _models_by_size(sides.head)
    in_base, in_head = ({name for names in models.values() for name in names} for models in (base, head))
    renamed = {}
    for size in base.keys() & head.keys():
        old, new = base[size] - in_head, head[size] - in_base
        if len(old) == len(new) == 1 and len(in_base) + len(in_head) > 2:
            renamed[old.pop(), size] = new.pop()
    for settings in _settings_in(sides.base):
        if new_name := renamed.get((settings.get("model", ""), settings.get("size", ""))):
            sides.base[0].warn(
                f"has '{settings['model']}', taken for '{new_name}' since their sizes are equal"
            )
            settings["model"] = new_name


def _models_by_size(logs: Iterable[Log]) -> dict[str, set[str]]:
    models = defaultdict(set)
    for settings in _settings_in(logs):
        if "model" in settings and "size" in settings:
            models[settings["size"]].add(settings["model"])
    return models


def _convert_units(logs: Sequence[Log]) -> None:
    """Gives rates such as TB/s and GB/s the unit of the first of them."""
    first: dict[str, tuple[str, float]] = {}  # by quantity
    for log in logs:
        for row in log.rows.values():
            quantity, size = columns.magnitude_of(row.unit)
            unit, its_size = first.setdefault(quantity, (row.unit, size))
            if unit != row.unit:
                row.unit, row.values = unit, [value * size / its_size for value in row.values]
