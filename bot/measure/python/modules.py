"""Proves that an arm's Python process imported that arm's modules. An editable install gives it others."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from ...build.python_layout import PythonLayout, are_equal, is_installed
from ...build.sources import BASE
from ...errors import CannotMeasure
from ...record import Process
from .journal import Journal

_WRITTEN_BY_INSTALLERS = ("_version.py", "version.py")
_MOST_LISTED = 50
_ADVICE = (
    'Each arm must import from its own checkout. A suite of kind "python" finds a package at the top, in src '
    "or in python. Name another folder in the suite's PYTHONPATH, or let the build steps install into the "
    "checkout"
)


class ModuleGuard:
    def __init__(
        self, arm: str, layouts: Mapping[str, PythonLayout], journal: Journal, working_copy: Path | None
    ) -> None:
        self._arm = arm
        self._layouts = layouts
        self._own = layouts[arm]
        self._journal = journal
        self._working_copy = working_copy
        self._fault: CannotMeasure | None = None
        # Innermost first, since one tree may lie inside another.
        trees = {layout.root.resolve() for layout in layouts.values()} | ({working_copy} - {None})
        self._trees = sorted((tree for tree in trees if tree), key=lambda tree: -len(tree.parts))

    def verify(self, process: Process) -> None:
        """Records the arm's own packages. Raises if a module of the project came from elsewhere."""
        own = set(process.libraries)
        for name, file in sorted(self._journal.read_on()):
            tree = next(filter(file.is_relative_to, self._trees), None)
            is_inside = tree == self._own.root.resolve()
            if self._is_another_copy(name, file) if is_inside else self._is_of_the_project(name, file, tree):
                where = "is not its own source" if is_inside else f"is not in its own tree {self._own.root}"
                self._fault = self._fault or CannotMeasure(
                    f"{self._arm} imported {name} from elsewhere", detail=f"{file} {where}", advice=_ADVICE
                )
            elif is_inside and "." not in name and name in self._names and len(own) < _MOST_LISTED:
                own.add(name)
        if self._fault:
            raise self._fault
        process.libraries = sorted(own)

    def require_a_witness(self, argv: Sequence[str]) -> None:
        """For a process that is known to be Python's. With -S it sees no installed package."""
        named = {PurePosixPath(word) for word in argv}
        if not self._journal.modules and "-S" not in argv and self._changed - named:
            raise CannotMeasure(
                f"cannot tell where {self._arm} imports its modules from",
                advice="Start Python without -I or -E, and keep PYTHONPATH",
            )

    @cached_property
    def _changed(self) -> set[PurePosixPath]:
        base = self._layouts[BASE]
        return {file for layout in self._layouts.values() for file in layout.files_unlike(base)}

    @cached_property
    def _names(self) -> Collection[str]:
        """Of any arm's modules in the usual places, and of changed ones anywhere."""
        names = {name for layout in self._layouts.values() for name in layout.modules}
        return names | {
            each.name_in_package(file) for each in self._layouts.values() for file in self._changed
        }

    def _is_of_the_project(self, name: str, file: Path, tree: Path | None) -> bool:
        if name == "sitecustomize":
            return False
        if tree and not is_installed(file.relative_to(tree)):
            is_changed = PurePosixPath(file.relative_to(tree).as_posix()) in self._changed
            if is_changed or tree != self._working_copy:
                return name != "__main__"
        top = name.partition(".")[0]
        # A folder of examples may be called `triton`, and is no package.
        is_another_package = top not in self._names and any(top == each for each, _ in self._journal.modules)
        return top in self._names or (name in self._names and not is_another_package)

    def _is_another_copy(self, name: str, file: Path) -> bool:
        """An environment inside the checkout may hold a release of the project, or a stale copy."""
        source = self._own.modules.get(name)
        if source is None or file.suffix != ".py" or file.name in _WRITTEN_BY_INSTALLERS:
            return False
        is_a_source = PurePosixPath(file.relative_to(self._own.root.resolve()).as_posix()) in self._own.files
        is_packaged = name.partition(".")[0] in self._own.modules
        return is_packaged and not is_a_source and not are_equal(file, self._own.root / source)
