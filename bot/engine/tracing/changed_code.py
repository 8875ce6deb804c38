"""What differs in one candidate, in the form in which a trace can meet it."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ...binaries.code_map import CodeMap, FunctionSite
from ...binaries.programs import Programs
from ...record.code_changes import MAX_NAME, CodeChanges
from ...record.traces import MAX_WATCHED


@dataclass(frozen=True)
class ChangedCode:
    code: CodeChanges = field(default_factory=CodeChanges)
    places: CodeMap = field(default_factory=CodeMap)
    sites: list[FunctionSite] = field(default_factory=list)  # to watch
    functions: list[str] = field(default_factory=list)  # their distinct names
    function_at: list[int] = field(default_factory=list)  # for each site, its place in `functions`
    has_hidden_changes: bool = False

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
