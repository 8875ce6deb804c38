"""What differs in one candidate, in the form in which a trace can meet it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from ...binaries.code_map import CodeMap, FunctionSite
from ...binaries.programs import Programs
from ...build.python_functions import PythonChanges, PythonFunction
from ...record import Scope
from ...record.code_changes import MAX_NAME, CodeChanges
from ...record.traces import MAX_WATCHED

_PYTHON_OR_PROSE = (".py", ".md", ".rst")


@dataclass(frozen=True)
class ChangedCode:
    code: CodeChanges = field(default_factory=CodeChanges)
    places: CodeMap = field(default_factory=CodeMap)
    sites: list[FunctionSite] = field(default_factory=list)  # to watch
    functions: list[str] = field(default_factory=list)  # their distinct names
    function_at: list[int] = field(default_factory=list)  # for each site, its place in `functions`
    has_hidden_changes: bool = False
    python: list[PythonFunction] | None = None  # to watch; in `function_at` they follow the sites

    def with_python(self, changes: PythonChanges, scope: Scope | None) -> "ChangedCode":
        """Python code may read or compile any other file as it runs, which no trace follows."""
        watched = changes.functions if len(changes.functions) <= MAX_WATCHED else []
        functions = list(dict.fromkeys([*self.functions, *(each.name for each in watched)]))
        place_of = {name: place for place, name in enumerate(functions)}
        is_whole = scope is not None and scope.count == len(scope.files) and watched == changes.functions
        others = [file for file in scope.files if not file.path.endswith(_PYTHON_OR_PROSE)] if scope else []
        return replace(
            self,
            functions=functions,
            function_at=[*self.function_at, *(place_of[each.name] for each in watched)],
            has_hidden_changes=self.has_hidden_changes or changes.has_others or bool(others) or not is_whole,
            python=watched,
        )

    def families(self, architectures: Collection[str]) -> dict[str, str]:
        """Gives the family of each kernel that was changed or added for these architectures."""
        kernels = self.code.kernels
        return {each.name: each.family for each in kernels if each.head and each.arch in architectures}


def changed_code(
    code: CodeChanges, places: CodeMap, programs: Programs, harnesses: Collection[str]
) -> ChangedCode:
    """`harnesses` name the programs that test the project. Nobody means to time their own functions."""
    sites = [site for site in places.functions if site.binary.name not in harnesses]
    hidden = bool(code.unread) or any(path.name not in harnesses for path in places.unplaced)
    if len(sites) > MAX_WATCHED:
        return ChangedCode(code, places, has_hidden_changes=True)
    symbols = [site.symbol.partition(".")[0] for site in sites]  # a compiler's clones count as one
    demangled = programs.demangle(set(symbols))
    names = [demangled[symbol][:MAX_NAME] for symbol in symbols]
    place_of = {name: place for place, name in enumerate(dict.fromkeys(names))}
    return ChangedCode(code, places, sites, list(place_of), [place_of[name] for name in names], hidden)
