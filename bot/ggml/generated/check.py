"""Holds the logits that an arm saved against the reference."""

import math
from pathlib import Path

import numpy as np

from ...record import Side
from ..output.saved_logits import read_saved_logits, scored_positions
from .model import CONTEXT, START_TOKEN, Values, write_model, write_text
from .reference import logits_of

CONTEXTS = 2  # the second starts on a cache and on graphs that have been used
LIMIT = 0.01  # for the worst position


class LogitsCheck:
    def __init__(self, folder: Path) -> None:
        """Writes the model and the text into the folder. `options` make llama-perplexity read them."""
        model, text = folder / "generated.gguf", folder / "text"
        self.options = ["-m", str(model), "-f", str(text), "-c", str(CONTEXT), "-b", str(CONTEXT)]
        weights = write_model(model)
        self._tokens = write_text(text, CONTEXTS)
        as_run = self._tokens.copy()
        as_run[:, 0] = START_TOKEN  # the tool begins every context with it
        logits = np.stack([logits_of(context, weights) for context in as_run])
        self._expected = _centred(logits[:, scored_positions(CONTEXT)])

    def side_of(self, content: bytes) -> Side | None:
        """Judges a file of saved logits by its worst position, since a race may spoil only one.

        None if it is not such a file.
        """
        saved = read_saved_logits(content)
        if saved is None or saved.log_probabilities.shape != self._expected.shape:
            return None
        if not np.array_equal(saved.tokens, self._tokens):
            return Side("fail", detail="it read the text as other tokens")
        with np.errstate(invalid="ignore"):
            squares = (_centred(saved.log_probabilities) - self._expected) ** 2
        errors = squares.sum(axis=-1) / (self._expected**2).sum(axis=-1)
        worst = float(errors.max())
        wrong = errors.size - int((errors <= LIMIT).sum())
        if not wrong:
            return Side("pass", error=worst, limit=LIMIT)
        detail = f"wrong logits at {wrong} of {errors.size} positions"
        return Side("fail", error=worst if math.isfinite(worst) else None, limit=LIMIT, detail=detail)


def _centred(rows: Values) -> Values:
    """Takes out each position's mean, by which logits and log probabilities differ."""
    means: Values = rows.mean(axis=-1, keepdims=True)
    return rows - means
