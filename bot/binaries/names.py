"""Takes demangled C++ names apart."""

import re

_ANONYMOUS = "(anonymous namespace)::"
_LAMBDA_INSIDE = re.compile(r"::(\{lambda|'lambda\d*'|\$_\d+).*::operator\(\)")


def without_signature(name: str) -> str:
    """Drops the return type and the parameters: `void ns::f<int, 4>(float*)` gives `ns::f<int, 4>`."""
    name = name.replace(_ANONYMOUS, "")
    depth = 0  # of template arguments
    start = 0
    for match in re.finditer(r"[<>( ]", name):
        character = match[0]
        if character == "<":
            depth += 1
        elif character == ">":
            depth -= 1
        if depth != 0:
            continue
        if name[: match.start()].endswith("operator"):
            return name[start:]
        if character == "(":
            bare_name = name[start : match.start()]
            if _LAMBDA_INSIDE.search(name, match.start()):
                bare_name += "::{lambda}"
            return bare_name or name
        if character == " ":
            start = match.end()
    return name[start:]


def family_of(name: str) -> str:
    """Returns the name that all instances of a template share."""
    return without_signature(name).partition("<")[0]
