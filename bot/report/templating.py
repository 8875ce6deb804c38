"""The Jinja environment for markdown that is written from templates."""

from collections.abc import Callable
from typing import Any

from jinja2 import ChoiceLoader, DictLoader, Environment, PackageLoader, StrictUndefined

from . import escaping, figures


def with_templates_of(
    package: str | None, parent: Environment | None = None, **filters: Callable[..., Any]
) -> Environment:
    """Gives an environment with a package's templates and these filters, as well as the parent's."""
    parent = parent or _plain_environment()
    assert package and parent.loader
    environment = parent.overlay(loader=ChoiceLoader([PackageLoader(package), parent.loader]))
    environment.filters = parent.filters | filters
    return environment


def _plain_environment() -> Environment:
    environment = Environment(
        loader=DictLoader({}),
        undefined=StrictUndefined,
        finalize=escaping.as_text,  # every value is text unless it is marked as markdown
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "code": escaping.code,
        "fenced": escaping.fenced,
        "table_row": escaping.table_row,
        "markdown": escaping.Markdown,
        "counted": figures.counted,
    }
    return environment
