"""Writes rules as C++17 functions, one for each name that was varied."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from ..record.cells import as_range
from ..report.hooks import report_hooks
from .architectures import ArchRule
from .candidates import REVISION

_WHOLE = re.compile(r"-?(0|[1-9]\d{0,17})")
_DECIMAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?(e-?\d+)?")
_TEXT = "std::string_view"
_RESERVED = re.compile(
    "alignas|alignof|and|and_eq|asm|auto|bitand|bitor|bool|break|case|catch|char|char(8|16|32)_t|class|compl"
    "|concept|const|consteval|constexpr|constinit|const_cast|continue|co_(await|return|yield)|decltype|default"
    "|delete|do|double|dynamic_cast|else|enum|explicit|export|extern|false|float|for|friend|goto|if|inline|int"
    "|long|mutable|namespace|new|noexcept|not|not_eq|nullptr|operator|or|or_eq|otherwise|private|protected"
    "|public|register|reinterpret_cast|requires|return|short|signed|sizeof|static|static_assert|static_cast"
    "|struct|switch|template|this|thread_local|throw|true|try|typedef|typeid|typename|union|unsigned|using"
    "|virtual|void|volatile|wchar_t|while|xor|xor_eq"
)


def as_cpp(names: Sequence[str], rules: Sequence[ArchRule]) -> str:
    """Gives nothing where no rule has a line."""
    lines = [
        (
            {"arch": [rule.arch]} | line.where if len(rules) > 1 else line.where,
            rule.source.values_of(line.candidate),
        )
        for rule in rules
        if rule.source
        for line in rule.lines
    ]
    is_typed = any(rule.source and rule.source.has_typed_kinds for rule in rules)
    used: dict[str, list[str]] = {}
    for where, _ in lines:
        for axis, values in where.items():
            used.setdefault(axis, []).extend(values)
    types = {axis: _parameter_type(axis, values, is_typed) for axis, values in used.items()}
    candidates = [each for rule in rules if rule.source for each in rule.source.candidates]
    tried = [each.values for each in candidates if each.verdict != "broken"]  # base's value is of their kind
    functions = [
        "\n".join(_function(name, _result_type([values.get(name, "") for values in tried]), lines, types))
        for name in names
        if lines and name != REVISION
    ]
    text = "\n\n".join(functions)
    headers = [
        f"#include <{header}>\n"
        for header, word in (("cstdint", "int64_t"), ("string_view", _TEXT))
        if word in text
    ]
    return "".join(headers) + ("\n" if headers else "") + text


def _function(
    name: str,
    result: str,
    lines: Sequence[tuple[Mapping[str, list[str]], Mapping[str, str]]],
    types: Mapping[str, str],
) -> Iterator[str]:
    parameters = [f"{kind} {_identifier(axis)}" for axis, kind in types.items()]
    has_no_gap = any(not where for where, _ in lines)
    if not has_no_gap:
        yield "// `otherwise` is the value that base uses."
        parameters.append(f"{result} otherwise")
    yield f"constexpr {result} tuned_{_identifier(name)}({', '.join(parameters)}) {{"
    for where, values in lines:
        value = json.dumps(values.get(name, "")) if result == _TEXT else values[name]
        tests = [_condition(axis, wanted, types[axis], len(where) > 1) for axis, wanted in where.items()]
        yield f"    if ({' && '.join(tests)}) return {value};" if tests else f"    return {value};"
    if not has_no_gap:
        yield "    return otherwise;"
    yield "}"


def _result_type(values: Sequence[str]) -> str:
    if all(map(_WHOLE.fullmatch, values)):
        return "int" if all(abs(int(value)) < 2**31 for value in values) else "int64_t"
    if set(values) <= {"true", "false"}:
        return "bool"
    return "double" if all(map(_DECIMAL.fullmatch, values)) else _TEXT


def _parameter_type(axis: str, values: Sequence[str], is_typed: bool) -> str:
    if all(as_range(value) or _WHOLE.fullmatch(value) for value in values):
        return "int64_t"
    enumerators = [report_hooks().enumerator(axis, value) if is_typed else None for value in values]
    return enumerators[0][0] if enumerators[0] and all(enumerators) else _TEXT


def _condition(axis: str, values: Sequence[str], kind: str, is_one_of_several: bool) -> str:
    variable, tests = _identifier(axis), []
    for value in values:
        if kind == _TEXT:
            tests.append(f"{variable} == {json.dumps(value)}")
        elif numbers := as_range(value):
            both_ends = f"{variable} >= {numbers[0]} && {variable} <= {numbers[-1]}"
            tests.append(f"({both_ends})" if len(values) > 1 else both_ends)
        else:
            enumerator = report_hooks().enumerator(axis, value) if kind != "int64_t" else None
            tests.append(f"{variable} == {enumerator[1] if enumerator else value}")
    either = " || ".join(tests)
    return f"({either})" if len(tests) > 1 and is_one_of_several else either


def _identifier(name: str) -> str:
    plain = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
    return f"{plain}_" if _RESERVED.fullmatch(plain) else plain
