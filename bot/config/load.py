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
    """Reads the settings from the file of that name, or else from the preset."""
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
    """Turns a config's text into settings. `name` is for error messages."""
    document = _with_preset(_read_toml(content, name), name)
    for suite in _entries(document.get("suite")):
        suite.setdefault("kind", DEFAULT_KIND)
    if document.get("any_amd_card"):
        for runner in _entries(document.get("runner")):
            _fill_in_amd_card(runner)
    try:
        return Settings.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{name}: {explain(error.errors()[0], document)}") from error


def _fill_in_amd_card(runner: Document) -> None:
    """Gives a runner with a name such as gfx1101 that card's `arch` and labels, unless it has its own."""
    if not is_amd_target(str(runner.get("name"))):
        return
    for key, value in entry_for_amd_card(runner["name"]).items():
        runner.setdefault(key, value)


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
    """The document merged over the preset that it extends, if it extends one."""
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
        own = _entries(document.get(key))
        # Anything but a list of tables is left as it is, for validation to refuse.
        if own and own == document[key]:
            merged[key] = _merge_by_name(preset.get(key, []), own)
    return merged


def _entries(value: object) -> list[Document]:
    """The tables in a list that is not yet validated; none if the value is no list."""
    if not isinstance(value, list):
        return []
    return [entry for entry in value if isinstance(entry, dict)]


def _merge_tables(parent: Document, child: Document) -> Document:
    """The parent with the child's keys over it, at every depth. One grid applies to each inherited grid."""
    merged = parent | child
    for key, value in child.items():
        inherited = parent.get(key)
        if isinstance(value, dict) and isinstance(inherited, dict):
            merged[key] = _merge_tables(inherited, value)
        elif key == "grid" and isinstance(value, dict) and isinstance(inherited, list):
            merged[key] = [grid | value for grid in inherited]
    return merged


def _merge_by_name(inherited: list[Document], own: list[Document]) -> list[Document]:
    """The inherited entries, each merged with the first own entry of its name, and then the other ones."""
    merged = list(inherited)
    unmatched = {entry["name"]: index for index, entry in enumerate(inherited)}
    for entry in own:
        index = unmatched.pop(str(entry.get("name")), None)
        if index is None:
            merged.append(entry)
        elif merged[index].get("replaceable") and ("kind" in entry or "command" in entry):
            merged[index] = entry  # the config may have used the name before the preset did
        else:
            merged[index] = _merge_tables(merged[index], entry)
            if "cpu_grid" not in entry and entry.keys() & {"grid", "op", "kind", "command"}:
                merged[index].pop("cpu_grid", None)  # it was made for the preset's own cells
    return merged


def explain(error: ErrorDetails, document: object) -> str:
    """Describes a validation error in the words of the file: `suite 'mul_mat': grid.n: ...`."""
    place = _place(error["loc"], document)
    complaint = _complaint(error, place)
    return f"{place}: {complaint}" if place else complaint


def _complaint(error: ErrorDetails, place: str) -> str:
    context = error.get("ctx", {})
    if error["type"] == "missing":
        return f"missing key '{error['loc'][-1]}'"
    if error["type"] == "union_tag_invalid":
        kinds = [kind.strip("' ") for kind in context["expected_tags"].split(",")]
        return f"kind: unknown kind '{context['tag']}'; {suggestion(context['tag'], kinds)}"
    if error["type"] == "value_error":
        return str(context["error"])
    if error["type"] == "tuple_type" and place in _NAMED_ENTRIES:
        return f"write [[{place}]], with two pairs of brackets"
    expected = _EXPECTED.get(error["type"], error["msg"].removeprefix("Input "))
    found = repr(error["input"])[:60]
    return f"{expected} (found {found})"


def _place(location: tuple[int | str, ...], node: Any) -> str:
    """Names a location as the document has it, without the steps that only the schema has."""
    place = ""
    for step in location:
        if isinstance(node, list) and isinstance(step, int):
            node = node[step]
            name = node.get("name") if isinstance(node, dict) else None
            if name:
                place += f" '{name}': "
            else:
                place += f"[{step + 1}]"
        elif isinstance(node, dict) and step in node:
            node = node[step]
            if place and not place.endswith(" "):
                place += "."
            place += str(step)
    return place.removesuffix(": ")
