"""Takes demangled C++ names apart."""

import re

_ANONYMOUS = "(anonymous namespace)::"
_LAMBDA_INSIDE = re.compile(r"::(\{lambda|'lambda\d*'|\$_\d+).*::operator\(\)")


def without_signature(name: str) -> str:
    """`void ns::f<int, 4>(float*)` gives `ns::f<int, 4>`."""
    name = name.replace(_ANONYMOUS, "")
    depth = start = 0
    for match in re.finditer(r"[<>( ]", name):
        depth += {"<": 1, ">": -1}.get(match[0], 0)
        if depth == 0 and name[: match.start()].endswith("operator"):
            return name[start:]
        if depth == 0 and match[0] == "(":
            inside = "::{lambda}" if _LAMBDA_INSIDE.search(name, match.start()) else ""
            return name[start : match.start()] + inside or name
        if depth == 0 and match[0] == " ":
            start = match.end()
    return name[start:]


def family_of(name: str) -> str:
    return without_signature(name).partition("<")[0]
