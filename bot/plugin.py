"""Loads the hooks of the ggml package, which the layers below it must not import."""

from functools import cache
from importlib import import_module
from typing import Any


@cache
def load_hooks(name: str) -> Any:
    """Gives `HOOKS` of that module of the package. The caller's own class says what they are."""
    return import_module(f".ggml.{name}", __package__).HOOKS
