"""Makes a record's text valid Unicode. A path, a variable or a probe's reply need not be."""

from dataclasses import fields, is_dataclass
from typing import Any


def mend_text(value: Any) -> Any:
    """Gives the value with `?` for each lone surrogate in it. Dataclasses and lists are mended in place."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, dict):
        return {mend_text(key): mend_text(item) for key, item in value.items()}
    if isinstance(value, list):
        value[:] = map(mend_text, value)
    elif is_dataclass(value):
        for field in fields(value):
            object.__setattr__(value, field.name, mend_text(getattr(value, field.name)))  # some are frozen
    return value
