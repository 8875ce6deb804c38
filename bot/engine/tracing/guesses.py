"""Orders the spare cells so that those which may run the wanted code are traced first."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ...measure.adapter import Spare
from ...record import Cell

_SHORTEST_WORD = 3


def likeliest_first(spares: Sequence[Spare], names: Iterable[str]) -> list[Spare]:
    """Every operation gets an early turn, and more turns the more of its words occur in the names."""
    text = " ".join(names).lower()
    by_op: dict[str, dict[frozenset[str], list[Spare]]] = defaultdict(lambda: defaultdict(list))
    for spare in spares:
        by_op[spare.cell.op][_words_of(spare.cell)].append(spare)
    everything = {word for kinds in by_op.values() for words in kinds for word in words}
    weights = {word: len(word) ** 2 for word in everything if word in text}
    order = random.Random(0)
    ranked = []
    for kinds in by_op.values():
        turns = []
        for words, (first, *others) in kinds.items():
            score = 1 + sum(weights.get(word, 0) for word in words)
            order.shuffle(others)  # neighbours in a list mostly run the same code
            turns += [(score / (1 + turn), spare) for turn, spare in enumerate([first, *others])]
        turns.sort(key=lambda turn: -turn[0])
        ranked += [(score / (1 + turn) ** 0.5, spare) for turn, (score, spare) in enumerate(turns)]
    return [spare for _, spare in sorted(ranked, key=lambda turn: -turn[0])]


def _words_of(cell: Cell) -> frozenset[str]:
    """The operation, its parts, and those values that are names, such as a type's."""
    op = cell.op.lower()
    names = [value.lower() for value in cell.params.values() if value[:1].isalpha()]
    words = [op, *op.replace("+", "_").split("_"), *names]
    return frozenset(word for word in words if len(word) >= _SHORTEST_WORD)
