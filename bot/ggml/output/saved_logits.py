"""The file that llama-perplexity writes with --kl-divergence-base."""

import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_HEADER = struct.Struct("<8s3I")  # a mark, and the sizes of a context, of the vocabulary and of the text
_MARK = b"_logits_"


@dataclass(frozen=True)
class SavedLogits:
    tokens: NDArray[np.int32]  # by context and position
    log_probabilities: NDArray[np.float64]  # by context, scored position and token


def scored_positions(context: int) -> slice:
    """The tool scores the second half of a context, as far as the next token is in it."""
    return slice(context // 2, context - 1)


def read_saved_logits(content: bytes) -> SavedLogits | None:
    """Reads the file; None if it is cut off or of another format."""
    if len(content) < _HEADER.size:
        return None
    mark, context, vocabulary, contexts = _HEADER.unpack_from(content)
    scored = len(range(context)[scored_positions(context)])
    padded = vocabulary + vocabulary % 2
    rows_start = _HEADER.size + 4 * contexts * context
    size = rows_start + contexts * scored * (8 + 2 * padded)
    if mark != _MARK or size != len(content) or not contexts * scored * vocabulary:
        return None
    tokens = np.frombuffer(content, "<i4", contexts * context, _HEADER.size)
    # Each position has a step and a lowest value, and then a count of steps for every token.
    row = np.dtype([("step", "<f4", (1,)), ("lowest", "<f4", (1,)), ("steps", "<u2", (padded,))])
    rows = np.frombuffer(content, row, offset=rows_start).reshape(contexts, scored)
    with np.errstate(invalid="ignore"):
        values = rows["lowest"] + rows["step"].astype(np.float64) * rows["steps"][..., :vocabulary]
    return SavedLogits(tokens.reshape(contexts, context), values)
