"""The history as a tidy DataFrame. docs/nightly.md lists its columns."""

import warnings
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from .night import FIGURES
from .timeline import Timeline, read_history

_OF_NIGHT = ["created", "runner", "arch", "commit", "previous_commit", "anchor_commit"]
_OF_CELL = ["suite", "op", "params", "unit"]


def load_frame(folder: str | PathLike[str]) -> pd.DataFrame:
    history = read_history(Path(folder))
    for message in history.damaged:
        warnings.warn(message, stacklevel=3)
    frames = [_frame(timeline) for timeline in history.timelines.values() if timeline.keys]
    if not frames:
        return pd.DataFrame(columns=[*_OF_NIGHT, *_OF_CELL, *FIGURES])
    return pd.concat(frames).sort_values("created", kind="stable", ignore_index=True)


def _frame(timeline: Timeline) -> pd.DataFrame:
    nights = pd.DataFrame(
        [
            (night.created, night.runner, night.arch, night.commit, night.previous, night.anchor)
            for night in timeline.nights
        ],
        columns=_OF_NIGHT,
    )
    nights["created"] = pd.to_datetime(nights["created"], utc=True)
    params = pd.DataFrame([subject.cell.params if subject.cell else {} for subject in timeline.columns])
    cells = pd.DataFrame(timeline.keys, columns=_OF_CELL).join(params.add_prefix("param_"))
    rows, columns = np.nonzero(~np.isnan(timeline.figures("head")))  # a suite's mean has no time
    figures = pd.DataFrame({name: timeline.figures(name)[rows, columns] for name in FIGURES})
    described = [nights.iloc[rows].reset_index(drop=True), cells.iloc[columns].reset_index(drop=True)]
    return pd.concat([*described, figures], axis="columns")
