"""Accepts a regression, so that it is no longer measured or reported."""

from pathlib import Path

from ..errors import InputError, suggestion
from ..history import night, store
from ..history.timeline import read_history


def accept(regression: str, reason: str, folder: Path) -> None:
    known = read_history(folder).regressions
    if regression not in known:
        raise InputError(f"no regression '{regression}' in {folder}; {suggestion(regression, known)}")
    if not reason.strip():
        raise InputError("--reason: say why it is accepted")
    store.add_note(folder, night.Note(created=night.now(), regression=regression, accepted=reason))
