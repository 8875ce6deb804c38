"""What llama-perplexity prints."""

import re

_CHUNK = re.compile(r"\[\d+\](-?nan|-?inf|\d+\.\d+),")


def running_values(text: str) -> list[float]:
    """Returns the perplexity after each chunk of the text; the last is the final estimate."""
    return [float(value) for value in _CHUNK.findall(text)]
