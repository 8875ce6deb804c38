"""Finds the functions that a source file defines, by its braces or, in Python, by its indentation."""

import re
from collections import defaultdict
from collections.abc import Iterator

_NOT_CODE = re.compile(
    r"""//[^\n]* | /\*.*?(?:\*/|\Z)                  # comments
    | "(?:\\.|[^"\\\n])*+"? | '(?:\\.|[^'\\\n])'  # literals
    | ^[ \t]*\#(?:\\\n|[^\n])*                    # directives
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_PUNCTUATION = re.compile(r"[(){};]")
_NAME_AT_END = re.compile(r"(@?[A-Za-z_][\w:~]*)(?:<[^<>]*>)?\s*\Z")
_NOT_A_NAME = re.compile(
    r"(__|@).*|if|for|while|switch|catch|alignas|decltype|sizeof|layout|func|pub"  # attributes and keywords
    r"|void|bool|int|float|double|half|size_t|u?int\d+_t"  # what a function type returns
)
_LONGEST_NAME = 200
_PYTHON_FUNCTION = re.compile(
    r"^(?:[ \t]*@.*\n)*+([ \t]*)(?:async )?def (\w+).*(?:\n+\1[ \t)].*)*", re.MULTILINE
)


def functions_in(path: str, text: str) -> dict[str, list[str]]:
    """The text of each function by its name, which several overloads may share."""
    definitions = defaultdict(list)
    found = _indented(text) if path.endswith(".py") else _braced(text)
    for name, definition in found:
        definitions[name].append(definition)
    return dict(definitions)


def _indented(text: str) -> Iterator[tuple[str, str]]:
    for match in _PYTHON_FUNCTION.finditer(text):
        yield match[2], match[0].rstrip()


def _braced(text: str) -> Iterator[tuple[str, str]]:
    """Yields each block whose heading has a name and parentheses. It looks inside the other blocks."""
    code = _NOT_CODE.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)
    start = depth = 0  # of the heading; of parentheses
    names: list[str] = []
    for mark in _PUNCTUATION.finditer(code):
        if mark.start() < start:
            continue
        if mark[0] == "(":
            if depth == 0:
                names += _name_before(code, start, mark.start())
            depth += 1
        elif mark[0] == ")":
            depth = max(depth - 1, 0)
        elif mark[0] == ";" or depth == 0:
            end = mark.end()
            if mark[0] == "{" and names:
                first = end - len(code[start:end].lstrip())
                end = _end_of_body(code, first, mark.start())
                yield _best(names), text[first:end]
            start, depth, names = end, 0, []


def _name_before(code: str, start: int, parenthesis: int) -> list[str]:
    """The name that a parenthesis follows, if it can be a function's."""
    match = _NAME_AT_END.search(code, max(start, parenthesis - _LONGEST_NAME), parenthesis)
    return [match[1]] if match and not _NOT_A_NAME.fullmatch(match[1]) else []


def _best(names: list[str]) -> str:
    """The first name that does not look like a macro's, or else the last."""
    return next((name for name in names if not name.isupper()), names[-1])


def _end_of_body(code: str, heading: int, brace: int) -> int:
    """Finds the closing brace by its indentation too, since the branches of an #if may each open a block."""
    line = code[code.rfind("\n", 0, heading) + 1 : heading]
    indentation = len(line) - len(line.lstrip())
    braces = re.compile(rf"(?P<outermost>^[ \t]{{0,{indentation}}}\}})|[{{}}]", re.MULTILINE)
    depth = 0
    for match in braces.finditer(code, brace):
        depth += 1 if match[0] == "{" else -1
        if depth == 0 or match["outermost"]:
            return match.end()
    return len(code)
