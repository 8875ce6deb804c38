"""Writes the names of ggml's types in place of their numbers."""

import functools
import re

_GGML_TYPE = re.compile(r"\(ggml_type\)(\d{1,3})\b")


def with_type_names(name: str) -> str:
    """Turns `mul_mat_q<(ggml_type)20, 64>` into `mul_mat_q<iq4_nl, 64>`. An unknown number stays."""
    return _GGML_TYPE.sub(lambda match: _type_names().get(int(match[1]), match[0]), name)


def is_type_name(word: str) -> bool:
    return word in _type_names().values()


@functools.cache
def _type_names() -> dict[int, str]:
    from gguf import GGMLQuantizationType  # slow to import, and few reports need it

    return {kind.value: kind.name.lower().replace("_k", "_K") for kind in GGMLQuantizationType}
