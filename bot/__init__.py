"""A regression bot for GPU kernels: two revisions in, a measured verdict out."""

from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame

__version__ = "0.1.0"
DEFAULT_HISTORY = "kerneldelta-history"


def load_history(folder: str | PathLike[str] = DEFAULT_HISTORY) -> "DataFrame":
    """One row for each night, runner and cell. A damaged file is named in a warning and left out."""
    # Imported late: every command imports this package, and pandas takes half a second.
    frame: DataFrame = import_module(".history.frame", __name__).load_frame(folder)
    return frame
