"""The entries of the top-level `paths`."""

from typing import Annotated

from pydantic import Discriminator, Tag

from .values import Name, Section


class BackendFiles(Section):
    ignore: str
    """Files that count only for some runners."""
    unless: tuple[Name, ...]
    """The backends that build them, such as `VULKAN`."""


PathRule = Annotated[
    Annotated[str, Tag("pattern")] | Annotated[BackendFiles, Tag("table")],
    Discriminator(lambda entry: "table" if isinstance(entry, dict | BackendFiles) else "pattern"),
]
