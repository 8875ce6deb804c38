"""Finds the Python functions that differ between two checkouts, by their syntax trees."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .python_layout import PythonLayout

_NEVER_TIMED = re.compile(
    r"((src|python)/)?(docs?|examples?|bench(marks?)?|scripts|tools)/.*|(.*/)?(tests?|testing)/.*"
    r"|(.*/)?(test_\w*|\w*_test|conftest|setup|noxfile)\.py"
)
_MOST_BYTES = 2**22
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True, slots=True)
class PythonFunction:
    name: str  # with its module
    path: str  # the end of its file's path, which an installed copy shares
    first_line: int
    last_line: int
    is_a_kernel: bool  # of Triton's


@dataclass
class PythonChanges:
    functions: list[PythonFunction] = field(default_factory=list)  # that head changed or added
    has_others: bool = False  # such as of a constant or an import


def python_changes(base: PythonLayout, head: PythonLayout) -> PythonChanges:
    """Comments, docstrings and the layout of lines are no changes."""
    changes = PythonChanges()
    module_of = {file: name for name, file in head.modules.items()}
    for file in head.files_unlike(base):
        module = head.name_in_package(file) or module_of.get(file)
        before, after = _parsed(base.root / file), _parsed(head.root / file)
        if before and after and ast.dump(before) == ast.dump(after):
            continue
        if _NEVER_TIMED.fullmatch(str(file)) or not (module and before and after):
            changes.has_others |= "test" not in str(file)
            continue
        old = {(name, ast.dump(node)) for name, node in _functions(before)}
        path = "/".join(file.parts[-len(module.split(".")) - (file.stem == "__init__") :])
        changes.functions += [
            _described(f"{module}.{name}", path, node)
            for name, node in _functions(after)
            if (name, ast.dump(node)) not in old
        ]
        changes.has_others |= _outside_functions(before) != _outside_functions(after)
    return changes


def _parsed(path: Path) -> ast.Module | None:
    """A missing file is an empty module. Gives none for one that cannot be parsed."""
    if not path.is_file():
        return ast.Module([], [])
    try:
        module = ast.parse(path.read_bytes()) if path.stat().st_size < _MOST_BYTES else None
        ast.dump(module or ast.Pass())  # which a very deep tree does not survive
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    for node in ast.walk(module) if module else ():
        if isinstance(node, ast.Module | ast.ClassDef | _Function) and ast.get_docstring(node) is not None:
            del node.body[0]
    return module


def _functions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, _Function]]:
    """Yields the outermost functions and methods."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _Function):
            yield prefix + child.name, child
        elif isinstance(child, ast.stmt | ast.ExceptHandler):
            yield from _functions(
                child, f"{prefix}{child.name}." if isinstance(child, ast.ClassDef) else prefix
            )


def _outside_functions(module: ast.Module) -> str:
    class WithoutFunctions(ast.NodeTransformer):
        def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
            return None

    return ast.dump(WithoutFunctions().visit(module))


def _described(name: str, path: str, node: _Function) -> PythonFunction:
    first_line = min(each.lineno for each in (node, *node.decorator_list))
    is_a_kernel = any(re.match(r"triton\.jit\b", ast.unparse(each)) for each in node.decorator_list)
    return PythonFunction(name, path, first_line, node.end_lineno or node.lineno, is_a_kernel)
