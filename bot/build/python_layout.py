"""Where a checkout keeps its Python modules."""

import contextlib
import filecmp
import json
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

_IMPORT_ROOTS = ("src", "python", ".")
_INSTALLED = ("site-packages", "dist-packages")
_NOT_SOURCES = re.compile(r"\..*|__pycache__|node_modules|(site|dist)-packages")
_DEEPEST_INSTALL = 6  # folders below the checkout


@dataclass(frozen=True)
class PythonLayout:
    root: Path

    @cached_property
    def files(self) -> list[PurePosixPath]:
        """Its Python sources, without those of environments and of installed copies."""
        found = []
        for parent, folders, names in os.walk(self.root):
            is_top = Path(parent) == self.root
            if not is_top and ("pyvenv.cfg" in names or any(each.endswith(".dist-info") for each in folders)):
                folders.clear()
                continue
            folders[:] = [name for name in folders if not _NOT_SOURCES.fullmatch(name)]
            within = PurePosixPath(Path(parent).relative_to(self.root).as_posix())
            if not within.match("build/lib*"):  # setuptools' copy
                found += [within / name for name in names if name.endswith(".py")]
            else:
                folders.clear()
        return sorted(found)

    @cached_property
    def modules(self) -> dict[str, PurePosixPath]:
        """The file of each module in a flat, `src` or `python` layout, by its dotted name."""
        modules: dict[str, PurePosixPath] = {}
        for file in self.files:
            folder = self._import_root_of(file)
            name = _dotted(file.relative_to(folder))
            if name and name.partition(".")[0] not in sys.stdlib_module_names:
                modules.setdefault(name, file)
        return modules

    @property
    def import_roots(self) -> list[Path]:
        used = {self._import_root_of(file) for file in self.files}
        return [self.root / name for name in _IMPORT_ROOTS if name in used]

    @cached_property
    def installs(self) -> list[Path]:
        """The folders of the checkout into which its build steps have installed it."""
        folders = []
        for record in _install_records(self.root):
            origin = {}
            with contextlib.suppress(OSError, ValueError):
                origin = json.loads((record / "direct_url.json").read_bytes())
            if not isinstance(origin, dict) or "editable" in str(origin.get("dir_info")):
                continue
            if str(origin.get("url")).startswith(self.root.as_uri()) or record.parent.name not in _INSTALLED:
                folders.append(record.parent)
        return list(dict.fromkeys(folders))

    def name_in_package(self, file: PurePosixPath) -> str:
        """The dotted name of a file in a package, wherever that lies; empty for a loose file."""
        top = file.parent
        while top.parts and (self.root / top / "__init__.py").is_file():
            top = top.parent
        return _dotted(file.relative_to(top)) if top != file.parent else ""

    def files_unlike(self, other: "PythonLayout") -> list[PurePosixPath]:
        both = set(self.files) & set(other.files)
        unlike = {file for file in both if not are_equal(self.root / file, other.root / file)}
        return sorted(unlike | (set(self.files) ^ set(other.files)))

    def _import_root_of(self, file: PurePosixPath) -> str:
        top = file.parts[0]
        is_a_root = top in _IMPORT_ROOTS and not (self.root / top / "__init__.py").exists()
        return top if is_a_root else "."


def is_installed(path: Path) -> bool:
    return any(part in _INSTALLED for part in path.parts)


def are_equal(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)


def _dotted(path: PurePosixPath) -> str:
    parts = path.parent.parts if path.stem == "__init__" else (*path.parent.parts, path.stem)
    return ".".join(parts) if all(part.isidentifier() for part in parts) else ""


def _install_records(root: Path) -> Iterator[Path]:
    for parent, folders, _ in os.walk(root):
        records = [Path(parent, name) for name in folders if name.endswith(".dist-info")]
        yield from records
        is_deepest = len(Path(parent).relative_to(root).parts) == _DEEPEST_INSTALL
        folders[:] = [] if records or is_deepest else [name for name in folders if name != ".git"]
