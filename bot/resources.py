"""Where the shipped sources and presets, and the cache, are on this machine."""

import os
from importlib.resources import files
from pathlib import Path

from platformdirs import user_cache_path

DEFAULT_CONFIG = "kerneldelta.toml"


def kernels_folder() -> Path:
    return Path(str(files("kerneldelta.kernels")))


def presets_folder() -> Path:
    return Path(str(files("kerneldelta.presets")))


def cache_folder() -> Path:
    chosen = os.environ.get("KERNELDELTA_CACHE")
    return (Path(chosen).expanduser() if chosen else user_cache_path("kerneldelta")).resolve()
