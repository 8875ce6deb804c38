"""Reads a config file or a preset, and explains what is wrong with it."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ..errors import InputError, suggestion
from ..gpu_targets import is_amd_target
from ..resources import DEFAULT_CONFIG, presets_folder
from .settings import Settings, entry_for_amd_card
from .suites import DEFAULT_KIND

MAX_CONFIG_BYTES = 2**20
_NAMED_ENTRIES = ("suite", "runner")
_EXPECTED = {
    "tuple_type": "should be a list",
    "model_type": "should be a table",
    "model_attributes_type": "should be a table",
    "dict_type": "should be a table",
    "too_short": "should not be empty",
}

Document = dict[str, Any]


def presets() -> dict[str, Path]:
    return {path.stem: path for path in presets_folder().glob("*.toml")}


def load(name: str = DEFAULT_CONFIG) -> Settings:
    """`name` is a file or a preset."""
    path = Path(name) if Path(name).is_file() else presets().get(name)
    if path is None:
        raise InputError(
            f"{name}: no such config file. Write one, or name a preset with --config: {', '.join(presets())}"
        )
    try:
        with path.open("rb") as file:
            return parse(file.read(MAX_CONFIG_BYTES + 1), name)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from error


def parse(content: bytes, name: str) -> Settings:
    document = _with_preset(_read_toml(content, name), name)
    for suite in _entries(document.get("suite")):
        suite.setdefault("kind", DEFAULT_KIND)
    for runner in _entries(document.get("runner")):
        if document.get("any_amd_card") and is_amd_target(str(runner.get("name"))):
            runner.update(entry_for_amd_card(runner["name"]) | runner)
    try:
        return Settings.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{name}: {explain(error.errors()[0], document)}") from error


def _read_toml(content: bytes, name: str) -> Document:
    if len(content) > MAX_CONFIG_BYTES:
        raise InputError(f"{name}: larger than the limit of 1 MiB for a config")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{name}: not UTF-8 text; save it as UTF-8") from error
    except ValueError as error:
        raise InputError(f"{name}: not valid TOML: {error}") from error
    except RecursionError as error:
        raise InputError(f"{name}: nested too deeply; no key needs more than 6 levels") from error


def _with_preset(document: Document, name: str) -> Document:
    parent = document.get("extends")
    if not parent or not isinstance(parent, str):
        return document
    if parent not in presets():
        raise InputError(f"{name}: extends: no preset '{parent}'; {suggestion(parent, presets())}")
    preset = _read_toml(presets()[parent].read_bytes(), parent)
    for runner in _entries(document.get("runner")):
        runner.setdefault("template", False)
    merged = _merge_tables(preset, document)
    for key in _NAMED_ENTRIES:
        if (own := _entries(document.get(key))) and own == document[key]:
            merged[key] = _merge_by_name(preset.get(key, []), own)
    return merged


def _entries(value: object) -> list[Document]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def _merge_tables(parent: Document, child: Document) -> Document:
    merged = parent | child
    for key, value in child.items():
        inherited = parent.get(key)
        if isinstance(value, dict) and isinstance(inherited, dict):
            merged[key] = _merge_tables(inherited, value)
        elif key == "grid" and isinstance(value, dict) and isinstance(inherited, list):
            merged[key] = [grid | value for grid in inherited]
    return merged


def _merge_by_name(inherited: list[Document], own: list[Document]) -> list[Document]:
    merged, added = list(inherited), []
    unclaimed = {entry["name"]: index for index, entry in enumerate(inherited)}
    for entry in own:
        if (index := unclaimed.pop(str(entry.get("name")), None)) is None:
            added.append(entry)
        else:
            merged[index] = _merge_tables(merged[index], entry)
    return merged + added


def explain(error: ErrorDetails, document: object) -> str:
    """A validation error in the words of the file: `suite 'mul_mat': grid.n: ...`."""
    place = _place(error["loc"], document)
    context = error.get("ctx", {})
    if error["type"] == "missing":
        what = f"missing key '{error['loc'][-1]}'"
    elif error["type"] == "union_tag_invalid":
        kinds = [kind.strip("' ") for kind in context["expected_tags"].split(",")]
        what = f"kind: unknown kind '{context['tag']}'; {suggestion(context['tag'], kinds)}"
    elif error["type"] == "value_error":
        what = str(context["error"])
    elif error["type"] == "tuple_type" and place in _NAMED_ENTRIES:
        what = f"write [[{place}]], with two pairs of brackets"
    else:
        expected = _EXPECTED.get(error["type"], error["msg"].removeprefix("Input "))
        what = f"{expected} (found {error['input']!r:.60})"
    return f"{place}: {what}" if place else what


def _place(location: tuple[int | str, ...], node: Any) -> str:
    """Follows the location through the document, leaving out the steps that only the schema has."""
    place = ""
    for step in location:
        if isinstance(node, list) and isinstance(step, int):
            node = node[step]
            name = node.get("name") if isinstance(node, dict) else None
            place += f" '{name}': " if name else f"[{step + 1}]"
        elif isinstance(node, dict) and step in node:
            node = node[step]
            place += f".{step}" if place and not place.endswith(" ") else str(step)
    return place.removesuffix(": ")
