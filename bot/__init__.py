"""A regression bot for GPU kernels: two revisions in, a measured verdict out."""

from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame

    from .loaded_run import LoadedRun

__version__ = "0.1.0"
DEFAULT_HISTORY = "kerneldelta-history"


# Both import late: every command imports this package, and pandas takes half a second.
def load_run(path: str | PathLike[str]) -> "LoadedRun":
    """Reads and judges a run.json, its folder, or one of a history's runs."""
    loaded: LoadedRun = import_module(".loaded_run", __name__).load(path)
    return loaded


def load_history(folder: str | PathLike[str] = DEFAULT_HISTORY) -> "DataFrame":
    """Gives a row for each night, runner and cell. A damaged file is named in a warning and left out."""
    frame: DataFrame = import_module(".history.frame", __name__).load_frame(folder)
    return frame
