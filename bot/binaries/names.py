"""Takes demangled C++ names apart."""

import re

_ANONYMOUS = "(anonymous namespace)::"
_LAMBDA_INSIDE = re.compile(r"::(\{lambda|'lambda\d*'|\$_\d+).*::operator\(\)")
# The function through which a std::function calls a lambda, with the function that holds the lambda.
_WRAPPED_LAMBDA = re.compile(r"^std::_Function_handler<[^(]*\([^()]*\), (.+?)::(?:\{lambda|'lambda|\$_\d)")


def without_signature(name: str) -> str:
    """Drops the return type and the parameters: `void ns::f<int, 4>(float*)` gives `ns::f<int, 4>`."""
    name = name.replace(_ANONYMOUS, "")
    if wrapped := _WRAPPED_LAMBDA.search(name):
        return f"{without_signature(wrapped[1])}::{{lambda}}"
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
